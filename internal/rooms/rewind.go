package rooms

import (
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// leap is more events than a lost history can hold.
const leap = 1 << 32

// Rewind marks an open room's entry as one that may have had a future, which is lost. Its game
// is told, and its next events carry the range of counters that the lost ones may have used.
//
// Nothing that survives says how far that future went, or how often this entry has been resumed
// before. So the counter leaps to the time in microseconds, which no room's events can outrun.
func Rewind(entry *clusterpb.Entry, now time.Time) error {
	snapshot, err := Decode(entry)
	if err != nil {
		return err
	}
	next := uint64(max(now.UnixMicro(), 0))
	if next <= snapshot.GetEmitted() { // this clock is behind that of an earlier leap
		next = snapshot.GetEmitted() + leap + next%leap
	}
	undone := &clusterpb.Undone{After: snapshot.GetEmitted(), Before: next}
	if earlier := snapshot.GetUndone(); earlier != nil {
		undone.After = earlier.GetAfter() // what was undone then may not have been played again yet
	}
	snapshot.Emitted, snapshot.Undone, snapshot.LostWrites = next-1, undone, true
	snapshot.Requested = max(next, snapshot.GetRequested()+leap) // a backend must not take a new request for the repeat of a lost one
	entry.Snapshot = encode(snapshot)
	return nil
}
