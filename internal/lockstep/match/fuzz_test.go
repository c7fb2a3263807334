package match

import (
	"slices"
	"testing"
)

func FuzzABlockRoundTrips(f *testing.F) {
	f.Add([]byte{0b101, 1, 0xff, 0x01, 0, 0b1, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, err := Block{Data: data}.Frames()
		if err != nil {
			return
		}
		var block Block
		var previous Inputs
		for _, frame := range frames {
			block.Append(previous, frame)
			previous = frame
		}
		if again, err := block.Frames(); err != nil || !slices.Equal(frames, again) || len(frames) > BlockFrames {
			t.Fatalf("%v became %v: %v", frames, again, err)
		}
	})
}
