// Package match plays duel on two peers, over a simulated network.
package match

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

const (
	inputDelay = 2
	window     = 24
)

// Peer is one player's machine. It learns of the other only from packets.
type Peer struct {
	Game    *duel.Game
	Session *rollback.Session
	// Stopped is set once the peer has lost the other. One of two is no majority,
	// so when the link is cut both stop, and neither names a winner.
	Stopped bool
}

// Match is both peers and the network between them.
type Match struct {
	Peers   [duel.Players]Peer
	Network *netsim.Network

	// Frame is the latest that both peers have confirmed, and Hashes are
	// theirs for it. Both stop at the first frame whose hashes differ.
	Frame  int
	Hashes [duel.Players]uint64
}

// New starts a match on a perfect network.
func New(seed uint64) (*Match, error) {
	m := &Match{Network: netsim.New(seed, netsim.Conditions{})}
	for i := range m.Peers {
		game := duel.New(seed)
		session, err := rollback.New(game, rollback.Config{
			Players: duel.Players, Local: i, Match: seed,
			Delay: inputDelay, Window: window, TimeSync: true,
		})
		if err != nil {
			return nil, fmt.Errorf("start peer %d: %w", i, err)
		}
		m.Peers[i], m.Hashes[i] = Peer{Game: game, Session: session}, game.Hash()
	}
	return m, nil
}

// Tick runs one tick on each peer, with the keys that its player holds.
func (m *Match) Tick(inputs [duel.Players]uint64) error {
	for _, packet := range m.Network.Tick() {
		if err := m.Peers[packet.To].Session.Receive(packet.From, packet.Data); err != nil {
			return fmt.Errorf("receive on peer %d: %w", packet.To, err)
		}
	}
	for i, peer := range m.Peers {
		peer.Session.AddInput(inputs[i])
		for _, packet := range peer.Session.Packets() {
			m.Network.Send(i, packet.To, packet.Data)
		}
		if _, err := peer.Session.Advance(); errors.Is(err, rollback.ErrDropped) { // ErrNoMajority is one
			m.Peers[i].Stopped = true
		} else if err != nil {
			return fmt.Errorf("advance peer %d: %w", i, err)
		}
	}
	return m.compare()
}

// InSync reports whether the peers agreed on every confirmed frame so far.
func (m *Match) InSync() bool { return m.Hashes[0] == m.Hashes[1] }

func (m *Match) compare() error {
	for m.InSync() && m.Frame < min(m.Peers[0].Session.Confirmed(), m.Peers[1].Session.Confirmed()) {
		m.Frame++
		for i, peer := range m.Peers {
			var ok bool
			if m.Hashes[i], ok = peer.Session.Hash(m.Frame); !ok {
				return fmt.Errorf("compare frame %d: peer %d has no hash for it", m.Frame, i)
			}
		}
	}
	return nil
}
