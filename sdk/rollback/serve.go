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
	snapshot := lockstep.Snapshot{Frame: m.line.Confirmed(), Past: 1, Status: m.status(), Tickets: m.tickets}
	if forJoiner {
		// If a player drops, the joiner may be the only one who can pass its inputs on to a slower survivor.
		snapshot.Past = snapshot.Frame - m.oldestInput()
	}
	snapshot.State, _ = m.line.State(snapshot.Frame)
	if len(snapshot.State) > MaxStateBytes {
		return nil, fmt.Errorf("send state: it has %d bytes, and the limit is %d", len(snapshot.State), MaxStateBytes)
	}
	for slot := range m.config.Players {
		snapshot.Inputs = append(snapshot.Inputs, m.line.AppendInputs(nil, slot, snapshot.Frame-snapshot.Past, m.line.Known(slot)))
	}
	return snapshot.Append(nil), nil
}

func (m *mesh) takeWant(from int, c *lockstep.Control) error {
	if m.waiting || m.config.spectating() {
		return nil
	}
	l, ticket := m.peers[from], m.ticket(from, m.config.Local)
	switch {
	case from < Spectator && c.Ticket > ticket && !(m.members | m.changing).Has(from):
		m.admit(from, c.Ticket)
	case c.Ticket != ticket:
	case l != nil:
		m.heard(l)
		return m.serve(l, c)
	case from < Spectator:
		m.turnAway(from)
	}
	return nil
}

func (m *mesh) serve(l *link, want *lockstep.Control) error {
	if want.ID > l.serving.id && m.rosterIsShared() {
		snapshot, err := m.snapshot(l.fresh && l.peer < Spectator)
		if err != nil {
			return err
		}
		l.serving = serving{id: want.ID, snapshot: snapshot}
	}
	if s := &l.serving; want.ID == s.id && want.Index >= s.missing {
		s.missing, s.held, s.idle = want.Index, want.Held, 0
	}
	return nil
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
				Kind: lockstep.Chunk, Ticket: m.ticket(l.peer, m.config.Local), ID: s.id,
				Size: len(s.snapshot), Index: s.cursor, Data: data[:min(len(data), lockstep.ChunkBytes)],
			})
			sent++
		}
		s.cursor++
	}
}
