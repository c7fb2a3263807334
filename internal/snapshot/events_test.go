package snapshot

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func numbered(from, to uint64) (events []*roomdv1.Event) {
	for n := from; n <= to; n++ {
		events = append(events, &roomdv1.Event{Id: fmt.Sprint(room, "/", n), RoomId: room, Counter: n})
	}
	return events
}

func (b *bench) ends() (oldest, newest Cursor) {
	b.Helper()
	oldest, newest, err := b.store.EventBounds(b.ctx)
	b.must(err)
	return oldest, newest
}

// follows checks that exactly the events from one counter to another come after a cursor, and returns them.
func (b *bench) follows(cursor Cursor, from, to uint64) (all []Published) {
	b.Helper()
	for {
		events, err := b.store.Events(b.ctx, cursor)
		b.must(err)
		if len(events) == 0 {
			break
		}
		all, cursor = append(all, events...), events[len(events)-1].Cursor
	}
	for i, p := range all {
		if p.Event.GetCounter() != from+uint64(i) || p.Event.GetPublishedAt() == nil {
			b.Fatalf("got %v, want event %d with its time", p.Event, from+uint64(i))
		}
	}
	if uint64(len(all)) != to+1-from {
		b.Fatalf("got %d events, want those from %d to %d", len(all), from, to)
	}
	return all
}

func (b *bench) expired(cursor Cursor) {
	b.Helper()
	if events, err := b.store.Events(b.ctx, cursor); !errors.Is(err, ErrCursorExpired) {
		b.Fatalf("got %d events and %v, want the cursor expired", len(events), err)
	}
}

func TestEventsComeInOrderFromAnyCursor(t *testing.T) {
	b := newBench(t)
	start, _ := b.ends()
	b.follows(start, 1, 0)
	b.must(b.store.Publish(b.ctx, numbered(1, 100)))
	b.must(b.store.Publish(b.ctx, numbered(90, 150))) // as a room's next host does
	cursor, err := ParseCursor(b.follows(start, 1, 150)[69].Cursor.String())
	b.must(err)
	b.follows(cursor, 71, 150)
}

func TestPublishingAndCursorsOutlastAnOutage(t *testing.T) {
	b := newBench(t)
	b.must(b.store.Publish(b.ctx, numbered(1, 2)))
	_, cursor := b.ends()
	b.server.Stop()
	done := make(chan error, 1)
	go func() { done <- b.store.Publish(b.ctx, numbered(3, 5)) }()
	if _, err := b.store.Events(b.ctx, cursor); err == nil || errors.Is(err, ErrCursorExpired) {
		t.Errorf("got %v, want an error that is worth a retry", err)
	}
	b.server.Start()
	b.must(<-done)
	b.follows(cursor, 3, 5)
}

func TestACursorExpiresOnlyWhenEventsAfterItHave(t *testing.T) {
	b := newBench(t)
	start, _ := b.ends()
	b.must(b.store.Publish(b.ctx, numbered(1, 3)))
	all := b.follows(start, 1, 3)
	b.open(Options{EventRetention: time.Second})
	b.until("the events expire", func() bool {
		oldest, newest := b.ends()
		return oldest == newest
	})
	b.open(Options{EventRetention: time.Hour})
	b.expired(start)
	b.must(b.store.Publish(b.ctx, numbered(4, 4)))
	b.expired(all[1].Cursor)
	b.follows(all[2].Cursor, 4, 4)
}

func TestAGapInTheEventStreamIsNeverSilent(t *testing.T) {
	b := newBench(t)
	start, _ := b.ends()
	b.must(b.store.Publish(b.ctx, numbered(1, 3)))
	stream, err := b.store.js.Stream(b.ctx, eventStream)
	b.must(err)
	b.must(stream.DeleteMsg(b.ctx, 2))
	before, err := b.store.Events(b.ctx, start)
	if err != nil || len(before) != 1 {
		t.Fatalf("got %v and %v, want the one event before the gap", before, err)
	}
	b.expired(before[0].Cursor)

	_, end := b.ends()
	b.must(b.store.js.DeleteStream(b.ctx, eventStream))
	b.must(b.store.Publish(b.ctx, numbered(4, 9)))
	b.expired(end)
}

func TestAMalformedCursorIsRefused(t *testing.T) {
	for _, text := range []string{"", "7", ".7", "abc.", "abc.-1", "abc.7.1", "abc.18446744073709551615"} {
		if _, err := ParseCursor(text); !errors.Is(err, ErrBadCursor) {
			t.Errorf("%q: got %v, want it refused", text, err)
		}
	}
}

func TestADeletedEventStreamIsNotMadeAnewAtOnce(t *testing.T) {
	b := newBench(t)
	b.must(b.store.js.DeleteStream(b.ctx, eventStream))
	hasty, cancel := context.WithTimeout(b.ctx, remakeAfter/5)
	defer cancel()
	if _, _, err := b.store.EventBounds(hasty); err == nil {
		t.Error("the stream was made while NATS might still have been removing its folder")
	}
	b.must(b.store.Publish(b.ctx, numbered(1, 1)))
}
