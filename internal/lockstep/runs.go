package lockstep

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed is the cause of every refusal to decode.
var ErrMalformed = errors.New("cut short or malformed")

// A run begins with one byte: whether another run follows, its length, and the
// bits that differ from the run before. What does not fit follows as a varint.
const (
	runMore       = 0x80
	runShortest   = 1
	runLongest    = 7
	runLongChange = 0x0f
)

// MaxInputBytes is the most that AppendRuns takes for one input.
const MaxInputBytes = 1 + binary.MaxVarintLen64

// AppendRuns appends one player's inputs for consecutive frames, as runs of
// equal values. The encoding marks its own end, and takes 2 bytes for none.
func AppendRuns(buf []byte, inputs []Input) []byte {
	if len(inputs) == 0 {
		return append(buf, 0, 0)
	}
	var previous Input
	for len(inputs) > 0 {
		length := 1
		for length < len(inputs) && inputs[length] == inputs[0] {
			length++
		}
		change := inputs[0] ^ previous
		previous, inputs = inputs[0], inputs[length:]

		head := byte(min(change, runLongChange))
		if length <= runLongest {
			head |= byte(length) << 4
		}
		if len(inputs) > 0 {
			head |= runMore
		}
		buf = append(buf, head)
		if length > runLongest {
			buf = binary.AppendUvarint(buf, uint64(length))
		}
		if change >= runLongChange {
			buf = binary.AppendUvarint(buf, change)
		}
	}
	return buf
}

// Runs appends to dst the inputs that AppendRuns wrote, at most limit of them.
func (r *Reader) Runs(dst []Input, limit int) []Input {
	var value Input
	for first := true; ; first = false {
		head := r.Byte()
		length := int(head >> 4 & runLongest)
		if length < runShortest {
			length = r.Int(limit)
		}
		change := Input(head & runLongChange)
		if change == runLongChange {
			change = r.Uvarint()
		}
		r.Require(length <= limit && (length > 0 || first && head == 0))
		if r.failed {
			return dst
		}
		value ^= change
		limit -= length
		for range length {
			dst = append(dst, value)
		}
		if head&runMore == 0 {
			return dst
		}
	}
}
