package rooms

import (
	"math"
	"time"
)

// clock is a room's own time. It stands still until the first turn of an
// epoch, and while the room is paused or suspended.
type clock struct {
	reading time.Duration
	readAt  time.Time // zero while it stands still
	wakeBy  time.Time // when the driver is due back, if it is
	// debugged makes heldStep stand in for maxLate, and for any longer wait of the driver.
	debugged bool
}

// maxLate is how much of a stall counts as room time. A host that was frozen
// for a minute must not wake up and expire every seat.
const maxLate = time.Second

// heldStep is short, since a debugger may stop the host at every tick.
const heldStep = 100 * time.Millisecond

// EnableDebugging keeps the time for which a debugger holds the host off the
// room's clock, even if the room had nothing to do then.
func (r *Room) EnableDebugging() { r.clock.debugged = true }

// expect notes when the driver is due back, given the room's next work, and returns that time.
func (c *clock) expect(now, work time.Time) time.Time {
	if c.wakeBy = work; c.debugged {
		c.wakeBy = earliest(work, now.Add(heldStep))
	}
	return c.wakeBy
}

func (c *clock) advance(now time.Time) {
	if c.readAt.IsZero() || !now.After(c.readAt) {
		return
	}
	until, late := now, maxLate
	if c.debugged {
		late = heldStep
	}
	if !c.wakeBy.IsZero() {
		until = earliest(now, c.wakeBy.Add(late))
	}
	c.reading += max(0, until.Sub(c.readAt))
	if c.readAt = now; until.Before(now) {
		c.wakeBy = now
	}
}

func (c *clock) run(now time.Time) {
	c.readAt = now
	c.expect(now, time.Time{})
}

func (c *clock) stop() { c.readAt = time.Time{} }

// when is the moment at which the running clock will show the reading.
func (c *clock) when(reading time.Duration) time.Time {
	return c.readAt.Add(reading - c.reading)
}

const never = time.Duration(math.MaxInt64)

// observe brings the room up to the present.
func (r *Room) observe(now time.Time) {
	r.now = now
	r.clock.advance(now)
	if r.binding != nil {
		r.binding.clock.advance(now)
	}
	r.watchWrite(now)
	r.watchOutbox(now)
	r.watchStall(now)
}

// Suspend stops the room and its clock, or lets them run again. A host that is
// cut off from both routers and etcd may already count as lost, and must not
// run out its players' grace.
func (r *Room) Suspend(now time.Time, suspended bool) {
	r.observe(now)
	r.suspended = suspended
	r.syncClocks(now)
}

func (r *Room) still() bool {
	return r.suspended || r.log.protection == paused || r.binding != nil && !r.binding.serving && !r.Lingers() ||
		r.conns.full() || r.outbox.full()
}

// syncClocks stops or restarts the room's and the binding's clocks, after a change to what they depend on.
func (r *Room) syncClocks(now time.Time) {
	if b := r.binding; b != nil {
		if b.clock.stop(); !r.suspended && r.stage != claiming {
			b.clock.run(now)
		}
	}
	switch {
	case r.still():
		r.clock.stop()
	case r.stage == running && r.clock.readAt.IsZero():
		r.clock.run(now)
		r.pace.align(now)
	}
}

func micros(us int64) time.Duration { return time.Duration(us) * time.Microsecond }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
