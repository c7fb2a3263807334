package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// interval is where the event stream ended just before the records were read, and just after.
type interval struct{ before, after snapshot.Cursor }

// saveEvents saves the events that the saved rooms have emitted, and those of rooms that were gone
// before the survey. It returns the cursors from which the file has all that the stream has.
func (b *saving) saveEvents(ctx context.Context, survey interval) ([]*clusterpb.CursorSpan, error) {
	// A room with no record had either been removed or was yet to be created.
	// One that was removed has no event after the survey, and its ending is its last.
	_, err := b.eachEvent(ctx, survey.before, survey.after, func(*snapshot.BadEvents) {}, func(p snapshot.Published) error {
		if _, known := b.emitted[p.Event.GetRoomId()]; !known && p.Event.GetEnding() != nil {
			b.emitted[p.Event.GetRoomId()] = allEvents
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	oldest, newest, err := b.Logs.EventBounds(ctx)
	if err != nil {
		return nil, err
	}
	var unbroken *snapshot.Cursor
	broken := false
	lack := func(bad *snapshot.BadEvents) {
		broken = true
		b.report("events up to %s: %v", bad.Through, bad.Cause)
	}
	first, err := b.eachEvent(ctx, oldest, newest, lack, func(p snapshot.Published) error {
		emitted, known := b.emitted[p.Event.GetRoomId()]
		if known && p.Event.GetCounter() > emitted || !known && survey.before.Precedes(p.Cursor) {
			broken = true
			return nil
		}
		if !broken {
			unbroken = &p.Cursor
		}
		return b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Event{Event: p.Event}})
	})
	if err != nil {
		return nil, err
	}
	if unbroken == nil {
		unbroken = &first
	}
	return b.Logs.Spans(ctx, first, *unbroken)
}

// eachEvent passes on the events between two places, and tells lack of any that cannot be read. It skips
// those that expire before it has read any, and returns the place where it began.
func (b *saving) eachEvent(ctx context.Context, from, to snapshot.Cursor, lack func(*snapshot.BadEvents), use func(snapshot.Published) error) (snapshot.Cursor, error) {
	for at := from; at.Precedes(to); {
		events, err := b.readEvents(ctx, at)
		if bad, ok := errors.AsType[*snapshot.BadEvents](err); ok {
			lack(bad)
			at = bad.Through
			continue
		}
		if errors.Is(err, snapshot.ErrCursorExpired) && at == from {
			if oldest, _, err := b.Logs.EventBounds(ctx); err == nil && at.Precedes(oldest) {
				from, at = oldest, oldest
				continue
			}
		}
		if err != nil {
			return from, fmt.Errorf("read the events: %w", err)
		}
		for _, p := range events {
			if !at.Precedes(to) {
				break
			}
			if err := use(p); err != nil {
				return from, err
			}
			at = p.Cursor
		}
	}
	return from, nil
}

// readEvents waits out a short outage, so that one does not cost a long backup.
func (b *saving) readEvents(ctx context.Context, after snapshot.Cursor) (events []snapshot.Published, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for {
		events, err = b.Logs.Events(ctx, after)
		if err == nil && len(events) == 0 {
			err = errors.New("the event stream has gone back")
		}
		if err == nil || unreadable(err) || errors.Is(err, snapshot.ErrCursorExpired) || !task.Sleep(ctx, readTimeout/100) {
			return events, err
		}
	}
}
