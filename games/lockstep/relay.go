// Package lockstep is the room game "lockstep". It runs no simulation: it orders
// its players' inputs into confirmed frames, and keeps the latest state on
// which most of them agree.
//
// Frames are declared state in a room of durability seen, so one that anybody
// saw survives the host. Inputs that are not yet confirmed do not, and clients
// send them again. Package match has the entities and commands.
package lockstep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
)

// ledger is the declared state that no client sees.
type ledger struct {
	Fetched  []int              `json:"fetched"`  // the slots that asked for this checkpoint
	Uploaded int                `json:"uploaded"` // chunks of the wanted state
	Outcomes map[int]string     `json:"outcomes"` // by slot
	Diverged []match.Divergence `json:"diverged"` // at most one for each slot
}

const ledgerID = "ledger"

var (
	heads   = room.NewKind[match.Head]("match")
	slots   = room.NewKind[match.Slot]("slot")
	blocks  = room.NewKind[match.Block]("frames")
	chunks  = room.NewKind[match.Chunk]("state")
	ballots = room.NewKind[ballot]("ballot")
	ledgers = room.NewKind[ledger]("ledger")
)

// Game returns the game, with a room type named "lockstep".
func Game() room.Game {
	return room.Game{
		Name:    "lockstep",
		Version: 1,
		Kinds:   []room.AnyKind{heads, slots, blocks, chunks, ballots, ledgers},
		Types: []room.Type{{
			Name: "lockstep", TickRate: 60, Capacity: match.MaxPlayers, Spectators: 32,
			Durability: room.DurabilitySeen, SnapshotInterval: 5 * time.Second,
			Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks {
			m := new(relay)
			return room.Hooks{
				Created: m.created, Resumed: m.resumed, Admit: m.admit, Joined: m.joined, Left: m.left,
				Command: m.command, Timer: m.uploadOverdue, Tick: m.tick, Closing: m.closing,
			}
		},
	}
}

// relay is one room's game.
type relay struct {
	head   *match.Head
	ledger *ledger
	slots  []*match.Slot
	queue  queue
}

func (m *relay) created(r *room.Room, body room.Body) error {
	if r.Durability() != room.DurabilitySeen || r.TickInterval() == 0 {
		return fmt.Errorf("room type %q cannot run lockstep: it needs durability: seen and a tick_rate", r.Type())
	}
	p, err := readParams(body)
	if err != nil {
		return err
	}
	wait := max(1, time.Duration(p.LateMS)*time.Millisecond/r.TickInterval())
	m.head = heads.Spawn(r, match.HeadID, match.Head{
		Players: p.Players, OnDrop: p.OnDrop, StepNS: int64(r.TickInterval()),
		Wait: uint64(wait), Every: uint64(p.CheckpointEvery), History: uint64(p.MaxHistory), Phase: match.Lobby,
	})
	m.ledger = ledgers.SpawnFor(r, ledgerID, ledger{Outcomes: map[int]string{}}, room.Nobody())
	for i := range p.Players {
		m.slots = append(m.slots, slots.Spawn(r, match.SlotID(i), match.Slot{Status: match.Vacant}))
	}
	m.advertise(r)
	return nil
}

func (m *relay) resumed(r *room.Room) {
	m.head, _ = heads.Get(r, match.HeadID)
	m.ledger, _ = ledgers.Get(r, ledgerID)
	for _, slot := range slots.All(r) {
		m.slots = append(m.slots, slot)
	}
	if m.head.Phase != match.Lobby {
		m.restart(r)
	}
}

// advertise lets join-or-create tell a lobby with room from any other.
func (m *relay) advertise(r *room.Room) {
	r.SetProperty("open", strconv.FormatBool(m.head.Phase == match.Lobby && m.occupied() < len(m.slots)))
}

// slotOf is the slot that an actor has now, or -1.
func (m *relay) slotOf(who room.Actor) int {
	return slices.IndexFunc(m.slots, func(s *match.Slot) bool { return s.Status != match.Vacant && s.Actor == string(who) })
}

// vacancy is the slot that an actor would get, by choice the one it had, or -1.
func (m *relay) vacancy(who room.Actor) int {
	if own := slices.IndexFunc(m.slots, func(s *match.Slot) bool { return s.Actor == string(who) }); own >= 0 {
		return own
	}
	return slices.IndexFunc(m.slots, func(s *match.Slot) bool { return s.Status == match.Vacant })
}

func (m *relay) occupied() (n int) {
	for _, slot := range m.slots {
		if slot.Status != match.Vacant {
			n++
		}
	}
	return n
}

// majority counts players in grace, so that a drop does not hand the rest the vote.
func (m *relay) majority() int { return m.occupied()/2 + 1 }

func (m *relay) admit(_ *room.Room, j room.Join) error {
	vacant := len(m.slots) - m.occupied()
	switch {
	case j.Spectator:
	case vacant == 0:
		return fmt.Errorf("%w: all %d slots are taken: join as a spectator", room.ErrFull, len(m.slots))
	case !j.Reserved && m.head.Phase == match.Lobby && vacant <= j.Awaited:
		return fmt.Errorf("%w: its vacant slots are reserved: join as a spectator", room.ErrFull)
	}
	return nil
}

func (m *relay) joined(r *room.Room, j room.Join) {
	if j.Spectator {
		m.share(r)
		return
	}
	i := m.vacancy(j.Actor)
	*m.slots[i] = match.Slot{Actor: string(j.Actor), Status: match.Away}
	m.queue.feeds[i] = feed{}
	m.advertise(r)
}

func (m *relay) left(r *room.Room, seat room.Seat, _ room.LeaveReason) {
	i := m.slotOf(seat.Actor)
	if i < 0 {
		return
	}
	m.slots[i].Status, m.slots[i].Ready, m.slots[i].Lead = match.Vacant, false, 0
	m.queue.forget(i)
	for _, b := range ballots.All(r) {
		b.forget(i)
	}
	delete(m.ledger.Outcomes, i)
	m.advertise(r)
	if m.head.Phase != match.Lobby {
		m.settle(r)
	}
}

func (m *relay) command(r *room.Room, c room.Command) (any, error) {
	slot := m.slotOf(c.Actor)
	switch {
	case slot < 0:
		return nil, errors.New("you have no slot")
	case c.Name == match.CommandReady:
		m.slots[slot].Ready = true
		return nil, nil
	case m.head.Phase == match.Lobby:
		return nil, errors.New("the match has not started: send ready")
	case c.Name == match.CommandReport:
		return nil, m.report(r, slot, c.Body)
	case c.Name == match.CommandUpload:
		return m.upload(r, slot, c.Body)
	case c.Name == match.CommandFetch:
		m.fetch(r, slot)
		return nil, nil
	case c.Name == match.CommandFinish:
		return nil, m.finish(r, slot, c.Body)
	}
	return nil, fmt.Errorf("unknown command %q: lockstep has ready, report, upload, fetch and finish", c.Name)
}

func (m *relay) tick(r *room.Room) {
	if m.head.Phase == match.Lobby {
		m.startIfReady(r)
		return
	}
	m.advance(r)
	m.closeBallots(r)
	if m.head.Confirmed-m.head.Checkpoint.Frame >= m.head.History {
		r.Close(m.result("no_checkpoint", ""))
	}
}

func (m *relay) startIfReady(r *room.Room) {
	for _, slot := range m.slots {
		if seat, _ := r.Seat(room.Actor(slot.Actor)); !slot.Ready || seat.InGrace {
			return
		}
	}
	m.head.Phase, m.head.Seed = match.Running, r.Rand().Uint64()
	for _, slot := range m.slots {
		slot.Status = match.Playing
	}
	m.restart(r)
}
