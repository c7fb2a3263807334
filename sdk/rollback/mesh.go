package rollback

import (
	"cmp"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// A mesh is the peer protocol. It feeds final inputs to the session's timeline.
type mesh struct {
	session      *Session
	timeline     *lockstep.Timeline
	config       *Config
	configDigest uint64 // a digest of all that peers must agree on
	every        int    // frames between checksums, or 0
	timeout      int    // in ticks, or 0
	tick         uint32

	links []*link // the peers whose packets this peer accepts
	peers [MaxPeers]*link
	roster
	fetch    fetch
	waiting  bool  // for a first state
	out      error // why this peer is out of the match, once it is
	resume   int   // the frame from which a joiner's input counts
	earliest int   // the first frame whose inputs this peer ever held
	debt     int   // time owed to slower peers

	packet  lockstep.Packet
	control lockstep.Control
	outbox  []Packet
	buffer  []byte
	trial   []byte
}

// A link is what this peer knows of another.
type link struct {
	peer int
	// acked is the first frame that the peer lacks from us. It is unknown while fresh.
	acked  int
	fresh  bool
	silent int // ticks

	report     lockstep.Status
	owesStatus bool
	sums       sums
	timing     timing
	serving    serving
}

func newMesh(s *Session) *mesh {
	c := &s.config
	m := &mesh{
		session: s, timeline: s.timeline, config: c, earliest: -1,
		every:   max(0, cmp.Or(c.ChecksumEvery, defaultChecksumEvery)),
		timeout: max(0, cmp.Or(c.Timeout, defaultTimeout)),
	}
	m.members = lockstep.Slots(1<<c.Players - 1)
	for _, slot := range c.Vacant {
		m.members &^= 1 << slot
	}
	m.configDigest = mix(mix(mix(c.Match)^c.Absent) ^ uint64(protocolVersion<<24|c.Players<<16|m.every<<8|int(m.members)))
	if c.PlayOnWithoutMajority {
		m.configDigest = mix(m.configDigest)
	}
	switch {
	case c.spectating():
		m.waiting = true
		m.connect(c.Watch, true)
		m.fetch.begin(c.Watch)
	case c.Incarnation != 0:
		m.waiting, m.members, m.incarnations[c.Local] = true, 0, c.Incarnation
		m.fetch.begin(anyone)
	default:
		m.connectMembers(false)
	}
	return m
}

const protocolVersion = 1

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// controlKey binds a packet to the match and to its direction.
func (m *mesh) controlKey(from, to int) uint32 {
	return uint32(mix(m.configDigest ^ uint64(from<<8|to)))
}

// key also binds it to the two incarnations, so that a slot's earlier player cannot be
// mistaken for its present one.
func (m *mesh) key(from, to int) uint32 {
	key := m.controlKey(from, to)
	if from >= Spectator || to >= Spectator {
		return key
	}
	return key ^ uint32(mix(uint64(m.incarnations[from])<<32|uint64(m.incarnations[to])))
}

func (m *mesh) running() bool { return !m.waiting && m.out == nil }

// oldestInput is the first frame whose inputs are still held.
func (m *mesh) oldestInput() int { return max(m.earliest, m.timeline.Confirmed()-History) }

func (m *mesh) connect(peer int, fresh bool) *link {
	m.peers[peer] = &link{peer: peer, fresh: fresh}
	m.peers[peer].sums.begin(m.timeline.Confirmed(), m.every)
	m.relink()
	return m.peers[peer]
}

func (m *mesh) disconnect(peer int) {
	m.peers[peer] = nil
	m.relink()
	if m.fetch.donor == peer {
		m.fetch.end()
	}
}

// relink makes a new slice, so that a loop over the old one may disconnect.
func (m *mesh) relink() {
	m.links = nil
	for _, l := range m.peers {
		if l != nil {
			m.links = append(m.links, l)
		}
	}
}

func (m *mesh) settle() error {
	if m.out == nil && m.config.spectating() && len(m.links) == 0 && m.session.Behind() == 0 {
		m.quit(ErrDropped)
	}
	if m.out != nil {
		return m.out
	}
	if m.waiting {
		return nil
	}
	m.fillAbsent()
	if err := m.timeline.Settle(); err != nil {
		return err
	}
	if err := m.finishResync(); err != nil {
		return err
	}
	m.compareSums()
	return nil
}

// lacking is the first frame that we lack from a peer.
func (m *mesh) lacking(peer int) int {
	switch {
	case peer >= Spectator:
		return 0
	case m.config.spectating():
		return m.timeline.Final()
	}
	return m.timeline.Known(peer)
}

// sendable is the first frame that we cannot yet send to a peer.
func (m *mesh) sendable(peer int) int {
	switch {
	case m.config.spectating():
		return 0
	case peer >= Spectator:
		return m.timeline.Confirmed()
	}
	return m.timeline.Known(m.config.Local)
}

// toggle turns inputs into their differences from the last acknowledged one, or back.
func toggle(inputs []Input, base Input) {
	for i := range inputs {
		inputs[i] ^= base
	}
}

func (m *mesh) markAlive(l *link) {
	if m.interrupted(l) {
		m.emit(Resumed, l.peer, m.timeline.Frame())
	}
	l.silent = 0
}

func (m *mesh) interrupted(l *link) bool { return m.timeout > 0 && l.silent > m.timeout/2 }

func (m *mesh) emit(kind EventKind, peer, frame int) {
	m.session.emit(Event{Kind: kind, Peer: peer, Frame: frame})
}
