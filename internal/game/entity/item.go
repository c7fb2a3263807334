package entity

import (
	"encoding/binary"
	"errors"
	"math"
)

// CBOR's major types.
const (
	majorUint byte = iota
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple
)

// Whole first bytes, and the low bits that mark an indefinite length.
const (
	codeFalse   = 0xf4
	codeTrue    = 0xf5
	codeNull    = 0xf6
	codeFloat16 = 0xf9
	codeFloat32 = 0xfa
	codeFloat64 = 0xfb
	codeBreak   = 0xff
	indefinite  = 31
)

var (
	errCut       = errors.New("a CBOR item is cut short")
	errMalformed = errors.New("a CBOR item is malformed")
	errTooDeep   = errors.New("a CBOR item is nested too deeply")
)

// item is a parsed CBOR item. Unlike a decoded `any` it keeps the bytes and
// the order of what it holds, and exists for every well-formed input.
type item struct {
	major byte
	arg   uint64
	raw   []byte
	text  []byte // of a byte or text string
	parts []item // an array's elements; a map's keys and values in turn; a tag's content
}

// parse reads the first item of data, which may nest `levels` deep.
func parse(data []byte, levels int) (it item, rest []byte, err error) {
	it.major, it.arg, rest, err = readHead(data)
	if err != nil {
		return it, nil, err
	}
	open := data[0]&31 == indefinite
	switch {
	case it.major == majorArray, it.major == majorMap:
		if levels <= 0 {
			return it, nil, errTooDeep
		}
		rest, err = it.parseParts(rest, open, levels-1)
	case it.major == majorBytes, it.major == majorText:
		rest, err = it.parseString(rest, open)
	case open:
		err = errMalformed
	case it.major == majorTag:
		// As in the decoder, only a tag on a tag counts as a level.
		if len(rest) > 0 && rest[0]>>5 == majorTag {
			levels--
		}
		if levels < -1 {
			return it, nil, errTooDeep
		}
		it.parts = make([]item, 1)
		it.parts[0], rest, err = parse(rest, levels)
	}
	it.raw = data[: len(data)-len(rest) : len(data)-len(rest)]
	return it, rest, err
}

func (it *item) parseParts(data []byte, open bool, levels int) ([]byte, error) {
	if it.arg > uint64(len(data)) {
		return nil, errCut
	}
	count := int(it.arg)
	if it.major == majorMap {
		count *= 2
	}
	for open || len(it.parts) < count {
		if open && len(data) > 0 && data[0] == codeBreak {
			if it.major == majorMap && len(it.parts)%2 != 0 {
				return nil, errMalformed
			}
			return data[1:], nil
		}
		part, rest, err := parse(data, levels)
		if err != nil {
			return nil, err
		}
		it.parts, data = append(it.parts, part), rest
	}
	return data, nil
}

func (it *item) parseString(data []byte, open bool) ([]byte, error) {
	if !open {
		if it.arg > uint64(len(data)) {
			return nil, errCut
		}
		it.text = data[:it.arg]
		return data[it.arg:], nil
	}
	for len(data) == 0 || data[0] != codeBreak {
		major, size, rest, err := readHead(data)
		if err != nil {
			return nil, err
		}
		if major != it.major || data[0]&31 == indefinite || size > uint64(len(rest)) {
			return nil, errMalformed
		}
		it.text, data = append(it.text, rest[:size]...), rest[size:]
	}
	return data[1:], nil
}

func (it item) float() (float64, bool) {
	if it.raw[0] < codeFloat16 || it.raw[0] > codeFloat64 {
		return 0, false
	}
	var f float64
	err := decoder.Unmarshal(it.raw, &f)
	return f, err == nil
}

func readHead(data []byte) (major byte, arg uint64, rest []byte, err error) {
	if len(data) == 0 {
		return 0, 0, nil, errCut
	}
	major, info, rest := data[0]>>5, data[0]&31, data[1:]
	switch {
	case info < 24:
		return major, uint64(info), rest, nil
	case info == indefinite:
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

func appendHead(dst []byte, major byte, arg uint64) []byte {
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

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendHead(dst, majorNegative, uint64(^n))
	}
	return appendHead(dst, majorUint, uint64(n))
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, codeFloat64), math.Float64bits(f))
}
