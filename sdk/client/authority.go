package client

import "time"

// confirmBeats is how many beats after a reconnect the session waits for an open window to be announced again.
const confirmBeats = 2

// authorityGrace is an external authority's grace window as one session knows
// it. Each method returns the events that have not been reported yet.
type authorityGrace struct {
	open bool
	// beatsLeft counts down after a reconnect. The room announces an open window again right
	// after the full view, but sends nothing for one that has ended.
	beatsLeft int
}

func (g *authorityGrace) start(deadline time.Time) []Event {
	known := g.open
	if g.open, g.beatsLeft = true, 0; known {
		return nil
	}
	return []Event{GraceStarted{Authority: true, Deadline: deadline}}
}

func (g *authorityGrace) end(returned bool) []Event {
	known := g.open
	if g.open, g.beatsLeft = false, 0; !known {
		return nil
	}
	return []Event{GraceEnded{Authority: true, Returned: returned}}
}

// resume handles an Entered frame. A new epoch ends the window, since the room admits
// nobody until it has an authority.
func (g *authorityGrace) resume(cause ResumeCause) []Event {
	if cause != CauseReconnect {
		return g.end(cause != CauseFailover)
	}
	if g.open {
		g.beatsLeft = confirmBeats
	}
	return nil
}

// beat is called every beat while the session is live.
func (g *authorityGrace) beat() []Event {
	if g.beatsLeft == 0 {
		return nil
	}
	if g.beatsLeft--; g.beatsLeft > 0 {
		return nil
	}
	return g.end(true)
}

// gameRan handles an update, which shows that an unconfirmed window has ended.
func (g *authorityGrace) gameRan() []Event {
	if g.beatsLeft == 0 {
		return nil
	}
	return g.end(true)
}
