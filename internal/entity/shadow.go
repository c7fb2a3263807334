package entity

import (
	"reflect"
	"unsafe"
)

// shadow is a private copy of a value, arranged so that comparing the value
// with it allocates nothing. Values given to it must be addressable.
type shadow struct {
	isNil   bool
	flat    reflect.Value // a flat value, or a slice of flat elements
	parts   []shadow      // other members or elements, or what a pointer points to
	entries *mapShadow
}

// mapShadow is not a map of the value's own type because reflect allocates for
// each entry that it looks up.
type mapShadow struct {
	byKey     map[mapKey]*shadow
	iter      reflect.MapIter
	key, elem reflect.Value // scratch space for the current entry
}

type mapKey struct {
	text   string
	number uint64
}

func sameBytes(a, b unsafe.Pointer, size uintptr) bool {
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

// sameFlat compares two flat values. Numbers are compared by their bits, so NaN
// equals itself. Bytes can also differ in padding and in where a string lies.
func (s *shape) sameFlat(a, b unsafe.Pointer) bool {
	if sameBytes(a, b, s.size) {
		return true
	}
	switch s.kind {
	case reflect.String:
		return *(*string)(a) == *(*string)(b)
	case reflect.Array:
		return s.elem.sameRun(a, b, s.typ.Len())
	case reflect.Struct:
		for _, m := range s.members {
			if m.size > 0 && !m.sameFlat(unsafe.Add(a, m.offset), unsafe.Add(b, m.offset)) {
				return false
			}
		}
		return true
	}
	return false
}

// sameRun compares two runs of count flat values.
func (s *shape) sameRun(a, b unsafe.Pointer, count int) bool {
	if sameBytes(a, b, s.size*uintptr(count)) {
		return true
	}
	for i := range uintptr(count) {
		if !s.sameFlat(unsafe.Add(a, i*s.size), unsafe.Add(b, i*s.size)) {
			return false
		}
	}
	return true
}

func (s *shape) nilable() bool { return s.kind != reflect.Struct && s.kind != reflect.Array }

// same reports whether v still equals what old remembers.
func (s *shape) same(v reflect.Value, old *shadow) bool {
	switch {
	case s.flat:
		return s.sameFlat(unsafe.Pointer(v.UnsafeAddr()), unsafe.Pointer(old.flat.UnsafeAddr()))
	case s.nilable() && (v.IsNil() || old.isNil):
		return v.IsNil() == old.isNil
	case s.kind == reflect.Map:
		return s.sameMap(v, old.entries)
	case s.kind == reflect.Slice && s.elem.flat:
		return v.Len() == old.flat.Len() && s.elem.sameRun(v.UnsafePointer(), old.flat.UnsafePointer(), v.Len())
	case s.countParts(v) != len(old.parts):
		return false
	}
	for i := range old.parts {
		if inner, part := s.part(v, i); !inner.same(part, &old.parts[i]) {
			return false
		}
	}
	return true
}

// remember makes old a copy of v.
func (s *shape) remember(v reflect.Value, old *shadow) {
	old.isNil = !s.flat && s.nilable() && v.IsNil()
	switch {
	case old.isNil:
		*old = shadow{isNil: true}
	case s.flat:
		if !old.flat.IsValid() {
			old.flat = reflect.New(s.typ).Elem()
		}
		old.flat.Set(v)
	case s.kind == reflect.Map:
		old.entries = s.copyMap(v)
	case s.kind == reflect.Slice && s.elem.flat:
		if !old.flat.IsValid() || old.flat.Len() != v.Len() {
			old.flat = reflect.MakeSlice(s.typ, v.Len(), v.Len())
		}
		reflect.Copy(old.flat, v)
	default:
		if count := s.countParts(v); count != len(old.parts) {
			old.parts = make([]shadow, count)
		}
		for i := range old.parts {
			inner, part := s.part(v, i)
			inner.remember(part, &old.parts[i])
		}
	}
}

func (s *shape) countParts(v reflect.Value) int {
	switch s.kind {
	case reflect.Struct:
		return len(s.members)
	case reflect.Pointer:
		return 1
	}
	return v.Len()
}

func (s *shape) part(v reflect.Value, i int) (*shape, reflect.Value) {
	switch s.kind {
	case reflect.Struct:
		return s.members[i].shape, v.FieldByIndex(s.members[i].index)
	case reflect.Pointer:
		return s.elem, v.Elem()
	}
	return s.elem, v.Index(i)
}

func (s *shape) sameMap(v reflect.Value, old *mapShadow) bool {
	if v.Len() != len(old.byKey) {
		return false
	}
	for old.iter.Reset(v); old.iter.Next(); {
		if entry := old.byKey[old.load()]; entry == nil || !s.elem.same(old.elem, entry) {
			return false
		}
	}
	return true
}

func (s *shape) copyMap(v reflect.Value) *mapShadow {
	m := &mapShadow{
		byKey: make(map[mapKey]*shadow, v.Len()),
		key:   reflect.New(s.typ.Key()).Elem(),
		elem:  reflect.New(s.elem.typ).Elem(),
	}
	for m.iter.Reset(v); m.iter.Next(); {
		entry := new(shadow)
		m.byKey[m.load()] = entry
		s.elem.remember(m.elem, entry)
	}
	return m
}

// load puts the iterator's entry in the scratch space, and returns its key.
func (m *mapShadow) load() mapKey {
	m.key.SetIterKey(&m.iter)
	m.elem.SetIterValue(&m.iter)
	switch {
	case m.key.CanInt():
		return mapKey{number: uint64(m.key.Int())}
	case m.key.CanUint():
		return mapKey{number: m.key.Uint()}
	}
	return mapKey{text: m.key.String()}
}
