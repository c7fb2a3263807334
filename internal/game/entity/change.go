package entity

import (
	"errors"
	"io"
	"iter"
	"math"
	"math/bits"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Change is the head of one entity's part of Update.changed. The value or the
// edit of each of its fields follows, lowest bit first.
type Change struct {
	Handle uint32
	Fields uint64 // a bit for each that changed
	Edited uint64 // those of them that come as an edit
}

// AppendTo appends the head.
func (c Change) AppendTo(dst []byte) []byte {
	if c.Edited == 0 {
		return value.AppendHead(value.AppendHead(dst, value.MajorUint, uint64(c.Handle)), value.MajorUint, c.Fields)
	}
	dst = value.AppendHead(value.AppendHead(dst, value.MajorNegative, uint64(c.Handle)), value.MajorUint, c.Fields)
	return value.AppendHead(dst, value.MajorUint, c.Edited)
}

// Bits yields the place of each bit of a mask, lowest first.
func Bits(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; mask != 0 && yield(bits.TrailingZeros64(mask)); mask &= mask - 1 {
		}
	}
}

// Reader reads an element of Update.changed or Update.packed. After an error it gives only zeros.
type Reader struct {
	Data []byte
	Err  error
}

// More reports whether there is more to read.
func (r *Reader) More() bool { return len(r.Data) > 0 && r.Err == nil }

// Change reads the head of a change.
func (r *Reader) Change() (c Change) {
	if r.More() && r.Data[0]>>5 == value.MajorNegative {
		return Change{r.small(value.MajorNegative), r.head(value.MajorUint), r.head(value.MajorUint)}
	}
	return Change{Handle: r.small(value.MajorUint), Fields: r.head(value.MajorUint)}
}

// Packed is one entity of Update.packed.
type Packed struct {
	Handle, Layout uint32
	ID             string
	Values         [][]byte
}

// Packed reads one.
func (r *Reader) Packed() Packed {
	p := Packed{Handle: r.small(value.MajorUint), Layout: r.small(value.MajorUint)}
	id, _, _ := value.Parse(r.Value(), 0)
	count := r.head(value.MajorArray)
	if p.ID = string(id.Text); id.Major != value.MajorText || count > limits.Fields {
		r.fail()
		return Packed{}
	}
	for range count {
		p.Values = append(p.Values, r.Value())
	}
	return p
}

// Value reads one item, and returns its bytes, which are a part of Data.
func (r *Reader) Value() (item []byte) {
	if r.Err == nil {
		item, r.Data, r.Err = value.First(r.Data)
	}
	if errors.Is(r.Err, io.EOF) || errors.Is(r.Err, io.ErrUnexpectedEOF) {
		r.Err = errors.New("its value is cut short")
	}
	return item
}

func (r *Reader) head(want byte) uint64 {
	major, arg, rest, err := value.ReadHead(r.Data)
	if r.Err != nil || err != nil || major != want || r.Data[0]&31 == value.Indefinite {
		r.fail()
		return 0
	}
	r.Data = rest
	return arg
}

func (r *Reader) small(major byte) uint32 {
	n := r.head(major)
	if n > math.MaxUint32 {
		r.fail()
	}
	return uint32(n)
}

func (r *Reader) fail() {
	if r.Err == nil {
		r.Err = errors.New("an entity's part does not begin with a handle and a mask, or with a handle, a layout and an id")
	}
}
