package docs_test

import (
	"math"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// docs/netcode.md

type Runner struct {
	Owner room.Actor `room:"owner"`
	X, Y  float64    `room:"position,precision=0.1"`
	Hits  int
}

type (
	Stick struct{ X, Y float64 }
	Aim   struct{ X, Y float64 }
)

var runners = room.NewKind[Runner]("runner")

func stride(runner *Runner, stick Stick, interval time.Duration) {
	runner.X += max(-1, min(1, stick.X)) * 200 * interval.Seconds()
	runner.Y += max(-1, min(1, stick.Y)) * 200 * interval.Seconds()
}

func runAndShoot(r *room.Room) {
	for who, stick := range room.Inputs[Stick](r, "move") {
		if runner, ok := runners.Get(r, "runner/"+string(who)); ok {
			stride(runner, stick, r.TickInterval())
		}
	}
	for who, aim := range room.Inputs[Aim](r, "fire") {
		for id, then := range runners.SeenBy(r, who) {
			if target, ok := runners.Get(r, id); ok && then.Owner != who && math.Hypot(then.X-aim.X, then.Y-aim.Y) < 2 {
				target.Hits++
			}
		}
	}
}

func TestTheNetcodeExcerptsRun(t *testing.T) {
	game := tally.Game()
	game.Types[0].TickRate = 20
	game.Kinds, game.SteppedInput = []room.AnyKind{runners}, "move"
	game.New = func() room.Hooks {
		return room.Hooks{Tick: runAndShoot, Joined: func(r *room.Room, j room.Join) {
			runners.Spawn(r, "runner/"+string(j.Actor), Runner{Owner: j.Actor})
			r.LookEverywhere(j.Actor)
		}}
	}
	field := roomtest.New(t, game, roomtest.Options{})
	ann, bob := field.Join("ann"), field.Join("bob")
	ann.Input("move", Stick{X: 5})
	ann.Input("move", Stick{X: 5})
	field.Step(1)
	bob.Input("fire", Aim{X: 20})
	field.Step(1)
	if got := roomtest.Get[Runner](ann.View(), "runner/ann"); got.X != 20 || got.Hits != 1 {
		t.Errorf("ann is %+v, want two steps of 10 and a hit", got)
	}
}
