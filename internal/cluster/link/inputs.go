package link

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Input is a player's input on its way to a host. Inputs are most of a link's
// traffic, so they cross it packed in ConnFrame.inputs, not as a message each.
type Input struct {
	Conn uint64
	Seq  uint32
	Name string
	Body []byte
	Seen float64 // Input.seen_tick
}

func (in Input) appendTo(packed []byte) []byte {
	packed = protowire.AppendVarint(protowire.AppendVarint(packed, in.Conn), uint64(in.Seq))
	return protowire.AppendBytes(protowire.AppendString(packed, in.Name), in.Body)
}

var errInputs = errors.New("packed inputs are cut short")

// Unpack gives each of a frame's inputs to use, in order. Their bodies are parts of the frame.
func Unpack(frame *clusterpb.ConnFrame, use func(Input)) error {
	packed, seen := frame.GetInputs(), frame.GetSeenTicks()
	for in := (Input{}); len(packed) > 0; use(in) {
		var numbers [2]uint64
		var texts [2][]byte
		for i := range 4 {
			n := 0
			if i < 2 {
				numbers[i], n = protowire.ConsumeVarint(packed)
			} else {
				texts[i-2], n = protowire.ConsumeBytes(packed)
			}
			if n < 0 {
				return errInputs
			}
			packed = packed[n:]
		}
		if in.Name != string(texts[0]) { // most share a name, and then its memory
			in.Name = string(texts[0])
		}
		in.Conn, in.Seq, in.Body = numbers[0], uint32(numbers[1]), slices.Clip(texts[1])
		if in.Seen = 0; len(seen) > 0 {
			in.Seen, seen = seen[0], seen[1:]
		}
	}
	return nil
}
