package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// applicant is an actor whose request for a seat waits for the game.
type applicant struct {
	join    *roomdv1.TurnJoin
	session *session
	work    *work // nil while the actor's previous seat is still leaving
}

// requestSeat asks for a new seat.
func (r *Room) requestSeat(c *client, claims string) {
	if a := r.applicants[c.actor]; a != nil {
		if a.session.id != c.hello.GetSession() {
			if old := a.session.client; old != nil {
				r.conns.dismiss(old, &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED})
			}
			a.session = &session{id: c.hello.GetSession()}
		}
		r.conns.connect(a.session, c)
		return
	}
	join := &roomdv1.TurnJoin{
		Actor:      c.actor,
		Spectator:  c.hello.GetSpectator(),
		Reserved:   slices.Contains(r.reserved, c.actor),
		ClaimsJson: claims,
		Payload:    c.hello.GetPayload(),
	}
	if err := r.refusal(join); err != nil {
		r.conns.refuse(c, err)
		return
	}
	a := &applicant{join: join, session: &session{id: c.hello.GetSession()}}
	r.applicants[c.actor] = a
	r.conns.connect(a.session, c)
	if r.seatOf[c.actor] == nil {
		r.askGame(a)
	}
}

// refusal returns the error that refuses a join without asking the game, or nil.
func (r *Room) refusal(join *roomdv1.TurnJoin) *apierr.Error {
	if err := value.CheckFinite(join.GetPayload()); err != nil {
		return apierr.New(apierr.Invalid, "in the payload, %v", err)
	}
	if r.barred(join.GetActor()) {
		return errBarred
	}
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

// awaited counts the reserved actors, besides this one, whose join has not been queued for the game.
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
			r.conns.refuse(c, r.lockedError())
		case outcome.GetFull():
			r.conns.refuse(c, apierr.New(apierr.RoomFull, "%s", limits.CutReason(outcome.GetRejection())))
		default:
			r.conns.refuse(c, apierr.New(apierr.Refused, "%s", limits.CutReason(outcome.GetRejection())))
		}
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Join{Join: a.join}})
}

func (r *Room) admit(a *applicant) {
	s := &seat{actor: a.join.GetActor(), spectator: a.join.GetSpectator(), session: a.session}
	r.addSeat(s)
	r.reserved = slices.DeleteFunc(r.reserved, func(actor string) bool { return actor == s.actor })
	r.log.onceStored(func() {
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
	r.log.onceStored(func() { s.stored, r.entering = true, true })
}
