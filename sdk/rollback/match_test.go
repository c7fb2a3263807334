package rollback_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

// digest is a game whose state depends on every input so far, and on their order.
type digest struct {
	sum   uint64
	frame uint32
	// padding makes the saved state longer, and is checked on restore.
	padding int
	// faultAt is a frame that this copy of the game computes wrongly, if not zero.
	faultAt uint32
}

func (g *digest) Save(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(buf, g.sum), g.frame)
	for i := range g.padding {
		buf = append(buf, byte(i%251)+byte(g.sum))
	}
	return buf
}

func (g *digest) Restore(state []byte) error {
	if len(state) != 12+g.padding {
		return fmt.Errorf("a state of %d bytes", len(state))
	}
	g.sum, g.frame = binary.LittleEndian.Uint64(state), binary.LittleEndian.Uint32(state[8:])
	for i, b := range state[12:] {
		if b != byte(i%251)+byte(g.sum) {
			return fmt.Errorf("byte %d of the padding is wrong", i)
		}
	}
	return nil
}

func (g *digest) Step(inputs []rollback.Input) {
	for _, input := range inputs {
		g.sum = (g.sum ^ g.sum>>29 + input + 1) * 0x100000001b3
	}
	if g.frame++; g.frame == g.faultAt {
		g.sum++
	}
}

func (g *digest) Hash() uint64 { return g.sum }

const absent = 1 << 63

// A peer is a session and all that was seen of it.
type peer struct {
	*rollback.Session
	id     int
	game   *digest
	paused bool
	out    bool
	why    error          // if it is out
	last   rollback.Input // the last input taken
	next   int            // the frame after it
	hashes map[int]uint64 // as each frame was first confirmed
	seen   int
	events []rollback.Event
}

// A match runs peers over a simulated network. From the inputs that they took
// and the events that they saw, it works out what a plain run would give.
type match struct {
	t       testing.TB
	net     *netsim.Network
	base    rollback.Config
	padding int
	peers   [rollback.MaxPeers]*peer
	tick    int
	input   func(slot, tick int) rollback.Input
	offered [rollback.MaxPlayers]map[int]rollback.Input
	// stale allows refusals: of packets that are very late, or for a slot's earlier player.
	stale bool
	// tap, if set, sees each packet before its receiver does.
	tap func(*match, netsim.Packet)
}

func newMatch(t testing.TB, seed uint64, conditions netsim.Conditions, base rollback.Config) *match {
	base.Absent = absent
	m := &match{t: t, net: netsim.New(seed, conditions), base: base}
	m.input = func(slot, tick int) rollback.Input { return uint64(tick/(3+slot)+slot)*(seed|1)%23 + 1 }
	for slot := range m.offered {
		m.offered[slot] = map[int]rollback.Input{}
	}
	return m
}

func (m *match) startAll() *match {
	for slot := range m.base.Players {
		m.start(slot, nil)
	}
	return m
}

func (m *match) start(id int, adjust func(*rollback.Config)) *peer {
	config := m.base
	if config.Local = id; adjust != nil {
		adjust(&config)
	}
	p := &peer{id: id, game: &digest{padding: m.padding}, hashes: map[int]uint64{}}
	var err error
	p.Session, err = rollback.New(p.game, config)
	m.must(err)
	m.peers[id] = p
	return p
}

func (m *match) join(slot int) *peer {
	m.stale = true
	return m.start(slot, func(c *rollback.Config) { c.Incarnation = uint32(m.tick + 1) })
}

func (m *match) watch(id, slot int) *peer {
	m.must(m.peers[slot].AddSpectator(id))
	return m.start(id, func(c *rollback.Config) { c.Watch = slot })
}

func (m *match) must(err error) {
	if err != nil {
		m.t.Helper()
		m.t.Fatalf("tick %d: %v", m.tick, err)
	}
}

func (m *match) run(ticks int) {
	for range ticks {
		for _, packet := range m.net.Tick() {
			if p := m.peers[packet.To]; p != nil {
				if m.tap != nil {
					m.tap(m, packet)
				}
				if err := p.Receive(packet.From, packet.Data); !m.stale || !errors.Is(err, rollback.ErrBadPacket) {
					m.must(err)
				}
			}
		}
		for _, p := range m.peers {
			if p != nil && !p.paused {
				m.play(p)
			}
		}
		m.tick++
	}
}

func (m *match) runUntil(what string, done func() bool) {
	m.t.Helper()
	for end := m.tick + 3000; !done(); m.run(1) {
		if m.tick == end {
			m.t.Fatalf("tick %d: still waiting for %s", m.tick, what)
		}
	}
}

func (m *match) play(p *peer) {
	m.note(p)
	if input := m.input(p.id, m.tick); p.AddInput(input) {
		frame := p.Frame() + p.Delay()
		if frame < p.next {
			m.t.Fatalf("peer %d took a second input for frame %d", p.id, frame)
		}
		for ; p.next < frame; p.next++ {
			m.offered[p.id][p.next] = p.last
		}
		m.offered[p.id][frame], p.last, p.next = input, input, frame+1
	}
	for _, packet := range p.Packets() {
		if len(packet.Data) > rollback.MaxPacketBytes {
			m.t.Fatalf("peer %d sent %d bytes", p.id, len(packet.Data))
		}
		m.net.Send(p.id, packet.To, packet.Data)
	}
	_, p.why = p.Advance()
	if p.out = errors.Is(p.why, rollback.ErrDropped); !p.out {
		m.must(p.why)
	}
	m.note(p)
}

func (m *match) note(p *peer) {
	for _, event := range p.Events() {
		p.events = append(p.events, event)
		if event.Kind == rollback.Joined && event.Peer == p.id {
			p.last, p.next = absent, event.Frame
		}
	}
	if p.Confirmed() < p.seen {
		m.t.Fatalf("peer %d: the confirmed frame went back from %d to %d", p.id, p.seen, p.Confirmed())
	}
	for ; p.seen < p.Confirmed(); p.seen++ {
		if hash, ok := p.Hash(p.seen + 1); ok {
			p.hashes[p.seen+1] = hash
		}
	}
}

func (p *peer) saw(kind rollback.EventKind) (events []rollback.Event) {
	for _, event := range p.events {
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

// reference runs the game with no session and no network, with the drop-outs
// and joins that the witness saw, and returns the hash of each frame.
func (m *match) reference(witness *peer, frames int) []uint64 {
	game, hashes := &digest{}, []uint64{0}
	inputs, playing := make([]rollback.Input, m.base.Players), make([]bool, m.base.Players)
	for slot := range playing {
		playing[slot] = true
	}
	for _, slot := range m.base.Vacant {
		playing[slot] = false
	}
	for frame := range frames {
		for _, e := range witness.events {
			if e.Frame == frame && e.Peer < m.base.Players && (e.Kind == rollback.Joined || e.Kind == rollback.Dropped) {
				playing[e.Peer] = e.Kind == rollback.Joined
			}
		}
		for slot := range inputs {
			if inputs[slot] = absent; playing[slot] {
				inputs[slot] = m.offered[slot][frame]
			}
		}
		game.Step(inputs)
		hashes = append(hashes, game.Hash())
	}
	return hashes
}

// disagreement compares every frame that the peers confirmed with the plain
// run. The first peer is the witness, and each must have reached the frame.
func (m *match) disagreement(reached int, ids ...int) error {
	frames := 0
	for _, id := range ids {
		frames = max(frames, m.peers[id].Confirmed())
	}
	want := m.reference(m.peers[ids[0]], frames)
	for _, id := range ids {
		p := m.peers[id]
		if p.Confirmed() < reached || p.out || len(p.hashes) == 0 {
			return fmt.Errorf("peer %d confirmed frame %d, want %d; events %v", id, p.Confirmed(), reached, p.events)
		}
		for frame := range p.Confirmed() + 1 {
			if got, ok := p.hashes[frame]; ok && got != want[frame] {
				return fmt.Errorf("peer %d differs from the plain run at frame %d; events %v", id, frame, p.events)
			}
		}
		if desyncs := p.saw(rollback.Desynced); len(desyncs) > 0 {
			return fmt.Errorf("peer %d reported %v", id, desyncs)
		}
	}
	return nil
}

func (m *match) verify(reached int, ids ...int) {
	m.t.Helper()
	m.must(m.disagreement(reached, ids...))
}

// silence cuts a peer off from the others, in the outward direction.
func (m *match) silence(from int, to ...int) {
	for _, id := range to {
		m.net.SetLink(from, id, netsim.Conditions{Loss: 1})
	}
}

func upTo(n int) (ids []int) {
	for id := range n {
		ids = append(ids, id)
	}
	return ids
}
