package client

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Session is one client's use of a seat. It reconnects by itself until the room
// ends it, a router refuses it for good, or it is closed. It is safe for
// concurrent use, and only methods that take a context wait for the network.
type Session struct {
	end      context.CancelCauseFunc
	done     chan struct{}
	sendable task.Signal    // wakes the connection's writer
	placed   task.Signal    // wakes runCandidacy
	request  *roomdv1.Hello // the room and the role that its join asked for
	number   uint64         // among its client's joins
	progress func(done float64)

	mu      sync.Mutex
	core    *core
	changed chan struct{} // closed at the next change; nil while nobody waits
	failure *Error        // why connections fail
	arrived float64       // how much of the awaited view has come on this connection, from 0 to 1
}

// read returns something from the core.
func read[T any](s *Session, get func(*core) T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get(s.core)
}

// RoomID is the id of the session's room.
func (s *Session) RoomID() string { return read(s, func(c *core) string { return c.roomID }) }

// Actor is whose session it is.
func (s *Session) Actor() string { return read(s, func(c *core) string { return c.actor }) }

// Code is the room's invite code, or empty if it has none.
func (s *Session) Code() string { return read(s, func(c *core) string { return c.code }) }

// View is the newest view, whether or not its event has been read.
func (s *Session) View() *View { return read(s, func(c *core) *View { return c.view }) }

// Seats lists the room's seats, the session's own included. If the type hides its roster, that is the only one.
func (s *Session) Seats() []Seat {
	return read(s, func(c *core) []Seat { return slices.Clone(c.seats) })
}

// Properties returns a copy of the room's properties.
func (s *Session) Properties() map[string]string {
	return read(s, func(c *core) map[string]string { return maps.Clone(c.properties) })
}

// Protection says whether the room's state is reaching the store.
func (s *Session) Protection() Protection {
	return read(s, func(c *core) Protection { return c.protection })
}

// RTT is the round-trip time to the router, measured every second. It is 0 until the first answer.
func (s *Session) RTT() time.Duration { return read(s, func(c *core) time.Duration { return c.rtt }) }

// Ticket is the latest [Ticket] event, or the zero value if there has been none.
func (s *Session) Ticket() Ticket { return read(s, (*core).latestTicket) }

// Input sends something for now, such as a stick position, and returns the
// number that [View.LastInput] will show. Inputs are applied at most once, in
// order. They are dropped while the session recovers.
func (s *Session) Input(name string, body any) (seq uint32, err error) {
	if err := limits.CheckText("the input's name", name); err != nil {
		return 0, invalid(err)
	}
	encoded, err := encode("the input's body", body, limits.InputBody)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sendable.Raise()
	return s.core.input(name, encoded)
}

// Command sends something that must happen. The session keeps it until it is
// durable, and the room applies it exactly once, in order. With 16,384 commands
// or 16 MiB not yet durable, it fails with [ErrLimit]. A call that fails uses no number.
func (s *Session) Command(name string, body any) (*Command, error) {
	if err := limits.CheckText("the command's name", name); err != nil {
		return nil, invalid(err)
	}
	encoded, err := encode("the command's body", body, limits.Body)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	record, err := s.core.command(name, encoded)
	if err != nil {
		return nil, err
	}
	s.sendable.Raise()
	return &Command{Seq: record.seq, session: s, record: record}, nil
}

// Next returns the oldest unread event, waiting for one until ctx ends. With a
// context that has ended already, it polls. After [Ended] it returns [Session.Err].
//
// Reading events is optional. Up to 16,384 events or 16 MiB wait to be read;
// beyond that all are dropped, and the reader's next event is [Lagged].
func (s *Session) Next(ctx context.Context) (Event, error) {
	var event Event
	if err := s.wait(ctx, func() bool {
		event = s.core.nextEvent()
		return event != nil || s.core.err != nil
	}); err != nil {
		return nil, err
	}
	if event == nil {
		return nil, s.Err()
	}
	return event, nil
}

// Events yields what [Session.Next] returns, up to [Ended] or until ctx ends.
func (s *Session) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for ctx.Err() == nil {
			if event, err := s.Next(ctx); err != nil || !yield(event) {
				return
			}
		}
	}
}

// Leave gives up the seat once the commands already made are applied, and waits
// for the room to confirm it. If ctx ends first, the session is closed and the
// seat may be left to its grace window. Leave returns nil if the session is
// already out of the room for any reason that the room gave.
//
// A master client that leaves hands the room over, and nothing is lost.
func (s *Session) Leave(ctx context.Context) error {
	s.change(func(c *core) { c.leaving = true })
	defer s.Close()
	if err := s.wait(ctx, func() bool { return s.core.err != nil }); err != nil {
		return fmt.Errorf("leave room %s: %w", s.RoomID(), err)
	}
	if read(s, func(c *core) bool { return c.unseated }) {
		return nil
	}
	return s.Err()
}

// Close drops the session without leaving. The room holds the seat for its grace window.
// If the session is the master, the room loses its authority at once.
func (s *Session) Close() {
	s.end(ErrClosed)
	<-s.done
}

// Done is closed when the session is over. Unread events stay readable.
func (s *Session) Done() <-chan struct{} { return s.done }

// Err is nil while the session lasts. Then it is an [Error] that says why it is
// over: [ErrLeft], [ErrKicked], [ErrExpired], [ErrReplaced], [ErrRoomClosed],
// [ErrMoved], [ErrClosed], or a router's refusal to resume it.
func (s *Session) Err() error {
	if err := read(s, func(c *core) *Error { return c.err }); err != nil {
		return err
	}
	return nil
}

// change alters the core and wakes whoever may care.
func (s *Session) change(alter func(*core)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alter(s.core)
	s.core.tendClock(time.Now())
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	if s.core.maySend() {
		s.sendable.Raise()
	}
}

// wait returns once ready, which it calls under the lock, is true.
func (s *Session) wait(ctx context.Context, ready func() bool) error {
	for {
		s.mu.Lock()
		if ready() {
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
