package entity

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Spectators is the group that every spectator is in.
const Spectators = "spectators"

// CheckSchema refuses rules on sight and inputs that cannot be followed.
func CheckSchema(schema *roomdv1.Schema) error {
	if rewind := Rewind(schema); rewind > limits.MaxRewind {
		return fmt.Errorf("the longest rewind is %v: the limit is %v", rewind, limits.MaxRewind)
	}
	if err := limits.CheckSize("the stepped input's name", len(schema.GetSteppedInput()), limits.Text); err != nil {
		return err
	}
	for _, kind := range schema.GetKinds() {
		if err := CheckKind(kind); err != nil {
			return fmt.Errorf("kind %q: %w", kind.GetName(), err)
		}
	}
	return nil
}

// KeepRules returns a state's schema with the kinds that it leaves out, and that another
// of the same version has rules for. So an authority shows no secret by saying too little.
func KeepRules(schema, other *roomdv1.Schema) *roomdv1.Schema {
	if schema != nil && schema.GetVersion() != other.GetVersion() {
		return schema
	}
	listed := map[string]bool{}
	for _, kind := range schema.GetKinds() {
		listed[kind.GetName()] = true
	}
	missing := slices.DeleteFunc(slices.Clone(other.GetKinds()), func(k *roomdv1.Kind) bool {
		return listed[k.GetName()] || len(k.GetPosition())+len(k.GetPrivate())+len(k.GetPrecision()) == 0
	})
	if len(missing) == 0 {
		return schema
	}
	whole := &roomdv1.Schema{Version: other.GetVersion(), Kinds: missing}
	proto.Merge(whole, schema)
	return whole
}

// CheckKind is the part of CheckSchema for one kind.
func CheckKind(kind *roomdv1.Kind) error {
	switch n := len(kind.GetPosition()); {
	case n == 1 || n > 3:
		return fmt.Errorf("its position is %q: it must be two or three fields", kind.GetPosition())
	case len(kind.GetPrivate()) > 0 && kind.GetOwner() == "":
		return errors.New("it has private fields, and no field is its owner")
	}
	for _, field := range slices.Sorted(maps.Keys(kind.GetPrecision())) {
		if precision := kind.GetPrecision()[field]; Scale(precision) == 0 {
			return fmt.Errorf("field %q has the precision %v: it must be 1 divided by a whole number up to a billion, such as 1, 0.5 or 0.01", field, precision)
		}
	}
	return nil
}

// Scale is how many steps of a precision make 1, or 0 if no whole number does.
func Scale(precision float64) uint32 {
	if scale := math.Round(1 / precision); scale >= 1 && scale <= limits.Scale && math.Abs(scale*precision-1) < 1e-6 {
		return uint32(scale)
	}
	return 0
}

// Rewind is how far back a game may look for what a player saw.
func Rewind(schema *roomdv1.Schema) time.Duration {
	return cmp.Or(time.Duration(schema.GetMaxRewindMs())*time.Millisecond, limits.DefaultRewind)
}

// IsBlank reports whether a viewer has only an actor, and so stands for none.
func IsBlank(v *roomdv1.Viewer) bool {
	return len(v.GetGroups())+len(v.GetEntity())+len(v.GetPoint()) == 0 && v.GetRadius() == 0
}

// CheckViewer refuses a viewer that is beyond a limit, or is nowhere.
func CheckViewer(v *roomdv1.Viewer) error {
	notFinite := func(f float64) bool { return math.IsNaN(f) || math.IsInf(f, 0) }
	switch point := v.GetPoint(); {
	case len(point) == 1 || len(point) > 3 || slices.ContainsFunc(point, notFinite):
		return fmt.Errorf("it looks from %v: a point is two or three finite numbers", point[:min(len(point), 4)])
	case notFinite(v.GetRadius()):
		return fmt.Errorf("its radius is %v", v.GetRadius())
	case len(v.GetGroups()) > limits.Groups:
		return fmt.Errorf("it is in %d groups: the limit is %d", len(v.GetGroups()), limits.Groups)
	}
	for _, group := range v.GetGroups() {
		if err := limits.CheckText("a group's name", group); err != nil {
			return err
		}
	}
	if v.GetEntity() != "" {
		if err := limits.CheckID("the id that it looks from", v.GetEntity()); err != nil {
			return err
		}
	}
	return limits.CheckText("its actor", v.GetActor())
}
