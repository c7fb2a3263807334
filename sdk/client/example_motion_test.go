package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type Ship struct {
	Owner room.Actor `room:"owner"`
	X, Y  float64    `room:"position,precision=0.1"`
}

type Move struct{ DX, DY float64 }

// Step is shared by the game and its client. There is a wall at x = 30.
func Step(ship *Ship, move Move, interval time.Duration) {
	reach := 200 * interval.Seconds()
	ship.X = min(30, ship.X+max(-1, min(1, move.DX))*reach)
	ship.Y += max(-1, min(1, move.DY)) * reach
}

// A game loop moves the player's ship at once, and draws the room's ships smoothly.
func ExamplePredict() {
	session, stop := joinSpace()
	defer stop()
	keys := func() Move { return Move{DX: 1} }

	blend := client.Blend{Linear: []string{"X", "Y"}, Teleport: 200}
	me, err := client.Predict(session, client.PredictOptions[Ship, Move]{
		ID: "ship/" + session.Actor(), Kind: "ship", Input: "move", Read: keys, Step: Step, Blend: blend,
	})
	if err != nil {
		log.Panic(err)
	}
	defer me.Stop()
	others, err := client.Interpolate(session, client.InterpolateOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer others.Stop()
	ships, err := client.NewTween[Ship]("ship", blend)
	if err != nil {
		log.Panic(err)
	}

	for range time.Tick(time.Second / 60) {
		// In Ebitengine, this goes in Update.
		if err := me.Update(); err != nil {
			log.Panic(err)
		}
		// And this in Draw.
		own, inView := me.Fields()
		all, err := ships.At(others.Frame())
		if err != nil {
			log.Panic(err)
		}
		if inView && len(all) > 0 && all[0].Fields.X == 30 {
			fmt.Printf("predicted at %.0f, and %s has followed\n", own.X, all[0].ID)
			break
		}
	}
	// Output: predicted at 30, and ship/ada has followed
}

var shipKind = room.NewKind[Ship]("ship")

var spaceGame = room.Game{
	Name: "space", Version: 1, Kinds: []room.AnyKind{shipKind}, SteppedInput: "move",
	New: func() room.Hooks {
		return room.Hooks{
			Joined: func(r *room.Room, seat room.Join) {
				id := "ship/" + string(seat.Actor)
				shipKind.Spawn(r, id, Ship{Owner: seat.Actor})
				r.LookFrom(seat.Actor, id, 600)
			},
			Tick: func(r *room.Room) {
				for actor, move := range room.Inputs[Move](r, "move") {
					if ship, ok := shipKind.Get(r, "ship/"+string(actor)); ok {
						Step(ship, move, r.TickInterval())
					}
				}
			},
		}
	},
}

// joinSpace starts a cluster, and joins a room that this program runs as its master client.
func joinSpace() (session *client.Session, stop func()) {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), cluster.Timeout)
	defer cancel()
	dev, err := cluster.StartDev(ctx, cluster.DevOptions{Flags: []string{"--hosts=1", "--routers=1"}})
	check(err)
	check(dev.Apply(ctx, probe.Type("space", probe.OfGame("space"), probe.TickRate(20), probe.Authority(roomdv1.Authority_AUTHORITY_PLAYER))))
	token, err := dev.PlayerToken("ada")
	check(err)
	c, err := client.Dial(client.Options{Addrs: dev.Addrs(), Token: token})
	check(err)
	session, err = c.JoinOrCreate(ctx, client.RoomFilter{Type: "space"}, client.JoinOptions{Games: []room.Game{spaceGame}})
	check(err)
	// If the ship never arrives, Update reports that the session is closed.
	deadline := time.AfterFunc(cluster.Timeout, c.Close)
	return session, func() {
		deadline.Stop()
		c.Close()
		check(dev.Close())
	}
}
