package client

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Callbacks are what a [Watcher] calls, with an entity's fields decoded into a T. Any may be nil.
type Callbacks[T any] struct {
	Added func(id string, now T)
	// Changed gets as before the value that the last callback for the entity got.
	Changed func(id string, now, before T)
	// Removed gets [Hidden] or [Removed]. After a resume or [Lagged], whatever is missing counts as hidden.
	Removed func(id string, last T, why Op)
}

// Watcher calls back once for each change to the entities of one kind, through
// reconnects, failovers and dropped events. It is for one session and one goroutine.
type Watcher[T any] struct {
	kind      string
	callbacks Callbacks[T]
	view      *View        // the last that it was given
	told      map[string]T // by id
}

// Watch makes a watcher of a kind. Give it the session's events with [Watcher.Handle].
func Watch[T any](kind string, callbacks Callbacks[T]) *Watcher[T] {
	return &Watcher[T]{kind: kind, callbacks: callbacks, told: map[string]T{}}
}

// Handle makes the calls that an event brings. Give it every event from any point on:
// at the first that has a view, Added runs for each entity in view. If fields do not
// decode into a T, it skips that change, makes the other calls, and returns the error.
func (w *Watcher[T]) Handle(event Event) error {
	var changes []Change
	switch event := event.(type) {
	case Updated:
		if changes = event.Changes; w.view == nil {
			changes = differences(&View{}, event.View)
		}
		w.view = event.View
	case Lagged:
		changes, w.view = differences(cmp.Or(w.view, &View{}), event.View), event.View
	}
	var failures []error
	for _, change := range changes {
		if change.Entity.Kind == w.kind {
			failures = append(failures, w.tell(change))
		}
	}
	return errors.Join(failures...)
}

func (w *Watcher[T]) tell(change Change) error {
	id := change.Entity.ID
	before, known := w.told[id]
	if change.Op == Hidden || change.Op == Removed {
		delete(w.told, id)
		if known && w.callbacks.Removed != nil {
			w.callbacks.Removed(id, before, change.Op)
		}
		return nil
	}
	var now T
	if err := change.Entity.Decode(&now); err != nil {
		return err
	}
	w.told[id] = now
	switch {
	case known && w.callbacks.Changed != nil:
		w.callbacks.Changed(id, now, before)
	case !known && w.callbacks.Added != nil:
		w.callbacks.Added(id, now)
	}
	return nil
}

// differences lists the changes that lead from one view to another.
func differences(before, after *View) (changes []Change) {
	for old := range before.All() {
		if now, ok := after.Get(old.ID); !ok || now.Kind != old.Kind {
			changes = append(changes, Change{Op: Hidden, Entity: old})
		}
	}
	for now := range after.All() {
		if old, ok := before.Get(now.ID); !ok || now.Kind != old.Kind {
			changes = append(changes, Change{Op: Shown, Entity: now})
		} else if !slices.EqualFunc(old.fields, now.fields, sameField) {
			changes = append(changes, Change{Op: Changed, Entity: now})
		}
	}
	return changes
}

func sameField(a, b *roomdv1.Field) bool {
	return a.GetName() == b.GetName() && bytes.Equal(a.GetValue(), b.GetValue())
}
