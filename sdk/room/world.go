package room

import (
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// world holds a room's entities. Removed ones stay in the ordered lists until
// the turn ends, so that loops over them can remove.
type world struct {
	tables map[*kind]*table
	byID   map[string]*record
	order  []*record
	gone   []*record
}

type table struct {
	kind  *kind
	order []*record
	live  int
}

type record struct {
	id              string
	table           *table
	value           any             // a pointer to the kind's struct
	tracker         *entity.Tracker // nil until the spawn has been reported
	audience        Audience
	audienceChanged bool
	removed         bool
}

func newWorld(kinds []AnyKind) world {
	w := world{tables: map[*kind]*table{}, byID: map[string]*record{}}
	for _, k := range kinds {
		w.tables[k.declaration()] = &table{kind: k.declaration()}
	}
	return w
}

func (w *world) table(k *kind) *table {
	t := w.tables[k]
	switch {
	case k == nil:
		panic("a Kind was not made by NewKind")
	case t == nil:
		panic(fmt.Sprintf("kind %q is not declared: list it in Game.Kinds", k.name))
	}
	return t
}

func (w *world) find(k *kind, id string) *record {
	e := w.byID[id]
	if e == nil {
		e = w.byID[validText(id)]
	}
	if e != nil && e.table.kind == k {
		return e
	}
	w.table(k) // An undeclared kind must not pass for a missing entity.
	return nil
}

func (w *world) spawn(t *table, id string, value any, audience Audience) error {
	id = validText(id)
	err := limits.CheckID("its id", id)
	if other := w.byID[id]; other != nil {
		err = fmt.Errorf("an entity of kind %q has that id", other.table.kind.name)
	} else if len(w.byID) >= limits.Entities {
		err = fmt.Errorf("the room has %d entities, which is the limit", limits.Entities)
	}
	if err != nil {
		return fmt.Errorf("spawn %s %.80q: %w", t.kind.name, id, err)
	}
	e := &record{id: id, table: t, value: value, audience: audience}
	w.byID[id] = e
	w.order, t.order = append(w.order, e), append(t.order, e)
	t.live++
	return nil
}

func (w *world) remove(e *record) {
	e.removed = true
	e.table.live--
	delete(w.byID, e.id)
	w.gone = append(w.gone, e)
}

// changes reports what differs from the last call. Removals come first, so that
// an id is free again before it is spawned anew.
func (w *world) changes() []*roomdv1.EntityChange {
	var changes []*roomdv1.EntityChange
	for _, e := range w.gone {
		if e.tracker != nil {
			changes = append(changes, &roomdv1.EntityChange{Id: e.id, Remove: true})
		}
	}
	w.compact()
	for _, e := range w.order {
		if change := e.change(); change != nil {
			changes = append(changes, change)
		}
	}
	return changes
}

func (w *world) compact() {
	if len(w.gone) == 0 {
		return
	}
	removed := func(e *record) bool { return e.removed }
	w.gone, w.order = nil, slices.DeleteFunc(w.order, removed)
	for _, t := range w.tables {
		if len(t.order) > t.live {
			t.order = slices.DeleteFunc(t.order, removed)
		}
	}
}

func (e *record) change() *roomdv1.EntityChange {
	var spawned string
	var fields []*roomdv1.Field
	if e.tracker == nil {
		spawned, e.audienceChanged = e.table.kind.name, true
		e.tracker, fields = e.table.kind.codec.Track(e.value)
	} else if fields = e.tracker.Changed(); fields == nil && !e.audienceChanged {
		return nil
	}
	change := &roomdv1.EntityChange{Id: e.id, Kind: spawned, Fields: fields, SetAudience: e.audienceChanged}
	if e.audienceChanged {
		change.Audience, e.audienceChanged = e.audience.wire(), false
	}
	return change
}
