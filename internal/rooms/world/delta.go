package world

import (
	"fmt"
	"math/bits"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// entityMemory is roughly what the smallest entity takes in memory.
const entityMemory = 256

// unlogged is what has happened since MarkLogged.
type unlogged struct {
	tracked  bool
	entities []*record
	removals []string
	garbage  int // bytes of the removed ones in entities
}

func (u *unlogged) note(e *record) {
	if u.tracked && !e.unlogged {
		e.unlogged, u.entities = true, append(u.entities, e)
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

// TrackDeltas has the world keep what WriteDelta needs, from now on.
func (w *World) TrackDeltas() { w.unlogged.tracked = true }

// Removals counts the entities that the next delta would list as removed.
func (w *World) Removals() int { return len(w.unlogged.removals) }

// Garbage is roughly the memory of the removed entities that are kept until MarkLogged.
func (w *World) Garbage() int { return w.unlogged.garbage }

// WriteDelta adds to a delta what has happened to the entities since MarkLogged.
func (w *World) WriteDelta(delta *clusterpb.Delta) {
	delta.Removed = w.unlogged.removals
	for _, e := range w.unlogged.entities {
		if e.removed {
			continue
		}
		change := &roomdv1.EntityChange{Id: e.GetId(), Audience: e.GetAudience()}
		if !e.logged {
			change.Kind = e.GetKind()
		}
		for mask := e.unloggedFields; mask != 0; mask &= mask - 1 {
			change.Fields = append(change.Fields, e.Fields[bits.TrailingZeros64(mask)])
		}
		delta.Entities = append(delta.Entities, change)
	}
}

// MarkLogged records that an entry has been cut with the entities as they are.
func (w *World) MarkLogged() {
	u := &w.unlogged
	for _, e := range u.entities {
		e.unlogged, e.logged, e.unloggedFields = false, true, 0
	}
	clear(u.entities)
	u.entities, u.removals, u.garbage = u.entities[:0], nil, 0
}

// Replay returns a snapshot's entities as the deltas after it leave them. It
// holds them to no limit, since a later release must read whatever was stored.
func Replay(entities []*roomdv1.Entity, deltas []*clusterpb.Delta) ([]*roomdv1.Entity, error) {
	w := World{stored: true}
	if err := w.Replace(entities); err != nil {
		return nil, err
	}
	for _, delta := range deltas {
		for _, id := range delta.GetRemoved() {
			if e := w.byID[id]; e != nil {
				w.remove(e)
			}
		}
		for _, change := range delta.GetEntities() {
			change.SetAudience = true // a delta always has it
		}
		if err := w.Apply(delta.GetEntities()); err != nil {
			return nil, fmt.Errorf("replay an entry: %w", err)
		}
	}
	w.Settle()
	return w.Entities(), nil
}
