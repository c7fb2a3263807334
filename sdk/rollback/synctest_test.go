package rollback_test

import (
	"errors"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
)

// leaky has a counter that is not saved. Input 9 mixes it into the state.
type leaky struct {
	digest
	steps uint64
}

func (g *leaky) Step(inputs []rollback.Input) {
	g.digest.Step(inputs)
	if g.steps++; inputs[0] == 9 {
		g.sum += g.steps
	}
}

// forgetful restores nothing.
type forgetful struct{ digest }

func (*forgetful) Restore([]byte) error { return nil }

func TestSyncTestNamesTheFirstFrameThatDiffers(t *testing.T) {
	for _, depth := range []int{1, 7, rollback.MaxWindow} {
		for game, want := range map[rollback.Game]int{&digest{}: -1, &leaky{}: 10, &forgetful{}: 0} {
			test, err := rollback.NewSyncTest(game, depth)
			for frame := uint64(0); err == nil && frame < 300; frame++ {
				err = test.Step([]rollback.Input{frame, 1})
			}
			var mismatch *rollback.MismatchError
			if want < 0 && err != nil || want >= 0 && (!errors.As(err, &mismatch) || mismatch.Frame != want) {
				t.Errorf("%T at depth %d: got %v, want frame %d", game, depth, err, want)
			}
		}
	}
	_, err := rollback.NewSyncTest(&digest{}, 0)
	wantError(t, err, "the depth is 0")
}
