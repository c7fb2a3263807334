package room_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func Example() {
	type Runner struct{ X int32 }
	runners := room.NewKind[Runner]("runner")

	joined := func(r *room.Room, j room.Join) { runners.Spawn(r, "runner/"+string(j.Actor), Runner{}) }
	tick := func(r *room.Room) {
		for who, dx := range room.Inputs[int32](r, "run") {
			if runner, ok := runners.Get(r, "runner/"+string(who)); ok {
				runner.X += dx
			}
		}
	}
	game := room.Game{
		Name: "race", Version: 1, Kinds: []room.AnyKind{runners},
		Types: []room.Type{{
			Name: "race", TickRate: 30, Capacity: 8,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return room.Hooks{Joined: joined, Tick: tick} },
	}

	// A program would now call host.Main(game).
	r := roomtest.New(new(testing.T), game, roomtest.Options{})
	ana := r.Join("ana")
	ana.Input("run", 3)
	r.Step(1)
	fmt.Println(roomtest.Get[Runner](ana.View(), "runner/ana").X)
	// Output: 3
}
