package client

import (
	"cmp"
	"context"
	"iter"
	"time"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// eventTimeout is how long a stream of events may be silent. A router sends a message at
// least every 2 s, and a probe has had time to find a dead connection.
const eventTimeout = 2*beat + answerTimeout

// BackendEvent is something that a game emitted, or a room's ending.
type BackendEvent struct {
	// ID is the same each time that the event comes. Drop repeats by it.
	ID string
	// Cursor is the place after this event, for [EventsOptions].
	Cursor   string
	RoomID   string
	RoomType string
	// Counter counts the room's events from 1, its ending last. It is 0 for the
	// ending of a room whose log is unreadable. It leaps ahead at a restore.
	Counter uint64
	// RestoredAfter and RestoredBefore are 0 unless the room made this event after it went
	// back in time, as at a restore from a backup. Each of its events that was undone had
	// a counter strictly between them. If you paid for one of those, this event may pay for it again.
	RestoredAfter, RestoredBefore uint64
	// PublishedAt is when this copy of the event reached the stream.
	PublishedAt time.Time
	// Name and Body are what the game emitted. They are empty in an ending.
	Name string
	Body Value
	// Ending is nil unless this is the room's ending.
	Ending *Ending
}

// EventsOptions say where a stream of events begins, and what it leaves out.
type EventsOptions struct {
	// Cursor is where to go on from. If it is empty, the stream begins with the
	// oldest event kept.
	Cursor string
	// FromNow begins with the next event to come, if there is no Cursor.
	FromNow bool
	// Type keeps only events of rooms of this type.
	Type string
	// RoomID keeps only events of this room.
	RoomID string
	// SaveCursor, if set, gets each new cursor: when the stream begins, after the
	// loop's body has dealt with an event, and when the stream moves on without
	// one. Saving those too keeps a cursor from expiring while a filter matches
	// nothing. It runs on the loop's goroutine, and its error ends the loop.
	SaveCursor func(cursor string) error
}

// Events yields what games emit, and each room's ending, until ctx ends. It
// needs a backend or operator token.
//
// Each event comes at least once, and for the first time in its room's order.
// When a router is lost or falls silent, the stream goes on through any other
// from where it was. It never skips: if it cannot go on, it yields
// [ErrCursorExpired]. It stops after an error.
func (c *Client) Events(ctx context.Context, opts EventsOptions) iter.Seq2[BackendEvent, error] {
	return func(yield func(BackendEvent, error) bool) {
		w := eventWatch{
			req:   &roomdv1.WatchEventsRequest{Cursor: opts.Cursor, FromNow: opts.FromNow, Type: opts.Type, RoomId: opts.RoomID},
			retry: retrier{client: c}, yield: yield, save: opts.SaveCursor,
		}
		if err := checkRequest(w.req); err != nil {
			yield(BackendEvent{}, err)
			return
		}
		err := w.retry.call(ctx, w.follow)
		if err = cmp.Or(w.saveErr, err); err != nil {
			yield(BackendEvent{}, err)
		}
	}
}

// eventWatch is one loop over Events. Its request holds the last cursor.
type eventWatch struct {
	req     *roomdv1.WatchEventsRequest
	retry   retrier
	yield   func(BackendEvent, error) bool
	save    func(cursor string) error
	saved   string
	saveErr error
}

// follow reads from one router. It returns nil when the caller wants no more.
func (w *eventWatch) follow(ctx context.Context, conn *conn) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var silent error = refusal(ErrUnavailable, "the router's stream of events sent nothing for %v", eventTimeout)
	watchdog := time.AfterFunc(eventTimeout, func() { cancel(silent) })
	defer watchdog.Stop()
	stream, err := roomdv1.NewEventServiceClient(conn).WatchEvents(ctx, proto.CloneOf(w.req))
	for first := true; err == nil; first = false {
		var resp *roomdv1.WatchEventsResponse
		if resp, err = stream.Recv(); err != nil {
			break
		}
		// Time spent in the caller's loop must not count toward the timeout.
		watchdog.Stop()
		w.retry.progressed(!first)
		if !w.deliver(resp) {
			return nil
		}
		watchdog.Reset(eventTimeout)
	}
	if context.Cause(ctx) == silent { //nolint:errorlint // Other causes may share its code.
		return silent
	}
	return cutShort(err)
}

// deliver skips a kind of event that only a later release knows.
func (w *eventWatch) deliver(resp *roomdv1.WatchEventsResponse) (more bool) {
	if e := resp.GetEvent(); e.GetWhat() != nil && !w.yield(backendEventOf(e, resp.GetCursor()), nil) {
		return false
	}
	w.req.Cursor = resp.GetCursor()
	if w.save != nil && resp.GetCursor() != w.saved {
		w.saved, w.saveErr = resp.GetCursor(), w.save(resp.GetCursor())
	}
	return w.saveErr == nil
}

func backendEventOf(e *roomdv1.Event, cursor string) BackendEvent {
	return BackendEvent{
		ID: e.GetId(), Cursor: cursor, RoomID: e.GetRoomId(), RoomType: e.GetRoomType(),
		Counter: e.GetCounter(), PublishedAt: e.GetPublishedAt().AsTime(),
		RestoredAfter: e.GetRestoredAfter(), RestoredBefore: e.GetRestoredBefore(),
		Name: e.GetEmitted().GetName(), Body: e.GetEmitted().GetBody(), Ending: endingOf(e.GetEnding()),
	}
}
