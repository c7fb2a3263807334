package promises

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/test/probe"
)

// asked is a request of a surviving history, with every trace that it has left.
type asked struct {
	note
	reply *note
	// made is the rooms that it created, and reached those that remember it.
	made, reached []*room
	// seen is the notes of other games: of a creation, a command, an arrival or a no-show.
	seen  []note
	calls []call
}

func (a *asked) String() string { return fmt.Sprintf("%s (%s)", a.ID, a.Ask.Kind) }

// before reports whether one thing came no later than another. Only a complete history can tell.
func (h *History) before(first, second moment) bool { return !h.Complete || first <= second }

// tracer gives each trace to its request. It keeps the first breach that it meets on the way.
type tracer struct {
	*History
	list         []*asked
	byID, byMark map[string]*asked
	breach       error
}

func (t *tracer) fail(format string, args ...any) {
	if t.breach == nil {
		t.breach = fmt.Errorf(format, args...)
	}
}

// requests lists all that rooms have stored. It fails at a trace that belongs to none, or came before its request was stored.
func (h *History) requests() ([]*asked, error) {
	t := tracer{History: h, byID: map[string]*asked{}, byMark: map[string]*asked{}}
	for _, r := range h.rooms {
		for _, n := range r.notes {
			t.addOwn(n)
		}
	}
	for _, r := range h.rooms {
		t.addTraces(r)
	}
	t.addCalls()
	return t.list, t.breach
}

func (t *tracer) addOwn(n note) {
	switch a := t.byID[n.ID]; {
	case n.What == probe.NoteAsked && a != nil:
		t.fail("two requests have the id %s", n.ID)
	case n.What == probe.NoteAsked:
		a = &asked{note: n}
		t.list, t.byID[n.ID], t.byMark[n.Mark] = append(t.list, a), a, a
	case n.What != probe.NoteReplied:
	case a == nil || a.in != n.in || a.Mark != n.Mark:
		t.fail("room %s heard a reply to a request that it never stored: %+v", n.in.id, n.Note)
	case a.reply != nil:
		t.fail("%s had two replies: %+v and %+v", a, a.reply.Note, n.Note)
	default:
		a.reply = &n
	}
}

// cause checks that a trace has a request, which was stored by then.
func (t *tracer) cause(a *asked, when moment, where string, trace any) bool {
	if a == nil {
		t.fail("%s has %+v, from a request that was never stored", where, trace)
	} else if !t.before(a.when, when) {
		t.fail("%s had %+v before %s was stored", where, trace, a)
	}
	return a != nil
}

func (t *tracer) addTraces(r *room) {
	if t.History.byID[r.creator()].isPlatforms() {
		return
	}
	where := "room " + r.id
	if id := r.spec.GetRequestId(); r.creator() != "" && t.cause(t.byID[id], r.claimed, where, "its origin in "+id) {
		t.byID[id].made = append(t.byID[id].made, r)
	}
	for _, id := range slices.Sorted(maps.Keys(r.got)) {
		if t.cause(t.byID[id], r.got[id].when, where, id) {
			t.byID[id].reached = append(t.byID[id].reached, r)
		}
	}
	for _, n := range r.notes {
		switch a := t.byMark[n.Mark]; {
		case n.What == probe.NoteHeld && n.Answer != string(n.Actor):
			t.fail("%s joined %s with the profile %q", n.Actor, where, n.Answer)
		case n.Mark == "" || n.ID != "" || !t.cause(a, n.when, where, n.Note):
		case n.Room != a.in.id:
			t.fail("%s was told that %s came from room %s", where, a, n.Room)
		default:
			a.seen = append(a.seen, n)
		}
	}
}

func (t *tracer) addCalls() {
	first := map[string][]byte{}
	for _, c := range t.calls {
		if first[c.id] == nil {
			first[c.id] = c.message
		}
		switch a := t.byMark[c.cargo.Mark]; {
		case !bytes.Equal(first[c.id], c.message):
			t.fail("the backend got %s and %s under one id", first[c.id], c.message)
		case bytes.Contains(c.message, []byte(probe.Traveller)): // a held join's call is not stored
		case !t.cause(a, c.when, "the backend", string(c.message)):
		case a.ID != c.id:
			t.fail("the backend got %s under the id %s", a, c.id)
		default:
			a.calls = append(a.calls, c)
		}
	}
}

// metFault reports whether either room of a request had a new owner while it was under way.
func (a *asked) metFault() bool {
	return slices.ContainsFunc(append([]*room{a.in}, a.reached...), func(r *room) bool {
		for i := 1; i < len(r.writes); i++ {
			last, claim := r.writes[i-1], r.writes[i]
			if claim.epoch > last.epoch && last.when >= r.claimed && claim.when > a.when && (a.reply == nil || claim.when < a.reply.when) && (a.reply != nil || r == a.in) {
				return true
			}
		}
		return false
	})
}
