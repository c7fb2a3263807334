package rollback

import "github.com/roomd-dev/roomd/internal/lockstep"

// A Packet is a datagram for another peer.
type Packet struct {
	To   int
	Data []byte
}

// Packets returns what to send now. Call it once on every tick, stalled or not:
// timeouts count these calls. The packets are valid until the next call.
func (s *Session) Packets() []Packet {
	m := s.mesh
	if m == nil {
		return nil
	}
	m.outbox, m.buffer = m.outbox[:0], m.buffer[:0]
	m.tick++
	if m.out == nil {
		m.expire()
		m.awaitMajority()
	}
	m.sendLeaveNotices()
	m.sendWants()
	if m.running() {
		for _, l := range m.links {
			m.sendPacket(l)
			m.sendForwards(l)
			m.sendChunks(l)
		}
	}
	s.stats.PacketsSent += int64(len(m.outbox))
	s.stats.BytesSent += int64(len(m.buffer))
	return m.outbox
}

// post queues what was appended to the buffer since from.
func (m *mesh) post(to, from int) {
	end := len(m.buffer)
	m.outbox = append(m.outbox, Packet{To: to, Data: m.buffer[from:end:end]})
}

func (m *mesh) sendControl(to int, c *lockstep.Control) {
	from := len(m.buffer)
	m.buffer = c.Append(m.buffer, m.controlKey(m.config.Local, to))
	m.post(to, from)
}

func (m *mesh) sendPacket(l *link) {
	p := &m.packet
	p.Sections, p.First, p.Ack = 0, l.acked, m.lacking(l.peer)
	end := m.sendable(l.peer)
	if l.fresh {
		p.First = end
	}
	if l.fresh || end-p.First > lockstep.ShortReach {
		p.Sections |= lockstep.LongFirst
	}
	if p.First < end {
		m.addInputs(l, p, end)
	}
	m.addSums(l, p)
	if l.peer < Spectator && !m.config.spectating() {
		m.addTiming(l, p)
		m.addStatus(l, p)
	}
	from := len(m.buffer)
	m.buffer = p.Append(m.buffer, m.key(m.config.Local, l.peer), m.config.Players)
	m.post(l.peer, from)
}

func (m *mesh) addInputs(l *link, p *lockstep.Packet, end int) {
	if l.peer >= Spectator {
		p.Sections |= lockstep.AllInputs
		p.Inputs = m.spans(p.Inputs, 0, m.config.Players, p.First, end, 0)
		return
	}
	p.Sections |= lockstep.OwnInputs
	p.Inputs = m.spans(p.Inputs, m.config.Local, 1, p.First, end, m.timeline.Input(m.config.Local, p.First-1))
}

// spans fills dst with as many frames from first on as fit in a packet, for count slots from slot on.
func (m *mesh) spans(dst []Input, slot, count, first, end int, base Input) []Input {
	for frames := min(end-first, lockstep.MaxSpan); ; frames = frames * 3 / 4 {
		dst = dst[:0]
		for i := range count {
			dst = m.timeline.AppendInputs(dst, slot+i, first, first+frames)
		}
		toggle(dst, base)
		if len(dst)*lockstep.MaxInputBytes <= lockstep.MaxSpanBytes {
			return dst
		}
		m.trial = lockstep.AppendSpans(m.trial[:0], dst, count)
		if len(m.trial) <= lockstep.MaxSpanBytes {
			return dst
		}
	}
}
