package match

import (
	"math"
	"slices"
	"testing"
)

func TestABlockHoldsOnlyWhatChanged(t *testing.T) {
	frames := []Inputs{{5}, {5}, {5, 7: math.MaxUint64}, {7: math.MaxUint64}}
	var block Block
	previous := Inputs{5} // the last of the block before
	for _, frame := range frames {
		block.Append(previous, frame)
		previous = frame
	}
	if got, err := block.Frames(); err != nil || !slices.Equal(got, frames) || len(block.Data) != 2+1+11+2 {
		t.Fatalf("%d bytes decode as %v, with error %v", len(block.Data), got, err)
	}
}

func TestABrokenBlockIsRefused(t *testing.T) {
	for _, data := range [][]byte{{1}, {1, 0x80}, {3, 1}, make([]byte, BlockFrames+1)} {
		if frames, err := (Block{data}).Frames(); err == nil {
			t.Errorf("%x decodes as %v", data, frames)
		}
	}
}
