package world

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// viewers is each actor's groups, and where it looks from.
type viewers struct {
	byActor       map[string]viewer
	followers     map[string]int // how many look from each entity, by its id
	radiusChanged bool           // since Settle
}

type viewer struct {
	*roomdv1.Viewer      // replaced, never changed in place
	left            bool // its point is where its entity was removed, which the authority does not know
}

func (vs *viewers) list() (list []*roomdv1.Viewer) {
	for _, actor := range slices.Sorted(maps.Keys(vs.byActor)) {
		list = append(list, vs.byActor[actor].Viewer)
	}
	return list
}

func (w *World) setViewers(list []*roomdv1.Viewer) error {
	for _, v := range list {
		if err := entity.CheckViewer(v); err != nil && !w.stored {
			return fmt.Errorf("set the viewer %.80q: %w", v.GetActor(), err)
		}
		old := w.viewers.byActor[v.GetActor()]
		if v.GetEntity() != "" && v.GetEntity() == old.GetEntity() && (old.left || len(v.GetPoint()) == 0) && !w.stored {
			w.setViewer(viewer{withPoint(v, old.GetPoint()), old.left})
		} else {
			w.setViewer(viewer{Viewer: v})
		}
	}
	if n := len(w.viewers.byActor); n > limits.Viewers && !w.stored {
		return fmt.Errorf("the room has %d viewers: the limit is %d, so remove an actor's when it leaves", n, limits.Viewers)
	}
	return nil
}

func (w *World) replaceViewers(list []*roomdv1.Viewer) error {
	gone := maps.Clone(w.viewers.byActor)
	for _, v := range list {
		delete(gone, v.GetActor())
	}
	for actor := range gone {
		w.setViewer(viewer{Viewer: &roomdv1.Viewer{Actor: actor}})
	}
	return w.setViewers(list)
}

func withPoint(v *roomdv1.Viewer, at []float64) *roomdv1.Viewer {
	if !slices.Equal(v.GetPoint(), at) {
		v = proto.CloneOf(v)
		v.Point = at
	}
	return v
}

func (w *World) setViewer(v viewer) {
	vs, actor := &w.viewers, v.GetActor()
	if vs.byActor == nil {
		vs.byActor, vs.followers = map[string]viewer{}, map[string]int{}
	}
	old := vs.byActor[actor]
	if id := old.GetEntity(); id != "" {
		if vs.followers[id]--; vs.followers[id] == 0 {
			delete(vs.followers, id)
		}
	}
	if id := v.GetEntity(); id != "" {
		vs.followers[id]++
	}
	if vs.byActor[actor] = v; entity.IsBlank(v.Viewer) {
		delete(vs.byActor, actor)
	}
	w.bytes += entity.ViewerSize(vs.byActor[actor].Viewer) - entity.ViewerSize(old.Viewer)
	vs.radiusChanged = vs.radiusChanged || v.GetRadius() != old.GetRadius()
	w.unlogged.noteViewer(v.Viewer)
	if w.index != nil {
		w.index.setViewer(actor, old.GetGroups(), v.GetGroups())
	}
}

// leaveFollowers has those who look from an entity that is being removed stay where it is.
func (w *World) leaveFollowers(e *record) {
	if e.cell == nil || w.viewers.followers[e.GetId()] == 0 {
		return
	}
	at := e.position()
	for _, v := range w.viewers.byActor {
		if v.GetEntity() == e.GetId() {
			w.setViewer(viewer{withPoint(v.Viewer, []float64{at.x, at.y, at.z}[:len(e.layout.position)]), true})
		}
	}
}

// leaveFollowersOfMissing is leaveFollowers for the entities that a whole state lacks.
func (w *World) leaveFollowersOfMissing(kept []*roomdv1.Entity) {
	missing := maps.Clone(w.viewers.followers)
	for _, e := range kept {
		delete(missing, e.GetId())
	}
	for id := range missing {
		if e := w.byID[id]; e != nil {
			w.leaveFollowers(e)
		}
	}
}

// usualRadius is the one that nine in ten of those with a limit are within, or 0. Cells that
// are too large cost a viewer little, but with small ones a large radius goes through them all.
func (vs *viewers) usualRadius() float64 {
	var radii []float64
	for _, v := range vs.byActor {
		if v.GetRadius() > 0 {
			radii = append(radii, v.GetRadius())
		}
	}
	if slices.Sort(radii); len(radii) == 0 {
		return 0
	}
	return radii[len(radii)*9/10]
}

func (w *World) sightOf(v *roomdv1.Viewer) sight {
	if v.GetRadius() < 0 {
		return boundless
	}
	if e := w.byID[v.GetEntity()]; e != nil && e.cell != nil {
		return sightFrom(e.position(), v.GetRadius())
	}
	if len(v.GetPoint()) == 0 {
		return blind
	}
	return sightFrom(pointOf(v.GetPoint()), v.GetRadius())
}

// Looks reports whether an actor has somewhere to look from, and gives the id of the entity that it should follow, if any.
func (w *World) Looks(actor string) (from string, _ bool) {
	v := w.viewers.byActor[actor].Viewer
	return v.GetEntity(), w.sightOf(v) != blind
}

// HasPlacedEntity reports whether some entity is at a position.
func (w *World) HasPlacedEntity() bool {
	return slices.ContainsFunc(w.ordered, func(e *record) bool { return e.cell != nil })
}

// Includes reports whether an audience has an actor in it. Nil is everyone.
func (w *World) Includes(audience *roomdv1.Audience, actor string, spectator bool) bool {
	return audience == nil || includes(audience, actor, spectator, w.viewers.byActor[actor].GetGroups())
}

func includes(audience *roomdv1.Audience, actor string, spectator bool, groups []string) bool {
	if audience == nil || slices.Contains(audience.GetActors(), actor) {
		return true
	}
	return slices.ContainsFunc(audience.GetGroups(), func(group string) bool {
		return spectator && group == entity.Spectators || slices.Contains(groups, group)
	})
}
