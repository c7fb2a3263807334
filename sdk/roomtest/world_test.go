package roomtest_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

type ship struct {
	Owner room.Actor `room:"owner"`
	X, Y  float64    `room:"position,precision=0.1"`
	Ammo  int        `room:"private"`
}

var ships = room.NewKind[ship]("ship")

// fleet is a game in which each player has a ship, whose id is the actor. The
// input "move" is a step along X, and "aim" notes in sightings where the sender saw each ship.
type fleet struct {
	*roomtest.Room
	t         *testing.T
	next      func(*room.Room) error // what the next command does
	sightings map[string]float64
	inputs    []string
	leftFrom  []string
}

func newFleet(t *testing.T, tickRate uint32) *fleet {
	f := &fleet{t: t}
	game := gameOf(tickRate, room.Hooks{
		Joined: func(r *room.Room, j room.Join) {
			ships.Spawn(r, string(j.Actor), ship{Owner: j.Actor, Ammo: 9})
			r.LookFrom(j.Actor, string(j.Actor), 100)
		},
		Left:    func(r *room.Room, seat room.Seat, _ room.LeaveReason) { f.leftFrom = r.Groups(seat.Actor) },
		Command: func(r *room.Room, _ room.Command) (any, error) { return nil, f.next(r) },
		Tick: func(r *room.Room) {
			for who, by := range room.Inputs[float64](r, "move") {
				s, _ := ships.Get(r, string(who))
				s.X, f.inputs = s.X+by, append(f.inputs, fmt.Sprint(r.Tick(), " move"))
			}
			for who := range room.Inputs[any](r, "aim") {
				f.sightings, f.inputs = map[string]float64{}, append(f.inputs, fmt.Sprint(r.Tick(), " aim"))
				for id, then := range ships.SeenBy(r, who) {
					f.sightings[id] = then.X
				}
			}
		},
	})
	game.Kinds, game.SteppedInput, game.Types[0].Spectators = append(game.Kinds, ships), "move", 1
	f.Room = roomtest.New(t, game, roomtest.Options{AllowFaults: tickRate == 0})
	return f
}

func (f *fleet) do(change func(r *room.Room)) {
	f.t.Helper()
	f.next = func(r *room.Room) error { change(r); return nil }
	if _, err := f.Player("ann").Command("do", nil); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) sees(who room.Actor, want ...string) {
	f.t.Helper()
	if got := slices.Sorted(slices.Values(f.Player(who).View().IDs("ship"))); !slices.Equal(got, want) {
		f.t.Fatalf("%s sees %q, want %q", who, got, want)
	}
}

func TestRangeGroupsAndOwnersDecideAView(t *testing.T) {
	f := newFleet(t, 20)
	ann, ben := f.Join("ann"), f.Join("ben")
	eve, err := f.TryJoin(roomtest.Join{Actor: "eve", Spectator: true})
	if err != nil {
		t.Fatal(err)
	}
	ann.Input("move", 1.234)
	f.do(func(r *room.Room) {
		ships.Remove(r, "eve")
		r.LookEverywhere("eve")
		r.SetGroups("ann", "red")
		ships.SpawnFor(r, "mine", ship{X: 50}, room.Group("red").Or(room.Group(room.Spectators)))
		ships.SpawnFor(r, "far", ship{X: 500}, room.Group("red", room.Spectators))
		r.SendTo(room.Group("red"), "orders", nil)
	})
	if got := []int{len(ann.Messages()), len(ben.Messages()), len(eve.Messages())}; !slices.Equal(got, []int{1, 0, 0}) {
		t.Errorf("the three got %d messages", got)
	}
	f.Advance(2 * time.Second)
	for _, move := range []func(){func() {}, f.Failover, f.Transfer} {
		move()
		f.sees("ann", "ann", "ben", "mine")
		f.sees("ben", "ann", "ben")
		f.sees("eve", "ann", "ben", "far", "mine")
		own, other := roomtest.Get[ship](ann.View(), "ann"), roomtest.Get[ship](ben.View(), "ann")
		if own != (ship{"ann", 1.234, 0, 9}) || other != (ship{"ann", 1.2, 0, 0}) {
			t.Fatalf("ann sees her ship as %v, and ben as %v", own, other)
		}
	}

	f.next = func(r *room.Room) error {
		r.SetGroups("ben", "red")
		r.LookNowhere("ann")
		r.Kick("eve", "")
		return errors.New("no")
	}
	_, _ = ann.Command("do", nil)
	f.Transfer()
	f.sees("ann", "ann", "ben", "mine")
	f.sees("ben", "ann", "ben")
	f.sees("eve", "ann", "ben", "far", "mine")

	f.do(func(r *room.Room) { r.SetGroups("ben", "red"); r.LookAt("ben", 10, 505, 0); r.LookNowhere("ann") })
	f.sees("ann")
	f.sees("ben", "far")
	f.do(func(r *room.Room) { ships.Remove(r, "ben") })
	if ben.Leave(); !slices.Equal(f.leftFrom, []string{"red"}) {
		t.Errorf("Left found ben in the groups %q", f.leftFrom)
	}
	f.Join("ben")
	f.sees("ben", "ann", "ben")
}

func TestSendingStepsFasterGivesNoSpeed(t *testing.T) {
	f := newFleet(t, 20)
	ann, start := f.Join("ann"), f.Tick()
	for _, name := range []string{"move", "aim", "move", "move", "aim"} {
		ann.Input(name, 1)
	}
	f.Step(4)
	if want := fmt.Sprintf("[%d move %[1]d aim %d move %d move %[3]d aim]", start+1, start+2, start+3); fmt.Sprint(f.inputs) != want {
		t.Errorf("the game got %v, want %s", f.inputs, want)
	}
	for range 20 {
		for range 30 {
			ann.Input("move", 1)
		}
		f.Step(1)
	}
	f.Step(20)
	// One for each tick, and the 7 that were left waiting.
	if got := roomtest.Get[ship](ann.View(), "ann").X; got != 3+20+7 {
		t.Errorf("600 steps in 20 ticks took ann from 3 to %v", got)
	}
}

func TestAStepNeedsATickRate(t *testing.T) {
	f := newFleet(t, 0)
	f.Join("ann").Input("move", 1)
	if f.Step(1); len(f.inputs) > 0 || !strings.Contains(fmt.Sprint(f.Faults()), "no tick rate") {
		t.Errorf("the game got %v, with the faults %v", f.inputs, f.Faults())
	}
}

func TestSeenByGoesBackAsFarAsThePlayerSawAndNoFurther(t *testing.T) {
	f := newFleet(t, 20)
	ann, ben := f.Join("ann"), f.Join("ben")
	walk := func(ticks int) {
		for range ticks {
			ann.Input("move", 1)
			ben.Input("move", 10)
			f.Step(1)
		}
	}
	aim := func(behind time.Duration, want map[string]float64) {
		t.Helper()
		ann.SeeBehind(behind)
		ann.Input("aim", nil)
		f.Step(1)
		for id, x := range want {
			if got, ok := f.sightings[id]; !ok || math.Abs(got-x) > 1e-6 || len(f.sightings) != len(want) {
				t.Fatalf("%v behind, ann saw %v, want %v", behind, f.sightings, want)
			}
		}
	}
	walk(30)
	// The window of 10 ticks includes the one that takes the input.
	aim(time.Hour, map[string]float64{"ann": 30, "ben": 210})
	walk(10)
	f.do(func(r *room.Room) { ships.Spawn(r, "new", ship{}) })
	aim(175*time.Millisecond, map[string]float64{"ann": 40, "ben": 375})
	aim(400*time.Millisecond, map[string]float64{"ann": 40, "ben": 375}) // she cannot see earlier than she did
	walk(1)
	aim(-time.Hour, map[string]float64{"ann": 41, "ben": 410, "new": 0})

	f.Transfer()
	ann.SeeBehind(400 * time.Millisecond)
	walk(2)
	aim(400*time.Millisecond, map[string]float64{"ann": 43, "ben": 410, "new": 0})
}

func refusal[T any](t *testing.T) error {
	game := gameOf(20, room.Hooks{})
	game.Kinds = []room.AnyKind{room.NewKind[T]("bad")}
	_, err := roomtest.TryNew(t, game, roomtest.Options{})
	return err
}

func TestTagsThatCannotBeFollowedAreRefused(t *testing.T) {
	type hidden struct {
		Cards int `room:"private"`
	}
	for want, err := range map[string]error{
		"no field is its owner": refusal[hidden](t),
		"Hand.Cards: the tag":   refusal[struct{ Hand []hidden }](t),
		"two or three fields": refusal[struct {
			X int `room:"position"`
		}](t),
		"that are numbers": refusal[struct {
			X, Y string `room:"position"`
		}](t),
		"the owner is one field": refusal[struct {
			A, B string `room:"owner"`
		}](t),
		"a field that is a float": refusal[struct {
			N int `room:"precision=0.1"`
		}](t),
		"1 divided by a whole number": refusal[struct {
			F float32 `room:"precision=2"`
		}](t),
		`says "privat"`: refusal[struct {
			N int `room:"privat"`
		}](t),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
