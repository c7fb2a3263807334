package bots

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/arena"
	"github.com/roomd-dev/roomd/sdk/client"
)

func TestABotHeadsForTheNearestPickupAtItsSpeed(t *testing.T) {
	me, pickups := arena.Player{X: 100, Y: 100}, []arena.Pickup{{X: 300, Y: 100}, {X: 50, Y: 102}, {X: 100, Y: 0}}
	for speed, want := range map[int32]arena.Move{3: {DX: -3, DY: 2}, fullSpeed: {DX: -50, DY: 2}} {
		if got := steer(me, pickups, speed); got != want {
			t.Errorf("at speed %d it moves %+v, want %+v", speed, got, want)
		}
	}
	if got := steer(me, nil, 3); got != (arena.Move{}) {
		t.Errorf("with no pickup it moves %+v", got)
	}
}

func TestAFailoverIsMeasuredFromTheMark(t *testing.T) {
	var bot Bot
	now := time.Unix(1, 0)
	see := func(after time.Duration, epoch uint32, tick uint64) {
		now = now.Add(after)
		bot.measure(&client.View{Epoch: epoch, Tick: tick}, now)
	}
	see(0, 1, 1)
	see(time.Hour, 1, 2)
	bot.Mark()
	for tick := range uint64(2 * TickRate) {
		see(33*time.Millisecond, 1, 3+tick)
	}
	see(400*time.Millisecond, 2, 50)
	if bot.report.Resumed() {
		t.Error("one update of the new epoch counts as playing on")
	}
	for tick := range uint64(TickRate) {
		see(33*time.Millisecond, 2, 51+tick)
	}
	if r := bot.report; !r.Resumed() || r.LongestGap != 400*time.Millisecond || r.TicksLost != 12 {
		t.Errorf("got %+v", r)
	}
}
