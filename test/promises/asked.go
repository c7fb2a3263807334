package promises

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	game "github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

func askedOnce(h *History) error {
	requests, err := h.requests()
	if err != nil {
		return err
	}
	// What is only overdue comes last, since it may follow from any other breach.
	for _, check := range []func(*asked, *History) error{(*asked).atMostOnce, (*asked).repliedTruly, (*asked).finished} {
		for _, a := range requests {
			if err := check(a, h); err != nil {
				return fmt.Errorf("%s %w", a, err)
			}
		}
	}
	for _, r := range h.rooms {
		if err := h.keptMovers(r); err != nil {
			return fmt.Errorf("room %s %w", r.id, err)
		}
	}
	return nil
}

func (a *asked) atMostOnce(*History) error {
	if len(a.made) > 1 {
		return fmt.Errorf("created room %s and room %s", a.made[0].id, a.made[1].id)
	}
	// A command that a room closed without running is free to go to the next room with its key.
	neverRan := func(r *room) bool { return r.ending() != nil && r.got[a.ID].seq > r.ran }
	if reached := slices.DeleteFunc(slices.Clone(a.reached), neverRan); len(reached) > 1 {
		return fmt.Errorf("went to room %s and to room %s", reached[0].id, reached[1].id)
	}
	for i, n := range a.seen {
		// A payload goes to one arrival or to one no-show.
		same := func(m note) bool {
			return m.Actor == n.Actor && (m.What == n.What || m.Actor != "") && !a.mayBeUndone(m) && !a.mayBeUndone(n)
		}
		if j := slices.IndexFunc(a.seen[:i], same); j >= 0 {
			return fmt.Errorf("took effect twice: %+v in room %s, and %+v in room %s", a.seen[j].Note, a.seen[j].in.id, n.Note, n.in.id)
		}
	}
	return nil
}

// mayBeUndone reports whether a note is of an arrival whose seat may have been lost unstored, with a host or with the
// authority's connection. An external authority keeps its state then, and so its note of a join that has to be made again.
func (a *asked) mayBeUndone(n note) bool {
	undoes := func(m note) bool { return m.What == probe.NoteExpired && m.Actor == n.Actor && m.when == n.when }
	return n.What == probe.NoteArrived && roomtype.Delegated(n.in.declared) &&
		(n.epoch > n.in.got[a.ID].epoch || slices.ContainsFunc(n.in.notes, undoes))
}

func (r *room) wasRefused() bool {
	return r.ending().GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED
}

// effect finds where and when the request did what it asked. The room is nil for a call.
func (a *asked) effect() (in *room, when moment, found bool) {
	switch a.Ask.Kind {
	case "call":
		if len(a.calls) > 0 && !a.Ask.Refuse {
			return nil, a.calls[0].when, true
		}
	case "create":
		if len(a.made) > 0 && !a.made[0].wasRefused() {
			return a.made[0], a.made[0].claimed, true
		}
	case "command":
		if i := slices.IndexFunc(a.seen, func(n note) bool { return n.What == probe.NoteCommand }); i >= 0 {
			return a.seen[i].in, a.seen[i].when, true
		}
	case "reserve", "move":
		if len(a.reached) > 0 && !a.reached[0].got[a.ID].refused {
			return a.reached[0], a.reached[0].got[a.ID].when, true
		}
	}
	return nil, 0, false
}

func (a *asked) repliedTruly(h *History) error {
	if a.reply == nil || a.Ask.Kind == "watch" {
		return nil
	}
	if err := a.namedArrivals(h); err != nil {
		return err
	}
	in, when, found := a.effect()
	switch reply, kind := a.reply, a.Ask.Kind; {
	case reply.Failure == string(game.FailureTimedOut):
	case reply.Failure != "" && found:
		return fmt.Errorf("failed as %s, and took effect", reply.Failure)
	case reply.Failure != "":
	case kind == "create" && a.Ask.Key != "":
		if far := h.byID[reply.Room]; far == nil || far.spec.GetKey() != a.Ask.Key {
			return fmt.Errorf("was given room %q, which does not have its key", reply.Room)
		}
	case kind == "move" && !found && len(reply.Arrived) == 0 && !slices.ContainsFunc(a.Ask.Actors, a.in.seatedAt(a.when)):
	case !found || !h.before(when, reply.when):
		return errors.New("was done, said its reply, and had taken no effect")
	case in != nil && in.id != reply.Room:
		return fmt.Errorf("took effect in room %s, and its reply names %q", in.id, reply.Room)
	case (kind == "call" || kind == "command") && reply.Answer != a.Mark:
		return fmt.Errorf("got the answer %q, and not its own", reply.Answer)
	}
	return nil
}

// seatedAt tells who had a seat in the write of a moment.
func (r *room) seatedAt(when moment) func(game.Actor) bool {
	w := r.writes[slices.IndexFunc(r.writes, func(w write) bool { return w.when == when })]
	return func(who game.Actor) bool { return w.seat(string(who)) != nil }
}

// namedArrivals compares a move's reply with what the other room's game saw.
func (a *asked) namedArrivals(h *History) error {
	if a.Ask.Kind != "move" {
		return nil
	}
	for _, who := range a.Ask.Actors {
		i := slices.IndexFunc(a.seen, func(n note) bool { return n.What == probe.NoteArrived && n.Actor == who })
		switch arrived := slices.Contains(a.reply.Arrived, who); {
		case arrived == slices.Contains(a.reply.Missing, who):
			return fmt.Errorf("has %s in both lists of its reply, or in neither", who)
		case arrived && (i < 0 || !h.before(a.seen[i].when, a.reply.when)):
			return fmt.Errorf("said that %s had arrived, which the other room had not stored", who)
		case !arrived && i >= 0 && !a.mayBeUndone(a.seen[i]) && a.reply.Failure != string(game.FailureTimedOut):
			return fmt.Errorf("said that %s was missing, who arrived in room %s", who, a.seen[i].in.id)
		}
	}
	return nil
}

// finished requires a reply, or of a closed room that the request went out.
func (a *asked) finished(h *History) error {
	ask, to := a.Ask, a.in.waiting[a.ID].GetRequest().GetTo().GetRoomId()
	mayHaveMissed := func(r *room) bool {
		return r.ending() != nil && (r.id == to || to == "" && (ask.Key != "" && r.spec.GetKey() == ask.Key || slices.Contains(a.made, r)))
	}
	switch {
	case a.reply != nil:
	case a.in.tombstone() == nil:
		return errors.New("has had no reply")
	case ask.Kind == "move" || ask.Kind == "watch" || ask.TimeoutMs != probe.PatientMs:
	case len(a.calls)+len(a.reached) > 0 || ask.Kind == "create" && len(a.made) > 0:
	case ask.Kind == "create" && ask.Key != "" && slices.ContainsFunc(h.rooms, func(r *room) bool { return r.spec.GetKey() == ask.Key }):
	case ask.Key != "" && ask.Type == "" && to == "": // there may have been no such room
	case a.in.waiting[a.ID] == nil && ask.Room+ask.Key+ask.Type != "" && slices.ContainsFunc(h.rooms, func(r *room) bool {
		// It failed as the room closed, so that the game never heard.
		return mayHaveMissed(r) || r.id == ask.Room && r.ending() != nil
	}):
	case !slices.ContainsFunc(h.rooms, mayHaveMissed):
		return errors.New("never went out, after its room had closed")
	}
	return nil
}

func (r *room) tombstone() *write {
	if i := slices.IndexFunc(r.writes, func(w write) bool { return w.kind == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE }); i >= 0 {
		return &r.writes[i]
	}
	return nil
}

// arrival is when another room first stored a seat for an actor whom this one sent there, or 0.
func (h *History) arrival(from *room, actor string) (first moment) {
	for _, r := range h.rooms {
		for _, n := range r.notes {
			if n.What == probe.NoteArrived && n.Room == from.id && string(n.Actor) == actor {
				first = min(cmp.Or(first, n.when), n.when)
			}
		}
	}
	return first
}

func (h *History) arrivedBy(when moment, from *room, actor string) bool {
	first := h.arrival(from, actor)
	return first != 0 && h.before(first, when)
}

// keptMovers requires that a room gives up no seat of a player whom it is moving, until the other room has stored one.
func (h *History) keptMovers(r *room) error {
	for _, n := range r.notes {
		if n.What == probe.NoteMoved && !h.arrivedBy(n.when, r, string(n.Actor)) {
			return fmt.Errorf("let %s go as moved, who had no seat in the other room", n.Actor)
		}
	}
	for _, actor := range slices.Sorted(maps.Keys(r.unseated)) {
		left := func(s *Session) bool { return s.room == r && s.actor == actor && s.leaving }
		if !h.arrivedBy(r.unseated[actor], r, actor) && !slices.ContainsFunc(h.sessions, left) {
			return fmt.Errorf("was moving %s, who had a seat in neither room", actor)
		}
	}
	// A tombstone that begins an epoch is the supervisor's, for a room that has lost its host.
	if last := r.tombstone(); last != nil && last.counter > 1 {
		for _, sent := range last.frame.GetSent() {
			if len(movers(sent)) > len(sent.GetArrived()) {
				return fmt.Errorf("closed with the move %s under way", sent.GetId())
			}
		}
	}
	return nil
}
