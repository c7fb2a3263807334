package rooms

import (
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// CheckIndexes works out by passes over all seats what the room keeps indexes for, and compares.
func (r *Room) CheckIndexes() error {
	type facts struct {
		freePlayers, freeSpectators, awaited, known, expected, nameBytes int
		deadline                                                         int64
	}
	want := facts{freePlayers: int(r.declared().GetCapacity()) - len(r.holds.list), freeSpectators: int(r.declared().GetSpectators()), deadline: int64(never)}
	take := func(spectator bool) {
		want.freePlayers, want.freeSpectators = want.freePlayers-one(!spectator), want.freeSpectators-one(spectator)
	}
	for _, s := range r.seats.list {
		take(s.spectator)
		want.known, want.expected, want.nameBytes = want.known+one(s.grace.known), want.expected+one(s.expected()), want.nameBytes+len(s.actor)
		want.deadline = min(want.deadline, int64(r.graceDue(s)))
		ss := s.session
		for name, missing := range map[string]bool{
			"entering": ss.client != nil && !ss.client.entered && ss.stored && !slices.Contains(r.seats.entering, s),
			"sending":  len(ss.inputs.waiting)+len(ss.inputs.taken) > 0 && !slices.Contains(r.senders(), s),
			"unsaved":  ss.saved < ss.applied && !slices.Contains(r.seats.unsaved, s),
			"unlogged": ss.cut < ss.saved && !slices.Contains(r.seats.unlogged, s),
			"cut":      ss.durable < ss.cut && !slices.Contains(r.seats.cut, s),
		} {
			if missing {
				return fmt.Errorf("the seat of %s is not listed as %s", s.actor, name)
			}
		}
	}
	for actor, a := range r.applicants {
		if want.nameBytes += len(actor) * one(r.holds.byActor[actor] == nil); !r.hasPlace(actor, a.join.GetSpectator()) {
			take(a.join.GetSpectator())
		}
	}
	for _, h := range r.holds.list {
		a := r.applicants[h.GetActor()]
		want.awaited, want.nameBytes = want.awaited+one(!h.lapsed && (a == nil || a.work == nil)), want.nameBytes+len(h.GetActor())
	}
	got := facts{
		r.freeSeats(false), r.freeSeats(true), int(r.awaited("")), r.seats.known, r.seats.expected,
		r.seats.nameBytes + r.demands.total.nameBytes, int64(r.nextGraceDeadline()),
	}
	if got != want || len(r.seats.list) != len(r.seatOf) {
		return fmt.Errorf("the indexes give %+v for %d seats, and a pass gives %+v for %d", got, len(r.seatOf), want, len(r.seats.list))
	}
	return nil
}

// AllSeats is the seats and reservations that a snapshot would hold now.
func (r *Room) AllSeats() *clusterpb.Snapshot {
	all := &clusterpb.Snapshot{Reserved: r.holds.actors((*hold).cameFirst)}
	for _, s := range r.seats.list {
		all.Seats = append(all.Seats, s.store())
	}
	return all
}
