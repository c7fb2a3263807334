package roomtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func realm() room.Game {
	town := room.Type{
		Name: "town", Capacity: 8, SnapshotInterval: time.Second, Grace: 30 * time.Second, OnGraceEnd: room.GraceEndReleaseSeat,
		EmptyTimeout: time.Minute, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}
	dungeon := town
	dungeon.Name = "dungeon"
	return room.Game{Name: "realm", Version: 1, Types: []room.Type{town, dungeon}, New: func() room.Hooks {
		return room.Hooks{
			Profile: func(_ *room.Room, j room.Join) *room.Lookup {
				return &room.Lookup{Backend: "accounts", Body: j.Actor}
			},
			Command: func(r *room.Room, c room.Command) (any, error) {
				r.Move("descend", room.To{Type: "dungeon"}, []room.Place{{Actor: c.Actor, Payload: 25}}, room.RequestOptions{})
				return nil, nil
			},
			Replied: func(_ *room.Room, reply room.Reply) {
				fmt.Println(reply.Name, "arrived:", reply.Arrived, "failure:", reply.Failure)
			},
		}
	}}
}

func ExampleCluster() {
	t := new(testing.T) // In a test, use the test's own.

	cluster := roomtest.NewCluster(t, realm())
	cluster.Backend("accounts", func(roomtest.Call) (any, error) { return 25, nil })
	town := cluster.New(roomtest.Options{Type: "town"})
	ann := town.Join("ann")
	ann.Queue("descend", nil)
	town.Failover()
	there, err := ann.Follow()

	fmt.Println(there.Room().Type(), there.Room().Seated(), town.Seated(), err)
	// Output:
	// descend arrived: [ann] failure: <nil>
	// dungeon [ann] [] <nil>
}
