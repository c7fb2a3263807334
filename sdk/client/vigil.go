package client

import (
	"time"
)

const (
	// quietBeforePing is how long a session that expects frames waits for one before it pings.
	quietBeforePing = 250 * time.Millisecond
	// patience is the least time that a ping or a probe has before another router is tried.
	patience = 500 * time.Millisecond
	// idlePatience is that time for a session with nothing at stake. A queue has thousands, which would all move at once.
	idlePatience = 2 * time.Second
)

// vigil is the part of a core that decides when its router has been silent for too long.
// It counts the pauses between looks, not time, so a process that was suspended blames no router.
type vigil struct {
	quiet   time.Duration // since anything arrived, but no more than quietBeforePing of it from before the ping
	asked   bool          // a ping has been due since anything arrived
	recent  bool          // that ping came during the present pause
	expects bool          // there has been play since the last early ping
	inParts bool          // a large frame is on its way
	slowest time.Duration // of recent round trips
}

// measured has a ceiling, since a round trip that spans a suspension would take long to forget.
func (v *vigil) measured(rtt time.Duration) {
	v.slowest = max(min(rtt, receiveTimeout/3), v.slowest*3/4)
}

func (c *core) ping() {
	if c.pingDue = true; !c.vigil.asked {
		c.vigil.asked, c.vigil.recent = true, true
	}
}

// hurried reports whether a player would notice a pause.
func (c *core) hurried() bool {
	return c.timing.step > 0 || !c.hello.GetResume() || c.commands.applied < c.commands.last()
}

// untilLook is the pause before the next look.
func (c *core) untilLook() time.Duration {
	if c.hurried() {
		return quietBeforePing / 2
	}
	return patience
}

// look takes whether anything arrived during a pause, and reports whether to try another router.
func (c *core) look(pause time.Duration, heard bool) (overdue bool) {
	v := &c.vigil
	if heard {
		v.quiet, v.asked, v.recent = 0, false, false
		return false
	}
	if v.quiet += pause; v.expects && !v.asked && c.hurried() && v.quiet >= max(quietBeforePing, 2*c.timing.step) {
		v.expects = false
		c.ping()
	}
	if v.recent {
		v.quiet, v.recent = min(v.quiet, quietBeforePing), false
	}
	// A new connection would start the download again.
	if !v.asked || v.inParts || c.live && c.awaitsView {
		return false
	}
	wait := idlePatience
	if c.hurried() {
		wait = patience
	}
	if wait = max(wait, 3*v.slowest); v.quiet < quietBeforePing+wait {
		return false
	}
	// The silence counts as a round trip, so a session that moves in vain is slower to move again.
	v.quiet, v.slowest = quietBeforePing, min(wait, receiveTimeout/3)
	return true
}
