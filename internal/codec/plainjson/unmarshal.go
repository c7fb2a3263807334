package plainjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Unmarshal replaces m by the message that the text encodes. A key whose value is null counts
// as left out, except among an entity's fields. Unknown or repeated keys and
// values of the wrong type are refused, with their path.
func Unmarshal(text []byte, m proto.Message) error {
	proto.Reset(m)
	if !utf8.Valid(text) {
		return errors.New("not valid JSON: it is not UTF-8")
	}
	r := reader{json.NewDecoder(bytes.NewReader(text))}
	r.UseNumber()
	first, err := r.next()
	if err != nil {
		return err
	}
	if err := r.message(first, m.ProtoReflect(), 0); err != nil {
		return err
	}
	if _, err := r.Token(); !errors.Is(err, io.EOF) {
		return errors.New("not valid JSON: there is text after the value")
	}
	return nil
}

// A reader's methods that take a token read the rest of the value that it begins.
type reader struct{ *json.Decoder }

func (r reader) next() (json.Token, error) {
	token, err := r.Token()
	return token, syntax(err)
}

func syntax(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("not valid JSON: it ends too soon")
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

// object calls member for each key, which must read that key's value.
func (r reader) object(first json.Token, member func(key string) error) error {
	if first != json.Delim('{') {
		return mismatch("an object", first)
	}
	for r.More() {
		token, err := r.next()
		if err != nil {
			return err
		}
		key, ok := token.(string)
		if !ok {
			return mismatch("a key", token)
		}
		if err := member(key); err != nil {
			return err
		}
	}
	_, err := r.next()
	return err
}

var errRepeated = errors.New("it is given twice")

func (r reader) message(first json.Token, m protoreflect.Message, depth int) error {
	switch name := m.Descriptor().FullName(); {
	case depth > maxDepth:
		return errTooDeep
	case name == durationType:
		return readDuration(first, m.Interface())
	case name == timestampType:
		return readTimestamp(first, m.Interface())
	}
	fields := m.Descriptor().Fields()
	seen := make([]bool, fields.Len())
	return r.object(first, func(key string) error {
		field := fields.ByJSONName(key)
		if field == nil {
			field = fields.ByName(protoreflect.Name(key))
		}
		if field == nil {
			return unknownKey(key, fields)
		}
		err := errRepeated
		if !seen[field.Index()] {
			seen[field.Index()], err = true, r.field(m, field, depth)
		}
		if err != nil {
			return under("."+key, err)
		}
		return nil
	})
}

func unknownKey(key string, fields protoreflect.FieldDescriptors) error {
	if fields.Len() == 0 {
		return fmt.Errorf("unknown key %.64q: this object takes none", key)
	}
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fields.Get(i).JSONName()
	}
	return fmt.Errorf("unknown key %.64q: choose from %s", key, strings.Join(names, ", "))
}

func (r reader) field(m protoreflect.Message, field protoreflect.FieldDescriptor, depth int) error {
	if IsCBOR(field) {
		item, err := r.cbor()
		if err != nil || item == nil {
			return err
		}
		return set(m, field, protoreflect.ValueOfBytes(item))
	}
	first, err := r.next()
	switch {
	case err != nil || first == nil:
		return err
	case field.IsMap():
		return r.entries(first, field, m.Mutable(field).Map(), depth)
	case isFieldList(field):
		return r.fieldList(first, m.Mutable(field).List())
	case field.IsList():
		return r.list(first, field, m.Mutable(field).List(), depth)
	}
	value, err := r.value(first, field, m.NewField(field), depth)
	if err != nil {
		return err
	}
	return set(m, field, value)
}

func set(m protoreflect.Message, field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	if choice := field.ContainingOneof(); choice != nil && m.WhichOneof(choice) != nil {
		return fmt.Errorf("it cannot be given together with %s", m.WhichOneof(choice).JSONName())
	}
	m.Set(field, value)
	return nil
}

// cbor reads any value. Null gives no bytes.
func (r reader) cbor() ([]byte, error) {
	var text json.RawMessage
	if err := r.Decode(&text); err != nil {
		return nil, syntax(err)
	}
	return value.FromJSON(text)
}

func (r reader) fieldList(first json.Token, list protoreflect.List) error {
	seen := map[string]bool{}
	return r.object(first, func(name string) error {
		item, err := r.cbor()
		switch {
		case err != nil:
			return under(keyed(name), err)
		case seen[name]:
			return under(keyed(name), errRepeated)
		case item == nil:
			item = []byte{value.CodeNull}
		}
		seen[name] = true
		list.Append(protoreflect.ValueOfMessage((&roomdv1.Field{Name: name, Value: item}).ProtoReflect()))
		return nil
	})
}

func (r reader) entries(first json.Token, field protoreflect.FieldDescriptor, entries protoreflect.Map, depth int) error {
	if field.MapKey().Kind() != protoreflect.StringKind {
		return errNoForm
	}
	return r.object(first, func(name string) error {
		key := protoreflect.ValueOfString(name).MapKey()
		if entries.Has(key) {
			return under(keyed(name), errRepeated)
		}
		value, err := r.element(field.MapValue(), entries.NewValue(), depth)
		if err != nil {
			return under(keyed(name), err)
		}
		entries.Set(key, value)
		return nil
	})
}

func (r reader) list(first json.Token, field protoreflect.FieldDescriptor, list protoreflect.List, depth int) error {
	if first != json.Delim('[') {
		return mismatch("an array", first)
	}
	for r.More() {
		value, err := r.element(field, list.NewElement(), depth)
		if err != nil {
			return under(index(list.Len()), err)
		}
		list.Append(value)
	}
	_, err := r.next()
	return err
}

func (r reader) element(field protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) (protoreflect.Value, error) {
	first, err := r.next()
	if err != nil {
		return blank, err
	}
	return r.value(first, field, blank, depth)
}

// value reads one value of blank's type.
func (r reader) value(first json.Token, field protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) (protoreflect.Value, error) {
	if field.Message() != nil {
		return blank, r.message(first, blank.Message(), depth+1)
	}
	value, err := readScalar(first, field, blank.Interface())
	if err != nil {
		return blank, err
	}
	return protoreflect.ValueOf(value), nil
}
