package client

import (
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Room describes a room.
type Room struct {
	ID    string
	Type  string
	Phase Phase
	// Epoch rises each time the room changes host or authority.
	Epoch uint32
	// Key is shown to a player only in rooms that they created or sit in.
	Key string
	// Code is its invite code, if it has one. It is shown where the key would be.
	Code       string
	Listed     bool
	Locked     bool
	Properties map[string]string
	// Capacity counts seats for players.
	Capacity int
	// Players counts those that are taken or reserved. If the type hides its roster, Seats and Reserved are empty.
	Players int
	// Seats are those that are taken. For a player with no seat in the room, their actors are empty.
	Seats []Seat
	// Reserved are the actors for whom a seat is held, and who have not come yet.
	// A player with no seat in the room gets "" for each but their own.
	Reserved  []string
	CreatedAt time.Time
	// CreatedBy is the scope of its creator's token: "operator", "backend" or "player"; or else "room".
	CreatedBy string
	// Detail says why a starting or recovering room is not running. A player never gets a failure's cause.
	Detail string
	// Ending is nil until the room closes.
	Ending *Ending
	// Progress is set only by [Client.Get], and only if the room's host or log can be reached.
	Progress *Progress
}

// Progress is a room's tick and the state of its writes.
type Progress struct {
	Tick uint64
	// SnapshotAge is the time since the last stored write. An idle room makes none.
	SnapshotAge time.Duration
	// Protection is empty for a room that is not running.
	Protection Protection
}

// Seat is an actor's place in a room.
type Seat struct {
	_ [0]func() // not comparable, so that it can gain a list or a map

	Actor     string
	Spectator bool
	// InGrace says that the actor's connection dropped and the seat is being held.
	InGrace bool
	// GraceDeadline is when the hold ends, by the local clock. Only sessions know it.
	GraceDeadline time.Time
}

// Ending is how a room closed.
type Ending struct {
	Reason CloseReason
	Detail string
	// Result is the game's result, if it gave one.
	Result Value
}

// Phase is where a room is in its life.
type Phase string

// The phases.
const (
	PhaseStarting   Phase = "starting"
	PhaseRunning    Phase = "running"
	PhaseRecovering Phase = "recovering"
	PhaseClosed     Phase = "closed"
)

// CloseReason says why a room closed.
type CloseReason string

// The reasons for which a room closes.
const (
	CloseFinished      CloseReason = "finished"
	CloseRequested     CloseReason = "requested"
	CloseEmpty         CloseReason = "empty"
	CloseGraceExpired  CloseReason = "grace_expired"
	CloseAuthorityLost CloseReason = "authority_lost"
	CloseMaxLifetime   CloseReason = "max_lifetime"
	CloseGameFailed    CloseReason = "game_failed"
	CloseUnreadable    CloseReason = "unreadable"
	CloseRefused       CloseReason = "refused"
)

// Protection says whether a room's state is reaching the store.
type Protection string

// The states of a room's writes.
const (
	// Protected means that writes work.
	Protected Protection = "protected"
	// Unprotected means that the room plays on, and a failover would lose more than usual.
	Unprotected Protection = "unprotected"
	// Paused means that the room stands still until writes work again.
	Paused Protection = "paused"
)

func protectionOf(p roomdv1.Protection) Protection { return Protection(words.Of(p)) }

func roomOf(r *roomdv1.Room) Room {
	room := Room{
		ID:         r.GetId(),
		Type:       r.GetType(),
		Phase:      Phase(words.Of(r.GetPhase())),
		Epoch:      r.GetEpoch(),
		Key:        r.GetKey(),
		Code:       r.GetCode(),
		Listed:     r.GetListed(),
		Locked:     r.GetLocked(),
		Properties: r.GetProperties(),
		Capacity:   int(r.GetCapacity()),
		Players:    int(r.GetPlayers()),
		Reserved:   r.GetReserved(),
		CreatedAt:  r.GetCreatedAt().AsTime(),
		CreatedBy:  r.GetCreatedBy(),
		Detail:     r.GetDetail(),
		Ending:     endingOf(r.GetEnding()),
	}
	for _, seat := range r.GetSeats() {
		room.Seats = append(room.Seats, seatOf(seat, time.Now()))
	}
	return room
}

func seatOf(s *roomdv1.Seat, now time.Time) Seat {
	seat := Seat{Actor: s.GetActor(), Spectator: s.GetSpectator(), InGrace: s.GetInGrace()}
	if seat.InGrace && s.GetGraceLeft() != nil {
		seat.GraceDeadline = now.Add(s.GetGraceLeft().AsDuration())
	}
	return seat
}

func endingOf(e *roomdv1.Ending) *Ending {
	if e == nil {
		return nil
	}
	return &Ending{
		Reason: CloseReason(words.Of(e.GetReason())),
		Detail: e.GetDetail(),
		Result: e.GetResult(),
	}
}
