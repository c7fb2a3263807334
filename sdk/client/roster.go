package client

import (
	"slices"
	"time"
)

// roster is a room's seats as one session knows them, in the order taken. Each
// method returns only the events that are new, so none is reported twice.
type roster []Seat

func (r roster) find(actor string) int {
	return slices.IndexFunc(r, func(seat Seat) bool { return seat.Actor == actor })
}

func (r *roster) join(seat Seat) []Event {
	at := r.find(seat.Actor)
	var events []Event
	if at < 0 {
		at = len(*r)
		*r = append(*r, Seat{Actor: seat.Actor})
		events = append(events, SeatJoined{Seat: seat})
	}
	(*r)[at].Spectator = seat.Spectator
	if seat.InGrace {
		return append(events, r.startGrace(seat.Actor, seat.GraceDeadline)...)
	}
	return append(events, r.endGrace(seat.Actor, true)...)
}

func (r *roster) leave(actor string, reason LeaveReason) []Event {
	at := r.find(actor)
	if at < 0 {
		return nil
	}
	*r = slices.Delete(*r, at, at+1)
	return []Event{SeatLeft{Actor: actor, Reason: reason}}
}

func (r roster) startGrace(actor string, deadline time.Time) []Event {
	at := r.find(actor)
	if at < 0 {
		return nil
	}
	known := r[at].InGrace
	r[at].InGrace, r[at].GraceDeadline = true, deadline
	if known {
		return nil
	}
	return []Event{GraceStarted{Actor: actor, Deadline: deadline}}
}

func (r roster) endGrace(actor string, returned bool) []Event {
	at := r.find(actor)
	// An expiry is reported even if the seat's removal already was.
	if returned && (at < 0 || !r[at].InGrace) {
		return nil
	}
	if at >= 0 {
		r[at].InGrace, r[at].GraceDeadline = false, time.Time{}
	}
	return []Event{GraceEnded{Actor: actor, Returned: returned}}
}

// replace adopts the room's own list, and returns the events that were missed.
func (r *roster) replace(seats roster) []Event {
	var events []Event
	for _, known := range slices.Clone(*r) {
		if seats.find(known.Actor) >= 0 {
			continue
		}
		if known.InGrace {
			events = append(events, r.endGrace(known.Actor, false)...)
		}
		events = append(events, r.leave(known.Actor, "")...)
	}
	for _, seat := range seats {
		events = append(events, r.join(seat)...)
	}
	*r = seats
	return events
}
