// Package snapshot keeps a room's state where another host can find it: in a
// log, one JetStream subject for each room. A second stream holds the events
// that rooms emit for backends.
//
// Every write is a compare-and-swap on the subject's last sequence. Once a
// room is claimed at a later epoch, writes from an earlier one are refused, so
// a host that wakes from a pause cannot overwrite its successor. This holds as
// long as JetStream keeps what it acknowledges.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

const (
	streamName    = "ROOMD_ROOMS"
	subjectPrefix = "roomd.room."

	// maxPayload holds the largest declared state, with its seats and timers.
	maxPayload = 8 << 20
	// attemptTimeout bounds one request to JetStream.
	attemptTimeout = 2 * time.Second
	// maxReads is how many reads may be in flight. A failover asks for thousands at once.
	maxReads = 64
)

// Store holds the logs of all rooms.
type Store struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	stream   jetstream.Stream
	replicas int
	reads    chan struct{}

	reached atomic.Pointer[time.Time]
	failing atomic.Int64 // writes that are being repeated
}

// Connect reaches NATS, and creates the stream with that many replicas if it
// is not there. It keeps trying until ctx ends.
func Connect(ctx context.Context, addrs []string, replicas int) (*Store, error) {
	s := &Store{replicas: max(replicas, 1), reads: make(chan struct{}, maxReads)}
	var cause error
	for wait := range backoff(ctx) {
		err := s.connect(ctx, addrs)
		if err == nil {
			return s, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if errors.Is(err, errSmallPayload) {
			break
		}
		wait()
	}
	return nil, fmt.Errorf("reach NATS at %s: %w", redacted(addrs), cause)
}

var errSmallPayload = errors.New("set max_payload to 8MB in its configuration")

func (s *Store) connect(ctx context.Context, addrs []string) error {
	conn, err := nats.Connect(strings.Join(addrs, ","),
		nats.Name("roomd"),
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
	s.reached.Store(new(time.Now()))
	return stream, nil
}

// redacted lists addresses without the credentials that a NATS URL may hold.
func redacted(addrs []string) string {
	shown := make([]string, len(addrs))
	for i, addr := range addrs {
		shown[i] = addr[strings.LastIndex(addr, "@")+1:]
	}
	return strings.Join(shown, ",")
}

// Close ends the connection.
func (s *Store) Close() { s.conn.Close() }

// Watch checks on the stream until ctx ends, so that Healthy stays current.
func (s *Store) Watch(ctx context.Context) {
	for sleep(ctx, 500*time.Millisecond) {
		_, _ = s.openStream(ctx) // a failure shows as time without a success
	}
}

// Healthy reports whether the stream answered lately and no write is failing.
func (s *Store) Healthy() bool {
	return s.conn.IsConnected() && s.failing.Load() == 0 && time.Since(*s.reached.Load()) < attemptTimeout
}

// Create writes the first entry of a new room's log. Only this call expects an
// empty subject, and it is never repeated for an id: after a purge it would
// bring a closed room back.
func (s *Store) Create(ctx context.Context, entry *clusterpb.Entry) error {
	id := entry.GetSpec().GetId()
	data, err := encode(stamp{}, entry)
	if err == nil {
		_, err = s.swap(ctx, id, 0, data, true)
	}
	if err != nil {
		return fmt.Errorf("begin the log of room %s: %w", id, err)
	}
	return nil
}

// Head is the last entry of a log.
type Head struct {
	Entry *clusterpb.Entry
	// Epoch is that of the entry's writer, or 0 if the room was never claimed.
	Epoch uint32
}

// Read returns a log's last entry, with any changes replayed into a snapshot.
// A deposed JetStream leader may answer with
// an older one: only a write proves that what was read was current.
func (s *Store) Read(ctx context.Context, id string) (Head, error) {
	last, err := s.whole(ctx, id)
	if err != nil {
		return Head{}, fmt.Errorf("read the log of room %s: %w", id, err)
	}
	return Head{Entry: last.entry, Epoch: last.epoch}, nil
}

// Remove deletes a room's log.
func (s *Store) Remove(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := s.stream.Purge(ctx, jetstream.WithPurgeSubject(subjectPrefix+id)); err != nil {
		return fmt.Errorf("remove the log of room %s: %w", id, err)
	}
	return nil
}

// Rooms lists the rooms that have a log.
func (s *Store) Rooms(ctx context.Context) ([]string, error) {
	// Info changes the handle that it is called on, so the shared one will not do.
	stream, err := s.openStream(ctx)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+"*"))
	if err != nil {
		return nil, fmt.Errorf("list the rooms' logs: %w", err)
	}
	ids := make([]string, 0, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, subjectPrefix))
	}
	return ids, nil
}

func (s *Store) last(ctx context.Context, id string) (stored, error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.stream.GetLastMsgForSubject(ctx, subjectPrefix+id)
	})
}

func (s *Store) get(ctx context.Context, fetch func(context.Context) (*jetstream.RawStreamMsg, error)) (stored, error) {
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
	case <-ctx.Done():
		return stored{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	msg, err := fetch(ctx)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return stored{}, fmt.Errorf("%w: it is empty", ErrUnreadable)
	}
	if err != nil {
		return stored{}, err
	}
	message, err := decode(msg.Sequence, msg.Data)
	message.seq = msg.Sequence // so that a reader can step over a corrupt one
	return message, err
}

// swap adds a message to the subject, or with rollup replaces all that it has,
// if its last sequence is the one expected.
// It carries no message id: with one, a replicated stream
// acknowledges a repeated write even after the writer has been fenced.
func (s *Store) swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	msg := &nats.Msg{Subject: subjectPrefix + id, Data: data}
	if rollup {
		msg.Header = nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}
	}
	ack, err := s.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(expected), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
