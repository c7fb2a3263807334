package rollback

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

const (
	// anyone is the donor of a joiner until the first player answers.
	anyone = -1
	// fetchTicks is how long a transfer may make no progress before it starts afresh.
	fetchTicks = 120
)

// A fetch collects the chunks of a snapshot.
type fetch struct {
	active  bool
	id      int
	donor   int
	data    []byte
	held    []bool
	missing int // the first chunk not held
	idle    int
	// ready is a resync's snapshot, until its frame is confirmed here too.
	ready *lockstep.Snapshot
}

func (f *fetch) begin(donor int) { *f = fetch{active: true, id: f.id + 1, donor: donor} }
func (f *fetch) end()            { *f = fetch{id: f.id, donor: anyone} }

// Resync fetches a player's confirmed state and replaces ours with it, while
// play goes on. A Loaded event follows, unless that player drops first. Which
// side of a desync is right is the caller's choice.
func (s *Session) Resync(from int) error {
	m := s.mesh
	var err error
	switch {
	case m == nil:
		err = errHosted
	case m.out != nil:
		err = ErrDropped
	case from < 0 || from >= Spectator || m.peers[from] == nil || m.waiting:
		err = errors.New("no such player is connected")
	default:
		// The donor's state is about as large, and it would refuse on every tick.
		if _, err = s.portableState(); err != nil {
			break
		}
		if m.fetch.donor != from || !m.fetch.active && m.fetch.ready == nil {
			m.fetch.begin(from)
		}
		return nil
	}
	return fmt.Errorf("resync from peer %d: %w", from, err)
}

func (m *mesh) sendWants() {
	f := &m.fetch
	if !f.active {
		return
	}
	joining := m.waiting && !m.config.spectating()
	if f.data != nil {
		f.idle++
	}
	if f.idle > fetchTicks {
		if f.begin(f.donor); joining {
			f.donor = anyone
		}
	}
	for slot := range m.config.Players {
		want := lockstep.Control{Kind: lockstep.Want, Incarnation: m.incarnation(m.config.Local, slot)}
		if slot == f.donor || f.donor == anyone {
			want.ID, want.Index = f.id, f.missing
			for i, held := range f.held[f.missing:min(len(f.held), f.missing+chunkWindow)] {
				if held {
					want.Held |= 1 << i
				}
			}
		}
		// A joiner sends to every player, or they would time it out.
		if slot != m.config.Local && (joining || slot == f.donor) {
			m.sendControl(slot, &want)
		}
	}
}

func (m *mesh) takeChunk(from int, c *lockstep.Control) error {
	f := &m.fetch
	if !f.active || c.ID != f.id || from >= Spectator || c.Incarnation != m.incarnation(m.config.Local, from) ||
		f.donor != anyone && f.donor != from {
		return nil
	}
	if f.data == nil {
		f.donor, f.data, f.held = from, make([]byte, c.Size), make([]bool, lockstep.Chunks(c.Size))
	}
	if c.Size != len(f.data) {
		return fmt.Errorf("%w: a chunk of %d bytes of state, not %d", ErrBadPacket, c.Size, len(f.data))
	}
	if l := m.peers[from]; l != nil {
		m.markAlive(l)
	}
	if !f.held[c.Index] {
		f.held[c.Index], f.idle = true, 0
		copy(f.data[c.Index*lockstep.ChunkBytes:], c.Data)
	}
	for f.missing < len(f.held) && f.held[f.missing] {
		f.missing++
	}
	if f.missing < len(f.held) {
		return nil
	}
	return m.takeSnapshot(from, f.data)
}

func (m *mesh) takeSnapshot(from int, data []byte) error {
	snapshot, err := lockstep.DecodeSnapshot(data, m.config.Players)
	m.fetch.end()
	if err == nil && m.waiting {
		err = m.enter(from, snapshot)
	} else if err == nil {
		err = m.queueResync(from, snapshot)
	}
	if err == nil {
		return nil
	}
	if m.waiting {
		m.quit(ErrDropped)
	}
	return fmt.Errorf("take state: %w", err)
}

func (m *mesh) queueResync(from int, snapshot *lockstep.Snapshot) error {
	// A spectator this far behind would have been dropped.
	latest := m.timeline.Final() + 2*History
	if !m.config.spectating() {
		// No player confirms a frame without our input for it.
		latest = m.timeline.Known(m.config.Local)
	}
	if snapshot.Frame > latest {
		return fmt.Errorf("frame %d cannot have been confirmed", snapshot.Frame)
	}
	m.fetch.donor, m.fetch.ready = from, snapshot
	return nil
}

func (m *mesh) finishResync() error {
	snapshot, donor := m.fetch.ready, m.fetch.donor
	if snapshot == nil || snapshot.Frame > m.timeline.Confirmed() {
		return nil
	}
	m.fetch.end()
	if err := m.timeline.Load(snapshot.Frame, snapshot.State); err != nil {
		return fmt.Errorf("resync from peer %d: %w", donor, err)
	}
	m.emit(Loaded, donor, snapshot.Frame)
	return nil
}

// enter starts a joiner or a spectator from a snapshot.
func (m *mesh) enter(from int, snapshot *lockstep.Snapshot) error {
	local, status := m.config.Local, snapshot.Status
	if !m.config.spectating() && (!(status.Members &^ status.Changing).Has(local) || snapshot.Incarnations[local] != m.config.Incarnation) {
		return errors.New("its roster lacks this player")
	}
	if err := m.timeline.Load(snapshot.Frame, snapshot.State); err != nil {
		return err
	}
	m.waiting, m.earliest = false, snapshot.Frame-snapshot.Past
	m.emit(Loaded, from, snapshot.Frame)
	for slot, inputs := range snapshot.Inputs {
		m.timeline.Prime(slot, inputs[:snapshot.Past])
		// The inputs of a player who is dropped later may not count, so a spectator waits for confirmed ones.
		if !m.config.spectating() {
			m.timeline.Put(slot, snapshot.Frame, inputs[snapshot.Past:])
		}
	}
	if m.config.spectating() {
		m.connect(from, false)
		return nil
	}
	m.view, m.members, m.changing, m.incarnations = status.View, status.Members, status.Changing, snapshot.Incarnations
	m.resume = m.timeline.Known(local)
	m.connectMembers(true)
	m.emit(Joined, local, m.resume)
	return nil
}
