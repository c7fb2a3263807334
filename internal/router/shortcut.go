package router

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"net/http"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/sweep"
)

// The parts of a WebSocket frame's header (RFC 6455, section 5.2).
const (
	finalBit    = 0x80
	controlBit  = 0x08
	wholeBinary = finalBit | 0x02
	maskedBit   = 0x80
	length16    = 126 // and 127 for 64 bits
	maskBytes   = 4
)

// shortcutBytes is the largest frame that takes the shortcut. Each counts as one against its connection's rate.
const shortcutBytes = 1<<10 - 1

// shortcut carries a binary WebSocket's inputs and small updates past the library, and so
// without waking a goroutine for each, which is a third of a router's cost.
// Any other frame, or one that cannot go at once, is left to the library.
//
// It needs a swept socket, so it is not taken under TLS or outside Linux.
type shortcut struct {
	sweep.Conn

	// How far the library has got in what it is given. Only between messages may a frame be taken.
	header     []byte
	owed       uint64
	fragmented bool
}

// hijacker puts a shortcut under the library, if the connection allows one.
type hijacker struct {
	http.ResponseWriter
	shortcut *shortcut
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if swept, ok := conn.(sweep.Conn); ok && buffers.Reader.Buffered() == 0 {
		h.shortcut = &shortcut{Conn: swept}
		return h.shortcut, buffers, err
	}
	return conn, buffers, err
}

// parseHeader returns the size of a frame's header and of its payload, or 0 if data holds too little.
func parseHeader(data []byte) (size int, length uint64) {
	if len(data) < 2 {
		return 0, 0
	}
	size, length = 2, uint64(data[1]&^maskedBit)
	if length >= length16 {
		size += 2 << (2 * (length - length16))
	}
	lengthBytes := size - 2
	if data[1]&maskedBit != 0 {
		size += maskBytes
	}
	switch {
	case len(data) < size:
		return 0, 0
	case lengthBytes == 2:
		length = uint64(binary.BigEndian.Uint16(data[2:]))
	case lengthBytes == 8:
		length = binary.BigEndian.Uint64(data[2:])
	}
	return size, length
}

// Read is the library's. It follows the frames in what it returns.
func (c *shortcut) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for data := p[:n]; len(data) > 0; {
		if skipped := min(c.owed, uint64(len(data))); skipped > 0 {
			c.owed, data = c.owed-skipped, data[skipped:]
			continue
		}
		c.header, data = append(c.header, data[0]), data[1:]
		if size, length := parseHeader(c.header); size > 0 {
			if c.header[0]&controlBit == 0 {
				c.fragmented = c.header[0]&finalBit == 0
			}
			c.header, c.owed = c.header[:0], length
		}
	}
	return n, err
}

// skim offers take the small, whole messages that data begins with, and returns the size of those that it took.
func (c *shortcut) skim(data []byte, take func(payload []byte) bool) (taken int) {
	for c.owed == 0 && len(c.header) == 0 && !c.fragmented {
		frame := data[taken:]
		size, length := parseHeader(frame)
		if size == 0 || frame[0] != wholeBinary || frame[1]&maskedBit == 0 || length > shortcutBytes || int(length) > len(frame)-size {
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
	const inputField, seqField, nameField, bodyField = 1, 1, 2, 3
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

// offer sends an update of under 64 KiB if the socket can take it now. No message may be part written.
func (c *shortcut) offer(o outgoing, scratch []byte) bool {
	const longest = 4
	frame := o.appendUpdate(scratch[:longest])
	switch length := len(frame) - longest; {
	case length < length16:
		frame = frame[2:]
		frame[0], frame[1] = wholeBinary, byte(length)
	default:
		frame[0], frame[1] = wholeBinary, length16
		binary.BigEndian.PutUint16(frame[2:], uint16(length))
	}
	return c.TryWrite(frame)
}
