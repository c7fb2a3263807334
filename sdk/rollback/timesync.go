package rollback

import "github.com/roomd-dev/roomd/internal/lockstep"

const (
	timingEvery = 8  // ticks
	subframes   = 16 // the unit of a smoothed measurement
	// skipDebt sets the gain: each frame of lead beyond the first skips one tick in 32.
	skipDebt = 32 * subframes
	// maxLead keeps at least three ticks in four.
	maxLead = 8 * subframes

	catchUpFrames    = 3
	spectatorBacklog = 12
)

// timing measures a lead without a clock. Each side seems ahead of the other by
// its true lead plus the latency, so half the difference is the lead, and the
// sum is the round trip.
type timing struct {
	measured        bool
	frame           int // the peer's
	advantage       int // ours
	lead, roundTrip int // in subframes
}

func (t *timing) take(ourFrame, theirFrame, theirAdvantage int) {
	if theirFrame < t.frame {
		return
	}
	t.frame, t.advantage = theirFrame, min(max(ourFrame-theirFrame, -History), History)
	theirAdvantage = min(max(theirAdvantage, -History), History)
	// Zero is also what a peer sends before its first measurement.
	if t.measured = t.measured || theirAdvantage != 0 || ourFrame > 4*timingEvery+2*t.advantage; !t.measured {
		return
	}
	t.lead += ((t.advantage-theirAdvantage)*subframes/2 - t.lead) / 2
	t.roundTrip += ((t.advantage+theirAdvantage)*subframes - t.roundTrip) / 2
}

func (m *mesh) addTiming(l *link, p *lockstep.Packet) {
	// A joiner that is still catching up is no reason to slow down.
	if m.tick%timingEvery == 0 && !l.fresh && m.timeline.Frame() >= m.resume {
		p.Sections |= lockstep.HasTiming
		p.Frame, p.Advantage = m.timeline.Frame(), l.timing.advantage
	}
}

func (m *mesh) lead() (lead int) {
	for _, l := range m.links {
		lead = max(lead, l.timing.lead)
	}
	return lead
}

func (m *mesh) skipTick() bool {
	if !m.config.TimeSync {
		return false
	}
	m.debt += min(max(m.lead()-subframes, 0), maxLead)
	if m.debt < skipDebt {
		return false
	}
	m.debt -= skipDebt
	return true
}

// catchUp runs extra frames for a spectator or a joiner who is behind.
func (m *mesh) catchUp() {
	for range catchUpFrames {
		if m.config.spectating() {
			if m.session.Behind() <= spectatorBacklog {
				return
			}
		} else {
			if m.timeline.Frame()+m.config.Delay >= m.resume {
				return
			}
			if m.fillAbsent(); m.session.Behind() == 0 {
				return
			}
		}
		m.timeline.Step()
	}
}

// Lead estimates how many frames this player is ahead of the slowest other. A
// game that leaves Config.TimeSync off can lengthen its ticks by it.
func (s *Session) Lead() int {
	if s.mesh == nil {
		return 0
	}
	return (s.mesh.lead() + subframes/2) / subframes
}

// LinkStats describes the link to one peer.
type LinkStats struct {
	// RoundTrip is an estimate in frames, between players whose games are running.
	RoundTrip int
	// Unacknowledged is the number of frames that the peer may still lack.
	Unacknowledged int
	// Silent is the number of ticks since its last packet, if there is a timeout.
	Silent int
}

// Link describes the link to a peer, if there is one. A side without a majority
// keeps those to the missing players, who never acknowledge its last frames.
func (s *Session) Link(peer int) (stats LinkStats, ok bool) {
	if s.mesh == nil || peer < 0 || peer >= MaxPeers {
		return stats, false
	}
	l := s.mesh.peers[peer]
	if l == nil && peer < Spectator && !s.mesh.hasMajority() {
		l = s.mesh.lastLinks[peer]
	}
	if l == nil {
		return stats, false
	}
	stats = LinkStats{RoundTrip: max(0, l.timing.roundTrip+subframes/2) / subframes, Silent: l.silent}
	if !l.fresh {
		stats.Unacknowledged = s.mesh.sendable(peer) - l.acked
	}
	return stats, true
}
