package room

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/tracker"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// world holds a room's entities. Removed ones stay in the ordered lists at least
// until the turn ends, so that loops over them can remove.
type world struct {
	tables map[*kind]*table
	byID   map[string]*record
	order  []*record
	gone   []*record

	compared []*record // those saved that the game can change through a pointer
	replaced []*record // and those of value kinds that it has set since

	saved          savePoint
	edits          []edit           // staged
	audiences      []audienceChange // since the save
	audienceGrowth int              // in bytes
	unreported     []*record

	rewindTicks uint64 // how far back trails go
	started     bool   // the first report is made
}

// savePoint is the lengths of order and gone, and the entities' size, at the last save.
type savePoint struct{ spawns, removals, bytes int }

type audienceChange struct {
	*record
	was Audience
}

type table struct {
	kind  *kind
	order []*record
	live  int
}

type record struct {
	tracker  tracker.Tracker // from the first save on
	removed  bool
	replaced bool
	id       string
	table    *table
	value    any // a pointer to the kind's struct
	audience Audience

	// If its kind has a position, from its first report on.
	trail     trail
	spawnTick uint64 // 0 if it is older than this instance

	// What has yet to be reported to the platform.
	reported, listed, audienceChanged bool
	unreported                        []*roomdv1.Field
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
	w.table(k) // An undeclared kind must not be mistaken for a missing entity.
	return nil
}

func (w *world) spawn(t *table, id string, value any, audience Audience, limit int) error {
	id = validText(id)
	err := limits.CheckID("its id", id)
	if other := w.byID[id]; other != nil {
		err = fmt.Errorf("an entity of kind %q has that id", other.table.kind.name)
	} else if len(w.byID) >= limit {
		err = fmt.Errorf("the room has %d entities: the limit is %d", len(w.byID), limits.Entities)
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

// replace notes that an entity of a ValueKind has a new value.
func (w *world) replace(e *record) {
	if e.tracker.Started() && !e.replaced {
		e.replaced, w.replaced = true, append(w.replaced, e)
	}
}

func (w *world) remove(e *record) {
	e.removed = true
	e.table.live--
	delete(w.byID, e.id)
	w.gone = append(w.gone, e)
}

func (w *world) setAudience(e *record, audience Audience) {
	if !e.audience.equal(audience) {
		w.audiences = append(w.audiences, audienceChange{e, e.audience})
		if e.tracker.Started() {
			w.audienceGrowth += audience.size() - e.audience.size()
		}
		e.audience = audience
	}
}
