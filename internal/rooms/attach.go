package rooms

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// tooMuchUnannounced bounds the announcements that joins can queue while the
// store is failing. A crowd that fills the room during one write stays within it.
func (r *Room) tooMuchUnannounced() bool {
	return len(r.log.afterNext) >= max(10_000, 4*int(r.declared().GetCapacity()+r.declared().GetSpectators()))
}

// Attach connects an external authority, a backend's command, another room's request, or a player: to its seat if it has one,
// or else to a request for one.
func (r *Room) Attach(now time.Time, conn Conn, attach *clusterpb.Attach) {
	r.observe(now)
	if attach.GetGrant() != 0 {
		r.attachAuthority(now, conn, attach)
		return
	}
	if command := attach.GetCommand(); command != nil {
		r.attachBackend(conn, command)
		return
	}
	if ask := attach.GetAsk(); ask != nil {
		r.attachAsker(conn, ask)
		return
	}
	if r.conns.full() && r.log.protection == paused {
		// Any other answer would add to the held output, which is at its limit.
		r.conns.refuseAtOnce(conn, apierr.New(apierr.Unavailable, "room %s stands still until its store is back", r.spec.GetId()))
		return
	}
	hello := attach.GetHello()
	c := &client{conn: conn, actor: attach.GetActor(), hello: hello}
	r.conns.byConn[conn] = c
	s, superseded := r.seatOf[c.actor], r.superseded(c)
	switch {
	case r.end.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED:
		// What the room now holds is being discarded. Its router takes the connection to the next epoch.
	case r.uninvited(c.actor) && !hello.GetResume():
		r.conns.refuse(c, ClosedToGuests(r.declared()))
	case r.uninvited(c.actor):
		r.log.inOrder(func() { r.conns.dismiss(c, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_EXPIRED}) })
	case r.stage <= running && r.Lingers() && (s == nil || r.moving[c.actor] == nil):
		r.log.inOrder(func() { r.seeOffOne(c) })
	case s != nil && s.session.id == hello.GetSession():
		if r.conns.connect(s.session, c) {
			r.returnFromGrace(s)
			r.seats.entering.Add(s)
		}
	case r.tooMuchUnannounced():
		r.conns.refuse(c, apierr.New(apierr.Unavailable, "room %s has too many joins that wait for its store", r.spec.GetId()))
	case hello.GetResume():
		reason := roomdv1.LeaveReason_LEAVE_REASON_EXPIRED
		if s != nil {
			reason = roomdv1.LeaveReason_LEAVE_REASON_REPLACED
		}
		r.log.inOrder(func() { r.conns.dismiss(c, &roomdv1.Ended{Reason: reason}) })
	case r.stage >= ending || r.end.closing != nil:
		// The client is sent the close once that is stored. After a release, its router takes it to the next host.
	case superseded != nil:
		r.log.inOrder(func() { r.conns.dismiss(c, superseded) })
	case s != nil && !s.departing() && s.spectator != hello.GetSpectator():
		r.conns.refuse(c, apierr.New(apierr.Refused, "a seat cannot change between player and spectator: leave room %s first", r.spec.GetId()))
	case s != nil && !s.departing():
		r.endSession(s.session, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED})
		s.session = &session{id: hello.GetSession(), seat: s}
		r.conns.connect(s.session, c)
		r.returnFromGrace(s)
		r.storeSession(s.session)
	default:
		r.requestSeat(c, attach.GetClaimsJson())
	}
}

// Detach records that a connection is gone.
func (r *Room) Detach(now time.Time, conn Conn) { r.detach(now, conn, r.startGrace) }

// HandOver records that a connection's router has sent the player to another.
// Neither the game nor other players are notified, unless the player fails to arrive.
func (r *Room) HandOver(now time.Time, conn Conn) { r.detach(now, conn, r.startQuietGrace) }

func (r *Room) detach(now time.Time, conn Conn, startGrace func(*seat)) {
	r.observe(now)
	if r.isAuthority(conn) {
		r.detachAuthority(now)
	}
	r.backend.callers = slices.DeleteFunc(r.backend.callers, func(c caller) bool { return c.conn == conn })
	r.askers.detach(conn)
	c := r.conns.byConn[conn]
	if c == nil {
		return
	}
	delete(r.conns.byConn, conn)
	if c.session == nil || c.session.client != c {
		return
	}
	c.session.client = nil
	if s := r.seatOf[c.actor]; s != nil && s.session == c.session {
		startGrace(s)
	} else if a := r.applicants[c.actor]; a != nil && a.session == c.session {
		if a.work == nil || r.events.withdraw(a.work) {
			r.dropApplicant(a)
		}
	}
}
