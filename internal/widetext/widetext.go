// Package widetext reads the UTF-16 that some shells and editors on Windows write.
package widetext

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// Decode returns the text of a file, if it is UTF-16: it begins with a byte-order
// mark, which is kept, or with a character below 256. An odd last byte is dropped.
func Decode(data []byte) (text string, isWide bool) {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
		return "", false
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	default:
		return "", false
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units)), true
}
