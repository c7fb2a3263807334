package rooms

import "time"

// seenState is what `durability: seen` adds to the room's log. The connections hold its output back.
type seenState struct {
	on bool

	// The last cut's tick and clock.
	tick    uint64
	reading time.Duration
}

// shown is the tick and clock that an update carries. Ticks that change
// nothing are not stored, so a `seen` room does not show them.
func (r *Room) shown() (tick uint64, reading time.Duration) {
	if r.seen.on && !r.log.changed {
		return r.seen.tick, r.seen.reading
	}
	return r.tick, r.clock.reading
}

// staleClock is how far the clock that a `seen` room shows may be behind, where a client may count down by it.
const staleClock = 250 * time.Millisecond

// storeClockIfStale has the next update carry the present time, and so wait for an entry that holds it.
func (r *Room) storeClockIfStale(wholeView bool) {
	if r.seen.on && r.clock.reading-r.seen.reading > staleClock && (r.countingDown() || wholeView && r.pace.rate > 0) {
		r.log.noteChange()
	}
}
