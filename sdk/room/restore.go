package room

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// RawState is stored state that has not been decoded into kinds. Game.Migrate
// may change any part of it.
type RawState struct {
	Entities []RawEntity // in spawn order
	Blob     []byte
}

// RawEntity is a stored entity.
type RawEntity struct {
	ID       string
	Kind     string
	Fields   map[string]Body // by name; one left out starts at zero
	Audience Audience
}

// restore loads stored entities and the blob into a room.
func (i *instance) restore(g Game, build *roomdv1.Game, stored *roomdv1.State) error {
	if err := entity.Compatible(stored.GetSchema(), build); err != nil {
		return err
	}
	raw := rawState(stored)
	if from := stored.GetSchema().GetVersion(); stored.GetSchema() != nil && from != g.Version && g.Migrate != nil {
		i.hook = "Migrate"
		if err := g.Migrate(from, raw); err != nil {
			return fmt.Errorf("migrate from version %d to %d: %w", from, g.Version, err)
		}
	}
	w := &i.room.world
	tables := map[string]*table{}
	for k, t := range w.tables {
		tables[k.name] = t
	}
	for _, e := range raw.Entities {
		t := tables[e.Kind]
		if t == nil {
			return fmt.Errorf("entity %q is of kind %q, which this build does not declare", e.ID, e.Kind)
		}
		value := reflect.New(t.kind.typ).Interface()
		if err := t.kind.codec.Decode(e.wireFields(), value); err != nil {
			return fmt.Errorf("entity %q: %w", e.ID, err)
		}
		if err := w.spawn(t, e.ID, value, e.Audience, limits.WithMargin(limits.Entities)); err != nil {
			return err
		}
	}
	i.room.blob = raw.Blob
	return nil
}

func rawState(stored *roomdv1.State) *RawState {
	raw := &RawState{Blob: bytes.Clone(stored.GetBlob())}
	for _, e := range stored.GetEntities() {
		fields := make(map[string]Body, len(e.GetFields()))
		for _, field := range e.GetFields() {
			fields[field.GetName()] = bytes.Clone(field.GetValue())
		}
		raw.Entities = append(raw.Entities, RawEntity{e.GetId(), e.GetKind(), fields, audienceOf(e.GetAudience())})
	}
	return raw
}

func (e RawEntity) wireFields() []*roomdv1.Field {
	var fields []*roomdv1.Field
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		if value := e.Fields[name]; len(value) > 0 {
			fields = append(fields, &roomdv1.Field{Name: name, Value: value})
		}
	}
	return fields
}
