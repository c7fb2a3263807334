package room_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

type Hunter struct {
	Owner  room.Actor `room:"owner"`
	X, Y   float64    `room:"position,precision=0.1"`
	Arrows int        `room:"private"`
}

var hunters = room.NewKind[Hunter]("hunter")

func hunterJoined(r *room.Room, j room.Join) {
	hunters.Spawn(r, string(j.Actor), Hunter{Owner: j.Actor, X: 1000 * float64(hunters.Len(r)), Arrows: 10})
	r.LookFrom(j.Actor, string(j.Actor), 1200)
}

func ExampleRoom_LookFrom() {
	r := roomtest.New(new(testing.T), room.Game{
		Name: "hunt", Version: 1, Kinds: []room.AnyKind{hunters},
		Types: []room.Type{{
			Name: "hunt", TickRate: 20, Capacity: 100,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return room.Hooks{Joined: hunterJoined} },
	}, roomtest.Options{})
	ann := r.Join("ann")
	r.Join("ben")
	r.Join("cy")
	for _, id := range ann.View().IDs() {
		fmt.Printf("%+v\n", roomtest.Get[Hunter](ann.View(), id))
	}
	// Output:
	// {Owner:ann X:0 Y:0 Arrows:10}
	// {Owner:ben X:1000 Y:0 Arrows:0}
}
