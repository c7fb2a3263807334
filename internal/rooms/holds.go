package rooms

import (
	"cmp"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/ordered"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// holds is the players' seats that are reserved, and not yet taken.
type holds struct {
	list       ordered.Set[*hold]
	lastSerial uint64
	byActor    map[string]*hold
	next       time.Duration // none ends before this
	// firstFor is how long those last that came with CreateRoom, if not for the type's grace.
	firstFor  time.Duration
	firstGone []string // the actors of those of them that have ended since the last cut
}

type hold struct {
	*roomdv1.Reservation
	serial    uint64
	receipt   *receipt // nil if it came with CreateRoom
	byCreator bool
	ends      time.Duration
	lapsed    bool // the game is being told
}

// Serial orders holds as they were made.
func (h *hold) Serial() uint64 { return h.serial }

// RoomCreator is Spec.creator for a room that this one has created.
func RoomCreator(id string) string { return "room/" + id }

func (r *Room) restoreHolds(snapshot *clusterpb.Snapshot) {
	r.holds.firstFor = micros(snapshot.GetReservedForUs())
	ends := cmp.Or(r.holds.firstFor, max(r.declared().GetGrace().AsDuration(), leastResumeGrace))
	for _, actor := range snapshot.GetReserved() {
		r.addHold(&hold{Reservation: &roomdv1.Reservation{Actor: actor}, byCreator: true, ends: ends})
	}
}

func (r *Room) holdPlaces(got *receipt) {
	r.received.bytes += request.PlacesSize(got.GetPlaces())
	for _, place := range got.GetPlaces() {
		r.addHold(&hold{
			Reservation: &roomdv1.Reservation{Actor: place.GetActor(), From: got.GetFrom(), Payload: place.GetPayload(), RequestId: got.GetId()},
			receipt:     got, byCreator: r.createdBy(got.GetFrom()), ends: micros(got.GetEndsUs()),
		})
	}
}

func (r *Room) createdBy(from *roomdv1.Sender) bool {
	return r.spec.GetCreator() == RoomCreator(from.GetRoomId())
}

func (r *Room) addHold(h *hold) {
	hs := &r.holds
	if r.dropHold(hs.byActor[h.GetActor()]); hs.byActor == nil {
		hs.byActor = map[string]*hold{}
	}
	hs.lastSerial++
	h.serial = hs.lastSerial
	hs.list, hs.byActor[h.GetActor()], hs.next = append(hs.list, h), h, min(hs.next, h.ends)
	r.recount(h.GetActor())
}

// dropHold does nothing to a hold that is nil, or has been replaced.
func (r *Room) dropHold(h *hold) {
	hs := &r.holds
	if h == nil || hs.byActor[h.GetActor()] != h {
		return
	}
	delete(hs.byActor, h.GetActor())
	hs.list.Remove(h)
	r.recount(h.GetActor())
	if h.cameFirst() {
		hs.firstGone = append(hs.firstGone, h.GetActor())
	}
	if got := h.receipt; got != nil {
		i := slices.IndexFunc(got.GetPlaces(), func(place *roomdv1.Place) bool { return place.GetActor() == h.GetActor() })
		r.received.bytes -= request.PlacesSize(got.Places[i : i+1])
		if got.Places = slices.Delete(got.Places, i, i+1); len(got.Places) == 0 {
			got.From, got.EndsUs = nil, 0
		}
		r.touch(got)
	}
	r.log.storeSoon()
	r.noteWhereabouts(h.GetActor())
}

// receiveReservation remembers a refusal too, so that no repeat succeeds after the asker has heard of it.
func (r *Room) receiveReservation(ask *clusterpb.Ask) (*receipt, *apierr.Error) {
	places := ask.GetRequest().GetPlaces()
	for _, actor := range request.Actors(places) {
		if s := r.seatOf[actor]; r.applicants[actor] != nil || s != nil && (s.departing() || r.inTransit(actor)) {
			return nil, apierr.New(apierr.Unavailable, "%q is just joining or leaving room %s", actor, r.spec.GetId())
		}
	}
	got := r.receive(ask)
	if refusal := r.refuseReservation(ask.GetFrom(), places); refusal != nil {
		got.Error = refusal.Detail
		r.received.keepAnswer(got)
		return got, nil
	}
	for _, place := range places {
		if r.seatOf[place.GetActor()] != nil {
			got.Arrived = append(got.Arrived, place.GetActor())
		} else {
			got.Places = append(got.Places, place)
		}
	}
	if len(got.Places) > 0 {
		got.From, got.EndsUs = ask.GetFrom(), (r.clock.reading + request.Hold(ask.GetRequest())).Microseconds()
		r.holdPlaces(got)
	}
	return got, nil
}

func (r *Room) refuseReservation(from *roomdv1.Sender, places []*roomdv1.Place) *apierr.Error {
	id, needed, nameBytes := r.spec.GetId(), 0, 0
	for _, place := range places {
		actor := place.GetActor()
		switch s := r.seatOf[actor]; {
		case s != nil && (s.spectator || len(place.GetPayload()) > 0):
			return apierr.New(apierr.Refused, "%q has a seat in room %s already", actor, id)
		case s != nil:
		case r.state.locked:
			return r.lockedError()
		case r.spec.GetReservedOnly() && !r.createdBy(from):
			return apierr.New(apierr.Forbidden, "only its creator may reserve seats in room %s", id)
		case auth.IsGuest(actor) && !r.declared().GetGuests() && !r.createdBy(from):
			return apierr.New(apierr.Forbidden, "room %s takes no guests", id)
		case r.holds.byActor[actor] == nil:
			needed, nameBytes = needed+1, nameBytes+len(actor)
		}
	}
	if free := r.freeSeats(false); needed > free {
		return apierr.New(apierr.RoomFull, "room %s has %d free seats, and %d are needed", id, max(free, 0), needed)
	}
	return r.refuseNames(nameBytes)
}

// reservationFor fills in what an actor's join rests on.
func (r *Room) reservationFor(join *roomdv1.TurnJoin) *hold {
	h := r.holds.byActor[join.GetActor()]
	if h == nil || h.lapsed || h.receipt != nil && join.GetSpectator() {
		return nil
	}
	if join.Reserved = h.byCreator; h.receipt != nil {
		join.Reservation = h.Reservation
	}
	return h
}

func (r *Room) noteArrival(h *hold) {
	if h != nil && h.receipt != nil {
		h.receipt.Arrived = append(h.receipt.Arrived, h.GetActor())
	}
	r.dropHold(h)
}

// lapse tells the game that a seat was never taken.
func (r *Room) lapse(h *hold) {
	h.lapsed = true
	r.recount(h.GetActor())
	r.events.add(nil, func(*roomdv1.Outcome) { r.dropHold(h) }, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_NoShow{NoShow: h.Reservation}})
}

// expireHolds lets a join that is under way finish.
func (r *Room) expireHolds() {
	hs := &r.holds
	if r.clock.reading < hs.deadline() {
		return
	}
	hs.next = never
	for _, h := range hs.list {
		if h.ends > r.clock.reading {
			hs.next = min(hs.next, h.ends)
		} else if a := r.applicants[h.GetActor()]; !h.lapsed && (a == nil || a.hold != h) {
			r.lapse(h)
		}
	}
}

func (hs *holds) deadline() time.Duration {
	if len(hs.list) == 0 {
		return never
	}
	return hs.next
}

// actors lists, in order, those whose holds match.
func (hs *holds) actors(match func(*hold) bool) (actors []string) {
	for _, h := range hs.list {
		if match(h) {
			actors = append(actors, h.GetActor())
		}
	}
	return actors
}

func (h *hold) cameFirst() bool { return h.receipt == nil }
func (h *hold) invites() bool   { return h.byCreator }
func (h *hold) onlyHolds() bool { return !h.byCreator }
