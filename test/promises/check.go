package promises

import (
	"errors"
	"fmt"
	"maps"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// checkers has one checker for each promise, under its name. Each returns the first breach that it finds.
var checkers = []struct {
	name  string
	check func(*History) error
}{
	{"one owner", oneOwner},
	{"bounded loss", boundedLoss},
	{"lossless transfer", losslessTransfer},
	{"exactly once", exactlyOnce},
	{"seats hold", seatsHold},
	{"one ending", oneEnding},
	{"no node names", noNodeNames},
	{"private stays private", privateStaysPrivate},
	{"self-healing", selfHealing},
	{"contained", contained},
	{"asked once", askedOnce},
}

// Totals is how much happened in a run.
type Totals struct {
	Rooms, Sessions, Views, Writes int
	// Durable counts commands, and the next two the changes of epoch that sessions saw.
	Durable, Failovers, Transfers int
	Closed, Expired               int
	// Spoiled counts the joins and commands that changed a room and then failed.
	Spoiled int
	// Requests counts those that rooms stored. Disturbed counts those during which either room had a new owner,
	// and Bequeathed those that outlived their rooms. Arrivals counts moved players.
	Requests, Disturbed, Bequeathed, Arrivals int
	Faults                                    map[string]int
}

// Totals counts what has happened so far.
func (h *History) Totals() Totals {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := Totals{Rooms: len(h.rooms), Sessions: len(h.sessions), Spoiled: h.spoiled, Faults: maps.Clone(h.faults)}
	for _, r := range h.rooms {
		if t.Writes += len(r.writes); r.ending() != nil {
			t.Closed++
		}
	}
	requests, _ := h.requests() // Check reports a breach
	t.Requests = len(requests)
	for _, a := range requests {
		if a.metFault() {
			t.Disturbed++
		}
		if a.reply == nil && a.in.tombstone() != nil {
			t.Bequeathed++
		}
		for _, n := range a.seen {
			if n.What == probe.NoteArrived {
				t.Arrivals++
			}
		}
	}
	for _, s := range h.sessions {
		if t.Durable += int(s.durable); s.ended.GetReason() == roomdv1.LeaveReason_LEAVE_REASON_EXPIRED {
			t.Expired++
		}
		for _, stay := range s.stays {
			t.Views += len(stay.views)
		}
		for _, m := range s.moves() {
			if m.to.cause == roomdv1.EntryCause_ENTRY_CAUSE_TRANSFER {
				t.Transfers++
			} else {
				t.Failovers++
			}
		}
	}
	return t
}

// Check returns a breach of each promise that was broken, under that promise's
// name. It also fails a run that did less than least, or had no fault: that proves nothing.
func (h *History) Check(least Totals) error {
	t := h.Totals()
	h.mu.Lock()
	defer h.mu.Unlock()
	errs := h.broken
	for _, c := range checkers {
		if err := c.check(h); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	if len(t.Faults) == 0 {
		errs = append(errs, errors.New("no fault fired"))
	}
	return errors.Join(append(errs, t.Reach(least))...)
}

// Reach returns an error if there was less traffic than least.
func (t Totals) Reach(least Totals) error {
	if t.Views < max(1, least.Views) || t.Writes < max(1, least.Writes) || t.Durable < max(1, least.Durable) ||
		t.Failovers < least.Failovers || t.Transfers < least.Transfers || t.Spoiled < least.Spoiled ||
		t.Requests < least.Requests || t.Disturbed < least.Disturbed || t.Arrivals < least.Arrivals {
		return fmt.Errorf("too little traffic: %+v, of at least %+v", t, least)
	}
	return nil
}

// Settled reports whether the cluster has done, since Healed, all that self-healing asks, and every request is done with.
func (h *History) Settled() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return selfHealing(h) == nil && askedOnce(h) == nil
}
