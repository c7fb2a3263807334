package rooms

import "time"

// clock is a room's own time. It stands still until the first turn of an
// epoch, and while the room is paused or suspended.
type clock struct {
	reading time.Duration
	readAt  time.Time // zero while it stands still
	wakeBy  time.Time // when the driver is due back, if it is
}

// maxLate is how much of a stall counts as room time. A host that was frozen
// for a minute must not wake up and expire every seat.
const maxLate = time.Second

func (c *clock) advance(now time.Time) {
	if c.readAt.IsZero() || !now.After(c.readAt) {
		return
	}
	until := now
	if !c.wakeBy.IsZero() {
		until = earliest(now, c.wakeBy.Add(maxLate))
	}
	c.reading += max(0, until.Sub(c.readAt))
	if c.readAt = now; until.Before(now) {
		c.wakeBy = now
	}
}

func (c *clock) run(now time.Time) { c.readAt, c.wakeBy = now, time.Time{} }

func (c *clock) stop() { c.readAt = time.Time{} }

// when is the moment at which the running clock will show the reading.
func (c *clock) when(reading time.Duration) time.Time {
	return c.readAt.Add(reading - c.reading)
}

// maxCatchUp is how many overdue ticks a room runs after a stall. Older ones are skipped.
const maxCatchUp = 4

// pace spaces ticks evenly from a whole second, so that they never drift and
// rooms of one rate and shift tick together and share link batches.
type pace struct {
	rate   int64
	shift  time.Duration // less than a period
	origin time.Time
	slot   int64
}

// align picks the first slot that is at least half a period away.
func (p *pace) align(now time.Time) {
	if p.rate == 0 {
		return
	}
	p.origin = now.Add(p.shift - time.Second - time.Duration(now.Nanosecond()))
	p.slot = p.slotAt(now.Add(time.Second/time.Duration(2*p.rate))) + 1
}

// Stagger puts the room in one of the groups whose ticks are spread evenly over a
// period. If all ticked at once, the last room's players would wait for all the others.
func (r *Room) Stagger(group, groups int) {
	if r.pace.rate > 0 {
		r.pace.shift = time.Second * time.Duration(group) / time.Duration(int64(groups)*r.pace.rate)
	}
}

func (p *pace) slotAt(t time.Time) int64 {
	elapsed := t.Sub(p.origin)
	return int64(elapsed/time.Second)*p.rate + int64(elapsed%time.Second)*p.rate/int64(time.Second)
}

func (p *pace) next() time.Time {
	seconds, part := p.slot/p.rate, p.slot%p.rate
	return p.origin.Add(time.Duration(seconds)*time.Second + time.Duration(part)*time.Second/time.Duration(p.rate))
}

// take uses up a slot if one is due.
func (p *pace) take(now time.Time) bool {
	if now.Before(p.next()) {
		return false
	}
	p.slot = max(p.slot, p.slotAt(now)-maxCatchUp+1) + 1
	return true
}
