package rooms

import (
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// heldOverhead counts toward the limit on held output for each recipient of each frame.
const heldOverhead = 64

// seenState is what `durability: seen` adds: whatever a room says waits until
// the state that it was said in is stored.
type seenState struct {
	on bool

	afterNext, afterThis []Delivery // wait for the next entry, and for the one in flight
	heldBytes            int

	// The last cut's tick and clock.
	tick    uint64
	reading time.Duration

	// The deltas since the last snapshot.
	tail      [][]byte
	tailBytes int
	rolledAt  time.Time
}

func (s *seenState) full() bool { return s.heldBytes >= limits.HeldOutput }

func (s *seenState) cut(tick uint64, reading time.Duration) {
	s.afterThis, s.afterNext, s.tick, s.reading = s.afterNext, nil, tick, reading
}

func heldSize(output []Delivery) (size int) {
	for _, d := range output {
		size += len(d.Payload)
		for _, to := range d.To {
			size += heldOverhead + len(to.Private)
		}
	}
	return size
}

// sortOutput releases what has been said, or holds it for the entry that covers it.
func (r *Room) sortOutput() {
	to := &r.released
	switch {
	case !r.seen.on || r.stage == done:
	case r.log.changed:
		to = &r.seen.afterNext
	case r.log.writing:
		to = &r.seen.afterThis
	}
	if to != &r.released {
		r.seen.heldBytes += heldSize(r.output)
	}
	if len(*to) == 0 {
		*to = r.output
	} else {
		*to = append(*to, r.output...)
	}
	r.output = nil
}

// sayAtOnce is for what shows no state to any player, and so need not wait.
func (r *Room) sayAtOnce(d Delivery) {
	if r.seen.on {
		r.released = append(r.released, d)
	} else {
		r.output = append(r.output, d)
	}
}

func (r *Room) releaseSeen() {
	r.seen.heldBytes -= heldSize(r.seen.afterThis)
	r.released, r.seen.afterThis = append(r.released, r.seen.afterThis...), nil
}

func (r *Room) discardUnseen() {
	r.sortOutput()
	r.seen.heldBytes -= heldSize(r.seen.afterNext)
	r.seen.afterNext = nil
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
		r.log.changed = true
	}
}
