package rooms

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestCountersLeapForwardEvenIfTheClockIsBehind(t *testing.T) {
	entry := &clusterpb.Entry{Snapshot: encode(&clusterpb.Snapshot{Emitted: 2, Outbox: []*roomdv1.Emit{{Counter: 2}}})}
	now, last := time.Unix(1_800_000_000, 0), uint64(3)
	for _, at := range []time.Time{now, now.Add(-time.Hour), {}} {
		if err := Rewind(entry, at); err != nil {
			t.Fatal(err)
		}
		events := LastEvents(nil, nil, entry)
		if waiting := events[0]; waiting.GetCounter() != 2 || waiting.RestoredAfter != nil {
			t.Errorf("the event that waited is %v", waiting)
		}
		ending := events[1]
		if ending.GetCounter() < last+1e9 || ending.GetCounter() >= 1<<53 || ending.GetRestoredAfter() != 2 || ending.GetRestoredBefore() != ending.GetCounter() {
			t.Errorf("at %v, after the counter %d, the ending is %v", at, last, ending)
		}
		last = ending.GetCounter()
	}
}

func TestAnOutboxSpansALeap(t *testing.T) {
	o := restoreOutbox(&clusterpb.Snapshot{Emitted: 901, Outbox: []*roomdv1.Emit{{Counter: 2}, {Counter: 900}, {Counter: 901}}})
	if o.published() != 1 || len(o.after(0)) != 3 || len(o.after(899)) != 2 || len(o.after(901)) != 0 {
		t.Errorf("%d are published, and after the leap come %v", o.published(), o.after(899))
	}
}
