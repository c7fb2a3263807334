// Package tally is a game that adds up numbers, which makes it easy to check
// that every command counts once.
//
// The command "add", with a body such as {"n":1}, adds to field "value" of
// entity "total". Field "ticks" of entity "clock" rises by one every tick.
package tally

import (
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Total is the entity "total", and the answer to each "add".
type Total struct {
	Value int64 `json:"value"`
}

// Clock is the entity "clock".
type Clock struct {
	Ticks uint64 `json:"ticks"`
}

// Add is the body of the command "add".
type Add struct {
	N int64 `json:"n"`
}

var (
	totals = room.NewKind[Total]("total")
	clocks = room.NewKind[Clock]("clock")
)

// Game returns the game, with a room type named "tally".
func Game() room.Game {
	return room.Game{
		Name:    "tally",
		Version: 1,
		Kinds:   []room.AnyKind{totals, clocks},
		Types: []room.Type{{
			Name: "tally", TickRate: 30, Capacity: 16,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return room.Hooks{Created: created, Command: command, Tick: tick} },
	}
}

func created(r *room.Room, _ room.Body) error {
	totals.Spawn(r, "total", Total{})
	clocks.Spawn(r, "clock", Clock{})
	return nil
}

func command(r *room.Room, c room.Command) (any, error) {
	if c.Name != "add" {
		return nil, fmt.Errorf("unknown command %q: tally has only add", c.Name)
	}
	var body struct{ N *int64 }
	if err := c.Body.Decode(&body); err != nil || body.N == nil {
		return nil, errors.New(`add needs a body such as {"n":1}, where n is a whole number that fits in 64 bits`)
	}
	total, _ := totals.Get(r, "total")
	n := *body.N
	if sum := total.Value + n; (sum > total.Value) != (n > 0) {
		return nil, fmt.Errorf("adding %d to %d would overflow the total", n, total.Value)
	}
	total.Value += n
	return total, nil
}

func tick(r *room.Room) {
	clock, _ := clocks.Get(r, "clock")
	clock.Ticks++
}
