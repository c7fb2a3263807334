package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// A message in the event stream is one byte of format, then an encoded Event.
const (
	eventFormat  = 1
	eventStream  = "ROOMD_EVENTS"
	eventSubject = "roomd.events"

	// duplicateWindow is how long JetStream drops a repeat of an event. Later repeats get through.
	duplicateWindow = 2 * time.Minute
	// eventBatch is how many events a reader fetches at once.
	eventBatch = 64
	// eventBytes is what the read of one event counts as, which is more than any event takes.
	eventBytes = 128 << 10
	// remakeAfter is how long a deleted event stream stays so. NATS frees its name before it
	// removes its folder, and a stream that is made in between loses its files and takes no writes.
	remakeAfter = 500 * time.Millisecond
)

// Why a cursor is refused.
var (
	ErrBadCursor     = errors.New("the cursor is malformed")
	ErrCursorExpired = errors.New("events after the cursor are no longer kept")
)

func (s *Store) openEvents(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if _, err := s.anyChecked(ctx); err != nil {
		return nil, err
	}
	stream, err := s.js.Stream(ctx, eventStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) && !s.options.LeaveEvents {
		if s.sawEvents.Load() && !task.Sleep(ctx, remakeAfter) {
			return nil, fmt.Errorf("open the JetStream stream %s: %w", eventStream, err)
		}
		stream, err = s.create(ctx, jetstream.StreamConfig{
			Name:       eventStream,
			MaxAge:     defaultEventRetention,
			MaxBytes:   defaultEventBytes,
			Duplicates: duplicateWindow,
			Metadata:   map[string]string{identityKey: strings.ToLower(rand.Text()[:10])},
		})
		if hasCode(err, errStorageResources, errNoPeers) {
			err = fmt.Errorf("%w: NATS must have space to set aside for --event-mib", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the JetStream stream %s: %w", eventStream, err)
	}
	s.sawEvents.Store(true)
	return stream, nil
}

// Publish adds a room's events to the event stream, each only once the one
// before it is acknowledged. It keeps trying until ctx ends.
func (s *Logs) Publish(ctx context.Context, events []*roomdv1.Event) error {
	for _, event := range events {
		data, err := proto.MarshalOptions{}.MarshalAppend([]byte{eventFormat}, event)
		if err != nil {
			return fmt.Errorf("encode event %s: %w", event.GetId(), err)
		}
		for wait := range retry.Attempts(ctx) {
			if err = s.publish(ctx, event, data); err == nil {
				break
			}
			wait()
		}
		if err != nil {
			return fmt.Errorf("publish event %s: %w", event.GetId(), err)
		}
	}
	return nil
}

func (s *Logs) publish(ctx context.Context, event *roomdv1.Event, data []byte) error {
	return s.budgets[writing(data)].attempt(ctx, len(data), func(ctx context.Context) error { return s.medium.Publish(ctx, event.GetId(), data) })
}

// Cursor is a place in the event stream.
type Cursor struct {
	identity string
	seq      uint64 // of the last message before the place
}

func (c Cursor) String() string { return fmt.Sprintf("%s.%d", c.identity, c.seq) }

// Seq counts the events before the place, including those that have expired.
func (c Cursor) Seq() uint64 { return c.seq }

// At is the place in the same stream that has another Seq.
func (c Cursor) At(seq uint64) Cursor { return Cursor{c.identity, seq} }

// SameStream reports whether two places are in one event stream, and so can be compared.
func (c Cursor) SameStream(other Cursor) bool { return c.identity == other.identity }

// ParseCursor reads what Cursor.String wrote.
func ParseCursor(text string) (Cursor, error) {
	identity, number, _ := strings.Cut(strings.TrimSpace(text), ".")
	seq, err := strconv.ParseUint(number, 10, 63)
	if err != nil || identity == "" {
		return Cursor{}, ErrBadCursor
	}
	return Cursor{identity, seq}, nil
}

// EventBounds returns the places before the oldest event kept, and after the newest.
func (s *Store) EventBounds(ctx context.Context) (oldest, newest Cursor, err error) {
	stream, err := s.readableEvents(ctx)
	if err != nil {
		return oldest, newest, err
	}
	oldest, newest = bounds(stream)
	return oldest, newest, nil
}

func bounds(stream jetstream.Stream) (oldest, newest Cursor) {
	info := stream.CachedInfo()
	identity := info.Config.Metadata[identityKey]
	return Cursor{identity, max(info.State.FirstSeq, 1) - 1}, Cursor{identity, info.State.LastSeq}
}

// Published is an event and the place after it.
type Published struct {
	Event  *roomdv1.Event
	Cursor Cursor
}

// Events returns some of the events that follow a cursor, with no gap, or none
// if there are none yet. Its errors include ErrCursorExpired and *BadEvents.
func (s *Store) Events(ctx context.Context, after Cursor) ([]Published, error) {
	stream, err := s.readableEvents(ctx)
	if err == nil {
		after, err = resolve(stream.CachedInfo().Config.Metadata, after)
	}
	if err != nil {
		return nil, err
	}
	switch oldest, newest := bounds(stream); {
	case after.seq < oldest.seq:
		return nil, fmt.Errorf("%w: %d have expired, since events are kept for %s or up to a size", ErrCursorExpired, oldest.seq-after.seq, stream.CachedInfo().Config.MaxAge)
	case after.seq > newest.seq:
		return nil, errors.New("the cursor is past the end of the event stream: JetStream is changing its leader, or has lost events")
	default:
		return s.fetchEvents(ctx, stream, after, min(newest.seq-after.seq, eventBatch))
	}
}

// BadEvents is the error of a reader whose next events cannot be read, however often it tries.
// It wraps ErrUnreadable, ErrNewerFormat, or for a gap in the stream ErrCursorExpired.
type BadEvents struct {
	// Through is the place after the last of them.
	Through Cursor
	Cause   error
}

func (e *BadEvents) Error() string {
	return fmt.Sprintf("%v: to accept the loss, go on from the cursor %s", e.Cause, e.Through)
}

func (e *BadEvents) Unwrap() error { return e.Cause }

func (s *Store) fetchEvents(ctx context.Context, stream jetstream.Stream, after Cursor, count uint64) ([]Published, error) {
	events, failures := make([]Published, count), make([]error, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { events[i], failures[i] = s.fetchEvent(ctx, stream, after.At(after.seq+1+i)) })
	}
	group.Wait()
	for i, err := range failures {
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			err = s.explainMissing(ctx, stream, events[i].Cursor)
		}
		if _, bad := errors.AsType[*BadEvents](err); bad && i > 0 {
			return events[:i], nil
		} else if err != nil {
			return nil, err
		}
	}
	return events, nil
}

func (s *Store) fetchEvent(ctx context.Context, stream jetstream.Stream, cursor Cursor) (Published, error) {
	p := Published{new(roomdv1.Event), cursor}
	msg, err := s.getEvent(ctx, stream, cursor)
	switch {
	case err != nil:
		return p, fmt.Errorf("read event %s: %w", cursor, err)
	case len(msg.Data) > 0 && msg.Data[0] > eventFormat:
		return p, &BadEvents{cursor, fmt.Errorf("read event %s: %w: it is in format %d, and this release reads format %d", cursor, ErrNewerFormat, msg.Data[0], eventFormat)}
	case len(msg.Data) == 0 || proto.Unmarshal(msg.Data[1:], p.Event) != nil:
		return p, &BadEvents{cursor, fmt.Errorf("read event %s: %w", cursor, ErrUnreadable)}
	}
	if p.Event.GetPublishedAt() == nil { // a restored event has its own
		p.Event.PublishedAt = timestamppb.New(msg.Time)
	}
	return p, nil
}

func (s *Store) getEvent(ctx context.Context, stream jetstream.Stream, cursor Cursor, options ...jetstream.GetMsgOpt) (msg *jetstream.RawStreamMsg, err error) {
	err = s.budgets[reading].attempt(ctx, eventBytes, func(ctx context.Context) (err error) {
		msg, err = stream.GetMsg(ctx, cursor.seq, options...)
		return err
	})
	return msg, err
}

// explainMissing tells an event that has just expired from a gap, which is how NATS shows a damaged file.
func (s *Store) explainMissing(ctx context.Context, stream jetstream.Stream, missing Cursor) error {
	through := missing
	if next, err := s.getEvent(ctx, stream, missing, jetstream.WithGetMsgSubject(eventSubject)); err == nil {
		through.seq = next.Sequence - 1
	}
	switch oldest, newest, err := s.EventBounds(ctx); {
	case err != nil:
		return err
	case !oldest.Precedes(missing) || !oldest.SameStream(missing):
		return fmt.Errorf("%w: event %s has just expired", ErrCursorExpired, missing)
	case through.Precedes(missing) || newest.Precedes(missing):
		return fmt.Errorf("read event %s: JetStream is changing its leader", missing)
	}
	return &BadEvents{through, gapError{missing, through}}
}

// gapError is an ErrCursorExpired for events in the middle of the stream.
type gapError struct{ first, last Cursor }

func (gapError) Unwrap() error { return ErrCursorExpired }

func (g gapError) Error() string {
	return fmt.Sprintf("NATS has lost %d of its stored events, from %s on", g.last.seq-g.first.seq+1, g.first)
}
