package value

import (
	"encoding/binary"
	"errors"
	"math"
)

// CBOR's major types.
const (
	MajorUint byte = iota
	MajorNegative
	MajorBytes
	MajorText
	MajorArray
	MajorMap
	MajorTag
	MajorSimple
)

// Whole first bytes, and the low bits that mark an indefinite length.
const (
	codeFalse   = 0xf4
	codeTrue    = 0xf5
	CodeNull    = 0xf6
	codeFloat16 = 0xf9
	codeFloat32 = 0xfa
	codeFloat64 = 0xfb
	CodeBreak   = 0xff
	Indefinite  = 31
)

var (
	errCut       = errors.New("a CBOR item is cut short")
	errMalformed = errors.New("a CBOR item is malformed")
	errTooDeep   = errors.New("a CBOR item is nested too deeply")
)

// Item is a parsed CBOR item. Unlike a decoded `any` it keeps the bytes and
// the order of what it holds, and exists for every well-formed input.
type Item struct {
	Major byte
	Arg   uint64
	Raw   []byte
	Text  []byte // of a byte or text string
	Parts []Item // an array's elements; a map's keys and values in turn; a tag's content
}

// Parse reads the first item of data, which may nest `levels` deep.
func Parse(data []byte, levels int) (it Item, rest []byte, err error) {
	it.Major, it.Arg, rest, err = ReadHead(data)
	if err != nil {
		return it, nil, err
	}
	open := data[0]&31 == Indefinite
	switch {
	case it.Major == MajorArray, it.Major == MajorMap:
		if levels <= 0 {
			return it, nil, errTooDeep
		}
		rest, err = it.parseParts(rest, open, levels-1)
	case it.Major == MajorBytes, it.Major == MajorText:
		rest, err = it.parseString(rest, open)
	case open:
		err = errMalformed
	case it.Major == MajorTag:
		// As in the decoder, only a tag on a tag counts as a level.
		if len(rest) > 0 && rest[0]>>5 == MajorTag {
			levels--
		}
		if levels < -1 {
			return it, nil, errTooDeep
		}
		it.Parts = make([]Item, 1)
		it.Parts[0], rest, err = Parse(rest, levels)
	}
	it.Raw = data[: len(data)-len(rest) : len(data)-len(rest)]
	return it, rest, err
}

func (it *Item) parseParts(data []byte, open bool, levels int) ([]byte, error) {
	if it.Arg > uint64(len(data)) {
		return nil, errCut
	}
	count := int(it.Arg)
	if it.Major == MajorMap {
		count *= 2
	}
	for open || len(it.Parts) < count {
		if open && len(data) > 0 && data[0] == CodeBreak {
			if it.Major == MajorMap && len(it.Parts)%2 != 0 {
				return nil, errMalformed
			}
			return data[1:], nil
		}
		part, rest, err := Parse(data, levels)
		if err != nil {
			return nil, err
		}
		it.Parts, data = append(it.Parts, part), rest
	}
	return data, nil
}

func (it *Item) parseString(data []byte, open bool) ([]byte, error) {
	if !open {
		if it.Arg > uint64(len(data)) {
			return nil, errCut
		}
		it.Text = data[:it.Arg]
		return data[it.Arg:], nil
	}
	for len(data) == 0 || data[0] != CodeBreak {
		major, size, rest, err := ReadHead(data)
		if err != nil {
			return nil, err
		}
		if major != it.Major || data[0]&31 == Indefinite || size > uint64(len(rest)) {
			return nil, errMalformed
		}
		it.Text, data = append(it.Text, rest[:size]...), rest[size:]
	}
	return data[1:], nil
}

func (it Item) float() (float64, bool) {
	if it.Major != MajorSimple {
		return 0, false
	}
	return Number(it.Raw)
}

// Size is the length of the first item of data, which must be well formed.
func Size(data []byte) int {
	major, arg, rest, _ := ReadHead(data)
	switch {
	case data[0]&31 == Indefinite:
		for rest[0] != CodeBreak {
			rest = rest[Size(rest):]
		}
		rest = rest[1:]
	case major == MajorBytes, major == MajorText:
		rest = rest[arg:]
	case major == MajorTag:
		rest = rest[Size(rest):]
	case major == MajorMap:
		arg *= 2
		fallthrough
	case major == MajorArray:
		for range arg {
			rest = rest[Size(rest):]
		}
	}
	return len(data) - len(rest)
}

// ReadHead reads the major type and the argument of the first item. The argument is 0 for an indefinite length.
func ReadHead(data []byte) (major byte, arg uint64, rest []byte, err error) {
	if len(data) == 0 {
		return 0, 0, nil, errCut
	}
	major, info, rest := data[0]>>5, data[0]&31, data[1:]
	switch {
	case info < 24:
		return major, uint64(info), rest, nil
	case info == Indefinite:
		return major, 0, rest, nil
	case info > 27:
		return 0, 0, nil, errMalformed
	}
	size := 1 << (info - 24)
	if len(rest) < size {
		return 0, 0, nil, errCut
	}
	for _, b := range rest[:size] {
		arg = arg<<8 | uint64(b)
	}
	return major, arg, rest[size:], nil
}

// AppendHead appends the head of an item, in its shortest form.
func AppendHead(dst []byte, major byte, arg uint64) []byte {
	major <<= 5
	switch {
	case arg < 24:
		return append(dst, major|byte(arg))
	case arg <= math.MaxUint8:
		return append(dst, major|24, byte(arg))
	case arg <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, major|25), uint16(arg))
	case arg <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, major|26), uint32(arg))
	}
	return binary.BigEndian.AppendUint64(append(dst, major|27), arg)
}

// AppendText appends a text string.
func AppendText(dst []byte, text string) []byte {
	return append(AppendHead(dst, MajorText, uint64(len(text))), text...)
}
