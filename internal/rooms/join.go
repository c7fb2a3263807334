package rooms

import (
	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// applicant is an actor whose request for a seat waits for the game.
type applicant struct {
	join    *roomdv1.TurnJoin
	session *session
	hold    *hold   // the reservation that it comes on, or nil
	work    *work   // nil while the actor's previous seat is still leaving, or its join is held
	lookup  *errand // the call that it was held for, or nil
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
		ClaimsJson: claims,
		Payload:    c.hello.GetPayload(),
	}
	held := r.reservationFor(join)
	if err := r.refusal(join); err != nil {
		r.conns.refuse(c, err)
		return
	}
	a := &applicant{join: join, hold: held, session: &session{id: c.hello.GetSession()}}
	r.applicants[c.actor] = a
	r.recount(c.actor)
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
	if r.state.locked && !expected(join) {
		return r.lockedError()
	}
	if r.spec.GetReservedOnly() && !join.GetSpectator() && !expected(join) {
		return apierr.New(apierr.RoomLocked, "room %s takes only players for whom a seat is reserved", r.spec.GetId())
	}
	if r.hasPlace(join.GetActor(), join.GetSpectator()) {
		return nil
	}
	if r.freeSeats(join.GetSpectator()) > 0 {
		return r.refuseNames(len(join.GetActor()))
	}
	if join.GetSpectator() {
		return apierr.New(apierr.RoomFull, "room %s is full: it has %d seats for spectators", r.spec.GetId(), r.declared().GetSpectators())
	}
	return apierr.New(apierr.RoomFull, "room %s is full: it has %d seats for players", r.spec.GetId(), r.declared().GetCapacity())
}

func expected(join *roomdv1.TurnJoin) bool { return join.GetReserved() || join.GetReservation() != nil }

func (r *Room) lockedError() *apierr.Error {
	return apierr.New(apierr.RoomLocked, "room %s is locked", r.spec.GetId())
}

func (r *Room) askGame(a *applicant) {
	a.join.Awaited = r.awaited(a.join.GetActor())
	a.work = r.events.add(nil, func(outcome *roomdv1.Outcome) {
		switch rejection := limits.CutReason(outcome.GetRejection()); {
		case rejection == "" && outcome.GetHold() == nil:
			r.admit(a)
		case rejection == "" && a.session.client == nil:
			r.dropApplicant(a)
		case rejection == "":
			r.holdJoin(a, outcome.GetHold())
		case r.state.locked && !expected(a.join):
			r.turnAway(a, r.lockedError())
		case outcome.GetFull():
			r.turnAway(a, apierr.New(apierr.RoomFull, "%s", rejection))
		default:
			r.turnAway(a, apierr.New(apierr.Refused, "%s", rejection))
		}
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Join{Join: a.join}})
	r.recount(a.join.GetActor())
}

// turnAway ends another room's reservation too, so that a move hears of it at once.
func (r *Room) turnAway(a *applicant, err *apierr.Error) {
	r.dropApplicant(a)
	if c := a.session.client; c != nil {
		r.conns.refuse(c, err)
	}
	if h := a.hold; h != nil && h.receipt != nil {
		r.lapse(h)
	}
}

func (r *Room) dropApplicant(a *applicant) {
	delete(r.applicants, a.join.GetActor())
	r.recount(a.join.GetActor())
	if a.lookup != nil {
		a.lookup.over = true
	}
	if a.hold != nil {
		r.holds.next = min(r.holds.next, a.hold.ends)
	}
}

func (r *Room) admit(a *applicant) {
	s := &seat{actor: a.join.GetActor(), spectator: a.join.GetSpectator(), session: a.session}
	r.addSeat(s)
	r.dropApplicant(a)
	if r.noteArrival(a.hold); !s.spectator {
		r.dropHold(r.holds.byActor[s.actor]) // one that has lapsed
	}
	r.log.onceStored(func() {
		s.announced = true
		r.tellOf(s.actor, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_SeatJoined{
			SeatJoined: &roomdv1.SeatJoined{Seat: &roomdv1.Seat{Actor: s.actor, Spectator: s.spectator}},
		}})
	})
	r.storeSession(s.session)
	if s.session.client == nil {
		r.startGrace(s)
	}
}

func (r *Room) storeSession(s *session) {
	r.roster.joined = true
	r.seats.unlogged.Add(s.seat)
	r.log.onceStored(func() {
		s.stored = true
		r.note(&r.seats.entering, s.seat)
	})
}
