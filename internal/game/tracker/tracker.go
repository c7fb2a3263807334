package tracker

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Tracker follows one struct by comparing it with a shadow copy. What has
// changed since the last Save can be encoded, or undone.
type Tracker struct {
	live, copy unsafe.Pointer
	size       uintptr
	deep       []deepMember
	shape      *shape
	fields     []*roomdv1.Field // by member, as saved
}

// deepMember is a member that refers to other memory.
type deepMember struct {
	shadow
	index int
}

// Track begins to follow the struct that ptr points to, as it is now.
func (c *Codec) Track(ptr any) Tracker {
	s := c.shape
	t := Tracker{
		live: c.valueOf(ptr).Addr().UnsafePointer(), copy: reflect.New(s.typ).UnsafePointer(), size: s.size,
		shape: s, fields: make([]*roomdv1.Field, len(s.members)),
	}
	for i, m := range s.members {
		if t.fields[i] = t.field(i); !m.flat {
			t.deep = append(t.deep, deepMember{index: i})
			t.remember(&t.deep[len(t.deep)-1])
		}
	}
	t.assign(t.copy, t.live)
	return t
}

// Started reports whether t came from Track, and is not the zero value.
func (t *Tracker) Started() bool { return t.shape != nil }

// Fields lists all fields as saved.
func (t *Tracker) Fields() []*roomdv1.Field { return slices.Clone(t.fields) }

// Touched reports whether the struct may differ from what was saved. It allocates nothing.
func (t *Tracker) Touched() bool {
	if !sameBytes(t.live, t.copy, t.size) {
		return true
	}
	for i := range t.deep {
		if !t.deep[i].same() {
			return true
		}
	}
	return false
}

// Changed encodes the fields that differ from those saved, and returns how many bytes they add.
func (t *Tracker) Changed() (fields []*roomdv1.Field, growth int) {
	deep := t.deep
	for i := range t.shape.members {
		same := t.sameMember(i)
		if len(deep) > 0 && deep[0].index == i {
			same, deep = same && deep[0].same(), deep[1:]
		}
		if same {
			continue
		}
		// Memory also differs when an equal string or slice lies elsewhere.
		if field, old := t.field(i), t.fields[i]; !bytes.Equal(field.GetValue(), old.GetValue()) {
			if fields == nil {
				fields = make([]*roomdv1.Field, 0, min(4, len(t.fields)-i))
			}
			fields, growth = append(fields, field), growth+len(field.GetValue())-len(old.GetValue())
		}
	}
	return fields, growth
}

// Save makes the struct as it is now the one to compare with. It takes what Changed has just returned.
func (t *Tracker) Save(changed []*roomdv1.Field) {
	for i := 0; len(changed) > 0; i++ {
		if t.fields[i].GetName() == changed[0].GetName() {
			t.fields[i], changed = changed[0], changed[1:]
		}
	}
	for i := range t.deep {
		if d := &t.deep[i]; !t.sameMember(d.index) || !d.same() {
			t.remember(d)
		}
	}
	t.assign(t.copy, t.live)
}

// Restore puts the struct, and all that it referred to, back as it was saved.
func (t *Tracker) Restore() {
	t.assign(t.live, t.copy)
	for i := range t.deep {
		t.deep[i].restore()
	}
}

func (t *Tracker) assign(to, from unsafe.Pointer) {
	reflect.NewAt(t.shape.typ, to).Elem().Set(reflect.NewAt(t.shape.typ, from).Elem())
}

func (t *Tracker) sameMember(i int) bool {
	m := &t.shape.members[i]
	return m.size == 0 || sameBytes(unsafe.Add(t.live, m.offset), unsafe.Add(t.copy, m.offset), m.size)
}

func (t *Tracker) remember(d *deepMember) {
	m := &t.shape.members[d.index]
	d.shadow = shadow{}
	d.add(m.shape, unsafe.Add(t.live, m.offset))
}

// field encodes a member. A number's bytes lie beside its Field, where they cost no second allocation or cache miss.
func (t *Tracker) field(i int) *roomdv1.Field {
	m := &t.shape.members[i]
	v := reflect.NewAt(m.typ, unsafe.Add(t.live, m.offset)).Elem()
	if !v.CanInt() && !v.CanUint() && !v.CanFloat() {
		return &roomdv1.Field{Name: m.name, Value: m.encode(nil, v)}
	}
	both := new(struct {
		field  roomdv1.Field
		number [9]byte
	})
	both.field.Name, both.field.Value = m.name, m.encode(both.number[:0], v)
	return &both.field
}
