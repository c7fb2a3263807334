package client

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// View is what a session could see at one tick. It never changes, so any
// goroutine may keep and read it.
type View struct {
	Epoch uint32
	// Tick may go back when Epoch rises.
	Tick uint64
	// Time is the room's clock, which stands still while the room has no authority.
	Time time.Duration
	// LastInput is the last of the session's inputs that the view reflects, or 0.
	LastInput uint32

	entities []*replica.Entity
	places   func() map[string]int // built on demand, and shared by views with the same members
}

// Len counts the entities in view.
func (v *View) Len() int { return len(v.entities) }

// Get finds an entity by id.
func (v *View) Get(id string) (Entity, bool) {
	if v.Len() == 0 {
		return Entity{}, false
	}
	at, ok := v.places()[id]
	if !ok {
		return Entity{}, false
	}
	return entityOf(v.entities[at]), true
}

// All yields the entities in the order in which they came into view.
func (v *View) All() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for _, seen := range v.entities {
			if !yield(entityOf(seen)) {
				return
			}
		}
	}
}

// Entity is one piece of a room's declared state, as it was at one tick.
type Entity struct {
	ID   string
	Kind string

	fields []*roomdv1.Field
}

func entityOf(seen *replica.Entity) Entity {
	return Entity{ID: seen.ID, Kind: seen.Kind, fields: seen.Fields}
}

// Decode fills v, a pointer to a struct or a map, from the fields by name.
func (e Entity) Decode(v any) error {
	return (&replica.Entity{ID: e.ID, Kind: e.Kind, Fields: e.fields}).Decode(v)
}

// MarshalJSON renders the entity as {"kind":KIND,"fields":{NAME:VALUE}}.
func (e Entity) MarshalJSON() ([]byte, error) {
	fields := make(map[string]Value, len(e.fields))
	for _, field := range e.fields {
		fields[field.GetName()] = field.GetValue()
	}
	text, err := json.Marshal(struct {
		Kind   string           `json:"kind"`
		Fields map[string]Value `json:"fields"`
	}{e.Kind, fields})
	if err != nil {
		return nil, fmt.Errorf("render entity %q: %w", e.ID, err)
	}
	return text, nil
}

// Change is one difference between a view and the one before it. An update has one for
// each entity, so an id that was spawned again has two: the old entity goes first.
type Change struct {
	Op Op
	// Entity is the new value, or the last one seen if it is hidden or removed.
	Entity Entity
}

// Op is what happened to an entity in a view.
type Op string

// The things that can happen to an entity in a view.
const (
	// Shown means that it came into view.
	Shown Op = "shown"
	// Changed means that some of its fields have new values.
	Changed Op = "changed"
	// Hidden means that it left the view, and may still exist.
	Hidden Op = "hidden"
	// Removed means that it no longer exists.
	Removed Op = "removed"
)

var ops = [...]Op{replica.Shown: Shown, replica.Changed: Changed, replica.Hidden: Hidden, replica.Removed: Removed}

// About how many bytes an unread update keeps alive for each entity in view, and for each that changed.
const (
	entityWeight = 8
	changeWeight = 256
)

// update applies an update and publishes the view that results.
func (c *core) update(u *roomdv1.Update, now time.Time) *Error {
	if c.awaitsView && !u.GetFull() {
		return nil
	}
	applied, err := c.replica.Apply(u)
	if err != nil {
		// A new connection brings a full view.
		return refusal(ErrUnavailable, "%v", err)
	}
	view := &View{
		Epoch:     c.hello.GetEpoch(),
		Tick:      u.GetTick(),
		Time:      time.Duration(u.GetTimeMs()) * time.Millisecond,
		LastInput: u.GetLastInput(),
	}
	changes, sameMembers := make([]Change, len(applied)), !u.GetFull()
	for i, change := range applied {
		changes[i] = Change{Op: ops[change.Op], Entity: entityOf(change.Entity)}
		sameMembers = sameMembers && change.Op == replica.Changed
	}
	if sameMembers {
		view.entities, view.places = slices.Clone(c.view.entities), c.view.places
		for _, change := range applied {
			view.entities[view.places()[change.ID]] = change.Entity
		}
	} else {
		view.entities = slices.AppendSeq(make([]*replica.Entity, 0, c.replica.Len()), c.replica.All())
		view.places = placesOf(view.entities)
	}
	c.view, c.awaitsView = view, false
	c.timing.updated(Updated{View: view, Changes: changes}, u.GetWaitingSteps(), now.Sub(c.started))
	c.events.push(Updated{View: view, Changes: changes}, proto.Size(u)+view.Len()*entityWeight+len(changes)*changeWeight)
	return nil
}

func placesOf(entities []*replica.Entity) func() map[string]int {
	return sync.OnceValue(func() map[string]int {
		places := make(map[string]int, len(entities))
		for at, seen := range entities {
			places[seen.ID] = at
		}
		return places
	})
}
