package rollback

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

const (
	chunksPerTick = 4
	// chunkWindow is how far past the first missing chunk a Want can describe.
	chunkWindow = 64
	// serveTicks is how long a snapshot is kept after it was last asked for.
	serveTicks = 2 * fetchTicks
)

// serving is a snapshot on its way to a peer. Chunks go out only in answer to a Want.
type serving struct {
	id       int
	snapshot []byte
	missing  int
	held     uint64
	cursor   int
	asked    bool
	idle     int // ticks since the last Want
}

// AddSpectator starts to feed confirmed frames, from the present one on, to the
// peer with that number, whose Config.Watch is this player's slot.
func (s *Session) AddSpectator(peer int) error {
	err := s.requirePlayer()
	if err == nil {
		err = within("the number", peer, Spectator, MaxPeers-1)
	}
	if err == nil && s.mesh.peers[peer] != nil {
		err = errors.New("it is already watching")
	}
	var snapshot []byte
	if err == nil {
		snapshot, err = s.mesh.snapshot(false)
	}
	if err != nil {
		return fmt.Errorf("add spectator %d: %w", peer, err)
	}
	s.mesh.connect(peer, true).serving = serving{id: 1, snapshot: snapshot, idle: 1}
	return nil
}

func (m *mesh) snapshot(forJoiner bool) ([]byte, error) {
	snapshot := lockstep.Snapshot{Frame: m.timeline.Confirmed(), Past: 1, Status: m.status(), Incarnations: m.incarnations}
	if forJoiner {
		// If a player drops, the joiner may be the only one who can pass its inputs on to a slower survivor.
		snapshot.Past = snapshot.Frame - m.oldestInput()
	}
	var err error
	if snapshot.State, err = m.session.portableState(); err != nil {
		return nil, fmt.Errorf("send state: %w", err)
	}
	for slot := range m.config.Players {
		snapshot.Inputs = append(snapshot.Inputs, m.timeline.AppendInputs(nil, slot, snapshot.Frame-snapshot.Past, m.timeline.Known(slot)))
	}
	return snapshot.Append(nil), nil
}

func (m *mesh) takeWant(from int, c *lockstep.Control) error {
	if m.waiting || m.config.spectating() {
		return nil
	}
	l, incarnation := m.peers[from], m.incarnation(from, m.config.Local)
	switch {
	case from < Spectator && c.Incarnation > incarnation && !(m.members | m.changing).Has(from):
		m.admit(from, c.Incarnation)
	case c.Incarnation != incarnation:
	case l != nil:
		return m.serve(l, c)
	case from < Spectator:
		m.reject(from)
	}
	return nil
}

func (m *mesh) serve(l *link, want *lockstep.Control) error {
	if want.ID > l.serving.id && m.rosterIsShared() {
		joiner := l.fresh && l.peer < Spectator
		snapshot, err := m.snapshot(joiner)
		if err != nil {
			if joiner {
				// It can never play, and the match would wait for it.
				m.drop(l.peer)
				m.tryToAgree()
			}
			return err
		}
		l.serving = serving{id: want.ID, snapshot: snapshot}
	}
	s := &l.serving
	// A peer that gets none of our chunks asks for ever. That must count as silence, or the match waits as long.
	if want.ID == 0 || want.ID > s.id || s.progressed(want) {
		m.markAlive(l)
	}
	if want.ID == s.id && want.Index >= s.missing {
		s.missing, s.held, s.asked, s.idle = want.Index, want.Held, true, 0
	}
	return nil
}

// progressed reports whether a Want is the first for this snapshot, or shows that more of it has arrived.
func (s *serving) progressed(want *lockstep.Control) bool {
	return want.ID == s.id && (!s.asked || want.Index > s.missing || want.Index == s.missing && want.Held&^s.held != 0)
}

// rosterIsShared reports whether every player has our roster. Until then it
// could die with us, and leave a joiner with a roster that nobody else has.
func (m *mesh) rosterIsShared() bool {
	for _, l := range m.links {
		if l.peer < Spectator && !l.fresh && l.report.View != m.view {
			return false
		}
	}
	return true
}

// sendChunks goes round the chunks that the peer lacks.
func (m *mesh) sendChunks(l *link) {
	s := &l.serving
	if s.snapshot == nil {
		return
	}
	if s.idle++; s.idle > 1 {
		// A spectator may be slow to start. Its timeout covers that.
		if s.idle > serveTicks && !l.fresh {
			s.snapshot = nil
		}
		return
	}
	end := min(s.missing+chunkWindow, lockstep.Chunks(len(s.snapshot)))
	for tried, sent := 0, 0; tried < end-s.missing && sent < chunksPerTick; tried++ {
		if s.cursor < s.missing || s.cursor >= end {
			s.cursor = s.missing
		}
		if s.held>>(s.cursor-s.missing)&1 == 0 {
			data := s.snapshot[s.cursor*lockstep.ChunkBytes:]
			m.sendControl(l.peer, &lockstep.Control{
				Kind: lockstep.Chunk, Incarnation: m.incarnation(l.peer, m.config.Local), ID: s.id,
				Size: len(s.snapshot), Index: s.cursor, Data: data[:min(len(data), lockstep.ChunkBytes)],
			})
			sent++
		}
		s.cursor++
	}
}
