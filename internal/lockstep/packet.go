package lockstep

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

const (
	// MaxPacketBytes is the longest packet.
	MaxPacketBytes = 1200
	// MaxSpan is the most frames of input in a packet.
	MaxSpan = 512
	// MaxSpanBytes is the room for inputs that the other sections always leave.
	MaxSpanBytes = 960
	// MaxSums is the most checksums in a packet.
	MaxSums = 8
	// ShortReach is how far back a frame number of one byte can point.
	ShortReach = 255
)

// ErrCheck refuses a packet that is well formed but fails its integrity check.
var ErrCheck = errors.New("integrity check failed: damaged, long out of date, or for another match, player or configuration")

// Sections flags which parts a Packet has. It is the packet's first byte.
type Sections byte

// The sections, in their order on the wire.
const (
	LongFirst Sections = 1 << iota // First is in full, not its low byte
	OwnInputs                      // the sender's inputs
	AllInputs                      // every slot's inputs, for a spectator
	HasSums
	HasAsk
	HasTiming
	HasStatus
)

// A Packet is what peers exchange on every tick.
type Packet struct {
	Sections Sections
	// First is the frame of the first input. Other frames travel as offsets from it.
	First int
	// Ack is the first frame that the sender lacks from the receiver.
	Ack int
	// Inputs holds one span, or with AllInputs one for each slot, end to end.
	Inputs []Input
	// Sums are the hashes of consecutive checksum frames from SumFrame on.
	SumFrame int
	Sums     []uint64
	// Ask is a frame whose checksum the sender wants again.
	Ask int
	// Frame is the sender's, and Advantage how far ahead of the receiver it seems to itself.
	Frame, Advantage int
	Status           Status
	// WantStatus asks for the receiver's Status.
	WantStatus bool
}

// Slots is a set of slots.
type Slots uint8

// Has reports whether the slot is in the set.
func (s Slots) Has(slot int) bool { return s>>uint(slot)&1 != 0 }

// Status is one player's view of who plays, and of the change under way.
type Status struct {
	// View counts the changes that have been agreed.
	View int
	// Changing are the slots that are leaving Members or joining it.
	Members, Changing Slots
	// For each changing slot: the first frame without a final input, and its player's incarnation.
	Marks        [MaxPlayers]int
	Incarnations [MaxPlayers]uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal appends a CRC-32C of buf[from:] that starts from key. The same bytes
// never pass under two keys.
func Seal(buf []byte, from int, key uint32) []byte {
	return binary.LittleEndian.AppendUint32(buf, crc32.Update(key, castagnoli, buf[from:]))
}

// Sealed reports whether data ends with the check that Seal gives it.
func Sealed(data []byte, key uint32) bool {
	end := len(data) - 4
	return end >= 0 && binary.LittleEndian.Uint32(data[end:]) == crc32.Update(key, castagnoli, data[:end])
}

// unseal ends the decoding of a packet. The fields determine where the check lies, so
// a packet that was cut is refused whatever its last bytes are.
func unseal(r *Reader, data []byte, key uint32) error {
	r.Uint32()
	switch {
	case !r.Done() || len(data) > MaxPacketBytes:
		return ErrMalformed
	case !Sealed(data, key):
		return ErrCheck
	}
	return nil
}

// Append encodes the packet. The check covers all of First, so a packet whose
// low byte is expanded wrongly is refused.
func (p *Packet) Append(buf []byte, key uint32, players int) []byte {
	from := len(buf)
	buf = append(buf, byte(p.Sections))
	if p.Sections&LongFirst != 0 {
		buf = AppendInt(buf, p.First)
	} else {
		buf = append(buf, byte(p.First))
	}
	buf = appendOffset(buf, p.First, p.Ack)
	if p.Sections&OwnInputs != 0 {
		buf = AppendRuns(buf, p.Inputs)
	}
	if p.Sections&AllInputs != 0 {
		buf = AppendSpans(buf, p.Inputs, players)
	}
	if p.Sections&HasSums != 0 {
		buf = append(appendOffset(buf, p.First, p.SumFrame), byte(len(p.Sums)))
		for _, sum := range p.Sums {
			buf = binary.LittleEndian.AppendUint64(buf, sum)
		}
	}
	if p.Sections&HasAsk != 0 {
		buf = appendOffset(buf, p.First, p.Ask)
	}
	if p.Sections&HasTiming != 0 {
		buf = appendOffset(appendOffset(buf, p.First, p.Frame), 0, p.Advantage)
	}
	if p.Sections&HasStatus != 0 {
		var want byte
		if p.WantStatus {
			want = 1
		}
		buf = p.Status.append(append(buf, want))
	}
	return Seal(buf, from, key^uint32(p.First))
}

// Decode reads a packet into p, reusing its slices. known is the first frame
// that the receiver lacks from the sender.
func (p *Packet) Decode(data []byte, key uint32, players, known int) error {
	r := Reader{Data: data}
	p.Sections = Sections(r.Byte())
	r.Require(p.Sections&controlBit == 0 && p.Sections&(OwnInputs|AllInputs) != OwnInputs|AllInputs)
	if p.Sections&LongFirst != 0 {
		p.First = r.Int(MaxFrame)
	} else {
		p.First = known - (known-int(r.Byte()))&ShortReach
		r.Require(p.First >= 0)
	}
	p.Ack = r.offset(p.First, 0)
	p.Inputs, p.Sums = p.Inputs[:0], p.Sums[:0]
	if p.Sections&OwnInputs != 0 {
		p.Inputs = r.Runs(p.Inputs, MaxSpan)
	}
	if p.Sections&AllInputs != 0 {
		p.Inputs = r.Spans(p.Inputs, players, MaxSpan)
	}
	if p.Sections&HasSums != 0 {
		p.SumFrame = r.offset(p.First, 0)
		for range r.Int(MaxSums) {
			p.Sums = append(p.Sums, r.Uint64())
		}
	}
	if p.Sections&HasAsk != 0 {
		p.Ask = r.offset(p.First, 0)
	}
	if p.Sections&HasTiming != 0 {
		p.Frame, p.Advantage = r.offset(p.First, 0), r.offset(0, -MaxFrame)
	}
	if p.Sections&HasStatus != 0 {
		p.WantStatus = r.Int(1) == 1
		p.Status = r.status(players)
	}
	return unseal(&r, data, key^uint32(p.First))
}

// AppendSpans appends equally long spans, one for each slot, that lie end to end in inputs.
func AppendSpans(buf []byte, inputs []Input, players int) []byte {
	frames := len(inputs) / players
	for slot := range players {
		buf = AppendRuns(buf, inputs[slot*frames:][:frames])
	}
	return buf
}

// Spans reads what AppendSpans wrote, at most limit frames, into dst[:0].
func (r *Reader) Spans(dst []Input, players, limit int) []Input {
	dst = r.Runs(dst[:0], limit)
	frames := len(dst)
	for slot := 1; slot < players; slot++ {
		dst = r.Runs(dst, frames)
	}
	r.Require(len(dst) == frames*players)
	return dst
}

func (s *Status) append(buf []byte) []byte {
	buf = append(AppendInt(buf, s.View), byte(s.Members), byte(s.Changing))
	for slot := range MaxPlayers {
		if s.Changing.Has(slot) {
			buf = binary.LittleEndian.AppendUint32(AppendInt(buf, s.Marks[slot]), s.Incarnations[slot])
		}
	}
	return buf
}

func (r *Reader) status(players int) Status {
	s := Status{View: r.Int(MaxFrame), Members: r.slots(players), Changing: r.slots(players)}
	for slot := range players {
		if s.Changing.Has(slot) {
			s.Marks[slot], s.Incarnations[slot] = r.Int(MaxFrame), r.Uint32()
		}
	}
	return s
}

func (r *Reader) slots(players int) Slots {
	set := Slots(r.Byte())
	r.Require(set>>uint(players) == 0)
	return set
}
