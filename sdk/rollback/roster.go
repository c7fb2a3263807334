package rollback

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// joinLead is how many frames ahead a joiner's first input is set, so that the
// others need not wait while it fetches the state.
const joinLead = 60

// A roster says who plays, and agrees on changes with the other players.
//
// A player who learns of a change freezes the slot: it takes nothing more from a
// leaver, and stops filling a vacant slot. It reports its mark, the first frame
// for which the slot has no final input. Whoever holds less is brought up to
// the highest mark. The change is agreed once every survivor reports the same
// slots and marks, if they are a majority. Marks are inputs held, never inputs
// promised, so if another player drops meanwhile it is only one more frozen slot.
type roster struct {
	view              int
	members, changing lockstep.Slots
	incarnations      [MaxPlayers]uint32
	// rejected are the peers who are due a notice that they are out.
	rejected [MaxPeers]bool
	// gone are the members who have sent a leave notice.
	gone lockstep.Slots
	// justAdmitted are those whom the last agreement admitted, and who have yet to play.
	justAdmitted lockstep.Slots
	// minorityTicks counts the ticks for which the survivors have had no majority.
	minorityTicks int
	// lastLinks are those of the frozen members, as they were.
	lastLinks [MaxPlayers]*link
}

func (r *roster) survivors() lockstep.Slots { return r.members &^ r.changing }

func (r *roster) joining() lockstep.Slots { return r.changing &^ r.members }

func (m *mesh) status() lockstep.Status {
	status := lockstep.Status{View: m.view, Members: m.members, Changing: m.changing}
	for slot := range m.config.Players {
		if m.changing.Has(slot) {
			status.Marks[slot], status.Incarnations[slot] = m.timeline.Known(slot), m.incarnations[slot]
		}
	}
	return status
}

func (m *mesh) connectMembers(fresh bool) {
	for slot := range m.config.Players {
		if slot != m.config.Local && m.survivors().Has(slot) && m.peers[slot] == nil {
			m.connect(slot, fresh)
		}
	}
}

func (m *mesh) fillAbsent() {
	if m.config.spectating() {
		return
	}
	for slot := range m.config.Players {
		if !(m.members | m.changing).Has(slot) {
			m.timeline.Fill(slot, m.timeline.Frame()+1, m.config.Absent)
		}
	}
}

// freeze begins to drop those of the slots that are members, and to admit the others.
func (m *mesh) freeze(slots lockstep.Slots) {
	m.changing |= slots
	for slot := range m.config.Players {
		if slots.Has(slot) && m.peers[slot] != nil {
			m.lastLinks[slot] = m.peers[slot]
			m.disconnect(slot)
			m.rejected[slot] = true
		}
	}
}

func (m *mesh) admit(slot int, incarnation uint32) {
	m.incarnations[slot] = incarnation
	m.timeline.Fill(slot, m.timeline.Frame()+joinLead, m.config.Absent)
	m.freeze(1 << slot)
	m.tryToAgree()
}

func (m *mesh) addStatus(l *link, p *lockstep.Packet) {
	p.WantStatus = l.report.View != m.view
	if p.WantStatus || l.owesStatus || m.changing != 0 {
		p.Sections |= lockstep.HasStatus
		p.Status, l.owesStatus = m.status(), false
	}
}

func (m *mesh) checkStatus(l *link, theirs *lockstep.Status) error {
	survivors := theirs.Members &^ theirs.Changing
	switch {
	case theirs.View < m.view:
		return nil
	case !survivors.Has(m.config.Local) || !survivors.Has(l.peer):
		return errors.New("its roster lacks the sender or the receiver")
	case theirs.View == m.view && theirs.Members == m.members:
		return nil
	case theirs.View == m.view+1 && (theirs.Members^m.members)&^m.changing == 0:
		return nil
	}
	return fmt.Errorf("its roster %d (%08b) does not follow from roster %d (%08b)", theirs.View, theirs.Members, m.view, m.members)
}

func (m *mesh) takeStatus(l *link, p *lockstep.Packet) {
	theirs := &p.Status
	l.owesStatus = l.owesStatus || p.WantStatus
	if theirs.View < m.view {
		return
	}
	if theirs.View > m.view {
		// They could agree only on marks that we reported, and those cannot have grown since.
		m.agree(theirs.Members ^ m.members)
	}
	l.report = *theirs
	m.freeze(theirs.Changing)
	for slot := range m.config.Players {
		if (theirs.Changing &^ m.members).Has(slot) {
			m.incarnations[slot] = max(m.incarnations[slot], theirs.Incarnations[slot])
			m.timeline.Fill(slot, theirs.Marks[slot], m.config.Absent)
		}
	}
	m.tryToAgree()
}

func (m *mesh) tryToAgree() {
	if m.changing == 0 || !m.hasMajority() {
		return
	}
	ours := m.status()
	for _, l := range m.links {
		if l.peer < Spectator && l.report != ours {
			return
		}
	}
	m.agree(m.changing)
}

func (m *mesh) agree(slots lockstep.Slots) {
	m.view++
	m.members ^= slots
	m.changing &^= slots
	m.gone, m.justAdmitted = m.gone&^slots, slots&m.members
	for slot := range m.config.Players {
		if slots.Has(slot) {
			m.lastLinks[slot] = nil
		}
		if (slots & m.members).Has(slot) {
			m.emit(Joined, slot, m.timeline.Known(slot))
		} else if slots.Has(slot) {
			m.emit(Dropped, slot, m.timeline.Known(slot))
		}
	}
	m.connectMembers(true)
}

// sendForwards passes on a leaver's inputs to a survivor who holds fewer.
func (m *mesh) sendForwards(l *link) {
	leaving := m.changing & m.members & l.report.Changing
	if leaving == 0 || l.report.View != m.view {
		return
	}
	for slot := range m.config.Players {
		if first, end := l.report.Marks[slot], m.timeline.Known(slot); leaving.Has(slot) && first < end && first >= m.oldestInput() {
			m.control = lockstep.Control{
				Kind: lockstep.Forward, Incarnation: m.incarnations[slot], View: m.view, Slot: slot, First: first,
				Inputs: m.spans(m.control.Inputs, slot, 1, first, end, 0),
			}
			m.sendControl(l.peer, &m.control)
		}
	}
}

func (m *mesh) takeForward(from int, c *lockstep.Control) {
	if m.survivors().Has(from) && c.View == m.view && (m.changing & m.members).Has(c.Slot) && c.Incarnation == m.incarnations[c.Slot] {
		m.timeline.Put(c.Slot, c.First, c.Inputs)
		m.tryToAgree()
	}
}
