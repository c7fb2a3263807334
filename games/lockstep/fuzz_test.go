package lockstep_test

import (
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/games/lockstep"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func addBody(f *testing.F, v any, more ...any) {
	body, err := room.NewBody(v)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(append([]any{[]byte(body)}, more...)...)
}

func FuzzOnePlayerCannotChangeAnothersFrames(f *testing.F) {
	names := []string{match.InputSpan, match.CommandReport, match.CommandUpload, match.CommandFinish, match.CommandFetch, match.CommandReady}
	for i, v := range []any{match.Span{First: 25, Inputs: []uint64{1, 2}}, claim(20, state(1)), match.Upload{Frame: 20, Data: []byte{1}}, match.Finish{Outcome: "won"}} {
		addBody(f, v, uint8(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, which uint8) {
		if value.Wellformed(body) != nil || len(body) > limits.InputBody {
			return // the router refuses it
		}
		r := start(t, 3, match.Neutral)
		before := frames(t, r.View())
		if name := names[int(which)%len(names)]; name == match.InputSpan {
			r.players[0].Input(name, room.Body(body))
		} else {
			_, _ = r.players[0].Command(name, room.Body(body))
		}
		r.play(15)
		after := frames(t, r.View())
		if len(after) <= len(before) || !slices.Equal(after[:len(before)], before) {
			t.Fatalf("%d frames became %d, or changed", len(before), len(after))
		}
		for n, frame := range after {
			if frame[1] != input(1, uint64(n)) {
				t.Fatalf("frame %d is %v", n, frame)
			}
		}
	})
}

func FuzzParametersAreRefusedOrWithinTheLimits(f *testing.F) {
	addBody(f, match.Params{Players: 2, OnDrop: match.Pause, LateMS: 100, CheckpointEvery: 20, MaxHistory: history})
	f.Fuzz(func(t *testing.T, body []byte) {
		if value.Wellformed(body) != nil || len(body) > limits.Params {
			return
		}
		r, err := roomtest.TryNew(t, lockstep.Game(), roomtest.Options{Params: room.Body(body)})
		if err != nil {
			return
		}
		head := roomtest.Get[match.Head](r.View(), match.HeadID)
		if head.Players < 1 || head.Players > match.MaxPlayers || head.History > match.MaxHistory || head.Every == 0 || head.Every > head.History {
			t.Fatalf("the match is %+v", head)
		}
	})
}
