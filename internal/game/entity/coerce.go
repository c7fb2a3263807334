package entity

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// maxExact is the largest integer that a float64, and so JavaScript, tells
// apart from its neighbours.
const maxExact = 1<<53 - 1

// coercion decodes what JSON makes of a value.
type coercion struct {
	specials bool // "NaN" and "Infinity" stand for floats
}

func (c coercion) decode(mode cbor.DecMode, data []byte, v any) error {
	if len(data) == 0 {
		return nil
	}
	err := mode.Unmarshal(data, v)
	if !mismatch(err) {
		return err
	}
	root, _, err := parse(data, limits.Nesting+1)
	if err != nil {
		return err
	}
	data = c.appendCoerced(nil, root, reflect.TypeOf(v))
	if err = mode.Unmarshal(data, v); !mismatch(err) {
		return err
	}
	root, _, _ = parse(data, limits.Nesting+1)
	return cmp.Or(explain(root, reflect.TypeOf(v), ""), err)
}

func mismatch(err error) bool {
	_, ok := errors.AsType[*cbor.UnmarshalTypeError](err)
	return ok
}

// appendCoerced appends it, rewriting the stand-ins that JSON uses wherever t
// wants the real thing. What still does not fit is left for the decoder to refuse.
func (c coercion) appendCoerced(dst []byte, it item, t reflect.Type) []byte {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	kind := t.Kind()
	list := kind == reflect.Slice || kind == reflect.Array
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[cbor.Unmarshaler]()):
		// It reads the item itself, so its kind says nothing of what it wants.
	case isInteger(kind):
		return appendInteger(dst, it, t.Size() == 8 || kind == reflect.Int || kind == reflect.Uint)
	case c.specials && it.major == majorText && (kind == reflect.Float32 || kind == reflect.Float64):
		if f, err := strconv.ParseFloat(string(it.text), 64); err == nil && (math.IsNaN(f) || math.IsInf(f, 0)) {
			return appendFloat(dst, f)
		}
	case it.major == majorText && list && t.Elem().Kind() == reflect.Uint8:
		if data, err := base64.StdEncoding.AppendDecode(nil, it.text); err == nil {
			return append(appendHead(dst, majorBytes, uint64(len(data))), data...)
		}
	case it.major == majorArray && list:
		dst = appendHead(dst, majorArray, uint64(len(it.parts)))
		for _, part := range it.parts {
			dst = c.appendCoerced(dst, part, t.Elem())
		}
		return dst
	case it.major == majorMap && (kind == reflect.Map || kind == reflect.Struct):
		dst = appendHead(dst, majorMap, uint64(len(it.parts)/2))
		for i := 0; i < len(it.parts); i += 2 {
			dst = c.appendCoercedPair(dst, it.parts[i], it.parts[i+1], t)
		}
		return dst
	}
	return append(dst, it.raw...)
}

func (c coercion) appendCoercedPair(dst []byte, key, value item, t reflect.Type) []byte {
	if t.Kind() == reflect.Map && isInteger(t.Key().Kind()) {
		dst = appendInteger(dst, key, true)
	} else {
		dst = append(dst, key.raw...)
	}
	if t.Kind() == reflect.Map {
		return c.appendCoerced(dst, value, t.Elem())
	}
	if field := fieldType(t, string(key.text)); field != nil {
		return c.appendCoerced(dst, value, field)
	}
	return append(dst, value.raw...)
}

func appendInteger(dst []byte, it item, fromText bool) []byte {
	if f, ok := it.float(); ok && f == math.Trunc(f) && math.Abs(f) <= maxExact {
		return appendInt(dst, int64(f))
	}
	if it.major == majorText && fromText {
		if n, err := strconv.ParseInt(string(it.text), 10, 64); err == nil {
			return appendInt(dst, n)
		}
		if n, err := strconv.ParseUint(string(it.text), 10, 64); err == nil {
			return appendHead(dst, majorUint, n)
		}
	}
	return append(dst, it.raw...)
}

// fieldType finds the field that the decoder would fill for a key, or nil.
func fieldType(t reflect.Type, key string) reflect.Type {
	var folded reflect.Type
	for _, field := range reflect.VisibleFields(t) {
		name, _ := fieldName(field)
		switch {
		case !field.IsExported():
		case name == key:
			return field.Type
		case folded == nil && strings.EqualFold(name, key):
			folded = field.Type
		}
	}
	return folded
}

func isInteger(kind reflect.Kind) bool { return kind >= reflect.Int && kind <= reflect.Uint64 }
