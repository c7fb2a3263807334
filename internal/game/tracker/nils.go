package tracker

import (
	"bytes"
	"reflect"

	"github.com/roomd-dev/roomd/internal/codec/value"
)

// In an entity's field, a nil slice or map is an empty one of indefinite length.
// Every client reads that as [] or {}, and a resumed game still finds it nil.

// emptyForNil rewrites the nulls of a value that has just been encoded.
func (s *shape) emptyForNil(data []byte) []byte {
	if s.flat || bytes.IndexByte(data, value.CodeNull) < 0 {
		return data
	}
	out, _ := s.appendSwapped(make([]byte, 0, len(data)+8), data, true)
	return out
}

// nilForEmpty undoes emptyForNil. Data is well formed, but need not be of this shape.
func (s *shape) nilForEmpty(data []byte) []byte {
	if s.flat || bytes.IndexByte(data, value.CodeBreak) < 0 {
		return data
	}
	out, _ := s.appendSwapped(make([]byte, 0, len(data)), data, false)
	return out
}

// empty is how a nil value of this shape is written, if it is a slice or a map.
func (s *shape) empty() (encoded [2]byte, ok bool) {
	major := value.MajorArray
	switch {
	case s == nil || s.kind != reflect.Slice && s.kind != reflect.Map:
		return encoded, false
	case s.kind == reflect.Map:
		major = value.MajorMap
	case s.elem.kind == reflect.Uint8:
		major = value.MajorBytes
	}
	return [2]byte{major<<5 | value.Indefinite, value.CodeBreak}, true
}

// appendSwapped copies the first item of data. The shape is nil where it is unknown.
func (s *shape) appendSwapped(dst, data []byte, toEmpty bool) (out, rest []byte) {
	if s != nil && s.kind == reflect.Pointer {
		s = s.elem
	}
	switch empty, ok := s.empty(); {
	case ok && toEmpty && data[0] == value.CodeNull:
		return append(dst, empty[:]...), data[1:]
	case ok && !toEmpty && bytes.HasPrefix(data, empty[:]):
		return append(dst, value.CodeNull), data[len(empty):]
	case data[0]&31 == value.Indefinite || data[0]>>5 == value.MajorTag:
		it, rest, _ := value.Parse(data, len(data))
		return append(dst, it.Raw...), rest
	}
	major, count, rest, _ := value.ReadHead(data)
	if major == value.MajorBytes || major == value.MajorText {
		rest = rest[count:]
	}
	dst = append(dst, data[:len(data)-len(rest)]...)
	for ; count > 0 && (major == value.MajorArray || major == value.MajorMap); count-- {
		key := rest
		if major == value.MajorMap {
			dst, rest = (*shape)(nil).appendSwapped(dst, rest, toEmpty)
		}
		dst, rest = s.under(key[:len(key)-len(rest)]).appendSwapped(dst, rest, toEmpty)
	}
	return dst, rest
}

// under is the shape of an element, or of what a struct or a map holds under an encoded key.
func (s *shape) under(key []byte) *shape {
	switch {
	case s == nil || s.flat:
		return nil
	case s.kind != reflect.Struct:
		return s.elem
	}
	_, _, name, _ := value.ReadHead(key)
	for _, m := range s.members {
		if m.name == string(name) {
			return m.shape
		}
	}
	return nil
}
