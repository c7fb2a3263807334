package match

import (
	"encoding/binary"
	"errors"
	"strconv"
)

// BlockFrames is how many frames a Block holds. Only the newest block changes,
// so this bounds what a tick sends and stores.
const BlockFrames = 16

// Inputs is one frame, by slot.
type Inputs [MaxPlayers]uint64

// BlockID is the id of the Block that holds a frame.
func BlockID(frame uint64) string { return "frames/" + strconv.FormatUint(frame/BlockFrames, 10) }

// Block holds confirmed frames. Each is a byte with a bit for every slot whose
// input differs from the frame before, then those inputs as varints. The frame
// before a block's first counts as all zero.
type Block struct {
	Data []byte `json:"data"`
}

// Append adds a frame after previous.
func (b *Block) Append(previous, frame Inputs) {
	if len(b.Data) == 0 {
		previous = Inputs{}
	}
	mask := len(b.Data)
	b.Data = append(b.Data, 0)
	for slot, input := range frame {
		if input != previous[slot] {
			b.Data[mask] |= 1 << slot
			b.Data = binary.AppendUvarint(b.Data, input)
		}
	}
}

// Frames decodes the block.
func (b Block) Frames() ([]Inputs, error) {
	var frames []Inputs
	var frame Inputs
	for data := b.Data; len(data) > 0; frames = append(frames, frame) {
		if len(frames) == BlockFrames {
			return nil, errors.New("a block holds too many frames")
		}
		mask := data[0]
		data = data[1:]
		for slot := range frame {
			if mask&(1<<slot) == 0 {
				continue
			}
			input, size := binary.Uvarint(data)
			if size <= 0 {
				return nil, errors.New("a block holds a broken input")
			}
			frame[slot], data = input, data[size:]
		}
	}
	return frames, nil
}
