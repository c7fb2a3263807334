package value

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

// maxExact is the largest integer that a float64, and so JavaScript, distinguishes from its neighbours.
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
	root, _, err := Parse(data, limits.Nesting+1)
	if err != nil {
		return err
	}
	data = c.appendCoerced(nil, root, reflect.TypeOf(v))
	if err = mode.Unmarshal(data, v); !mismatch(err) {
		return err
	}
	root, _, _ = Parse(data, limits.Nesting+1)
	return cmp.Or(explain(root, reflect.TypeOf(v), ""), err)
}

func mismatch(err error) bool {
	_, ok := errors.AsType[*cbor.UnmarshalTypeError](err)
	return ok
}

// appendCoerced appends it, rewriting the stand-ins that JSON uses wherever t
// wants the real thing. What still does not fit is left for the decoder to refuse.
func (c coercion) appendCoerced(dst []byte, it Item, t reflect.Type) []byte {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	kind := t.Kind()
	list := kind == reflect.Slice || kind == reflect.Array
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[cbor.Unmarshaler]()):
		// It reads the item itself, so its kind does not show what it accepts.
	case isInteger(kind):
		return appendInteger(dst, it, t.Size() == 8 || kind == reflect.Int || kind == reflect.Uint)
	case c.specials && it.Major == MajorText && (kind == reflect.Float32 || kind == reflect.Float64):
		if f, err := strconv.ParseFloat(string(it.Text), 64); err == nil && (math.IsNaN(f) || math.IsInf(f, 0)) {
			return AppendFloat(dst, f)
		}
	case it.Major == MajorText && list && t.Elem().Kind() == reflect.Uint8:
		if data, err := base64.StdEncoding.AppendDecode(nil, it.Text); err == nil {
			return append(AppendHead(dst, MajorBytes, uint64(len(data))), data...)
		}
	case it.Major == MajorArray && list:
		dst = AppendHead(dst, MajorArray, uint64(len(it.Parts)))
		for _, part := range it.Parts {
			dst = c.appendCoerced(dst, part, t.Elem())
		}
		return dst
	case it.Major == MajorMap && (kind == reflect.Map || kind == reflect.Struct):
		dst = AppendHead(dst, MajorMap, uint64(len(it.Parts)/2))
		for i := 0; i < len(it.Parts); i += 2 {
			dst = c.appendCoercedPair(dst, it.Parts[i], it.Parts[i+1], t)
		}
		return dst
	}
	return append(dst, it.Raw...)
}

func (c coercion) appendCoercedPair(dst []byte, key, value Item, t reflect.Type) []byte {
	if t.Kind() == reflect.Map && isInteger(t.Key().Kind()) {
		dst = appendInteger(dst, key, true)
	} else {
		dst = append(dst, key.Raw...)
	}
	if t.Kind() == reflect.Map {
		return c.appendCoerced(dst, value, t.Elem())
	}
	if field := fieldType(t, string(key.Text)); field != nil {
		return c.appendCoerced(dst, value, field)
	}
	return append(dst, value.Raw...)
}

func appendInteger(dst []byte, it Item, fromText bool) []byte {
	if f, ok := it.float(); ok && f == math.Trunc(f) && math.Abs(f) <= maxExact {
		return AppendInt(dst, int64(f))
	}
	if it.Major == MajorText && fromText {
		if n, err := strconv.ParseInt(string(it.Text), 10, 64); err == nil {
			return AppendInt(dst, n)
		}
		if n, err := strconv.ParseUint(string(it.Text), 10, 64); err == nil {
			return AppendHead(dst, MajorUint, n)
		}
	}
	return append(dst, it.Raw...)
}

// fieldType finds the field that the decoder would fill for a key, or nil.
func fieldType(t reflect.Type, key string) reflect.Type {
	var folded reflect.Type
	for _, field := range reflect.VisibleFields(t) {
		name, _ := FieldName(field)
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

// FieldName gives a field's name on the wire, and the tag that the encoder reads.
func FieldName(field reflect.StructField) (name, tag string) {
	if tag = field.Tag.Get("cbor"); tag == "" {
		tag = field.Tag.Get("json")
	}
	if name, _, _ = strings.Cut(tag, ","); name == "" {
		name = field.Name
	}
	return name, tag
}
