package motion

import (
	"fmt"
	"math"
	"reflect"
	"slices"
)

// Blend knows which fields of a struct T move by degrees.
type Blend[T any] struct {
	numbers  []number
	teleport float64 // or 0
}

type number struct {
	index []int
	angle bool
}

// Shift is an amount for each number of a Blend, or nil for none.
type Shift []float64

// NewBlend finds fields by their names in Go. With a teleport of 0, no move is too long to blend.
func NewBlend[T any](linear, angles []string, teleport float64) (*Blend[T], error) {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct", t)
	}
	if teleport < 0 || math.IsNaN(teleport) {
		return nil, fmt.Errorf("the distance of a teleport is %v: it must be 0 or more", teleport)
	}
	b, fields, names := &Blend[T]{teleport: teleport}, fieldsOf(t), slices.Concat(linear, angles)
	for i, name := range names {
		at := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s has no exported field %q: give its name in Go", t, name)
		}
		if v := reflect.Zero(fields[at].Type); !v.CanFloat() && !v.CanInt() && !v.CanUint() {
			return nil, fmt.Errorf("field %s of %s is a %s: only numbers can be blended", name, t, v.Type())
		}
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("field %s of %s is named twice", name, t)
		}
		b.numbers = append(b.numbers, number{fields[at].Index, i >= len(linear)})
	}
	return b, nil
}

// Between returns what leads from one value to another. It is false if that is a teleport.
func (b *Blend[T]) Between(from, to *T) (Shift, bool) {
	shift, squares := make(Shift, len(b.numbers)), 0.0
	for i, n := range b.numbers {
		switch amount := floatOf(fieldAt(to, n.index)) - floatOf(fieldAt(from, n.index)); {
		case math.IsNaN(amount) || math.IsInf(amount, 0):
		case n.angle:
			shift[i] = shortWay(amount)
		default:
			shift[i] = amount
			squares += amount * amount
		}
	}
	if b.teleport > 0 && math.Sqrt(squares) > b.teleport {
		return nil, false
	}
	return shift, true
}

// Move moves a value by a share of a shift. An integer is rounded, and kept within its type.
func (b *Blend[T]) Move(value *T, shift Shift, share float64) {
	for i, amount := range shift {
		if amount*share == 0 {
			continue
		}
		field := fieldAt(value, b.numbers[i].index)
		switch moved := floatOf(field) + amount*share; {
		case field.CanFloat():
			field.SetFloat(moved)
		case field.CanInt():
			limit := math.Ldexp(1, field.Type().Bits()-1)
			field.SetInt(int64(max(-limit, min(math.Nextafter(limit, 0), math.Round(moved)))))
		default:
			limit := math.Ldexp(1, field.Type().Bits())
			field.SetUint(uint64(max(0, min(math.Nextafter(limit, 0), math.Round(moved)))))
		}
	}
}

// plus returns the sum of a shift and a share of another.
func (s Shift) plus(other Shift, share float64) Shift {
	sum := make(Shift, max(len(s), len(other)))
	copy(sum, s)
	for i, amount := range other {
		sum[i] += amount * share
	}
	return sum
}

// shortWay is the same turn, from -π up to π.
func shortWay(turn float64) float64 { return turn - 2*math.Pi*math.Floor(turn/(2*math.Pi)+0.5) }

func floatOf(v reflect.Value) float64 {
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return v.Float()
}
