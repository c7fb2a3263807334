package rollback

import "github.com/roomd-dev/roomd/internal/lockstep"

const (
	// earlySums is how many checksums a link holds for frames that are not confirmed here yet.
	earlySums = 512
	// askTicks is how long to ask for a lost checksum before reporting the later one that differed.
	askTicks = 300
)

type sum struct {
	frame int
	hash  uint64
}

// sums compares a peer's checksums with ours. Each is sent once. A lost one
// matters only if a later one differs, and only then is it asked for.
type sums struct {
	next    int // the next frame to send
	asked   int // a frame that the peer wants again, or 0
	checked int // early holds nothing up to this frame
	early   [earlySums]sum

	agreed   int   // the latest frame that matched
	suspect  Event // the earliest mismatch since then, if Kind is set
	waited   int
	reported bool
}

func (s *sums) begin(confirmed, every int) {
	if every > 0 {
		last := confirmed - confirmed%every
		s.next, s.checked, s.agreed = last+every, last, last
	}
}

func (m *mesh) addSums(l *link, p *lockstep.Packet) {
	s := &l.sums
	if m.every == 0 || l.fresh {
		return
	}
	if s.suspect.Kind != 0 && !s.reported {
		p.Sections |= lockstep.HasAsk
		p.Ask = s.agreed + m.every
		s.waited++
	}
	if m.config.spectating() {
		return
	}
	for s.next < m.timeline.Oldest() {
		s.next += m.every
	}
	p.SumFrame, p.Sums = s.next, p.Sums[:0]
	again := s.asked > 0 && s.asked >= m.timeline.Oldest()
	if again {
		p.SumFrame = s.asked
	}
	frame := p.SumFrame
	for ; frame <= m.timeline.Confirmed() && len(p.Sums) < lockstep.MaxSums; frame += m.every {
		hash, _ := m.timeline.Hash(frame)
		p.Sections |= lockstep.HasSums
		p.Sums = append(p.Sums, hash)
	}
	if s.asked = 0; !again {
		s.next = frame
	}
}

func (m *mesh) takeSums(l *link, p *lockstep.Packet) {
	s := &l.sums
	if p.Sections&lockstep.HasAsk != 0 && m.every > 0 && p.Ask%m.every == 0 {
		s.asked = p.Ask
	}
	for i, hash := range p.Sums {
		theirs := sum{p.SumFrame + i*m.every, hash}
		if theirs.frame <= s.checked {
			m.compare(l, theirs)
		} else if index := theirs.frame / m.every; index-s.checked/m.every <= earlySums {
			s.early[index%earlySums] = theirs
		}
	}
}

// compareSums checks the frames that have been confirmed since their checksums arrived.
func (m *mesh) compareSums() {
	if m.every == 0 {
		return
	}
	for _, l := range m.links {
		s := &l.sums
		for s.checked+m.every <= m.timeline.Confirmed() {
			s.checked += m.every
			if theirs := s.early[s.checked/m.every%earlySums]; theirs.frame == s.checked {
				m.compare(l, theirs)
			}
		}
		if s.suspect.Kind != 0 && !s.reported && (s.suspect.Frame == s.agreed+m.every || s.waited > askTicks) {
			s.reported = true
			m.session.emit(s.suspect)
		}
	}
}

func (m *mesh) compare(l *link, theirs sum) {
	s := &l.sums
	ours, held := m.timeline.Hash(theirs.frame)
	earliest := s.suspect.Kind == 0 || theirs.frame < s.suspect.Frame
	switch {
	case !held || theirs.frame <= s.agreed:
	case ours != theirs.hash:
		if earliest && !s.reported {
			s.suspect = Event{Kind: Desynced, Peer: l.peer, Frame: theirs.frame, LocalHash: ours, RemoteHash: theirs.hash}
		}
	case s.reported && !earliest:
		// Repaired. The next mismatch is reported again.
		s.agreed, s.suspect, s.waited, s.reported = theirs.frame, Event{}, 0, false
	case earliest:
		s.agreed = theirs.frame
	}
}
