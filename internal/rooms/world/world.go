// Package world is a room's entities, and what each client sees of them.
//
// It is the one place where the platform applies an authority's changes to
// entities, and the one that decides who is sent which. Like package rooms, it
// has no goroutine, socket or clock.
package world

import (
	"errors"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// World is a room's entities, in encoded form, with what has happened to them
// since clients were last updated. The zero value is empty.
type World struct {
	ordered []*record
	byID    map[string]*record
	bytes   int
	stored  bool // its changes come from the log, and were checked when they were made

	touched     []*record // since Settle
	freeHandles []uint32
	handles     uint32

	unlogged unlogged
}

// record is one entity.
type record struct {
	*roomdv1.Entity
	handle uint32

	// Since Settle.
	touched  bool
	was      reach // before the first touch
	reshaped bool  // it is new, or gained a field
	removed  bool
	changed  uint64 // a bit for each field

	// Since MarkLogged.
	unloggedFields uint64
	unlogged       bool
	logged         bool // the log has it
}

// noAudience is the audience of a removed entity.
var noAudience = &roomdv1.Audience{}

// Apply applies changes in order, and keeps parts of them. After an error the
// world is half changed, and must not be stored or shown.
func (w *World) Apply(changes []*roomdv1.EntityChange) error {
	for _, change := range changes {
		if err := w.change(change); err != nil {
			return fmt.Errorf("change entity %q: %w", change.GetId(), err)
		}
	}
	return nil
}

// Replace is Apply for a whole new set of entities.
func (w *World) Replace(entities []*roomdv1.Entity) error {
	for _, e := range w.ordered {
		if !e.removed {
			w.remove(e)
		}
	}
	for _, e := range entities {
		if err := w.spawn(e); err != nil {
			return fmt.Errorf("spawn entity %q: %w", e.GetId(), err)
		}
	}
	return nil
}

// Entities lists a settled world's entities, in the order of their spawning. Later changes alter them in place.
func (w *World) Entities() []*roomdv1.Entity {
	entities := make([]*roomdv1.Entity, len(w.ordered))
	for i, e := range w.ordered {
		entities[i] = e.Entity
	}
	return entities
}

// Bytes is what the entities count toward the limit on declared state.
func (w *World) Bytes() int { return w.bytes }

func (w *World) touch(e *record) {
	if !e.touched {
		e.touched, e.was = true, e.reach()
		w.touched = append(w.touched, e)
	}
	w.unlogged.note(e)
}

func (w *World) change(change *roomdv1.EntityChange) error {
	if change.GetKind() != "" {
		return w.spawn(&roomdv1.Entity{
			Id: change.GetId(), Kind: change.GetKind(), Fields: change.GetFields(), Audience: change.GetAudience(),
		})
	}
	e := w.byID[change.GetId()]
	if e == nil {
		return errors.New("there is no such entity")
	}
	if change.GetRemove() {
		w.remove(e)
		return nil
	}
	w.touch(e)
	if change.GetSetAudience() {
		if err := checkAudience(change.GetAudience()); err != nil && !w.stored {
			return err
		}
		w.bytes += entity.AudienceSize(change.GetAudience().GetActors()) - entity.AudienceSize(e.GetAudience().GetActors())
		e.Audience = change.GetAudience()
	}
	return w.setFields(e, change.GetFields())
}

func (w *World) spawn(spawned *roomdv1.Entity) error {
	if err := w.checkSpawn(spawned); err != nil {
		return err
	}
	fields := spawned.GetFields()
	spawned.Fields = make([]*roomdv1.Field, 0, len(fields))
	e := &record{Entity: spawned, handle: w.newHandle(), touched: true, was: nobody, reshaped: true}
	if w.byID == nil {
		w.byID = map[string]*record{}
	}
	w.byID[e.GetId()] = e
	w.ordered = append(w.ordered, e)
	w.touched = append(w.touched, e)
	w.unlogged.note(e)
	w.bytes += e.size()
	return w.setFields(e, fields)
}

func (w *World) setFields(e *record, fields []*roomdv1.Field) error {
	for _, field := range fields {
		i := slices.IndexFunc(e.Fields, func(f *roomdv1.Field) bool { return f.GetName() == field.GetName() })
		if err := w.checkField(e, field, i < 0); err != nil {
			return err
		}
		if i >= 0 {
			w.bytes += len(field.GetValue()) - len(e.Fields[i].GetValue())
			e.Fields[i] = field
			e.changed |= 1 << i
			e.unloggedFields |= 1 << i
			continue
		}
		w.bytes += entity.FieldSize(field)
		e.unloggedFields |= 1 << len(e.Fields)
		e.Fields = append(e.Fields, field)
		e.reshaped = true
	}
	return nil
}

func (w *World) remove(e *record) {
	w.touch(e)
	w.bytes -= e.size()
	w.unlogged.noteRemoval(e)
	delete(w.byID, e.GetId())
	e.removed, e.Audience = true, noAudience
}

// newHandle reuses handles, since small numbers encode shorter.
func (w *World) newHandle() uint32 {
	if n := len(w.freeHandles); n > 0 {
		handle := w.freeHandles[n-1]
		w.freeHandles = w.freeHandles[:n-1]
		return handle
	}
	w.handles++
	return w.handles
}

// Settle records that every viewer has been sent the changes so far.
func (w *World) Settle() {
	anyRemoved := false
	for _, e := range w.touched {
		if e.removed {
			anyRemoved = true
			w.freeHandles = append(w.freeHandles, e.handle)
		}
		e.touched, e.changed, e.reshaped = false, 0, false
	}
	clear(w.touched)
	w.touched = w.touched[:0]
	if anyRemoved {
		w.ordered = slices.DeleteFunc(w.ordered, func(e *record) bool { return e.removed })
	}
}

func (e *record) size() int {
	return entity.Size(e.GetId(), e.GetKind(), e.GetAudience().GetActors(), e.GetFields())
}
