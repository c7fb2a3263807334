package rollback

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// Drop removes a player or a spectator. One player's call is enough: the
// survivors agree on the player's last frame, and each gets a Dropped event.
// The local player, the last player and one who is already out are refused.
//
// The survivors must be a majority, unless the player answers that it is out.
func (s *Session) Drop(peer int) error {
	m := s.mesh
	err := s.requirePlayer()
	switch {
	case err != nil:
	case peer == s.config.Local && m.survivors() == 1<<peer:
		err = errors.New("it is the last player")
	case peer == s.config.Local:
		err = errors.New("it is the local player: call Leave")
	case peer < 0 || peer >= MaxPeers || m.peers[peer] == nil:
		err = errors.New("it is not in the match")
	default:
		m.drop(peer)
		m.tryToAgree()
		return nil
	}
	return fmt.Errorf("drop peer %d: %w", peer, err)
}

// Leave takes this peer out of the match. From then on Packets returns a leave notice,
// which spares the others their timeout if it reaches one of them, and lets them go on even
// if they are then too few to be a majority. Inputs that no other player has yet are lost:
// at the end of a match, first wait until no Link has Unacknowledged frames.
func (s *Session) Leave() {
	if m := s.mesh; m != nil && m.out == nil {
		m.quit(ErrDropped)
	}
}

// Playing reports whether a slot has a player, as far as the players have
// agreed. A spectator or a hosted session does not know, and reports false.
func (s *Session) Playing(slot int) bool {
	return s.mesh != nil && !s.config.spectating() && s.mesh.members.Has(slot)
}

func (s *Session) requirePlayer() error {
	switch {
	case s.mesh == nil:
		return errHosted
	case s.config.spectating():
		return errors.New("this peer is a spectator")
	case s.mesh.out != nil:
		return s.mesh.out
	case s.mesh.waiting:
		return errors.New("this peer has not joined yet")
	}
	return nil
}

func (m *mesh) drop(peer int) {
	switch {
	case m.config.spectating():
		// It is out once it has run the frames that it holds.
		m.disconnect(peer)
	case peer >= Spectator:
		m.disconnect(peer)
		m.rejected[peer] = true
		m.emit(Dropped, peer, m.timeline.Confirmed())
	default:
		m.freeze(1 << peer)
	}
}

func (m *mesh) quit(why error) {
	m.out = why
	m.fetch.end()
	m.emit(Dropped, m.config.Local, m.timeline.Confirmed())
}

// expire drops the peers who have been silent too long, and spectators who need forgotten frames.
func (m *mesh) expire() {
	timedOut := false
	for _, l := range m.links {
		if l.peer >= Spectator && !l.fresh && l.acked < m.timeline.Oldest() {
			m.drop(l.peer)
			continue
		}
		if m.timeout == 0 {
			continue
		}
		if l.silent++; l.silent == m.timeout/2+1 {
			m.emit(Interrupted, l.peer, m.timeline.Frame())
		}
		if l.silent > m.timeout {
			m.drop(l.peer)
			timedOut = timedOut || l.peer < Spectator
		}
	}
	if !timedOut {
		return
	}
	// A peer that receives nothing must drop all the others at once. If it dropped them one at
	// a time, the rest would follow it and drop healthy players.
	for _, l := range m.links {
		if l.peer < Spectator && m.interrupted(l) {
			m.drop(l.peer)
		}
	}
	m.tryToAgree()
}

// reject notifies a peer with no link that it is out, unless it is about to join.
func (m *mesh) reject(peer int) {
	if !m.config.spectating() && !m.joining().Has(peer) {
		m.rejected[peer] = true
	}
}

// incarnation is zero on a link to or from a spectator.
func (m *mesh) incarnation(of, other int) uint32 {
	if of >= Spectator || other >= Spectator {
		return 0
	}
	return m.incarnations[of]
}

func (m *mesh) sendLeaveNotices() {
	if m.out != nil {
		for _, l := range m.links {
			m.sendDisconnect(l.peer, 0)
		}
	}
	if m.rejected == [MaxPeers]bool{} {
		return
	}
	for peer, due := range m.rejected {
		if due && m.out == nil && m.peers[peer] == nil && !m.joining().Has(peer) {
			m.sendDisconnect(peer, m.survivors())
		}
	}
	clear(m.rejected[:])
}

func (m *mesh) sendDisconnect(to int, survivors lockstep.Slots) {
	m.sendControl(to, &lockstep.Control{
		Kind: lockstep.Disconnect, Survivors: survivors, Joining: m.joining(),
		Incarnation: m.incarnation(to, m.config.Local), SenderIncarnation: m.incarnation(m.config.Local, to),
	})
}

func (m *mesh) takeDisconnect(from int, c *lockstep.Control) {
	if c.Incarnation != m.incarnation(m.config.Local, from) {
		return
	}
	if m.waiting && !m.config.spectating() {
		if from < Spectator && c.Survivors != 0 {
			m.quit(ErrDropped)
		}
		return
	}
	if c.SenderIncarnation != m.incarnation(from, m.config.Local) {
		return
	}
	if c.Survivors == 0 && m.members.Has(from) && !m.config.spectating() {
		m.gone |= 1 << from
	}
	if m.peers[from] == nil {
		m.tryToAgree()
		return
	}
	// The smaller side of a split quits, so that one cut-off player cannot end the match for the rest.
	if from < Spectator && !m.config.spectating() && count(c.Survivors) >= m.ourSide(c) {
		m.quit(ErrDropped)
		return
	}
	m.drop(from)
	m.tryToAgree()
}

// ourSide counts the players whom the sender of Disconnect has dropped and we still receive
// from, including this peer. Those whom it has yet to admit are on neither side.
func (m *mesh) ourSide(parted *lockstep.Control) int {
	side := m.survivors() &^ parted.Survivors &^ parted.Joining
	for _, l := range m.links {
		if m.interrupted(l) {
			side &^= 1 << l.peer
		}
	}
	return count(side)
}
