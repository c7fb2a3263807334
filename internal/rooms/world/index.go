package world

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/ordered"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// index finds what concerns a few actors, with no pass over all actors or all entities.
type index struct {
	// entities lists those with no position under each part of their audiences, as of the last Settle.
	entities map[addressee]ordered.Set[*record]
	members  map[string]map[string]bool // the actors in each group
	changed  []string                   // the actors whose viewers were set since Settle
}

// addressee is one part of an audience: an actor, a group, or everyone.
type addressee struct {
	name            string
	group, everyone bool
}

// Serial orders entities as they were spawned.
func (e *record) Serial() uint64 { return e.serial }

// Index is for a world that is empty, and will have very many viewers. It costs a
// little at each spawn, and spares [World.FullViews] and [World.Changes] the rest of the room.
func (w *World) Index() {
	w.index = &index{entities: map[addressee]ordered.Set[*record]{}, members: map[string]map[string]bool{}}
}

func addressees(audience *roomdv1.Audience, visit func(addressee)) {
	if audience == nil {
		visit(addressee{everyone: true})
	}
	for _, actor := range audience.GetActors() {
		visit(addressee{name: actor})
	}
	for _, group := range audience.GetGroups() {
		visit(addressee{name: group, group: true})
	}
}

func (x *index) settle(touched []touch) {
	x.changed = emptied(x.changed)
	for i := range touched {
		t := &touched[i]
		if t.layout.placed || t.wasAudience == t.GetAudience() {
			continue
		}
		addressees(t.wasAudience, func(to addressee) {
			set := x.entities[to]
			if set.Remove(t.record); len(set) > 0 {
				x.entities[to] = set
			} else {
				delete(x.entities, to)
			}
		})
		addressees(t.GetAudience(), func(to addressee) {
			set := x.entities[to]
			set.Add(t.record)
			x.entities[to] = set
		})
	}
}

func (x *index) setViewer(actor string, was, groups []string) {
	x.changed = append(x.changed, actor)
	for _, group := range was {
		if delete(x.members[group], actor); len(x.members[group]) == 0 {
			delete(x.members, group)
		}
	}
	for _, group := range groups {
		if x.members[group] == nil {
			x.members[group] = map[string]bool{}
		}
		x.members[group][actor] = true
	}
}

// mayShow lists, in order, at least the entities with no position that some views may see.
func (w *World) mayShow(views []*View) []*record {
	if w.index == nil {
		return w.ordered
	}
	found, groups := slices.Clone(w.index.entities[addressee{everyone: true}]), map[string]bool{}
	for _, v := range views {
		found = append(found, w.index.entities[addressee{name: v.Actor}]...)
		for _, group := range v.groups {
			groups[group] = true
		}
		if v.Spectator {
			groups[entity.Spectators] = true
		}
	}
	for group := range groups {
		found = append(found, w.index.entities[addressee{name: group, group: true}]...)
	}
	return ordered.Of(found)
}

// Members appends an audience's actors, in no order and perhaps twice.
// It reports false if it takes [World.Includes] to tell who they are.
func (w *World) Members(actors []string, audience *roomdv1.Audience) (_ []string, known bool) {
	if audience == nil {
		return nil, false
	}
	for _, group := range audience.GetGroups() {
		if w.index == nil || group == entity.Spectators {
			return nil, false
		}
		for actor := range w.index.members[group] {
			actors = append(actors, actor)
		}
	}
	return append(actors, audience.GetActors()...), true
}

// Affected lists the actors whose views may have changed since Settle, as Members
// does. It reports false if any may have, or if the list would be longer than most.
func (w *World) Affected(most int) (actors []string, known bool) {
	if w.index == nil {
		return nil, false
	}
	actors = slices.Clone(w.index.changed)
	for i := range w.touched {
		t := &w.touched[i]
		if actors, known = w.Members(actors, t.wasAudience); known && t.GetAudience() != t.wasAudience {
			actors, known = w.Members(actors, t.GetAudience())
		}
		if !known || t.layout.placed || len(actors) > most {
			return nil, false
		}
	}
	return actors, true
}
