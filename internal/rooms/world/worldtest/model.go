// Package worldtest plays seeded random worlds through the real encoder, beside
// a slow and plain model of what each client may see. It is for tests of replicas.
package worldtest

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Entity is an entity as a client must have it. A rounded or exact number is a float64.
type Entity struct {
	Kind   string
	Fields map[string]any
}

// Sight works out one client's view from a whole state, by the rules in the manual and with none of the host's code.
type Sight struct {
	Actor     string
	Spectator bool
	// Had reports whether the client had an entity in view, which matters at the edge.
	Had func(id string) bool
}

// Of returns the view, by id.
func (s Sight) Of(state *roomdv1.State) map[string]Entity {
	kinds, values := map[string]*roomdv1.Kind{}, map[string]map[string]any{}
	for _, kind := range state.GetSchema().GetKinds() {
		kinds[kind.GetName()] = kind
	}
	var viewer *roomdv1.Viewer
	for _, v := range state.GetViewers() {
		if v.GetActor() == s.Actor {
			viewer = v
		}
	}
	from, groups := viewer.GetPoint(), slices.Clone(viewer.GetGroups())
	if s.Spectator {
		groups = append(groups, "spectators")
	}
	for _, e := range state.GetEntities() {
		values[e.GetId()] = Decode(e.GetFields())
		if at := position(kinds[e.GetKind()], values[e.GetId()]); e.GetId() == viewer.GetEntity() && at != nil {
			from = at
		}
	}
	view := map[string]Entity{}
	for _, e := range state.GetEntities() {
		kind, fields, audience := kinds[e.GetKind()], values[e.GetId()], e.GetAudience()
		allowed := audience == nil || slices.Contains(audience.GetActors(), s.Actor) ||
			slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(audience.GetGroups(), group) })
		if allowed && (len(kind.GetPosition()) == 0 || inRange(from, position(kind, fields), viewer.GetRadius(), s.Had(e.GetId()))) {
			view[e.GetId()] = Entity{e.GetKind(), s.fieldsOf(kind, fields)}
		}
	}
	return view
}

func (s Sight) fieldsOf(kind *roomdv1.Kind, fields map[string]any) map[string]any {
	if owner, _ := fields[kind.GetOwner()].(string); owner == s.Actor {
		return fields
	}
	maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(kind.GetPrivate(), name) })
	for name, precision := range kind.GetPrecision() {
		scale := math.Round(1 / precision)
		if number, ok := fields[name].(float64); ok && math.Abs(number*scale) < 1<<50 {
			fields[name] = math.Round(number*scale) / scale
		}
	}
	return fields
}

func position(kind *roomdv1.Kind, fields map[string]any) (at []float64) {
	for _, name := range kind.GetPosition() {
		number, ok := fields[name].(float64)
		if !ok || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil
		}
		at = append(at, number)
	}
	return at
}

func inRange(from, at []float64, radius float64, had bool) bool {
	if at == nil || radius < 0 || len(from) == 0 {
		return at != nil && radius < 0
	}
	if had {
		radius *= 1.1
	}
	from, at = append(slices.Clone(from), 0), append(at, 0)
	x, y, z := from[0]-at[0], from[1]-at[1], from[2]-at[2]
	return x*x+y*y+z*z <= radius*radius
}

// decoded holds values by their encoding. Most are decoded many times.
var decoded sync.Map

// Decode gives fields as Entity has them, whose values must not be altered. It panics on a value that is not CBOR.
func Decode(fields []*roomdv1.Field) map[string]any {
	values := map[string]any{}
	for _, field := range fields {
		v, ok := decoded.Load(string(field.GetValue()))
		if !ok {
			must(cbor.Unmarshal(field.GetValue(), &v))
			decoded.Store(string(field.GetValue()), v)
		}
		values[field.GetName()] = v
	}
	return Floats(values)
}

// Floats turns the fields that are integers into floats.
func Floats(fields map[string]any) map[string]any {
	for name, v := range fields {
		switch n := v.(type) {
		case uint64:
			fields[name] = float64(n)
		case int64:
			fields[name] = float64(n)
		}
	}
	return fields
}
