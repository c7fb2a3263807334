package room

import (
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Resync is for a room that has been out of contact with the platform, which
// may have missed any of its Changes. It brings the game in line with the
// platform's seats, and returns the whole declared state as Start does.
//
// Hooks stay in pairs. A join that the platform missed is undone by Left, and a
// grace window by its opposite, before either comes again.
func (i *instance) Resync(seats []*roomdv1.Seat) (_ *roomdv1.Changes, err error) {
	if i.failure != nil {
		return nil, i.failure
	}
	defer i.catch(&err)
	r := &i.room
	kept := map[Actor]*roomdv1.Seat{}
	for _, seat := range seats {
		if own := r.seatOf[Actor(seat.GetActor())]; own != nil && own.Spectator == seat.GetSpectator() {
			kept[own.Actor] = seat
		} else {
			r.kicks = append(r.kicks, &roomdv1.Kick{Actor: seat.GetActor()})
		}
	}
	for _, own := range r.Seats() {
		if event := correction(own, kept[own.Actor]); event != nil && r.ending == nil {
			i.handle(event)
		}
	}
	// The platform gives again what was not handled, and a new host numbers its events afresh.
	i.handled, i.waiting = 0, nil
	return i.reportAll(), nil
}

// correction is the event that makes the game's seat agree with the platform's, or nil.
func correction(own Seat, platform *roomdv1.Seat) *roomdv1.TurnEvent {
	actor := string(own.Actor)
	switch {
	case platform == nil:
		return &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Left{Left: &roomdv1.SeatLeft{Actor: actor, Reason: roomdv1.LeaveReason_LEAVE_REASON_EXPIRED}}}
	case own.InGrace == platform.GetInGrace():
		return nil
	case own.InGrace:
		return &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_GraceEnded{GraceEnded: &roomdv1.GraceEnded{Actor: actor, Returned: true}}}
	}
	return &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_GraceStarted{GraceStarted: &roomdv1.GraceStarted{Actor: actor, Left: platform.GetGraceLeft()}}}
}
