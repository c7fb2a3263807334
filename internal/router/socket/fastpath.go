package socket

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/roomd-dev/roomd/internal/base/sweep"
	"github.com/roomd-dev/roomd/internal/cluster/link"
)

// fastPathBytes is the largest frame that takes the fast path. Each counts as one against its connection's rate.
const fastPathBytes = 1<<10 - 1

// fastPath carries a binary WebSocket's inputs and small updates past the library, and so
// without waking a goroutine for each, which is a third of a router's cost.
// Any other frame, or one that cannot go at once, is left to the library.
//
// It needs a sweep.Conn, so it is not taken under TLS or outside Linux.
type fastPath struct {
	sweep.Conn
	library *frameTracker
}

// HasFastPath reports whether Skim, Offer and Rest may be called.
func (s *Conn) HasFastPath() bool { return s.fastPath != nil }

// Rest says that nothing which the client sends before a time is needed sooner.
func (s *Conn) Rest(until time.Time) { s.fastPath.Rest(until) }

// Skim passes small inputs to take while Receive waits. Receive returns those that take refuses.
func (s *Conn) Skim(take func(link.Input) bool) {
	var in link.Input
	decode := func(payload []byte) bool { return decodeInput(payload, &in) && take(in) }
	s.fastPath.Skim(func(data []byte) int {
		taken := s.fastPath.skim(data, decode)
		if taken > 0 {
			s.markReceived()
		}
		return taken
	})
}

// skim offers take the small, whole messages that data begins with, and returns the size of those that it took.
func (c *fastPath) skim(data []byte, take func(payload []byte) bool) (taken int) {
	for c.library.betweenMessages() {
		frame := data[taken:]
		size, length := parseHeader(frame)
		if size == 0 || frame[0] != wholeBinary || frame[1]&maskedBit == 0 || length > fastPathBytes || int(length) > len(frame)-size {
			break
		}
		payload, mask := frame[size:size+int(length)], frame[size-maskBytes:size]
		flip := func() {
			for i := range payload {
				payload[i] ^= mask[i%maskBytes]
			}
		}
		if flip(); !take(payload) {
			flip()
			break
		}
		taken += size + len(payload)
	}
	return taken
}

// decodeInput reads a PlayRequest that holds an input and nothing else, with its
// fields in order as every encoder writes them. It keeps the name if that is the same.
func decodeInput(payload []byte, in *link.Input) bool {
	const inputField, seqField, nameField, bodyField, seenField = 1, 1, 2, 3, 4
	fields, rest := consumeBytes(payload, inputField)
	if len(rest) > 0 || len(fields) == 0 || fields[0] != byte(protowire.EncodeTag(seqField, protowire.VarintType)) {
		return false
	}
	seq, n := protowire.ConsumeVarint(fields[1:])
	if n < 0 {
		return false
	}
	name, rest := consumeBytes(fields[1+n:], nameField)
	body, rest := consumeBytes(rest, bodyField)
	if in.Seen = 0; len(rest) == 1+8 && rest[0] == byte(protowire.EncodeTag(seenField, protowire.Fixed64Type)) {
		in.Seen, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest[1:])), nil
	}
	if in.Name != string(name) {
		in.Name = string(name)
	}
	in.Seq, in.Body = uint32(seq), bytes.Clone(body)
	return len(rest) == 0
}

// consumeBytes takes a field of bytes from the front of data, if it is there.
func consumeBytes(data []byte, field protowire.Number) (value, rest []byte) {
	if len(data) > 0 && data[0] == byte(protowire.EncodeTag(field, protowire.BytesType)) {
		if value, n := protowire.ConsumeBytes(data[1:]); n > 0 {
			return value, data[1+n:]
		}
	}
	return nil, data
}

// Headroom is how many spare bytes come before a frame that is given to Offer.
const Headroom = 4

// Offer sends an encoded PlayResponse of under 64 KiB if the socket can take it now, and else reports false.
func (s *Conn) Offer(frame []byte) bool {
	if !s.writing.TryLock() {
		return false
	}
	defer s.writing.Unlock()
	switch length := len(frame) - Headroom; {
	case length < length16:
		frame = frame[2:]
		frame[0], frame[1] = wholeBinary, byte(length)
	default:
		frame[0], frame[1] = wholeBinary, length16
		binary.BigEndian.PutUint16(frame[2:], uint16(length))
	}
	return !s.ended && s.fastPath.TryWrite(frame)
}
