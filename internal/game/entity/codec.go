package entity

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Codec turns one struct type into an entity's fields and back. Any number of
// goroutines may share it.
type Codec struct{ shape *shape }

// NewCodec refuses, naming the field, a type that would not come back from a
// snapshot as it was.
func NewCodec(t reflect.Type) (*Codec, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	name := t.Name()
	if name == "" {
		name = "struct"
	}
	s, err := shapeOf(t, name, nil)
	if err != nil {
		return nil, err
	}
	if len(s.members) > limits.Fields {
		return nil, fmt.Errorf("%s has %d fields: the limit is %d, so group those from %q on in a struct",
			name, len(s.members), limits.Fields, s.members[limits.Fields-1].name)
	}
	return &Codec{s}, nil
}

// Kind gives the type's fingerprint under a kind's name.
func (c *Codec) Kind(name string) *roomdv1.Kind {
	kind := &roomdv1.Kind{Name: name, Fields: map[string]string{}}
	for _, m := range c.shape.members {
		m.fingerprint(pathStep(m.name), kind.Fields)
	}
	return kind
}

// Decode fills the struct that ptr points to from stored fields. A field that
// was not stored is left alone; stored data that has no place is an error.
func (c *Codec) Decode(fields []*roomdv1.Field, ptr any) error {
	value := c.valueOf(ptr)
	var filled uint64
	for _, field := range fields {
		i := slices.IndexFunc(c.shape.members, func(m member) bool { return m.name == field.GetName() })
		if i < 0 {
			return fmt.Errorf("stored field %q is not in %s", field.GetName(), c.shape.typ)
		}
		if filled&(1<<i) != 0 {
			return fmt.Errorf("field %q is stored twice", field.GetName())
		}
		filled |= 1 << i
		m := c.shape.members[i]
		if err := m.decodeStrictly(field.GetValue(), value.FieldByIndex(m.index)); err != nil {
			return fmt.Errorf("stored field %q: %w", field.GetName(), err)
		}
	}
	return nil
}

func (s *shape) decodeStrictly(data []byte, into reflect.Value) error {
	if err := Wellformed(data); err != nil {
		return err
	}
	if err := strictDecoder.Unmarshal(s.nilForEmpty(data), into.Addr().Interface()); err != nil {
		return err
	}
	// The decoder cuts a list to fit an array, and says nothing.
	again := s.encode(into)
	if bytes.Equal(data, again) {
		return nil
	}
	stored, _, err := parse(data, limits.Nesting)
	if err != nil {
		return err
	}
	kept, _, err := parse(again, limits.Nesting)
	if err == nil && isCut(stored, kept) {
		return fmt.Errorf("it has more elements than %s holds", into.Type())
	}
	return err
}

// isCut reports whether some list in stored is longer than its twin in kept.
func isCut(stored, kept item) bool {
	if stored.major == majorMap {
		twins := make(map[string]item, len(kept.parts)/2)
		for i := 0; i+1 < len(kept.parts); i += 2 {
			twins[string(kept.parts[i].raw)] = kept.parts[i+1]
		}
		for i := 0; i < len(stored.parts); i += 2 {
			if twin, ok := twins[string(stored.parts[i].raw)]; ok && isCut(stored.parts[i+1], twin) {
				return true
			}
		}
		return false
	}
	if len(stored.parts)+len(stored.text) > len(kept.parts)+len(kept.text) {
		return true
	}
	for i := range min(len(stored.parts), len(kept.parts)) {
		if isCut(stored.parts[i], kept.parts[i]) {
			return true
		}
	}
	return false
}

func (c *Codec) valueOf(ptr any) reflect.Value {
	value := reflect.ValueOf(ptr).Elem()
	if value.Type() != c.shape.typ {
		panic(fmt.Sprintf("the codec of %s was given a %T", c.shape.typ, ptr))
	}
	return value
}

// encode encodes an addressable value of this shape, which cannot fail.
func (s *shape) encode(v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return appendInt(make([]byte, 0, 8), v.Int())
	case v.CanUint():
		return appendHead(make([]byte, 0, 8), majorUint, v.Uint())
	}
	data, err := fieldEncoder.Marshal(v.Addr().Interface())
	if err != nil {
		panic(fmt.Sprintf("encode %s: %v", v.Type(), err))
	}
	return s.emptyForNil(data)
}
