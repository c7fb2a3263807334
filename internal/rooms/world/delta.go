package world

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/edit"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// entityMemory is roughly what the smallest entity takes in memory.
const entityMemory = 256

// unlogged is what has happened since MarkLogged.
type unlogged struct {
	tracked  bool
	entities []unloggedEntity
	fields   []*roomdv1.Field // of those entities, as the log has them
	removals []string
	garbage  int // bytes of the removed ones in entities

	viewers     map[string]*roomdv1.Viewer
	viewersGone int
}

type unloggedEntity struct {
	*record
	from, to int // its part of unlogged.fields
}

func (u *unlogged) note(e *record) {
	if u.tracked && !e.unlogged {
		from := len(u.fields)
		e.unlogged, u.fields = true, append(u.fields, e.Fields...)
		u.entities = append(u.entities, unloggedEntity{e, from, len(u.fields)})
	}
}

func (u *unlogged) noteRemoval(e *record) {
	if u.tracked {
		u.garbage += entityMemory + e.size()
	}
	if e.logged {
		u.removals = append(u.removals, e.GetId())
	}
}

func (u *unlogged) noteViewer(v *roomdv1.Viewer) {
	if !u.tracked {
		return
	}
	if u.viewers == nil {
		u.viewers = map[string]*roomdv1.Viewer{}
	}
	if u.viewers[v.GetActor()] = v; entity.IsBlank(v) {
		u.viewersGone, u.garbage = u.viewersGone+1, u.garbage+entityMemory+len(v.GetActor())
	}
}

// TrackDeltas has the world keep what WriteDelta needs, from now on.
func (w *World) TrackDeltas() { w.unlogged.tracked = true }

// Removals counts the entities and viewers that the next delta would list as removed.
func (w *World) Removals() int { return len(w.unlogged.removals) + w.unlogged.viewersGone }

// Garbage is roughly the memory of what was removed, and is kept until MarkLogged.
func (w *World) Garbage() int { return w.unlogged.garbage }

// WriteDelta adds to a delta what has happened to the entities and viewers since MarkLogged.
func (w *World) WriteDelta(delta *clusterpb.Delta) {
	u := &w.unlogged
	delta.Removed = u.removals
	for _, e := range u.entities {
		if e.removed {
			continue
		}
		change, old := &roomdv1.EntityChange{Id: e.GetId(), Audience: e.GetAudience()}, u.fields[e.from:e.to]
		if !e.logged {
			change.Kind = e.GetKind()
		}
		for i := range entity.Bits(e.unloggedFields) {
			var splices []byte
			if i < len(old) {
				splices = edit.Diff(old[i].GetValue(), e.Fields[i].GetValue())
			}
			if splices == nil || len(splices)+len(e.GetId()) > len(e.Fields[i].GetValue()) {
				change.Fields = append(change.Fields, e.Fields[i])
			} else {
				delta.Spliced = append(delta.Spliced, &clusterpb.FieldSplices{Entity: e.GetId(), Field: e.Fields[i].GetName(), Splices: splices})
			}
		}
		delta.Entities = append(delta.Entities, change)
	}
	for _, actor := range slices.Sorted(maps.Keys(u.viewers)) {
		delta.Viewers = append(delta.Viewers, u.viewers[actor])
	}
}

// MarkLogged records that an entry has been cut with the world as it is.
func (w *World) MarkLogged() {
	u := &w.unlogged
	for _, e := range u.entities {
		e.unlogged, e.logged, e.unloggedFields = false, true, 0
	}
	*u = unlogged{tracked: u.tracked, entities: emptied(u.entities), fields: emptied(u.fields)}
}

// Replay brings a snapshot's entities and viewers to where the deltas after it leave
// them. It holds them to no limit, since a later release must read whatever was stored.
func Replay(state *roomdv1.State, deltas []*clusterpb.Delta) error {
	w := World{stored: true}
	if err := w.Replace(state); err != nil {
		return err
	}
	for _, delta := range deltas {
		if err := w.replay(delta); err != nil {
			return fmt.Errorf("replay an entry: %w", err)
		}
	}
	w.Settle()
	w.Store(state)
	return nil
}

func (w *World) replay(delta *clusterpb.Delta) error {
	for _, id := range delta.GetRemoved() {
		if e := w.byID[id]; e != nil {
			w.remove(e)
		}
	}
	for _, change := range delta.GetEntities() {
		change.SetAudience = true // a delta always has it
	}
	if err := w.Apply(delta.GetEntities(), delta.GetViewers()); err != nil {
		return err
	}
	for _, spliced := range delta.GetSpliced() {
		if err := w.splice(spliced); err != nil {
			return fmt.Errorf("field %q of entity %q: %w", spliced.GetField(), spliced.GetEntity(), err)
		}
	}
	return nil
}

func (w *World) splice(spliced *clusterpb.FieldSplices) error {
	if e := w.byID[spliced.GetEntity()]; e != nil {
		for i, field := range e.Fields {
			if field.GetName() == spliced.GetField() {
				data, err := edit.Apply(field.GetValue(), spliced.GetSplices(), 0)
				e.Fields[i] = &roomdv1.Field{Name: field.GetName(), Value: data}
				return err
			}
		}
	}
	return errors.New("there is no such field")
}
