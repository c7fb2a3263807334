package rooms

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/limits"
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

// applicant is an actor whose request for a seat waits for the game.
type applicant struct {
	join    *roomdv1.TurnJoin
	session *session
	work    *work // nil while the actor's previous seat is still leaving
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
	case s != nil && !s.departing() && s.spectator != hello.GetSpectator():
		r.refuse(c, apierr.New(apierr.Refused, "a seat cannot change between player and spectator: leave room %s first", r.spec.GetId()))
	case s != nil && !s.departing():
		r.endSession(s.session, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED})
		s.session = &session{id: hello.GetSession()}
		r.connect(s.session, c)
		r.returnFromGrace(s)
		r.storeSession(s.session)
	default:
		r.apply(c, attach.GetClaimsJson())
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

// apply asks for a new seat.
func (r *Room) apply(c *client, claims string) {
	if a := r.applicants[c.actor]; a != nil {
		if a.session.id != c.hello.GetSession() {
			if old := a.session.client; old != nil {
				r.dismiss(old, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED})
			}
			a.session = &session{id: c.hello.GetSession()}
		}
		r.connect(a.session, c)
		return
	}
	join := &roomdv1.TurnJoin{
		Actor:      c.actor,
		Spectator:  c.hello.GetSpectator(),
		Reserved:   slices.Contains(r.reserved, c.actor),
		ClaimsJson: claims,
		Payload:    c.hello.GetPayload(),
	}
	if err := r.vacancy(join); err != nil {
		r.refuse(c, err)
		return
	}
	a := &applicant{join: join, session: &session{id: c.hello.GetSession()}}
	r.applicants[c.actor] = a
	r.connect(a.session, c)
	if r.seatOf[c.actor] == nil {
		r.askGame(a)
	}
}

func (r *Room) vacancy(join *roomdv1.TurnJoin) *apierr.Error {
	if r.state.locked && !join.GetReserved() {
		return r.lockedError()
	}
	taken := map[string]bool{}
	for _, s := range r.seats {
		if s.spectator == join.GetSpectator() {
			taken[s.actor] = true
		}
	}
	for actor, a := range r.applicants {
		if a.join.GetSpectator() == join.GetSpectator() {
			taken[actor] = true
		}
	}
	seats, role := r.declared().GetSpectators(), "spectators"
	if !join.GetSpectator() {
		seats, role = r.declared().GetCapacity(), "players"
		for _, actor := range r.reserved {
			taken[actor] = true
		}
	}
	delete(taken, join.GetActor())
	if len(taken) >= int(seats) {
		return apierr.New(apierr.RoomFull, "room %s is full: it has %d seats for %s", r.spec.GetId(), seats, role)
	}
	return nil
}

func (r *Room) lockedError() *apierr.Error {
	return apierr.New(apierr.RoomLocked, "room %s is locked", r.spec.GetId())
}

// awaited counts the reserved actors, besides this one, of whom the game has not been asked.
func (r *Room) awaited(besides string) (n uint32) {
	for _, actor := range r.reserved {
		if a := r.applicants[actor]; actor != besides && (a == nil || a.work == nil) {
			n++
		}
	}
	return n
}

func (r *Room) askGame(a *applicant) {
	a.join.Awaited = r.awaited(a.join.GetActor())
	a.work = r.events.add(nil, func(outcome *roomdv1.Outcome) {
		delete(r.applicants, a.join.GetActor())
		switch c := a.session.client; {
		case outcome.GetRejection() == "":
			r.admit(a)
		case c == nil:
		case r.state.locked && !a.join.GetReserved():
			r.refuse(c, r.lockedError())
		case outcome.GetFull():
			r.refuse(c, apierr.New(apierr.RoomFull, "%s", limits.CutReason(outcome.GetRejection())))
		default:
			r.refuse(c, apierr.New(apierr.Refused, "%s", limits.CutReason(outcome.GetRejection())))
		}
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Join{Join: a.join}})
}

func (r *Room) admit(a *applicant) {
	s := &seat{actor: a.join.GetActor(), spectator: a.join.GetSpectator(), session: a.session}
	r.addSeat(s)
	r.reserved = slices.DeleteFunc(r.reserved, func(actor string) bool { return actor == s.actor })
	r.log.rosterChanged = true
	r.onceStored(func() {
		s.announced = true
		r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_SeatJoined{
			SeatJoined: &roomdv1.SeatJoined{Seat: &roomdv1.Seat{Actor: s.actor, Spectator: s.spectator}},
		}})
	})
	r.storeSession(s.session)
	if s.session.client == nil {
		r.startGrace(s)
	}
}

func (r *Room) storeSession(s *session) {
	r.onceStored(func() { s.stored, r.entering = true, true })
}
