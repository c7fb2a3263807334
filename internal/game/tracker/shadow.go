package tracker

import (
	"reflect"
	"unsafe"
)

// shadow is a copy of all the memory that a value refers to, one piece for each
// slice, pointer and map. A piece holds references as they were, so while no
// byte of any piece differs, nothing has changed. Writing the pieces back undoes
// a change in place, and so leaves valid whatever pointed into the value.
type shadow struct {
	runs []run
	maps []*mapCopy
}

// run is the elements of a slice, or what a pointer points to.
type run struct {
	live, copy unsafe.Pointer
	size       uintptr
	elem       *shape
}

// mapCopy is the entries of a map. It is not a map of the same type because
// reflect allocates for each entry that it looks up.
type mapCopy struct {
	live         reflect.Value
	keys, values reflect.Value // slices, in one order
	places       map[mapKey]int
	// Scratch space, so that a comparison allocates nothing.
	iter       reflect.MapIter
	key, value reflect.Value
}

type mapKey struct {
	text   string
	number uint64
}

func sameBytes(a, b unsafe.Pointer, size uintptr) bool {
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

// add copies what the value of shape s at p refers to. The value itself is its holder's to copy.
func (sh *shadow) add(s *shape, p unsafe.Pointer) {
	switch {
	case s.flat:
	case s.kind == reflect.Struct:
		for _, m := range s.members {
			if !m.flat {
				sh.add(m.shape, unsafe.Add(p, m.offset))
			}
		}
	case s.kind == reflect.Array:
		sh.addEach(s.elem, p, s.typ.Len())
	case s.kind == reflect.Map:
		sh.addMap(s, reflect.NewAt(s.typ, p).Elem())
	case s.kind == reflect.Slice:
		v := reflect.NewAt(s.typ, p).Elem()
		sh.addRun(s.elem, v.UnsafePointer(), v.Len())
	case *(*unsafe.Pointer)(p) != nil:
		sh.addRun(s.elem, *(*unsafe.Pointer)(p), 1)
	}
}

func (sh *shadow) addEach(s *shape, first unsafe.Pointer, count int) {
	for i := 0; i < count && !s.flat; i++ {
		sh.add(s, unsafe.Add(first, uintptr(i)*s.size))
	}
}

func (sh *shadow) addRun(s *shape, first unsafe.Pointer, count int) {
	if count == 0 || s.size == 0 {
		return
	}
	live := reflect.SliceAt(s.typ, first, count)
	kept := reflect.MakeSlice(live.Type(), count, count)
	reflect.Copy(kept, live)
	sh.runs = append(sh.runs, run{first, kept.UnsafePointer(), s.size * uintptr(count), s})
	sh.addEach(s, first, count)
}

func (sh *shadow) addMap(s *shape, v reflect.Value) {
	if v.IsNil() {
		return
	}
	n := v.Len()
	m := &mapCopy{
		live: reflect.ValueOf(v.Interface()), // the map, not the variable that holds it now
		keys: reflect.MakeSlice(reflect.SliceOf(s.typ.Key()), n, n), values: reflect.MakeSlice(reflect.SliceOf(s.elem.typ), n, n),
		places: make(map[mapKey]int, n),
		key:    reflect.New(s.typ.Key()).Elem(), value: reflect.New(s.elem.typ).Elem(),
	}
	m.iter.Reset(m.live)
	for i := 0; m.iter.Next(); i++ {
		m.places[m.load()] = i
		m.keys.Index(i).Set(m.key)
		m.values.Index(i).Set(m.value)
	}
	sh.maps = append(sh.maps, m)
	sh.addEach(s.elem, m.values.UnsafePointer(), n)
}

func (sh *shadow) same() bool {
	for i := range sh.runs {
		if r := &sh.runs[i]; !sameBytes(r.live, r.copy, r.size) {
			return false
		}
	}
	for _, m := range sh.maps {
		if !m.same() {
			return false
		}
	}
	return true
}

// restore writes only to pieces that differ: others may be constants that rooms share.
func (sh *shadow) restore() {
	for _, r := range sh.runs {
		if count := int(r.size / r.elem.size); !sameBytes(r.live, r.copy, r.size) {
			reflect.Copy(reflect.SliceAt(r.elem.typ, r.live, count), reflect.SliceAt(r.elem.typ, r.copy, count))
		}
	}
	for _, m := range sh.maps {
		if m.same() {
			continue
		}
		m.live.Clear()
		for i := range m.keys.Len() {
			m.live.SetMapIndex(m.keys.Index(i), m.values.Index(i))
		}
	}
}

func (m *mapCopy) same() bool {
	left := len(m.places)
	if m.live.Len() != left {
		return false
	} else if left == 0 {
		return true
	}
	values, value, size := m.values.UnsafePointer(), m.value.Addr().UnsafePointer(), m.value.Type().Size()
	for m.iter.Reset(m.live); left > 0 && m.iter.Next(); left-- {
		if i, ok := m.places[m.load()]; !ok || !sameBytes(value, unsafe.Add(values, uintptr(i)*size), size) {
			return false
		}
	}
	return true
}

// load puts the iterator's entry in the scratch space, and returns its key.
func (m *mapCopy) load() mapKey {
	m.key.SetIterKey(&m.iter)
	m.value.SetIterValue(&m.iter)
	switch {
	case m.key.CanInt():
		return mapKey{number: uint64(m.key.Int())}
	case m.key.CanUint():
		return mapKey{number: m.key.Uint()}
	}
	return mapKey{text: m.key.String()}
}
