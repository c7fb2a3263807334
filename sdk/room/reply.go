package room

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Reply is the outcome of a request.
type Reply struct {
	ID      string // as the request returned it
	Name    string
	Context Body
	Failure *Failure // nil if it succeeded

	Room    string  // the id of the room that it was for, if that was found or created
	Answer  Body    // to SendCommand or Call
	Arrived []Actor // of a Move, those who took their seats there
	Missing []Actor // of a Move, all the others, also after a failure; of a Watch, those who are gone
}

// Failure is why a request failed.
type Failure struct {
	Code    FailureCode
	Message string // with FailureRefused, the other game's or the backend's own words
}

func (f *Failure) Error() string { return f.Message }

// FailureCode names the cause of a Failure. More may be added.
type FailureCode string

// The causes. After FailureTimedOut the request may have taken effect, or may yet. After any other it has not.
const (
	FailureTimedOut    FailureCode = "timed_out"
	FailureRefused     FailureCode = "refused"   // by the other game or the backend, or since a seat is in the way
	FailureNotFound    FailureCode = "not_found" // no such room or backend
	FailureUnknownType FailureCode = "unknown_type"
	FailureKeyTaken    FailureCode = "key_taken" // by a room of another type
	FailureRoomFull    FailureCode = "room_full"
	FailureRoomLocked  FailureCode = "room_locked"
	FailureRoomClosed  FailureCode = "room_closed"
	FailureForbidden   FailureCode = "forbidden" // the room takes no guests, or a master client asked
	FailureInvalid     FailureCode = "invalid"
	FailureLimit       FailureCode = "limit" // too many requests wait
)

// Sender is the room that a command or a reservation came from. The platform vouches for it.
type Sender struct {
	Room string // its id
	Type string
}

// Reservation is a seat that was held for an actor.
type Reservation struct {
	Actor   Actor
	From    Sender // empty if a backend or a player reserved it, in creating the room
	Payload Body   // what that room sent along, which no player can forge
}

func senderOf(from *roomdv1.Sender) Sender { return Sender{from.GetRoomId(), from.GetType()} }

func reservationOf(held *roomdv1.Reservation) *Reservation {
	if held == nil {
		return nil
	}
	return &Reservation{Actor(held.GetActor()), senderOf(held.GetFrom()), slices.Clone(held.GetPayload())}
}

// noShows is the latest that the game has handled. An external authority is sent one again if its answer was lost.
type noShows struct{ newer, older map[[2]string]bool }

// add reports whether a no-show is new.
func (n *noShows) add(held *roomdv1.Reservation) bool {
	key := [2]string{held.GetRequestId(), held.GetActor()}
	if n.newer[key] || n.older[key] {
		return false
	}
	if n.newer == nil || len(n.newer) >= limits.ReceivedRequests {
		n.older, n.newer = n.newer, map[[2]string]bool{}
	}
	n.newer[key] = true
	return true
}

func actorsOf(names []string) (actors []Actor) {
	for _, name := range names {
		actors = append(actors, Actor(name))
	}
	return actors
}

// reply runs the hook as a transaction, since an answer that the game cannot take would otherwise come again for ever.
func (i *instance) reply(event *roomdv1.TurnEvent) {
	r, wire := &i.room, event.GetReply()
	awaited := r.awaited[wire.GetCounter()]
	if delete(r.awaited, wire.GetCounter()); !awaited || i.hooks.Replied == nil {
		return
	}
	reply := Reply{
		ID: request.ID(r.id, wire.GetCounter()), Name: wire.GetName(), Context: slices.Clone(wire.GetContext()),
		Room: wire.GetRoomId(), Answer: slices.Clone(wire.GetAnswer()), Arrived: actorsOf(wire.GetArrived()), Missing: actorsOf(wire.GetMissing()),
	}
	if failure := wire.GetError(); failure != nil {
		reply.Failure = &Failure{FailureCode(words.Of(failure.GetCode())), failure.GetMessage()}
	}
	i.runContained(event, "", "Replied", func() { i.hooks.Replied(r, reply) })
}
