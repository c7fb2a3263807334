package lockstep

import (
	"encoding/binary"
	"math"
)

// A Reader takes fields off the front of Data. After the first field that is
// missing or out of range it yields zeros, so a decoder checks once, at its end.
type Reader struct {
	Data   []byte
	failed bool
}

// Require fails the reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.Data, r.failed = nil, true
	}
}

// Failed reports whether any field was missing or out of range.
func (r *Reader) Failed() bool { return r.failed }

// Done reports whether every field was read and nothing is left over.
func (r *Reader) Done() bool { return !r.failed && len(r.Data) == 0 }

// Bytes returns the next n bytes without copying them.
func (r *Reader) Bytes(n int) []byte {
	r.Require(n <= len(r.Data))
	if r.failed {
		return nil
	}
	taken := r.Data[:n]
	r.Data = r.Data[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint32 reads four bytes, least significant first.
func (r *Reader) Uint32() uint32 {
	if b := r.Bytes(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes, least significant first.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	value, n := binary.Uvarint(r.Data)
	r.Require(n > 0)
	if r.failed {
		return 0
	}
	r.Data = r.Data[n:]
	return value
}

// Int reads an unsigned varint from 0 to limit.
func (r *Reader) Int(limit int) int {
	value := r.Uvarint()
	r.Require(limit >= 0 && value <= uint64(limit))
	if r.failed {
		return 0
	}
	return int(value)
}

// offset reads a signed varint and adds it to base. The sum lies from low to MaxFrame.
func (r *Reader) offset(base, low int) int {
	zigzag := r.Uvarint()
	sum := int64(base) + (int64(zigzag>>1) ^ -int64(zigzag&1))
	r.Require(zigzag <= math.MaxUint32 && sum >= int64(low) && sum <= MaxFrame)
	if r.failed {
		return 0
	}
	return int(sum)
}

// AppendInt appends what Reader.Int reads.
func AppendInt(buf []byte, value int) []byte {
	return binary.AppendUvarint(buf, uint64(value))
}

func appendOffset(buf []byte, base, value int) []byte {
	return binary.AppendVarint(buf, int64(value)-int64(base))
}
