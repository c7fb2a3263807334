package main

import (
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// badge is what only its player sees, under its actor's name.
type badge struct{ Since time.Duration }

var badges = room.NewValueKind[badge]("badge")

// lobbyGame gives each player one entity of its own. The type "plaza" shows its roster, and "lobby" and "seen-lobby" hide it.
func lobbyGame() room.Game {
	plaza := room.Type{
		Name: "plaza", Capacity: 1000, SnapshotInterval: time.Second, Grace: time.Minute, OnGraceEnd: room.GraceEndReleaseSeat,
		EmptyTimeout: time.Hour, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}
	lobby := plaza
	lobby.Name, lobby.Capacity, lobby.HideRoster = "lobby", 10_000, true
	seen := lobby
	seen.Name, seen.Durability = "seen-lobby", room.DurabilitySeen
	return room.Game{
		Name: "lobby", Version: 1, Kinds: []room.AnyKind{badges}, Types: []room.Type{plaza, lobby, seen},
		New: func() room.Hooks {
			return room.Hooks{
				Joined: func(r *room.Room, j room.Join) { badges.Set(r, string(j.Actor), badge{r.Now()}, room.Only(j.Actor)) },
				Left:   func(r *room.Room, seat room.Seat, _ room.LeaveReason) { badges.Remove(r, string(seat.Actor)) },
			}
		},
	}
}
