package rollback

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// Receive takes a packet from a peer, and does not keep the bytes. Packets may
// be lost, repeated or out of order. One that is cut, damaged or not meant for
// this session is refused with ErrBadPacket and changes nothing.
func (s *Session) Receive(from int, data []byte) error {
	m := s.mesh
	var err error
	switch {
	case m == nil:
		err = errHosted
	case from < 0 || from >= MaxPeers || from == s.config.Local || from >= s.config.Players && from < Spectator:
		err = fmt.Errorf("%w: no such peer", ErrBadPacket)
	case lockstep.IsControl(data):
		err = m.receiveControl(from, data)
	default:
		err = m.receivePacket(from, data)
	}
	if err != nil {
		return fmt.Errorf("receive from peer %d: %w", from, err)
	}
	return nil
}

func (m *mesh) receivePacket(from int, data []byte) error {
	p, l := &m.packet, m.peers[from]
	if err := p.Decode(data, m.key(from, m.config.Local), m.config.Players, m.lacking(from)); err != nil {
		return fmt.Errorf("%w: %w", ErrBadPacket, err)
	}
	if !m.running() {
		return nil
	}
	if l == nil {
		m.reject(from)
		return nil
	}
	if err := m.checkPacket(l, p); err != nil {
		return fmt.Errorf("%w: %w", ErrBadPacket, err)
	}
	m.markAlive(l)
	m.justAdmitted &^= 1 << from
	l.acked, l.fresh = max(l.acked, p.Ack), false
	m.takeInputs(from, p)
	m.takeSums(l, p)
	if p.Sections&lockstep.HasTiming != 0 {
		l.timing.take(m.timeline.Frame(), p.Frame, p.Advantage)
	}
	if p.Sections&lockstep.HasStatus != 0 {
		m.takeStatus(l, p)
	}
	return nil
}

// checkPacket refuses what no correct peer sends, before any of the packet takes effect.
func (m *mesh) checkPacket(l *link, p *lockstep.Packet) error {
	allowed := ^lockstep.AllInputs
	if m.config.spectating() {
		allowed = lockstep.LongFirst | lockstep.AllInputs | lockstep.HasSums
	} else if l.peer >= Spectator {
		allowed = lockstep.LongFirst | lockstep.HasAsk
	}
	switch {
	case p.Sections&^allowed != 0:
		return fmt.Errorf("sections %#x do not belong on this link", p.Sections&^allowed)
	case p.Ack > m.sendable(l.peer):
		return fmt.Errorf("it acknowledges frame %d, which was never sent", p.Ack-1)
	case len(p.Inputs) > 0 && p.First > m.lacking(l.peer):
		return fmt.Errorf("its inputs start at frame %d, after a gap from %d", p.First, m.lacking(l.peer))
	case len(p.Sums) > 0 && (m.every == 0 || p.SumFrame%m.every != 0):
		return fmt.Errorf("frame %d has no checksum", p.SumFrame)
	case p.Sections&lockstep.HasStatus != 0:
		return m.checkStatus(l, &p.Status)
	}
	return nil
}

func (m *mesh) takeInputs(from int, p *lockstep.Packet) {
	if p.Sections&lockstep.AllInputs != 0 {
		frames := len(p.Inputs) / m.config.Players
		for slot := range m.config.Players {
			m.timeline.Put(slot, p.First, p.Inputs[slot*frames:][:frames])
		}
	} else if len(p.Inputs) > 0 {
		toggle(p.Inputs, m.timeline.Input(from, p.First-1))
		m.timeline.Put(from, p.First, p.Inputs)
	}
}

func (m *mesh) receiveControl(from int, data []byte) error {
	c := &m.control
	if err := c.Decode(data, m.controlKey(from, m.config.Local), m.config.Players); err != nil {
		return fmt.Errorf("%w: %w", ErrBadPacket, err)
	}
	if m.out != nil {
		return nil
	}
	switch c.Kind {
	case lockstep.Want:
		return m.takeWant(from, c)
	case lockstep.Chunk:
		return m.takeChunk(from, c)
	case lockstep.Forward:
		m.takeForward(from, c)
	case lockstep.Disconnect:
		m.takeDisconnect(from, c)
	}
	return nil
}
