package room_test

import (
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

func TestEmitKeepsToItsLimitsInEachTick(t *testing.T) {
	for _, c := range []struct {
		name        string
		count, size int
		cause       string
	}{
		{"e", 16, 16_000, ""},
		{"e", 17, 16_000, "this hook's events"},
		{"e", 1, 128 << 10, `encode event "e"`},
		{"", 1, 1, "an event's name"},
	} {
		game := room.Game{Name: "g", Version: 1, New: func() room.Hooks {
			return room.Hooks{Tick: func(r *room.Room) {
				for range c.count {
					r.Emit(c.name, make([]byte, c.size))
				}
			}}
		}}
		instance, _, err := engine.Of(game).Start(&roomdv1.Start{Emitted: 40})
		var changes *roomdv1.Changes
		for turn := 0; turn < 2 && err == nil; turn++ {
			changes, err = instance.Turn(&roomdv1.Turn{})
		}
		switch {
		case c.cause != "":
			if err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%+v: got %v", c, err)
			}
		case err != nil:
			t.Errorf("%+v: %v", c, err)
		case len(changes.GetEmit()) != 16 || changes.GetEmit()[0].GetCounter() != 57:
			t.Errorf("the second tick has %d events, want 16 from counter 57", len(changes.GetEmit()))
		}
	}
}
