package roomtest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

type purse struct{ Coins int }

var purses = room.NewKind[purse]("purse")

// mint adds a coin for each input and each command from a backend, and emits from every hook.
func mint(durability room.Durability, onLoss room.LossPolicy) room.Game {
	earn := func(r *room.Room) int {
		p, _ := purses.Get(r, "purse")
		p.Coins++
		return p.Coins
	}
	hooks := room.Hooks{
		Created: func(r *room.Room, _ room.Body) error {
			purses.Spawn(r, "purse", purse{})
			r.Emit("created", nil)
			return nil
		},
		Resumed: func(r *room.Room) { r.Emit("resumed", nil) },
		Closing: func(r *room.Room, _ room.CloseReason) any { r.Emit("closing", nil); return nil },
		BackendCommand: func(r *room.Room, c room.Command) (any, error) {
			if c.Name != "earn" {
				return nil, errors.New("only earn")
			}
			r.Emit("earned", nil)
			return earn(r), nil
		},
		Tick: func(r *room.Room) {
			for _, save := range room.Inputs[bool](r, "earn") {
				if earn(r); save {
					r.SaveNow()
				}
			}
		},
	}
	return room.Game{
		Name: "mint", Version: 1, Kinds: []room.AnyKind{purses}, New: func() room.Hooks { return hooks },
		Types: []room.Type{{
			Name: "mint", TickRate: 10, Capacity: 2, Durability: durability, SnapshotInterval: time.Minute,
			Grace: time.Minute, EmptyTimeout: time.Hour, OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: onLoss,
		}},
	}
}

// firstEvents lists each event as it first came.
func firstEvents(r *roomtest.Room) string {
	var lines []string
	for _, e := range r.Events() {
		line := e.ID + " " + e.Name
		if e.Ending != nil {
			line += fmt.Sprintf("(%s)", e.Ending.Reason)
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, ", ")
}

func TestWhatAFailoverLoses(t *testing.T) {
	for _, c := range []struct {
		durability room.Durability
		save       bool
		kept       int
	}{{room.DurabilitySnapshot, false, 0}, {room.DurabilitySnapshot, true, 100}, {room.DurabilitySeen, false, 100}} {
		r := roomtest.New(t, mint(c.durability, room.LossReplace), roomtest.Options{})
		ana := r.Join("ana")
		for range 100 {
			ana.Input("earn", c.save)
			r.Step(1)
		}
		saw := roomtest.Get[purse](ana.View(), "purse").Coins
		r.Failover()
		if got := roomtest.Get[purse](ana.View(), "purse").Coins; saw != 100 || got != c.kept {
			t.Errorf("%+v: ana saw %d coins, and now sees %d", c, saw, got)
		}
	}
}

func TestEventsAreNumberedOnAcrossHosts(t *testing.T) {
	for _, durability := range []room.Durability{room.DurabilitySnapshot, room.DurabilitySeen} {
		r := roomtest.New(t, mint(durability, room.LossReplace), roomtest.Options{})
		for i, move := range []func(){r.Failover, r.Transfer, r.Close} {
			var coins int
			if answer, err := r.SendCommand("earn", nil); err != nil || answer.Decode(&coins) != nil || coins != i+1 {
				t.Fatalf("%s: command %d gave %d coins and error %v", durability, i+1, coins, err)
			}
			if _, err := r.SendCommand("steal", nil); err == nil || err.Error() != "only earn" {
				t.Fatalf("%s: got %v, want the game's rejection", durability, err)
			}
			move()
		}
		want := "test/1 created, test/2 earned, test/3 resumed, test/4 earned, test/5 resumed, test/6 earned, test/7 closing, test/8 (requested)"
		if got := firstEvents(r); got != want {
			t.Errorf("%s: got %s\nwant %s", durability, got, want)
		}
		if _, err := r.SendCommand("earn", nil); err == nil || !strings.Contains(err.Error(), "closed") {
			t.Errorf("%s: a command to a closed room gave %v", durability, err)
		}
	}
}

func TestALostRoomsEndingIsAnEvent(t *testing.T) {
	r := roomtest.New(t, mint(room.DurabilitySeen, room.LossClose), roomtest.Options{})
	r.Failover()
	if got, want := firstEvents(r), "test/1 created, test/2 (authority_lost)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAGameWithoutTheHookRejectsBackends(t *testing.T) {
	game := mint(room.DurabilitySeen, room.LossReplace)
	game.New = func() room.Hooks {
		return room.Hooks{Command: func(*room.Room, room.Command) (any, error) { return "reached", nil }}
	}
	if _, err := roomtest.New(t, game, roomtest.Options{}).SendCommand("earn", nil); err == nil || !strings.Contains(err.Error(), "none from backends") {
		t.Errorf("got %v", err)
	}
}
