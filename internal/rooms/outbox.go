package rooms

import (
	"fmt"
	"sort"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// outbox holds emitted events, in every entry, until the event stream has them.
// Their counters move through emitted, cut and stored, in that order.
type outbox struct {
	events               []*roomdv1.Emit // in order; their counters leap where the room went back in time
	bytes                int
	emitted, cut, stored uint64
	undone               *clusterpb.Undone

	fullSince time.Time // zero unless it is full
	stalled   bool      // it has been full for long enough to notify the players
}

func (o *outbox) full() bool { return o.bytes >= limits.Outbox }

// stallsAt is when a full outbox will count as stalled, or zero.
func (o *outbox) stallsAt() time.Time {
	if o.fullSince.IsZero() || o.stalled {
		return time.Time{}
	}
	return o.fullSince.Add(slowWrite)
}

func eventSize(e *roomdv1.Emit) int {
	return limits.EventOverhead + len(e.GetName()) + len(e.GetBody())
}

func restoreOutbox(snapshot *clusterpb.Snapshot) outbox {
	n := snapshot.GetEmitted()
	o := outbox{events: snapshot.GetOutbox(), emitted: n, cut: n, undone: snapshot.GetUndone()}
	for _, e := range o.events {
		o.bytes += eventSize(e)
	}
	return o
}

func (o *outbox) published() uint64 {
	if len(o.events) == 0 {
		return o.emitted
	}
	return o.events[0].GetCounter() - 1
}

func (o *outbox) after(counter uint64) []*roomdv1.Emit {
	return o.events[sort.Search(len(o.events), func(i int) bool { return o.events[i].GetCounter() > counter }):]
}

func (r *Room) emit(changes *roomdv1.Changes) error {
	total, o := 0, &r.outbox
	for _, e := range changes.GetEmit() {
		if e.GetCounter() == 0 || e.GetCounter() > o.emitted+1 {
			return fmt.Errorf("event %q has the counter %d, and the next is %d", e.GetName(), e.GetCounter(), o.emitted+1)
		}
		if e.GetCounter() <= o.emitted {
			continue
		}
		if err := limits.CheckText("an event's name", e.GetName()); err != nil {
			return err
		}
		if err := value.CheckFromGame("an event", e.GetBody(), limits.GameBody); err != nil {
			return fmt.Errorf("emit %q: %w", e.GetName(), err)
		}
		total += eventSize(e)
		o.events, o.bytes, o.emitted = append(o.events, e), o.bytes+eventSize(e), e.GetCounter()
		r.log.storeSoon()
	}
	if changes.GetState() != nil {
		// An authority that accepts a room again repeats the events of several turns.
		return limits.CheckSize("the events that wait", o.bytes, 4*limits.Outbox)
	}
	return limits.CheckSize("one turn's events", total, limits.HooksOfOutput*limits.EventBytes)
}

// Unpublished lists the events that are stored and not yet in the event stream.
func (r *Room) Unpublished() []*roomdv1.Event {
	var events []*roomdv1.Event
	for _, e := range r.outbox.events {
		if e.GetCounter() > r.outbox.stored {
			break
		}
		events = append(events, emitted(r.spec, r.outbox.undone, e))
	}
	return events
}

// Published records that the event stream has the events up to a counter.
// This triggers no write: at worst a successor publishes them again.
func (r *Room) Published(now time.Time, counter uint64) {
	r.observe(now)
	o := &r.outbox
	for len(o.events) > 0 && o.events[0].GetCounter() <= counter {
		o.bytes -= eventSize(o.events[0])
		o.events = o.events[1:]
	}
	r.syncClocks(now)
}

// DropPublished takes the events up to a counter out of an entry's outbox.
func DropPublished(entry *clusterpb.Entry, counter uint64) error {
	snapshot, err := Decode(entry)
	if err != nil {
		return err
	}
	o := restoreOutbox(snapshot)
	snapshot.Outbox = o.after(counter)
	entry.Snapshot = encode(snapshot)
	return nil
}

// LastEvents lists what a closed room still owes the event stream: its outbox,
// then its ending. The tombstone is nil if the log is unreadable.
func LastEvents(spec *clusterpb.Spec, ending *roomdv1.Ending, tombstone *clusterpb.Entry) []*roomdv1.Event {
	var events []*roomdv1.Event
	last := event(spec, nil, 0)
	if snapshot, err := Decode(tombstone); tombstone != nil && err == nil {
		for _, e := range snapshot.GetOutbox() {
			events = append(events, emitted(spec, snapshot.GetUndone(), e))
		}
		last = event(spec, snapshot.GetUndone(), snapshot.GetEmitted()+1)
	}
	last.What = &roomdv1.Event_Ending{Ending: ending}
	return append(events, last)
}

func event(spec *clusterpb.Spec, undone *clusterpb.Undone, counter uint64) *roomdv1.Event {
	event := &roomdv1.Event{Id: fmt.Sprintf("%s/%d", spec.GetId(), counter), RoomId: spec.GetId(), RoomType: spec.GetType().GetName(), Counter: counter}
	if undone != nil && counter > undone.GetAfter() {
		event.RestoredAfter, event.RestoredBefore = new(undone.GetAfter()), new(undone.GetBefore())
	}
	return event
}

func emitted(spec *clusterpb.Spec, undone *clusterpb.Undone, e *roomdv1.Emit) *roomdv1.Event {
	event := event(spec, undone, e.GetCounter())
	event.What = &roomdv1.Event_Emitted{Emitted: &roomdv1.Message{Name: e.GetName(), Body: e.GetBody()}}
	return event
}
