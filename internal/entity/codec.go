package entity

import (
	"bytes"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	"github.com/roomd-dev/roomd/internal/limits"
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
		if err := decodeStrictly(field.GetValue(), value.FieldByIndex(c.shape.members[i].index)); err != nil {
			return fmt.Errorf("stored field %q: %w", field.GetName(), err)
		}
	}
	return nil
}

func decodeStrictly(data []byte, into reflect.Value) error {
	if err := strictDecoder.Unmarshal(data, into.Addr().Interface()); err != nil {
		return err
	}
	// The decoder cuts a list to fit an array, and says nothing.
	again := encode(into)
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

// Tracker finds the fields of one struct that changed, by comparing it with a
// shadow copy.
type Tracker struct {
	shape       *shape
	live, copy  unsafe.Pointer
	value, flat reflect.Value // what live and copy point to
	deep        []shadow      // by member, for those that are not flat
}

// Track begins to follow the struct that ptr points to, and encodes all its fields.
func (c *Codec) Track(ptr any) (*Tracker, []*roomdv1.Field) {
	value, flat := c.valueOf(ptr), reflect.New(c.shape.typ)
	t := &Tracker{shape: c.shape, live: value.Addr().UnsafePointer(), copy: flat.UnsafePointer(), value: value, flat: flat.Elem()}
	if !c.shape.flat {
		t.deep = make([]shadow, len(c.shape.members))
	}
	return t, t.take(1<<len(c.shape.members) - 1)
}

// Changed encodes the fields that differ from when they were last encoded.
// If none does, it returns nil and allocates nothing.
func (t *Tracker) Changed() []*roomdv1.Field {
	if t.shape.flat && sameBytes(t.live, t.copy, t.shape.size) {
		return nil
	}
	var mask uint64
	for i := range t.shape.members {
		if !t.sameMember(i) {
			mask |= 1 << i
		}
	}
	if mask == 0 {
		return nil
	}
	return t.take(mask)
}

func (t *Tracker) sameMember(i int) bool {
	m := &t.shape.members[i]
	if m.flat {
		return m.size == 0 || m.sameFlat(unsafe.Add(t.live, m.offset), unsafe.Add(t.copy, m.offset))
	}
	return m.same(t.value.FieldByIndex(m.index), &t.deep[i])
}

// take encodes the members in mask and brings the shadow up to date.
func (t *Tracker) take(mask uint64) []*roomdv1.Field {
	t.flat.Set(t.value)
	fields := make([]*roomdv1.Field, 0, bits.OnesCount64(mask))
	for ; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros64(mask)
		m := &t.shape.members[i]
		value := t.value.FieldByIndex(m.index)
		if !m.flat {
			m.remember(value, &t.deep[i])
		}
		fields = append(fields, &roomdv1.Field{Name: m.name, Value: encode(value)})
	}
	return fields
}

// encode encodes an addressable value whose type has a shape, which cannot fail.
func encode(v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return appendInt(make([]byte, 0, 8), v.Int())
	case v.CanUint():
		return appendHead(make([]byte, 0, 8), majorUint, v.Uint())
	}
	data, err := encoder.Marshal(v.Addr().Interface())
	if err != nil {
		panic(fmt.Sprintf("encode %s: %v", v.Type(), err))
	}
	return data
}
