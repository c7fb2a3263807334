package rooms

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// answerWithin is how long an attached authority has to answer an offer, a turn
// or an event. The documented limit is 5 s. The extra time lets the host detect
// a silent link first, so that a router's fault is not blamed on the authority.
const answerWithin = 7 * time.Second

// attachWithin is how long an authority that has been chosen for a room
// has to attach. It holds nothing yet, so authority_grace does not apply.
const attachWithin = 2 * time.Second

// binding is the room's side of an external authority.
type binding struct {
	grant  *clusterpb.Grant
	stored clusterpb.GrantState

	conn         Conn
	attached     bool
	attempt      uint32
	offers       int
	serving      bool // it has accepted the latest offer, and is attached
	savesWhenDue bool
	unanswered   bool // its grant ended with the offer still open
	holders      holders
	unseated     bool // it is a master client, and has lost its seat

	// clock runs while the authority could reach the room. The times below are its readings.
	clock          clock
	graceEnds      time.Duration // while it is not attached
	graceAnnounced bool
	answerBy       time.Duration // while it owes an answer
	saveAt         time.Duration
	acceptedAt     time.Duration // first, in this epoch
}

func (r *Room) authorityGrace() time.Duration { return r.declared().GetAuthorityGrace().AsDuration() }

func (r *Room) isAuthority(conn Conn) bool {
	return r.binding != nil && r.binding.attached && r.binding.conn == conn
}

func (r *Room) attachAuthority(now time.Time, conn Conn, attach *clusterpb.Attach) {
	b := r.binding
	if b == nil || attach.GetGrant() != b.grant.GetId() || attach.GetAttempt() < b.attempt {
		return
	}
	b.conn, b.attached, b.attempt, b.serving = conn, true, attach.GetAttempt(), false
	if r.syncClocks(now); r.stage > running || r.Lingers() {
		return
	}
	if !attach.GetHeld() && b.grant.GetState() == serving {
		// Starting from the stored state, it would pass over commands that it has applied since.
		r.failAuthority("it no longer holds the room", 0)
		return
	}
	b.offers++
	b.answerBy = b.clock.reading + answerWithin
	start := r.startFrom(nil)
	if !attach.GetHeld() {
		start.State = r.state.store()
	}
	r.sendToAuthority(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Offer{Offer: &roomdv1.Offer{Id: r.offerID(), Start: start}}})
}

func (r *Room) offerID() string { return fmt.Sprintf("%d.%d", r.epoch, r.binding.offers) }

func (r *Room) detachAuthority(now time.Time) {
	b := r.binding
	b.attached, b.serving, b.answerBy = false, false, never
	r.syncClocks(now)
	// An authority that comes and goes without accepting does not extend its window.
	if !b.graceAnnounced && b.grant.GetState() == serving && r.stage <= running && !r.Lingers() {
		b.graceEnds, b.graceAnnounced = b.clock.reading+r.authorityGrace(), true
		r.broadcast(r.binding.graceStarted())
	}
}

func (b *binding) graceStarted() *roomdv1.PlayResponse {
	return &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceStarted{GraceStarted: &roomdv1.GraceStarted{
		Authority: true, Left: durationpb.New(max(0, b.graceEnds-b.clock.reading)),
	}}}
}

func (r *Room) announceAuthorityGraceEnd(returned bool) {
	if r.binding.graceAnnounced {
		r.binding.graceAnnounced = false
		r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceEnded{
			GraceEnded: &roomdv1.GraceEnded{Authority: true, Returned: returned},
		}})
	}
}

// sendBindingState sends a connection that has just entered
// the authority's grace window and the seat's ticket, if any.
func (r *Room) sendBindingState(c *client) {
	if r.binding == nil {
		return
	}
	if r.binding.graceAnnounced {
		r.conns.send(c, r.binding.graceStarted())
	}
	r.sendTicket(r.seatOf[c.actor])
}

// Goodbye is Detach for a connection that will not return. If it was the authority's, no grace window runs.
func (r *Room) Goodbye(now time.Time, conn Conn) {
	authority := r.isAuthority(conn)
	if r.Detach(now, conn); authority {
		r.loseAuthority("its authority exited")
	}
}

func (r *Room) sendTurn(turn *roomdv1.Turn) {
	b := r.binding
	b.answerBy = min(b.answerBy, b.clock.reading+answerWithin)
	for _, w := range slices.Backward(r.events.sent) {
		if w.handleBy != 0 {
			break
		}
		w.handleBy = b.clock.reading + answerWithin
	}
	r.sendToAuthority(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Turn{Turn: turn}})
}

func (r *Room) sendToAuthority(frame *roomdv1.BindResponse) {
	r.deliverToAuthority(clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, frame)
}

func (r *Room) deliverToAuthority(kind clusterpb.DeliveryKind, frame *roomdv1.BindResponse) {
	if b := r.binding; b.attached {
		frame.RoomId, frame.Grant = r.spec.GetId(), b.grant.GetId()
		r.conns.sendAtOnce(Delivery{Kind: kind, To: []Recipient{{Conn: b.conn}}, Payload: encode(frame)})
	}
}

// watchAuthority acts on the binding's deadlines.
func (r *Room) watchAuthority() {
	b := r.binding
	if r.events.deferred && r.still() {
		// The authority waits for a turn in which to handle them.
		for _, w := range r.events.sent {
			w.handleBy = b.clock.reading + answerWithin
		}
	}
	switch now := b.clock.reading; {
	case r.stage == claiming || r.stage > running:
	case !b.attached && now >= b.graceEnds:
		r.loseAuthority("its authority was lost")
	case now >= b.answerBy && b.grant.GetState() == offered:
		r.loseAuthority("")
	case now >= b.answerBy:
		r.failAuthority("it did not answer in time", 0)
	case now >= r.handleBy():
		r.failAuthority(fmt.Sprintf("it answered turns, and did not report event %d as handled", r.events.sent[0].lastID()), 0)
	case now >= r.seatBy():
		r.endGrant(released, "its master client has no seat")
	case b.serving && b.savesWhenDue && now >= b.saveAt:
		b.saveAt = now + r.declared().GetSnapshotInterval().AsDuration()
		r.sendToAuthority(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_SnapshotDue{SnapshotDue: &roomdv1.SnapshotDue{}}})
	}
}

func (r *Room) handleBy() time.Duration {
	if !r.binding.serving || len(r.events.sent) == 0 {
		return never
	}
	return r.events.sent[0].handleBy
}

// seatBy is when a master client that was given an empty room must have taken a seat in it.
func (r *Room) seatBy() time.Duration {
	b := r.binding
	if s := r.seatOf[b.grant.GetAuthority()]; !b.serving || !roomtype.PlayerRun(r.declared()) || s != nil && !s.spectator {
		return never
	}
	return b.acceptedAt + answerWithin
}

func (r *Room) nextBinding() time.Time {
	b := r.binding
	if b == nil || r.suspended || r.stage == claiming || r.stage > running || r.Lingers() {
		return time.Time{}
	}
	next := b.answerBy
	if !b.attached {
		next = b.graceEnds
	} else if b.serving && b.savesWhenDue {
		next = min(next, b.saveAt)
	}
	next = min(next, r.handleBy(), r.seatBy())
	if b.clock.wakeBy = (time.Time{}); next == never {
		return time.Time{}
	}
	// Wake before the deadline too, so that the clock can
	// distinguish a freeze of this host from a silent authority.
	b.clock.wakeBy = b.clock.when(min(next, b.clock.reading+maxLate/2))
	return b.clock.wakeBy
}
