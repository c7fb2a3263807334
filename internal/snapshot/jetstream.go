package snapshot

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/logstream"
)

const maxPayload = limits.Entry

// jetStream is a Store as a Medium.
type jetStream struct{ store *Store }

func (m jetStream) Connected() bool { return !m.store.down.Load() }

func (m jetStream) Streams() logstream.Number { return m.store.ledger.count() }

// Check is thorough by way of the stream's Raft log, since a leader that has lost its followers still answers.
func (m jetStream) Check(ctx context.Context, n logstream.Number, thorough bool) error {
	if err := m.store.check(ctx, n); err != nil || !thorough {
		return err
	}
	stream, err := m.store.checked(ctx, n)
	if err == nil && stream.CachedInfo().Config.Replicas > 1 {
		_, err = withinTerm(ctx, m.store, n.Name(), func(ctx context.Context) (any, error) { return nil, barrier(ctx, n, stream) })
	}
	return err
}

// Swap sends no message id: with one, a replicated stream acknowledges a
// repeated write even after the writer has been fenced.
func (m jetStream) Swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	n := logstream.Of(id)
	if _, err := m.store.checked(ctx, n); err != nil {
		return 0, err
	}
	msg := &nats.Msg{Subject: logstream.Subject(id), Data: data}
	if rollup {
		msg.Header = nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}
	}
	ack, err := withinTerm(ctx, m.store, n.Name(), func(ctx context.Context) (*jetstream.PubAck, error) {
		return m.store.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(expected), jetstream.WithRetryAttempts(0))
	})
	if err != nil {
		return 0, m.store.noteRefusal(err)
	}
	m.store.ledger.saw(n, ack.Sequence)
	return ack.Sequence, nil
}

func (m jetStream) Last(ctx context.Context, id string) (uint64, []byte, error) {
	stream, err := m.store.checked(ctx, logstream.Of(id))
	if err != nil {
		return 0, nil, err
	}
	return seqAndData(withinTerm(ctx, m.store, logstream.Of(id).Name(), func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetLastMsgForSubject(ctx, logstream.Subject(id))
	}))
}

func (m jetStream) After(ctx context.Context, id string, after uint64) (uint64, []byte, error) {
	stream, err := m.store.checked(ctx, logstream.Of(id))
	if err != nil {
		return 0, nil, err
	}
	return seqAndData(withinTerm(ctx, m.store, logstream.Of(id).Name(), func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(logstream.Subject(id)))
	}))
}

func seqAndData(msg *jetstream.RawStreamMsg, err error) (uint64, []byte, error) {
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return 0, nil, ErrNoMessage
	case err != nil:
		return 0, nil, err
	}
	return msg.Sequence, msg.Data, nil
}

func (m jetStream) Purge(ctx context.Context, id string) error {
	stream, err := m.store.checked(ctx, logstream.Of(id))
	if err == nil {
		err = m.store.notePurge(ctx, id)
	}
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(logstream.Subject(id)))
}

func (m jetStream) List(ctx context.Context, n logstream.Number) ([]string, error) {
	if _, err := m.store.checked(ctx, n); err != nil {
		return nil, err
	}
	// Info changes the handle that it is called on, so the shared one will not do.
	stream, err := m.store.js.Stream(ctx, n.Name())
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(n.Prefix()+"*"))
	if err != nil {
		return nil, err
	}
	ids := make([]string, 0, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, n.Prefix()))
	}
	return ids, nil
}

func (m jetStream) Publish(ctx context.Context, eventID string, data []byte) error {
	if _, err := m.store.anyChecked(ctx); err != nil {
		return err
	}
	_, err := withinTerm(ctx, m.store, eventStream, func(ctx context.Context) (*jetstream.PubAck, error) {
		return m.store.js.Publish(ctx, eventSubject, data, jetstream.WithMsgID(eventID), jetstream.WithRetryAttempts(0))
	})
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		_, _ = m.store.openEvents(ctx) // in case it is gone
	}
	return m.store.noteRefusal(err)
}
