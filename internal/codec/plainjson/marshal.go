package plainjson

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Marshal writes a message, the same text for the same message. An enum value
// that this build does not know is written as its number.
func Marshal(m proto.Message) ([]byte, error) { return appendMessage(nil, m.ProtoReflect(), 0) }

func appendMessage(dst []byte, m protoreflect.Message, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch known := m.Interface().(type) {
	case *durationpb.Duration:
		return appendSeconds(dst, known), known.CheckValid()
	case *timestamppb.Timestamp:
		return appendString(dst, known.AsTime().Format(time.RFC3339Nano)), known.CheckValid()
	}
	dst = append(dst, '{')
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) {
			continue
		}
		dst = append(append(append(separate(dst), '"'), field.JSONName()...), '"', ':')
		if dst, err = appendField(dst, field, m.Get(field), depth); err != nil {
			return nil, under("."+field.JSONName(), err)
		}
	}
	return append(dst, '}'), nil
}

// separate adds a comma, unless an object or array has just begun.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

func appendField(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value, depth int) (_ []byte, err error) {
	switch {
	case field.IsMap():
		return appendMap(dst, field, value.Map(), depth)
	case isFieldList(field):
		return appendFieldList(dst, value.List())
	case !field.IsList():
		return appendValue(dst, field, value, depth)
	}
	dst = append(dst, '[')
	for i := range value.List().Len() {
		if dst, err = appendValue(separate(dst), field, value.List().Get(i), depth); err != nil {
			return nil, under(index(i), err)
		}
	}
	return append(dst, ']'), nil
}

func appendMap(dst []byte, field protoreflect.FieldDescriptor, entries protoreflect.Map, depth int) (_ []byte, err error) {
	var keys []protoreflect.MapKey
	for key := range entries.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	dst = append(dst, '{')
	for _, key := range keys {
		dst = append(appendString(separate(dst), key.String()), ':')
		if dst, err = appendValue(dst, field.MapValue(), entries.Get(key), depth); err != nil {
			return nil, under(keyed(key.String()), err)
		}
	}
	return append(dst, '}'), nil
}

func appendFieldList(dst []byte, list protoreflect.List) ([]byte, error) {
	dst = append(dst, '{')
	for i := range list.Len() {
		field := list.Get(i).Message().Interface().(*roomdv1.Field)
		text, err := value.ToJSON(field.GetValue())
		if err != nil {
			return nil, under(keyed(field.GetName()), err)
		}
		dst = append(append(appendString(separate(dst), field.GetName()), ':'), text...)
	}
	return append(dst, '}'), nil
}

func appendValue(dst []byte, field protoreflect.FieldDescriptor, content protoreflect.Value, depth int) ([]byte, error) {
	switch v := content.Interface().(type) {
	case protoreflect.Message:
		return appendMessage(dst, v, depth+1)
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(v); known != nil {
			return appendString(dst, words.OfValue(known)), nil
		}
		return strconv.AppendInt(dst, int64(v), 10), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case string:
		return appendString(dst, v), nil
	case []byte:
		return appendBytes(dst, field, v)
	case int32, int64:
		n := content.Int()
		return appendInteger(dst, strconv.FormatInt(n, 10), -maxExact <= n && n <= maxExact), nil
	case uint32, uint64:
		return appendInteger(dst, strconv.FormatUint(content.Uint(), 10), content.Uint() <= maxExact), nil
	default:
		text, err := json.Marshal(v)
		return append(dst, text...), err
	}
}

var errNoForm = errors.New("it has no JSON form")

func appendBytes(dst []byte, field protoreflect.FieldDescriptor, data []byte) ([]byte, error) {
	switch {
	case field.IsList():
		return nil, errNoForm
	case !IsCBOR(field):
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"'), nil
	}
	text, err := value.ToJSON(data)
	return append(dst, text...), err
}

func appendInteger(dst []byte, digits string, exact bool) []byte {
	if exact {
		return append(dst, digits...)
	}
	return appendString(dst, digits)
}

func appendSeconds(dst []byte, d *durationpb.Duration) []byte {
	seconds, nanos := d.GetSeconds(), d.GetNanos()
	if seconds < 0 || nanos < 0 {
		dst, seconds, nanos = append(dst, '-'), -seconds, -nanos
	}
	dst = strconv.AppendInt(dst, seconds, 10)
	if nanos != 0 {
		dst = append(dst, strings.TrimRight(fmt.Sprintf(".%09d", nanos), "0")...)
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(dst, quoted...)
}
