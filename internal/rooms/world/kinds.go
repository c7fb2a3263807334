package world

import (
	"math"
	"slices"

	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxLayouts bounds what a client must remember. Only an external authority can
// make many, and its entities with any further one are not packed.
const maxLayouts = 256

// kinds is the schema's rules on sight, and the layouts that entities have had.
type kinds struct {
	declared []*roomdv1.Kind
	layouts  map[string]*layout // by the names of a kind and its fields
	key      []byte
}

// layout is a kind's rules, for entities that have the same fields in the same order.
type layout struct {
	placed   bool  // the kind has a position
	position []int // its fields, or nil if the entity lacks one

	owned   bool // the owner gets more than others do
	owner   int  // its field, or -1
	private uint64
	scales  []uint32 // by field; nil if the kind has no precision

	// As others and as the owner are told of it, or nil.
	told [2]*roomdv1.Layout
}

func (k *kinds) declare(schema *roomdv1.Schema) error {
	*k = kinds{declared: schema.GetKinds()}
	return entity.CheckSchema(schema)
}

// AnyPlaced reports whether some kind has a position.
func (w *World) AnyPlaced() bool {
	return slices.ContainsFunc(w.kinds.declared, func(k *roomdv1.Kind) bool { return len(k.GetPosition()) > 0 })
}

func (k *kinds) layoutOf(e *roomdv1.Entity) *layout {
	k.key = value.AppendText(k.key[:0], e.GetKind())
	for _, field := range e.GetFields() {
		k.key = value.AppendText(k.key, field.GetName())
	}
	if l := k.layouts[string(k.key)]; l != nil {
		return l
	}
	var kind *roomdv1.Kind
	if i := slices.IndexFunc(k.declared, func(kind *roomdv1.Kind) bool { return kind.GetName() == e.GetKind() }); i >= 0 {
		kind = k.declared[i]
	}
	l := newLayout(kind, e.GetFields())
	if n := len(k.layouts); n < maxLayouts {
		if n == 0 {
			k.layouts = map[string]*layout{}
		}
		k.layouts[string(k.key)], l.told[0] = l, l.describe(e, uint32(2*n), false)
		if l.owned {
			l.told[1] = l.describe(e, uint32(2*n+1), true)
		}
	}
	return l
}

func newLayout(kind *roomdv1.Kind, fields []*roomdv1.Field) *layout {
	find := func(name string) int {
		return slices.IndexFunc(fields, func(f *roomdv1.Field) bool { return f.GetName() == name })
	}
	l := &layout{placed: len(kind.GetPosition()) > 0, owner: -1}
	for _, name := range kind.GetPosition() {
		l.position = append(l.position, find(name))
	}
	if slices.Contains(l.position, -1) {
		l.position = nil
	}
	if l.owned = kind.GetOwner() != "" && len(kind.GetPrivate())+len(kind.GetPrecision()) > 0; l.owned {
		l.owner = find(kind.GetOwner())
	}
	for i, field := range fields {
		if slices.Contains(kind.GetPrivate(), field.GetName()) {
			l.private |= 1 << i
		}
		if len(kind.GetPrecision()) > 0 {
			l.scales = append(l.scales, entity.Scale(kind.GetPrecision()[field.GetName()]))
		}
	}
	return l
}

func (l *layout) describe(e *roomdv1.Entity, number uint32, owner bool) *roomdv1.Layout {
	told := &roomdv1.Layout{Number: number, Kind: e.GetKind()}
	for i := range entity.Bits(l.visible(e, owner)) {
		told.Fields = append(told.Fields, e.Fields[i].GetName())
		if l.scales != nil && !owner {
			told.Scales = append(told.Scales, l.scales[i])
		}
	}
	return told
}

// visible is the fields that a client gets.
func (l *layout) visible(e *roomdv1.Entity, owner bool) uint64 {
	all := uint64(1)<<len(e.GetFields()) - 1
	if owner {
		return all
	}
	return all &^ l.private
}

// scale is what a field is rounded by for a client, or 0.
func (l *layout) scale(field int, owner bool) uint32 {
	if owner || l.scales == nil {
		return 0
	}
	return l.scales[field]
}

func (l *layout) positionOf(fields []*roomdv1.Field) (_ point, ok bool) {
	var at [3]float64
	for axis, i := range l.position {
		if at[axis], ok = value.Number(fields[i].GetValue()); !ok || math.IsNaN(at[axis]) || math.IsInf(at[axis], 0) {
			return point{}, false
		}
	}
	return point{at[0], at[1], at[2]}, ok
}
