package roomtest

import (
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// View is a set of entities at one moment. It does not change as the room runs on.
type View struct {
	t        testing.TB
	entities []*replica.Entity
}

// IDs lists the ids of the entities of the given kinds, or of all kinds.
func (v View) IDs(kinds ...string) []string {
	var ids []string
	for _, e := range v.entities {
		if len(kinds) == 0 || slices.Contains(kinds, e.Kind) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// Has reports whether an entity is in the view.
func (v View) Has(id string) bool { return indexOf(v.entities, id) >= 0 }

// Get decodes an entity into a struct or a map. It fails the test if the entity
// is not in the view or does not fit.
func Get[T any](v View, id string) T {
	v.t.Helper()
	var value T
	if i := indexOf(v.entities, id); i < 0 {
		v.t.Fatalf("roomtest: entity %q is not in the view, which has %.80q", id, v.IDs())
	} else if err := v.entities[i].Decode(&value); err != nil {
		v.t.Fatalf("roomtest: %v", err)
	}
	return value
}

func indexOf(entities []*replica.Entity, id string) int {
	return slices.IndexFunc(entities, func(e *replica.Entity) bool { return e.ID == id })
}

func viewOf(t testing.TB, state *roomdv1.State) View {
	v := View{t: t}
	for _, e := range state.GetEntities() {
		v.entities = append(v.entities, &replica.Entity{ID: e.GetId(), Kind: e.GetKind(), Fields: slices.Clone(e.GetFields())})
	}
	return v
}
