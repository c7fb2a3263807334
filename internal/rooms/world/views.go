package world

import (
	"math/bits"
	"slices"

	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Viewer is one client's view of a world. It begins with [World.FullViews], and
// must then be given to every call of [World.Changes].
type Viewer struct {
	Actor string
	// visible is what the client has in view, apart from the entities that everyone sees.
	visible map[*record]struct{}
}

// maySee is the one rule for what a viewer is sent.
func (v *Viewer) maySee(e *record) bool { return Includes(e.GetAudience(), v.Actor) }

// follow brings the viewer's set up to date with an entity, and reports whether
// the viewer had it in that set before, and whether it sees it now.
func (v *Viewer) follow(e *record) (had, sees bool) {
	_, had = v.visible[e]
	sees = v.maySee(e)
	switch keep := sees && e.reach() == some; {
	case had && !keep:
		delete(v.visible, e)
	case keep && v.visible == nil:
		v.visible = map[*record]struct{}{e: {}}
	case keep && !had:
		v.visible[e] = struct{}{}
	}
	return had, sees
}

// Includes reports whether an audience has an actor in it. Nil is everyone.
func Includes(audience *roomdv1.Audience, actor string) bool {
	return audience == nil || slices.Contains(audience.GetActors(), actor)
}

// reach is who may see an entity. Only `some` needs a check for each viewer.
type reach uint8

const (
	nobody reach = iota
	some
	everyone
)

func (e *record) reach() reach {
	switch audience := e.GetAudience(); {
	case audience == nil:
		return everyone
	case len(audience.GetActors()) == 0:
		return nobody
	}
	return some
}

// Updates is what some viewers are to be sent: one part for all of them, and for each a part of its own.
type Updates struct {
	shared  part
	private []*part // by viewer; nil if none has any
}

// Empty reports whether the shared part has nothing about any entity.
func (u *Updates) Empty() bool { return !u.shared.filled }

// Shared returns the part that is for all of the viewers.
func (u *Updates) Shared() *roomdv1.Update { return u.shared.finish() }

// Private returns the part that is only for viewer i, or nil.
func (u *Updates) Private(i int) *roomdv1.Update {
	if u.private == nil || u.private[i] == nil {
		return nil
	}
	return u.private[i].finish()
}

func (u *Updates) add(e *record, was reach, viewers []*Viewer) {
	if now := e.reach(); was != some && now != some {
		u.shared.add(e, was == everyone, now == everyone)
		return
	}
	if u.private == nil {
		u.private = make([]*part, len(viewers))
	}
	for i, v := range viewers {
		had, sees := v.follow(e)
		saw := had || was == everyone
		if !changedInView(e, saw, sees) {
			continue
		}
		if u.private[i] == nil {
			u.private[i] = new(part)
		}
		u.private[i].add(e, saw, sees)
	}
}

// Changes returns what has changed in each view since the last Settle.
func (w *World) Changes(viewers []*Viewer) *Updates {
	u := &Updates{shared: part{changed: make([]byte, 0, 16*len(w.touched))}}
	for _, e := range w.touched {
		u.add(e, e.was, viewers)
	}
	return u
}

// FullViews returns all that each viewer may see. The world must be settled.
func (w *World) FullViews(viewers []*Viewer) *Updates {
	u := &Updates{shared: part{update: roomdv1.Update{Full: true}}}
	for _, v := range viewers {
		v.visible = nil
	}
	for _, e := range w.ordered {
		u.add(e, nobody, viewers)
	}
	return u
}

// part is one audience's part of an update.
type part struct {
	update  roomdv1.Update
	changed []byte
	filled  bool
}

func changedInView(e *record, saw, sees bool) bool {
	return saw != sees || sees && (e.reshaped || e.changed != 0)
}

// add notes what happened to an entity, for viewers who saw it before or see it now.
func (p *part) add(e *record, saw, sees bool) {
	switch {
	case !changedInView(e, saw, sees):
		return
	case sees && (!saw || e.reshaped):
		p.update.Shown = append(p.update.Shown, &roomdv1.ShownEntity{Handle: e.handle, Id: e.GetId(), Kind: e.GetKind(), Fields: e.GetFields()})
	case sees:
		p.changed = entity.AppendChange(p.changed, e.handle, e.changed)
		for mask := e.changed; mask != 0; mask &= mask - 1 {
			p.changed = append(p.changed, e.Fields[bits.TrailingZeros64(mask)].GetValue()...)
		}
	case e.removed:
		p.update.Removed = append(p.update.Removed, e.handle)
	default:
		p.update.Hidden = append(p.update.Hidden, e.handle)
	}
	p.filled = true
}

func (p *part) finish() *roomdv1.Update {
	if len(p.changed) > 0 {
		p.update.Changed = [][]byte{p.changed}
	}
	return &p.update
}
