package rooms

import (
	"container/heap"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/ordered"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// quietGrace is how long after a resume a missing player goes unannounced.
	// Most are reattached long before, and nobody needs to be notified.
	quietGrace = time.Second
	// leastResumeGrace keeps a very short grace from costing seats in a failover.
	leastResumeGrace = 2 * time.Second
)

// grace is a seat's grace window.
type grace struct {
	open bool
	ends time.Duration
	// quietUntil is when an open window is announced, or 0 if it has been.
	quietUntil time.Duration
	start      *work
	// known is whether the game has handled a window's start and not yet its
	// end. It is what snapshots and clients show.
	known bool
}

// expected reports whether the platform itself took the seat's connection
// away, and has not brought it back yet.
func (s *seat) expected() bool { return s.grace.open && s.grace.quietUntil != 0 }

func (r *Room) resumeInGrace(s *seat, storedEnd *int64) {
	if storedEnd != nil {
		s.grace = grace{open: true, ends: micros(*storedEnd), known: true}
		r.indexGrace(s)
		return
	}
	r.startQuietGrace(s)
}

// resumeGrace is how long a player who was connected has to follow the room to its next host.
func (r *Room) resumeGrace() time.Duration {
	return max(r.declared().GetGrace().AsDuration(), leastResumeGrace)
}

func (r *Room) startQuietGrace(s *seat) {
	if s.grace.open || s.departing() {
		return
	}
	s.grace.open = true
	s.grace.ends = r.clock.reading + r.resumeGrace()
	s.grace.quietUntil = r.clock.reading + quietGrace
	r.indexGrace(s)
}

func (r *Room) startGrace(s *seat) {
	if s.grace.open || s.departing() {
		return
	}
	s.grace.open = true
	s.grace.ends = r.clock.reading + r.declared().GetGrace().AsDuration()
	r.announceGrace(s)
}

func (r *Room) announceGrace(s *seat) {
	s.grace.quietUntil = 0
	r.indexGrace(s)
	ends := s.grace.ends
	started := func() *roomdv1.GraceStarted {
		return &roomdv1.GraceStarted{Actor: s.actor, Left: durationpb.New(max(0, ends-r.clock.reading))}
	}
	s.grace.start = r.events.add(s, func(*roomdv1.Outcome) {
		s.grace.known = true
		r.indexGrace(s)
		r.log.inOrder(func() {
			r.tellOf(s.actor, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceStarted{GraceStarted: started()}})
		})
		r.log.storeSoon()
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_GraceStarted{GraceStarted: started()}})
}

func (r *Room) returnFromGrace(s *seat) {
	if !s.grace.open || s.departing() || s.session.client == nil || s.session.ticket.GetDropped() {
		return
	}
	unannounced := s.expected() || r.events.withdraw(s.grace.start)
	s.grace.open, s.grace.quietUntil = false, 0
	r.indexGrace(s)
	if unannounced {
		return
	}
	// Snapshots show the window until the game has heard of the return, and the room may move before that.
	s.grace.ends = r.clock.reading + r.resumeGrace()
	ended := &roomdv1.GraceEnded{Actor: s.actor, Returned: true}
	r.events.add(s, func(*roomdv1.Outcome) {
		s.grace.known = false
		r.indexGrace(s)
		r.announceGraceEnd(ended)
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_GraceEnded{GraceEnded: ended}})
}

// announceGraceEnd waits for the store: a failover must not bring back a
// window that players saw end.
func (r *Room) announceGraceEnd(ended *roomdv1.GraceEnded) {
	r.log.onceStored(func() {
		r.tellOf(ended.GetActor(), &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceEnded{GraceEnded: ended}})
	})
}

func (r *Room) expireGrace() {
	var due []*seat
	for r.nextGraceDeadline() <= r.clock.reading {
		due = append(due, heap.Pop(&r.seats.windows).(*seat))
	}
	for _, s := range ordered.Of(due) {
		if s.expected() && r.clock.reading >= s.grace.quietUntil {
			r.announceGrace(s)
		}
		if r.clock.reading >= s.grace.ends && !r.inTransit(s.actor) {
			r.expireSeat(s)
		}
		r.indexGrace(s)
	}
}

func (r *Room) expireSeat(s *seat) {
	s.leaving = roomdv1.LeaveReason_LEAVE_REASON_EXPIRED
	ended := &roomdv1.GraceEnded{Actor: s.actor}
	r.events.add(s, func(*roomdv1.Outcome) {
		r.announceGraceEnd(ended)
		r.removeSeat(s, roomdv1.LeaveReason_LEAVE_REASON_EXPIRED, "")
	},
		&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_GraceEnded{GraceEnded: ended}},
		leftEvent(s, roomdv1.LeaveReason_LEAVE_REASON_EXPIRED))
	if !s.spectator && r.declared().GetOnGraceEnd() == roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM {
		who := s.actor
		if r.hidden() {
			who = "a player"
		}
		r.Close(&roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED, Detail: who + " did not return"})
	}
}

// graceDue is when a seat's grace window next needs attention.
func (r *Room) graceDue(s *seat) time.Duration {
	switch {
	case !s.grace.open || s.departing() || !r.seated(s):
		return never
	case s.expected():
		return s.grace.quietUntil
	case r.inTransit(s.actor):
		return never
	}
	return s.grace.ends
}

func (r *Room) nextGraceDeadline() time.Duration {
	for len(r.seats.windows) > 0 {
		s := r.seats.windows[0]
		if s.indexed.due == r.graceDue(s) {
			return s.indexed.due
		}
		r.indexGrace(s)
	}
	return never
}
