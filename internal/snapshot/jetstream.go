package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/secure"
	"github.com/roomd-dev/roomd/internal/sweep"
)

const (
	streamName    = "ROOMD_ROOMS"
	subjectPrefix = "roomd.room."

	// maxPayload holds the largest declared state, with its seats and timers.
	maxPayload = 8 << 20
)

// Store is the logs and the event stream, in JetStream.
type Store struct {
	*Logs
	conn     *nats.Conn
	js       jetstream.JetStream
	stream   jetstream.Stream
	replicas int
}

// Connect reaches NATS, and creates the stream with that many replicas if it
// is not there. It keeps trying until ctx ends.
func Connect(ctx context.Context, addrs []string, access secure.Access, replicas int) (*Store, error) {
	if err := checkLogins(addrs); err != nil {
		return nil, err
	}
	s := &Store{replicas: max(replicas, 1)}
	var cause error
	for wait := range backoff(ctx) {
		err := s.connect(ctx, addrs, access)
		if err == nil {
			s.Logs = NewLogs(jetStream{s})
			return s, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if errors.Is(err, errSmallPayload) || errors.Is(err, nats.ErrAuthorization) {
			break
		}
		wait()
	}
	return nil, fmt.Errorf("reach NATS at %s: %w", redacted(addrs), cause)
}

var errSmallPayload = errors.New("set max_payload to 8MB in its configuration")

func (s *Store) connect(ctx context.Context, addrs []string, access secure.Access) error {
	conn, err := nats.Connect(strings.Join(addrs, ","),
		withAccess(access),
		nats.Name("roomd"),
		nats.SetCustomDialer(dialer{}),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		// A write must fail while the connection is down, not be stored much later.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(attemptTimeout),
		nats.IgnoreAuthErrorAbort(),
	)
	if err != nil {
		return err
	}
	if conn.MaxPayload() < maxPayload {
		defer conn.Close()
		return fmt.Errorf("its max_payload is %d bytes, too small for a room's state: %w", conn.MaxPayload(), errSmallPayload)
	}
	s.conn = conn
	if s.js, err = jetstream.New(conn); err == nil {
		s.stream, err = s.openStream(ctx)
	}
	if err == nil {
		_, err = s.openEvents(ctx)
	}
	if err != nil {
		conn.Close()
	}
	return err
}

type dialer struct{}

func (dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, attemptTimeout)
	return sweep.Direct(conn), err
}

func (s *Store) openStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// No age limit: expiring a live room's entry would make an older sequence valid again.
		// No direct gets: replicas answer them with stale entries.
		stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:        streamName,
			Subjects:    []string{subjectPrefix + "*"},
			Storage:     jetstream.FileStorage,
			Replicas:    s.replicas,
			AllowRollup: true,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the JetStream stream %s: %w", streamName, err)
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" && stream.CachedInfo().Config.Replicas > 1 {
		return nil, fmt.Errorf("the JetStream stream %s has no leader", streamName)
	}
	return stream, nil
}

// Close ends the connection.
func (s *Store) Close() { s.conn.Close() }

// jetStream is a Store as a Medium.
type jetStream struct{ store *Store }

func (m jetStream) Connected() bool { return m.store.conn.IsConnected() }

func (m jetStream) Check(ctx context.Context) error {
	_, err := m.store.openStream(ctx)
	return err
}

// Swap sends no message id: with one, a replicated stream acknowledges a
// repeated write even after the writer has been fenced.
func (m jetStream) Swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	msg := &nats.Msg{Subject: subjectPrefix + id, Data: data}
	if rollup {
		msg.Header = nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}
	}
	ack, err := m.store.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(expected), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

func (m jetStream) Last(ctx context.Context, id string) (uint64, []byte, error) {
	return opened(m.store.stream.GetLastMsgForSubject(ctx, subjectPrefix+id))
}

func (m jetStream) After(ctx context.Context, id string, after uint64) (uint64, []byte, error) {
	return opened(m.store.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subjectPrefix+id)))
}

func opened(msg *jetstream.RawStreamMsg, err error) (uint64, []byte, error) {
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return 0, nil, ErrNoMessage
	case err != nil:
		return 0, nil, err
	}
	return msg.Sequence, msg.Data, nil
}

func (m jetStream) Purge(ctx context.Context, id string) error {
	return m.store.stream.Purge(ctx, jetstream.WithPurgeSubject(subjectPrefix+id))
}

func (m jetStream) List(ctx context.Context) ([]string, error) {
	// Info changes the handle that it is called on, so the shared one will not do.
	stream, err := m.store.openStream(ctx)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+"*"))
	if err != nil {
		return nil, err
	}
	ids := make([]string, 0, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, subjectPrefix))
	}
	return ids, nil
}

func (m jetStream) Publish(ctx context.Context, eventID string, data []byte) error {
	_, err := m.store.js.Publish(ctx, eventSubject, data, jetstream.WithMsgID(eventID), jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		_, _ = m.store.openEvents(ctx) // in case it is gone
	}
	return err
}
