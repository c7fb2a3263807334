package room

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/tracker"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// A change to an entity is first found by stage, then kept by save or taken back
// by undo, and at the end of the turn handed to the platform by report.

// edit is a change that stage has found.
type edit struct {
	*record
	fields []*roomdv1.Field
}

// stage finds what has changed since the last save, and returns the size that the entities would then have.
func (w *world) stage() (size int) {
	size = w.saved.bytes
	for _, changeable := range [...][]*record{w.compared, w.replaced} {
		for _, e := range changeable {
			if e.tracker.Touched() && !e.removed {
				fields, growth := e.tracker.Changed()
				w.edits, size = append(w.edits, edit{e, fields}), size+growth
			}
		}
	}
	for _, e := range w.order[w.saved.spawns:] {
		e.tracker = e.table.kind.codec.Track(e.value)
		size += e.size()
	}
	for _, e := range w.gone[w.saved.removals:] {
		size -= e.size()
	}
	return size + w.audienceGrowth
}

// measure is the size that stage would return, with nothing staged.
func (w *world) measure() int {
	size := w.stage()
	w.edits = emptied(w.edits)
	for _, e := range w.order[w.saved.spawns:] {
		e.tracker = tracker.Tracker{}
	}
	return size
}

func (e *record) size() int {
	return entity.Size(e.id, e.table.kind.name, e.audience.size(), e.tracker.Fields())
}

// save keeps what stage has just found.
func (w *world) save(size int) {
	for _, edit := range w.edits {
		if edit.tracker.Save(edit.fields); len(edit.fields) > 0 {
			edit.unreported = merge(edit.unreported, edit.fields)
			w.list(edit.record)
		}
	}
	for _, e := range w.order[w.saved.spawns:] {
		if w.list(e); !e.table.kind.byValue {
			w.compared = append(w.compared, e)
		}
	}
	for _, shown := range w.audiences {
		shown.audienceChanged = true
		w.list(shown.record)
	}
	w.saved = savePoint{len(w.order), len(w.gone), size}
	w.forgetEdits()
}

func merge(older, newer []*roomdv1.Field) []*roomdv1.Field {
	if len(older) == 0 {
		return newer
	}
	return append(slices.DeleteFunc(older, func(old *roomdv1.Field) bool {
		return slices.ContainsFunc(newer, func(field *roomdv1.Field) bool { return field.GetName() == old.GetName() })
	}), newer...)
}

func (w *world) list(e *record) {
	if !e.listed {
		e.listed, w.unreported = true, append(w.unreported, e)
	}
}

func (w *world) forgetEdits() {
	for _, e := range w.replaced {
		e.replaced = false
	}
	w.edits, w.replaced, w.audiences, w.audienceGrowth = emptied(w.edits), emptied(w.replaced), nil, 0
}

// emptied keeps a short list's memory for the next turn, and nothing that it pointed to.
func emptied[T any](list []T) []T {
	if cap(list) > 1024 {
		return nil
	}
	clear(list)
	return list[:0]
}

// undo goes back to the last save. Every pointer that was valid then is valid again.
func (w *world) undo() {
	for _, shown := range slices.Backward(w.audiences) {
		shown.audience = shown.was
	}
	for _, e := range w.gone[w.saved.removals:] {
		e.removed = false
		e.table.live++
	}
	for _, e := range slices.Backward(w.order[w.saved.spawns:]) {
		delete(w.byID, e.id)
		e.table.order = slices.Delete(e.table.order, len(e.table.order)-1, len(e.table.order))
		e.table.live--
		e.removed = true
	}
	for _, e := range w.gone[w.saved.removals:] {
		if !e.removed {
			w.byID[e.id] = e
		}
	}
	w.order, w.gone = slices.Delete(w.order, w.saved.spawns, len(w.order)), slices.Delete(w.gone, w.saved.removals, len(w.gone))
	for _, changeable := range [...][]*record{w.compared, w.replaced} {
		for _, e := range changeable {
			if e.tracker.Touched() && !e.removed {
				e.tracker.Restore()
			}
		}
	}
	w.forgetEdits()
}

// report lists what has been saved since the last call. Removals come first, so
// that an id is free again before it is spawned anew.
func (w *world) report(tick uint64) []*roomdv1.EntityChange {
	changes := slices.Grow([]*roomdv1.EntityChange(nil), len(w.gone)+len(w.unreported))
	for _, e := range w.gone {
		if e.reported {
			changes = append(changes, &roomdv1.EntityChange{Id: e.id, Remove: true})
		}
	}
	w.compact()
	block := make([]roomdv1.EntityChange, len(w.unreported)) // the platform keeps none of them
	for i, e := range w.unreported {
		if !e.removed {
			w.leaveFootprint(e, tick)
			changes = append(changes, e.report(&block[i]))
		}
	}
	w.unreported, w.started = emptied(w.unreported), true
	return changes
}

func (e *record) report(change *roomdv1.EntityChange) *roomdv1.EntityChange {
	change.Id, change.Fields, change.SetAudience = e.id, e.unreported, e.audienceChanged
	if !e.reported {
		change.Kind, change.Fields, change.SetAudience = e.table.kind.name, e.tracker.Fields(), true
	}
	if change.GetSetAudience() {
		change.Audience = e.audience.wire()
	}
	e.reported, e.listed, e.unreported, e.audienceChanged = true, false, nil, false
	return change
}

// reportAnew has the next report spawn every entity. All must be saved.
func (w *world) reportAnew() {
	w.unreported = slices.Clone(w.order)
	for _, e := range w.order {
		e.reported, e.listed = false, true
	}
}

// worthCompacting waits until a list has enough dead items that each removal pays for only a few steps.
func worthCompacting(length, live int) bool { return length-live > live/16 }

func (w *world) compact() {
	if len(w.gone) == 0 {
		return
	}
	removed := func(e *record) bool { return e.removed }
	w.gone, w.saved.removals, w.compared = nil, 0, slices.DeleteFunc(w.compared, removed)
	if !worthCompacting(len(w.order), len(w.byID)) {
		return
	}
	w.order = slices.DeleteFunc(w.order, removed)
	w.saved.spawns = len(w.order)
	for _, t := range w.tables {
		if len(t.order) > t.live {
			t.order = slices.DeleteFunc(t.order, removed)
		}
	}
}
