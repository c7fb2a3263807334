package bots

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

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
