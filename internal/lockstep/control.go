package lockstep

import "encoding/binary"

const (
	// MaxStateBytes is the largest saved state that can be sent.
	MaxStateBytes = 1 << 20
	// ChunkBytes is the size of every chunk of a snapshot but the last.
	ChunkBytes = 1024

	maxSnapshotBytes = MaxStateBytes + MaxPlayers*2*History*MaxInputBytes + 256
	controlBit       = 0x80
)

// Kind is the first byte of a Control packet.
type Kind byte

// The kinds of Control packet.
const (
	// Want asks for a slot and, if it has an ID, for chunks of a snapshot.
	Want Kind = controlBit + iota
	// Chunk is a piece of a snapshot.
	Chunk
	// Forward passes on the inputs of a player who is leaving.
	Forward
	// Disconnect means that the sender no longer plays with the receiver.
	Disconnect
)

// A Control packet serves joins, resyncs and drop-outs. Its kind decides which fields count.
type Control struct {
	Kind Kind
	// Incarnation is that of the player who wants the snapshot, or who receives Disconnect.
	Incarnation uint32

	// ID numbers one peer's requests for a snapshot.
	ID int
	// Index is the chunk carried, or in a Want the first one missing.
	Index int
	// Held has bit i set if chunk Index+i has arrived.
	Held uint64
	// Size is that of the whole snapshot.
	Size int
	Data []byte

	View, Slot, First int
	Inputs            []Input

	// Survivors are those the sender still plays with, itself included, or none if it left.
	Survivors Slots
	// Joining are those that the sender is about to admit.
	Joining           Slots
	SenderIncarnation uint32
}

// IsControl reports whether data is a Control, and not a Packet.
func IsControl(data []byte) bool { return len(data) > 0 && data[0]&controlBit != 0 }

// Chunks is the number of chunks in a snapshot of that size.
func Chunks(size int) int { return (size + ChunkBytes - 1) / ChunkBytes }

// Append encodes the packet.
func (c *Control) Append(buf []byte, key uint32) []byte {
	from := len(buf)
	buf = binary.LittleEndian.AppendUint32(append(buf, byte(c.Kind)), c.Incarnation)
	switch c.Kind {
	case Want:
		buf = binary.AppendUvarint(AppendInt(AppendInt(buf, c.ID), c.Index), c.Held)
	case Chunk:
		buf = append(AppendInt(AppendInt(AppendInt(buf, c.ID), c.Size), c.Index), c.Data...)
	case Forward:
		buf = AppendRuns(AppendInt(AppendInt(AppendInt(buf, c.View), c.Slot), c.First), c.Inputs)
	case Disconnect:
		buf = binary.LittleEndian.AppendUint32(append(buf, byte(c.Survivors), byte(c.Joining)), c.SenderIncarnation)
	}
	return Seal(buf, from, key)
}

// Decode reads a packet into c. It reuses c.Inputs, and c.Data points into data.
func (c *Control) Decode(data []byte, key uint32, players int) error {
	r := Reader{Data: data}
	*c = Control{Kind: Kind(r.Byte()), Incarnation: r.Uint32(), Inputs: c.Inputs[:0]}
	switch c.Kind {
	case Want:
		c.ID, c.Index, c.Held = r.Int(MaxFrame), r.Int(Chunks(maxSnapshotBytes)), r.Uvarint()
	case Chunk:
		c.ID, c.Size = r.Int(MaxFrame), r.Int(maxSnapshotBytes)
		c.Index = r.Int(Chunks(c.Size) - 1)
		c.Data = r.Bytes(min(ChunkBytes, c.Size-c.Index*ChunkBytes))
	case Forward:
		c.View, c.Slot, c.First = r.Int(MaxFrame), r.Int(players-1), r.Int(MaxFrame)
		c.Inputs = r.Runs(c.Inputs, MaxSpan)
	case Disconnect:
		c.Survivors, c.Joining, c.SenderIncarnation = r.slots(players), r.slots(players), r.Uint32()
	default:
		return ErrMalformed
	}
	return unseal(&r, data, key)
}

// A Snapshot is all that a peer needs to enter a running match.
type Snapshot struct {
	Frame        int
	State        []byte
	Status       Status
	Incarnations [MaxPlayers]uint32
	// Inputs are each slot's final inputs, from Past frames before Frame on. Past is at least 1.
	Past   int
	Inputs [][]Input
}

// Append encodes the snapshot.
func (s *Snapshot) Append(buf []byte) []byte {
	buf = s.Status.append(AppendInt(AppendInt(buf, s.Frame), s.Past))
	for slot, inputs := range s.Inputs {
		buf = AppendRuns(binary.LittleEndian.AppendUint32(buf, s.Incarnations[slot]), inputs)
	}
	return append(AppendInt(buf, len(s.State)), s.State...)
}

// DecodeSnapshot reads a snapshot. Its State points into data.
func DecodeSnapshot(data []byte, players int) (*Snapshot, error) {
	r := Reader{Data: data}
	s := &Snapshot{Frame: r.Int(MaxFrame), Past: r.Int(History), Status: r.status(players), Inputs: make([][]Input, players)}
	r.Require(s.Past > 0 && s.Past <= s.Frame+1)
	for slot := range players {
		s.Incarnations[slot], s.Inputs[slot] = r.Uint32(), r.Runs(nil, s.Past+History)
		r.Require(len(s.Inputs[slot]) >= s.Past)
	}
	s.State = r.Bytes(r.Int(MaxStateBytes))
	if !r.Done() {
		return nil, ErrMalformed
	}
	return s, nil
}
