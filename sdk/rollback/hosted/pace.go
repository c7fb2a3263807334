package hosted

import "github.com/roomd-dev/roomd/internal/lockstep/match"

const (
	// A player's inputs should reach the room this many frames before they are due.
	minLead, maxLead = 1, 3
	// settleTicks is how long, beyond the round trip, a correction takes to show in the lead.
	settleTicks = 8
	// spectatorBuffer is how many frames a spectator leaves unplayed, against jitter.
	spectatorBuffer = 3
)

// pace keeps a player's clock with the room's, by the lead that the room reports.
type pace struct {
	owed int // frames to add, or if negative to skip: one each tick
	rest int // ticks until the lead reflects the last correction
}

// frames is how many to run in this tick. The lead is lag ticks old.
func (p *pace) frames(lead, lag int) int {
	switch {
	case p.owed > 0:
		p.owed--
		return 2
	case p.owed < 0:
		p.owed++
		return 0
	case p.rest > 0:
		p.rest--
	case lead < minLead || lead > maxLead:
		p.owed, p.rest = (minLead+maxLead)/2-lead, lag
	}
	return 1
}

func (m *Match) framesToRun() int {
	if m.slot < 0 {
		return 1 + min(max(m.session.Behind()-spectatorBuffer, 0), maxCatchUp)
	}
	lag := int(m.room.RTT()/m.TickInterval()) + settleTicks
	// Up to Delay frames behind, the next input is still for an open frame.
	late := m.session.Behind() - m.session.Delay()
	if late > 0 || m.head.Phase != match.Running {
		m.pace = pace{rest: lag}
		return 1 + min(max(late, 0), maxCatchUp)
	}
	return m.pace.frames(m.own.Lead, lag)
}
