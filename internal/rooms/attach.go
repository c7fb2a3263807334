package rooms

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxUnsaid bounds the news that joins can pile up while the store is failing.
const maxUnsaid = 10_000

// Conn names one attachment of a player's connection. It is never used twice.
type Conn struct {
	Link uint64
	ID   uint64
}

// client is an attached connection.
type client struct {
	conn    Conn
	actor   string
	hello   *roomdv1.Hello
	session *session // nil until it has one
	entered bool

	sentTick  uint64
	sentInput uint32
	held      [][]byte // messages that wait for its entry
	heldBytes int
}

// Attach connects an external authority, a backend's command, or a player: to its seat if it has one,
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
	if r.seen.full() && r.log.protection == paused {
		// Any other answer would be held, on top of all that is.
		r.refuseAtOnce(conn, apierr.New(apierr.Unavailable, "room %s stands still until its store is back", r.spec.GetId()))
		return
	}
	hello := attach.GetHello()
	c := &client{conn: conn, actor: attach.GetActor(), hello: hello}
	r.clients[conn] = c
	s := r.seatOf[c.actor]
	switch {
	case r.end.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED:
		// What the room now holds is being discarded. Its router takes the connection to the next epoch.
	case s != nil && s.session.id == hello.GetSession():
		if r.connect(s.session, c) {
			r.returnFromGrace(s)
			r.entering = true
		}
	case len(r.log.afterNext) >= maxUnsaid:
		r.refuse(c, apierr.New(apierr.Unavailable, "room %s has too many joins that wait for its store", r.spec.GetId()))
	case hello.GetResume():
		reason := roomdv1.LeaveReason_LEAVE_REASON_EXPIRED
		if s != nil {
			reason = roomdv1.LeaveReason_LEAVE_REASON_REPLACED
		}
		r.inOrder(func() { r.dismiss(c, &roomdv1.Ended{Reason: reason}) })
	case r.stage >= ending || r.end.closing != nil:
		// It hears of a close once that is stored; after a release its router takes it elsewhere.
	case r.overtaken(c):
		r.inOrder(func() { r.dismiss(c, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED}) })
	case s != nil && !s.departing() && s.spectator != hello.GetSpectator():
		r.refuse(c, apierr.New(apierr.Refused, "a seat cannot change between player and spectator: leave room %s first", r.spec.GetId()))
	case s != nil && !s.departing():
		r.endSession(s.session, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED})
		s.session = &session{id: hello.GetSession()}
		r.connect(s.session, c)
		r.returnFromGrace(s)
		r.storeSession(s.session)
	default:
		r.requestSeat(c, attach.GetClaimsJson())
	}
}

// Detach says that a connection is gone.
func (r *Room) Detach(now time.Time, conn Conn) { r.detach(now, conn, r.startGrace) }

// HandOver says that a connection's router has sent the player to another.
// Nobody hears of that, unless the player fails to arrive.
func (r *Room) HandOver(now time.Time, conn Conn) { r.detach(now, conn, r.startQuietGrace) }

func (r *Room) detach(now time.Time, conn Conn, startGrace func(*seat)) {
	r.observe(now)
	if r.isAuthority(conn) {
		r.detachAuthority(now)
	}
	r.backend.callers = slices.DeleteFunc(r.backend.callers, func(c caller) bool { return c.conn == conn })
	c := r.clients[conn]
	if c == nil {
		return
	}
	delete(r.clients, conn)
	if c.session == nil || c.session.client != c {
		return
	}
	c.session.client = nil
	if s := r.seatOf[c.actor]; s != nil && s.session == c.session {
		startGrace(s)
	} else if a := r.applicants[c.actor]; a != nil && a.session == c.session {
		if a.work == nil || r.events.withdraw(func(w *work) bool { return w == a.work }) {
			delete(r.applicants, c.actor)
		}
	}
}

// connect makes c the session's connection, unless a later one is open. A
// router may reattach a connection that its client has long given up.
func (r *Room) connect(s *session, c *client) bool {
	superseded := apierr.New(apierr.Unavailable, "a newer connection of this session is open")
	if old := s.client; old != nil {
		if old.hello.GetAttempt() > c.hello.GetAttempt() {
			r.refuse(c, superseded)
			return false
		}
		r.refuse(old, superseded)
	}
	s.client, c.session = c, s
	return true
}

// dismiss ends a connection and its session.
func (r *Room) dismiss(c *client, ended *roomdv1.Ended) {
	if r.forget(c) {
		r.deliver(c, clusterpb.DeliveryKind_DELIVERY_KIND_ENDED, encode(&roomdv1.PlayResponse{
			Frame: &roomdv1.PlayResponse_Ended{Ended: ended},
		}))
	}
}

// refuse ends a connection with an error.
func (r *Room) refuse(c *client, err *apierr.Error) {
	if r.forget(c) {
		r.output = append(r.output, Delivery{
			Kind: clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED, To: []Recipient{{Conn: c.conn}}, Error: err.Detail,
		})
	}
}

func (r *Room) forget(c *client) bool {
	if r.clients[c.conn] != c {
		return false
	}
	delete(r.clients, c.conn)
	if c.session != nil && c.session.client == c {
		c.session.client = nil
	}
	return true
}

// conns lists the attached connections in a fixed order, so that runs repeat exactly.
func (r *Room) conns() []Conn {
	return slices.SortedFunc(maps.Keys(r.clients), func(a, b Conn) int {
		return cmp.Or(cmp.Compare(a.Link, b.Link), cmp.Compare(a.ID, b.ID))
	})
}

func (r *Room) refuseAtOnce(conn Conn, err *apierr.Error) {
	r.sayAtOnce(Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED, To: []Recipient{{Conn: conn}}, Error: err.Detail})
}
