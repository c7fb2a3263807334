// Firstgame is a race to guess a number from 1 to 100.
package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
)

type secret struct{ Number int }
type player struct{ Guesses int }

var (
	secrets = room.NewKind[secret]("secret")
	players = room.NewKind[player]("player")
)

var game = room.Game{
	Name: "guess", Version: 1, Kinds: []room.AnyKind{secrets, players},
	Types: []room.Type{{
		Name: "guess", Capacity: 4,
		SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
		OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}},
	New: func() room.Hooks { return room.Hooks{Created: created, Joined: joined, Left: left, Command: guess} },
}

func created(r *room.Room, _ room.Body) error {
	secrets.SpawnFor(r, "secret", secret{Number: 1 + r.Rand().IntN(100)}, room.Nobody())
	return nil
}

func joined(r *room.Room, j room.Join) { players.Spawn(r, "player/"+string(j.Actor), player{}) }

func left(r *room.Room, s room.Seat, _ room.LeaveReason) {
	players.Remove(r, "player/"+string(s.Actor))
}

func guess(r *room.Room, c room.Command) (any, error) {
	var n int
	if c.Name != "guess" || c.Body.Decode(&n) != nil || n < 1 || n > 100 {
		return nil, errors.New(`send "guess" with a number from 1 to 100`)
	}
	p, _ := players.Get(r, "player/"+string(c.Actor))
	p.Guesses++
	s, _ := secrets.Get(r, "secret")
	if n == s.Number {
		r.Close(map[string]any{"winner": c.Actor, "guesses": p.Guesses})
	}
	return []string{"too low", "right", "too high"}[1+cmp.Compare(n, s.Number)], nil
}

func main() { host.Main(game) }
