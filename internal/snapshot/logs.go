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
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/task"
)

// attemptTimeout bounds one request to the medium.
const attemptTimeout = 2 * time.Second

// ErrNoMessage is a medium's answer to a read that finds nothing.
var ErrNoMessage = errors.New("there is no such message")

// Medium is where logs are kept: JetStream, or a simulation of it. A write that
// fails may yet be stored, and a read may be stale.
type Medium interface {
	// Swap adds a message to a room's log, or with rollup replaces all that it
	// has, if its last sequence is the one expected.
	Swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (seq uint64, err error)
	Last(ctx context.Context, id string) (seq uint64, data []byte, err error)
	After(ctx context.Context, id string, after uint64) (seq uint64, data []byte, err error)
	Purge(ctx context.Context, id string) error
	List(ctx context.Context) (ids []string, err error)
	// Publish adds a message to the event stream.
	Publish(ctx context.Context, eventID string, data []byte) error
	// Check asks whether writes can be made, and Connected says without asking whether they might.
	Check(ctx context.Context) error
	Connected() bool
}

// Logs is the logs of all rooms.
type Logs struct {
	medium  Medium
	reads   chan struct{} // a value for each read that may begin
	reached atomic.Pointer[time.Time]
	failing atomic.Int64 // writes that are being repeated
}

// maxReads is how many reads may be in flight. A failover asks for thousands at once.
const maxReads = 64

// NewLogs keeps logs on a medium that has just answered.
func NewLogs(medium Medium) *Logs {
	s := &Logs{medium: medium, reads: make(chan struct{}, maxReads)}
	for range maxReads {
		s.reads <- struct{}{}
	}
	s.reached.Store(new(time.Now()))
	return s
}

// Watch checks on the medium until ctx ends, so that Healthy stays current.
func (s *Logs) Watch(ctx context.Context) {
	for task.Sleep(ctx, 500*time.Millisecond) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		if s.medium.Check(attempt) == nil {
			s.reached.Store(new(time.Now()))
		}
		cancel()
	}
}

// Healthy reports whether the medium answered lately and no write is failing.
func (s *Logs) Healthy() bool {
	return s.medium.Connected() && s.failing.Load() == 0 && time.Since(*s.reached.Load()) < attemptTimeout
}

// Create writes the first entry of a new room's log. Only this call expects an
// empty subject, and it is never repeated for an id: after a purge it would
// bring a closed room back.
func (s *Logs) Create(ctx context.Context, entry *clusterpb.Entry) error {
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
// A deposed JetStream leader may answer with an older one: only a write proves
// that what was read was current.
func (s *Logs) Read(ctx context.Context, id string) (Head, error) {
	last, err := s.whole(ctx, id)
	if err != nil {
		return Head{}, fmt.Errorf("read the log of room %s: %w", id, err)
	}
	return Head{Entry: last.entry, Epoch: last.epoch}, nil
}

// Remove deletes a room's log.
func (s *Logs) Remove(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := s.medium.Purge(ctx, id); err != nil {
		return fmt.Errorf("remove the log of room %s: %w", id, err)
	}
	return nil
}

// Rooms lists the rooms that have a log.
func (s *Logs) Rooms(ctx context.Context) ([]string, error) {
	ids, err := s.medium.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the rooms' logs: %w", err)
	}
	return ids, nil
}

func (s *Logs) last(ctx context.Context, id string) (stored, error) {
	return s.get(ctx, func(ctx context.Context) (uint64, []byte, error) { return s.medium.Last(ctx, id) })
}

func (s *Logs) get(ctx context.Context, fetch func(context.Context) (uint64, []byte, error)) (stored, error) {
	if _, ok := task.Receive(ctx, s.reads, task.Forever); !ok {
		return stored{}, ctx.Err()
	}
	defer func() { s.reads <- struct{}{} }()
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	seq, data, err := fetch(ctx)
	if errors.Is(err, ErrNoMessage) {
		return stored{}, fmt.Errorf("%w: it is empty", ErrUnreadable)
	}
	if err != nil {
		return stored{}, err
	}
	message, err := decode(seq, data)
	message.seq = seq // so that a reader can step over a corrupt one
	return message, err
}

func (s *Logs) swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return s.medium.Swap(ctx, id, expected, data, rollup)
}
