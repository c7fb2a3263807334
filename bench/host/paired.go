package main

import (
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
)

// entrant is a player who took a seat, under its actor's name. It stays when the player leaves.
type entrant struct{ Team int }

var entrants = room.NewKind[entrant]("entrant")

// pairedGame records whom a queue has sent it. Rooms of the type "kept" stay open to be read.
func pairedGame() room.Game {
	ticking := room.Type{
		Name: "paired", TickRate: 30, Capacity: 4, SnapshotInterval: time.Second, Grace: time.Minute, OnGraceEnd: room.GraceEndReleaseSeat,
		EmptyTimeout: time.Second, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}
	kept := ticking
	kept.Name, kept.TickRate, kept.EmptyTimeout = "kept", 0, time.Hour
	return room.Game{
		Name: "paired", Version: 1, Kinds: []room.AnyKind{entrants}, Types: []room.Type{ticking, kept},
		New: func() room.Hooks {
			return room.Hooks{Admit: func(r *room.Room, j room.Join) error {
				var placement queue.Placement
				err := j.Reservation.Payload.Decode(&placement)
				entrants.Spawn(r, string(j.Actor), entrant{placement.Team})
				return err
			}}
		},
	}
}
