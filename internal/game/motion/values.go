package motion

import (
	"math"
	"reflect"
	"slices"
)

// Floats that differ by less than tolerance times their size, or times 1, are the same. It covers 32-bit floats.
const tolerance = 1e-6

// fieldsOf lists a struct's exported fields, with embedded structs flattened.
func fieldsOf(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		_, behindPointer := reflect.Zero(t).FieldByIndexErr(f.Index)
		return !f.IsExported() || behindPointer != nil || f.Anonymous && f.Type.Kind() == reflect.Struct
	})
}

func fieldAt[T any](value *T, index []int) reflect.Value {
	return reflect.ValueOf(value).Elem().FieldByIndex(index)
}

// clone copies a decoded value, which has no cycle.
func clone[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

// unshare replaces all that v points to with copies.
func unshare(v reflect.Value) {
	copyOf := func(part reflect.Value) reflect.Value {
		own := reflect.New(part.Type()).Elem()
		own.Set(part)
		unshare(own)
		return own
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			unshare(field)
		}
	case !v.CanSet() || v.IsZero():
	case kind == reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Map:
		own := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, part := range v.Seq2() {
			own.SetMapIndex(key, copyOf(part))
		}
		v.Set(own)
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	}
}

// near compares two values as a client gets them, so a nil slice or map is an empty one.
func near(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	all := func(n int, part func(reflect.Value, int) reflect.Value) bool {
		for i := range n {
			if !near(part(a, i), part(b, i)) {
				return false
			}
		}
		return true
	}
	switch a.Kind() {
	case reflect.Float32, reflect.Float64:
		x, y := a.Float(), b.Float()
		return x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(x, 0) && math.Abs(x-y) <= tolerance*max(1, math.Abs(x))
	case reflect.Pointer, reflect.Interface:
		return near(a.Elem(), b.Elem())
	case reflect.Struct:
		return all(a.NumField(), reflect.Value.Field)
	case reflect.Slice, reflect.Array:
		return a.Len() == b.Len() && all(a.Len(), reflect.Value.Index)
	case reflect.Map:
		keys := a.MapKeys()
		return a.Len() == b.Len() && all(len(keys), func(m reflect.Value, i int) reflect.Value { return m.MapIndex(keys[i]) })
	case reflect.Func:
		return true
	}
	return a.Equal(b)
}
