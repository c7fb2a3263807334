package roomtest

import (
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// View is a set of entities at one moment. It does not change as the room runs on.
type View struct {
	t        testing.TB
	entities []*entity.Seen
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

func indexOf(entities []*entity.Seen, id string) int {
	return slices.IndexFunc(entities, func(e *entity.Seen) bool { return e.ID == id })
}

// mirror follows the game's changes, since asking the runtime for the whole
// state would mean taking a snapshot, and so moving the point of a failover.
type mirror struct {
	order      []string
	byID       map[string]*entity.Seen
	properties map[string]string
	blob       []byte
	locked     bool
}

func (m *mirror) view(t testing.TB) View {
	v := View{t: t}
	for _, id := range m.order {
		v.entities = append(v.entities, m.byID[id])
	}
	return v
}

func (m *mirror) replace(state *roomdv1.State) {
	*m = mirror{byID: map[string]*entity.Seen{}, properties: state.GetProperties(), blob: state.GetBlob(), locked: state.GetLocked()}
	for _, e := range state.GetEntities() {
		m.change(&roomdv1.EntityChange{Id: e.GetId(), Kind: e.GetKind(), Fields: e.GetFields()})
	}
}

func (m *mirror) apply(changes *roomdv1.Changes) {
	if changes.GetState() != nil {
		m.replace(changes.GetState())
	}
	for _, change := range changes.GetEntities() {
		m.change(change)
	}
	if changes.GetProperties() != nil {
		m.properties = changes.GetProperties().GetValues()
	}
	if changes.Blob != nil {
		m.blob = changes.GetBlob()
	}
	if changes.Locked != nil {
		m.locked = changes.GetLocked()
	}
}

func (m *mirror) change(change *roomdv1.EntityChange) {
	switch id := change.GetId(); {
	case change.GetRemove():
		delete(m.byID, id)
		m.order = slices.DeleteFunc(m.order, func(other string) bool { return other == id })
	case change.GetKind() != "":
		m.byID[id] = &entity.Seen{ID: id, Kind: change.GetKind(), Fields: slices.Clone(change.GetFields())}
		m.order = append(m.order, id)
	default:
		next := *m.byID[id]
		next.Fields = slices.Clone(next.Fields)
		for _, field := range change.GetFields() {
			i := slices.IndexFunc(next.Fields, func(f *roomdv1.Field) bool { return f.GetName() == field.GetName() })
			next.Fields[i] = field
		}
		m.byID[id] = &next
	}
}
