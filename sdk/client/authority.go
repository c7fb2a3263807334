package client

import "time"

// doubtBeats is how many beats after a reconnect a window may go unconfirmed.
const doubtBeats = 2

// authorityGrace is an external authority's grace window as one session knows
// it. Each method returns the events that are news.
type authorityGrace struct {
	open bool
	// doubt counts down after a reconnect. A window that is still open is
	// announced again right after the full view; nothing says that one has ended.
	doubt int
}

func (g *authorityGrace) start(deadline time.Time) []Event {
	known := g.open
	if g.open, g.doubt = true, 0; known {
		return nil
	}
	return []Event{GraceStarted{Authority: true, Deadline: deadline}}
}

func (g *authorityGrace) end(returned bool) []Event {
	known := g.open
	if g.open, g.doubt = false, 0; !known {
		return nil
	}
	return []Event{GraceEnded{Authority: true, Returned: returned}}
}

// resume takes a new entry. Nobody enters a new epoch before it has an authority.
func (g *authorityGrace) resume(cause ResumeCause) []Event {
	if cause != CauseReconnect {
		return g.end(cause != CauseFailover)
	}
	if g.open {
		g.doubt = doubtBeats
	}
	return nil
}

// beat is called every beat while the session is live.
func (g *authorityGrace) beat() []Event {
	if g.doubt == 0 {
		return nil
	}
	if g.doubt--; g.doubt > 0 {
		return nil
	}
	return g.end(true)
}

// played takes a sign that the game runs.
func (g *authorityGrace) played() []Event {
	if g.doubt == 0 {
		return nil
	}
	return g.end(true)
}
