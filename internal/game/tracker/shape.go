package tracker

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// shape describes a Go type that is known to survive encoding.
type shape struct {
	typ  reflect.Type
	kind reflect.Kind
	size uintptr
	// flat means no slice, map or pointer within, so that a plain copy is a shadow.
	flat    bool
	members []member // of a struct, with embedded structs flattened
	elem    *shape   // of a slice, array, map or pointer
}

type member struct {
	*shape
	name   string
	sight  string // its sightTag
	index  []int
	offset uintptr
}

var ownEncodings = []reflect.Type{
	reflect.TypeFor[cbor.Marshaler](),
	reflect.TypeFor[cbor.Unmarshaler](),
	reflect.TypeFor[encoding.BinaryMarshaler](),
	reflect.TypeFor[encoding.BinaryUnmarshaler](),
}

// shapeOf checks t, which is found at path inside the types of outer.
func shapeOf(t reflect.Type, path string, outer []reflect.Type) (*shape, error) {
	if err := checkType(t, outer); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s := &shape{typ: t, kind: t.Kind(), size: t.Size(), flat: true}
	outer = append(outer, t)
	var err error
	switch s.kind {
	case reflect.Struct:
		err = s.addMembers(t, member{}, path, outer)
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Pointer:
		s.elem, err = shapeOf(t.Elem(), path, outer)
		s.flat = err == nil && s.kind == reflect.Array && s.elem.flat
	}
	return s, err
}

func checkType(t reflect.Type, outer []reflect.Type) error {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return errors.New("a time.Time loses its zone and is not the room's clock: store a time.Duration or an int64")
	case slices.ContainsFunc(ownEncodings, reflect.PointerTo(t).Implements):
		return fmt.Errorf("%s has its own encoding, which cannot be checked: store plain data", t)
	case slices.Contains(outer, t):
		return fmt.Errorf("%s contains itself: refer to other entities by id", t)
	case len(outer) > limits.Nesting:
		return fmt.Errorf("it nests more than %d levels deep", limits.Nesting)
	}
	switch t.Kind() {
	case reflect.Interface:
		return errors.New("an interface does not come back as the type that was stored: use a concrete type")
	case reflect.Chan, reflect.Func, reflect.Uintptr, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("a %s cannot be stored", t.Kind())
	case reflect.Pointer:
		if to := t.Elem().Kind(); to == reflect.Pointer || to == reflect.Slice || to == reflect.Map {
			return fmt.Errorf("%s has two ways to be nil, and only one can be stored: drop the pointer", t)
		}
	case reflect.Map:
		if key := t.Key(); key.Kind() != reflect.String && (key.Kind() < reflect.Int || key.Kind() > reflect.Uint64) {
			return fmt.Errorf("a map's keys must be strings or integers, not %s", key)
		}
		return checkType(t.Key(), nil)
	}
	return nil
}

// addMembers adds the fields of t, which is s itself or is embedded at `in`.
func (s *shape) addMembers(t reflect.Type, in member, path string, outer []reflect.Type) error {
	for i := range t.NumField() {
		field := t.Field(i)
		at := path + "." + field.Name
		name, tag := value.FieldName(field)
		m := member{name: name, sight: field.Tag.Get(sightTag), index: append(slices.Clone(in.index), i), offset: in.offset + field.Offset}
		embedded := field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct
		if m.sight != "" && (embedded || len(outer) > 1) {
			return fmt.Errorf("%s: the tag %s:%q works only on a field of the kind's own struct, or of one that it embeds", at, sightTag, m.sight)
		}
		if m.sight == "" && strings.Contains(string(field.Tag), sightTag+":") && !strings.Contains(string(field.Tag), sightTag+`:"`) {
			return fmt.Errorf("%s: the tag `%s` is malformed: write it as %s:\"private\"", at, field.Tag, sightTag)
		}
		if embedded {
			if err := s.addMembers(field.Type, m, at, outer); err != nil {
				return err
			}
			continue
		}
		err := s.checkMember(field, name, tag)
		if err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
		if m.shape, err = shapeOf(field.Type, at, outer); err != nil {
			return err
		}
		s.flat = s.flat && m.flat
		s.members = append(s.members, m)
	}
	return nil
}

func (s *shape) checkMember(field reflect.StructField, name, tag string) error {
	_, options, hasOptions := strings.Cut(tag, ",")
	switch {
	case !field.IsExported():
		return errors.New("an unexported field would be lost in a failover: export it, or keep it outside the entity")
	case tag == "-":
		return errors.New(`a field tagged "-" would be lost in a failover: drop the tag, or keep it outside the entity`)
	case hasOptions:
		return fmt.Errorf("the tag option %q changes what is stored: give only a name", options)
	case field.Anonymous && tag == "" && field.Type.Kind() == reflect.Pointer:
		return errors.New("an embedded pointer has no fields while it is nil: give it a name")
	case slices.ContainsFunc(s.members, func(m member) bool { return m.name == name }):
		return fmt.Errorf("another field is also named %q", name)
	}
	return limits.CheckText("its name", name)
}

// fingerprint records the stored type of the value at path and of all within it.
// Go's type names play no part, so a type can be renamed freely.
func (s *shape) fingerprint(path string, into map[string]string) {
	switch s.kind {
	case reflect.Struct:
		into[path] = "struct"
		for _, m := range s.members {
			m.fingerprint(path+"."+pathStep(m.name), into)
		}
	case reflect.Pointer:
		s.elem.fingerprint(path, into)
		into[path] = "optional " + into[path]
	case reflect.Slice:
		into[path] = "list"
		s.elem.fingerprint(path+"[]", into)
	case reflect.Array:
		into[path] = "array of " + strconv.Itoa(s.typ.Len())
		s.elem.fingerprint(path+"[]", into)
	case reflect.Map:
		into[path] = "map by " + scalarName(s.typ.Key().Kind())
		s.elem.fingerprint(path+"[]", into)
	default:
		into[path] = scalarName(s.kind)
	}
}

func pathStep(name string) string {
	if strings.ContainsAny(name, `.["`) {
		return strconv.Quote(name)
	}
	return name
}

func scalarName(kind reflect.Kind) string {
	if kind == reflect.Int || kind == reflect.Uint {
		return kind.String() + "64"
	}
	return kind.String()
}
