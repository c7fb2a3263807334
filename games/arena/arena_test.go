package arena_test

import (
	"math"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/arena"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestABotScoresAndKeepsItsScoreInATransfer(t *testing.T) {
	r := roomtest.New(t, arena.Game(), roomtest.Options{})
	bot := r.Join("bot")
	const crossing = arena.Size / arena.Speed
	for range 3 * crossing {
		me, goal := roomtest.Get[arena.Player](bot.View(), "player/bot"), roomtest.Get[arena.Pickup](bot.View(), "pickup/0")
		bot.Input("move", arena.Move{DX: goal.X - me.X, DY: goal.Y - me.Y})
		r.Step(1)
	}
	before := roomtest.Get[arena.Player](bot.View(), "player/bot")
	if before.Score < 3 {
		t.Errorf("the bot scored %d in the time of three crossings", before.Score)
	}
	r.Transfer()
	if after := roomtest.Get[arena.Player](bot.View(), "player/bot"); after != before {
		t.Errorf("after a transfer the bot is %+v, want %+v", after, before)
	}
}

func TestNoInputBeatsTheSpeedOrLeavesTheField(t *testing.T) {
	r := roomtest.New(t, arena.Game(), roomtest.Options{})
	ana, ben := r.Join("ana"), r.Join("ben")
	for range arena.Size/arena.Speed + 1 {
		before := r.View()
		for range 5 {
			ana.Input("move", arena.Move{DX: math.MaxInt32, DY: math.MinInt32})
		}
		ben.Input("move", arena.Move{DX: -1})
		r.Step(1)
		was, now := roomtest.Get[arena.Player](before, "player/ana"), roomtest.Get[arena.Player](r.View(), "player/ana")
		if now.X != min(was.X+arena.Speed, arena.Size) || now.Y != max(was.Y-arena.Speed, 0) {
			t.Fatalf("ana went from %+v to %+v", was, now)
		}
		was, now = roomtest.Get[arena.Player](before, "player/ben"), roomtest.Get[arena.Player](r.View(), "player/ben")
		if now.X != max(was.X-1, 0) || now.Y != was.Y {
			t.Fatalf("ben went from %+v to %+v", was, now)
		}
	}
}

func TestAPlayerOfTheLongestNameComesAndGoes(t *testing.T) {
	r := roomtest.New(t, arena.Game(), roomtest.Options{})
	name := strings.Repeat("é", 128)
	p := r.Join(room.Actor(name))
	if !p.View().Has("player/" + name) {
		t.Error("the player has no entity")
	}
	p.Leave()
	if ids := r.View().IDs("player"); len(ids) != 0 {
		t.Errorf("after leaving there is still %q", ids)
	}
}
