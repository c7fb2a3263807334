// Package tracker turns a Go struct into an entity's fields and back, and finds
// what has changed in it by comparing it with a shadow copy.
package tracker

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Codec turns one struct type into an entity's fields and back. Any number of
// goroutines may share it.
type Codec struct {
	shape *shape
	// From its tags.
	rules    *roomdv1.Kind
	position [][]int
	owner    []int
}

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
	c := &Codec{shape: s}
	if err := c.readTags(); err != nil {
		return nil, err
	}
	return c, nil
}

// Kind gives the type's fingerprint and what its tags say, under a kind's name.
func (c *Codec) Kind(name string) *roomdv1.Kind {
	kind := proto.CloneOf(c.rules)
	kind.Name, kind.Fields = name, map[string]string{}
	for _, m := range c.shape.members {
		m.fingerprint(pathStep(m.name), kind.Fields)
	}
	return kind
}

// Decode fills the struct that ptr points to from stored fields. A field that
// was not stored is left alone; stored data that has no place is an error.
func (c *Codec) Decode(fields []*roomdv1.Field, ptr any) error {
	v := c.valueOf(ptr)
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
		if err := m.decodeStrictly(field.GetValue(), v.FieldByIndex(m.index)); err != nil {
			return fmt.Errorf("stored field %q: %w", field.GetName(), err)
		}
	}
	return nil
}

func (s *shape) decodeStrictly(data []byte, into reflect.Value) error {
	if err := value.Wellformed(data); err != nil {
		return err
	}
	if err := value.UnmarshalExact(s.nilForEmpty(data), into.Addr().Interface()); err != nil {
		return err
	}
	// The decoder silently truncates a list to fit an array.
	again := s.encode(nil, into)
	if bytes.Equal(data, again) {
		return nil
	}
	stored, _, err := value.Parse(data, limits.Nesting)
	if err != nil {
		return err
	}
	kept, _, err := value.Parse(again, limits.Nesting)
	if err == nil && isCut(stored, kept) {
		return fmt.Errorf("it has more elements than %s holds", into.Type())
	}
	return err
}

// isCut reports whether some list in stored is longer than its twin in kept.
func isCut(stored, kept value.Item) bool {
	if stored.Major == value.MajorMap {
		twins := make(map[string]value.Item, len(kept.Parts)/2)
		for i := 0; i+1 < len(kept.Parts); i += 2 {
			twins[string(kept.Parts[i].Raw)] = kept.Parts[i+1]
		}
		for i := 0; i < len(stored.Parts); i += 2 {
			if twin, ok := twins[string(stored.Parts[i].Raw)]; ok && isCut(stored.Parts[i+1], twin) {
				return true
			}
		}
		return false
	}
	if len(stored.Parts)+len(stored.Text) > len(kept.Parts)+len(kept.Text) {
		return true
	}
	for i := range min(len(stored.Parts), len(kept.Parts)) {
		if isCut(stored.Parts[i], kept.Parts[i]) {
			return true
		}
	}
	return false
}

func (c *Codec) valueOf(ptr any) reflect.Value {
	v := reflect.ValueOf(ptr).Elem()
	if v.Type() != c.shape.typ {
		panic(fmt.Sprintf("the codec of %s was given a %T", c.shape.typ, ptr))
	}
	return v
}

// encode encodes an addressable value of this shape, which cannot fail. It may use room, which is empty.
func (s *shape) encode(room []byte, v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return value.AppendInt(room, v.Int())
	case v.CanUint():
		return value.AppendHead(room, value.MajorUint, v.Uint())
	case v.CanFloat() && math.Abs(float64(float32(v.Float()))-v.Float()) > 0: // it has no shorter encoding
		return value.AppendFloat(room, v.Float())
	}
	data, err := value.MarshalExact(v.Addr().Interface())
	if err != nil {
		panic(fmt.Sprintf("encode %s: %v", v.Type(), err))
	}
	return s.emptyForNil(data)
}
