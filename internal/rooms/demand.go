package rooms

import (
	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

// demand is what reservations, and joins that wait for the game, take of the room.
type demand struct {
	players, spectators int // seats
	awaited             int // reservations whose join has not been queued for the game
	nameBytes           int
}

// demands is each actor's demand, if it has any, and their sum.
type demands struct {
	byActor map[string]demand
	total   demand
}

func (r *Room) demandOf(actor string) (d demand) {
	a, h := r.applicants[actor], r.holds.byActor[actor]
	if h != nil {
		d.players, d.awaited = 1, one(!h.lapsed && (a == nil || a.work == nil))
	}
	if a != nil && !r.hasPlace(actor, a.join.GetSpectator()) {
		d.players, d.spectators = d.players+one(!a.join.GetSpectator()), one(a.join.GetSpectator())
	}
	if a != nil || h != nil {
		d.nameBytes = len(actor)
	}
	return d
}

// recount must follow any change to an actor's seat, reservation or request for a seat.
func (r *Room) recount(actor string) {
	ds := &r.demands
	was, now := ds.byActor[actor], r.demandOf(actor)
	ds.total.players += now.players - was.players
	ds.total.spectators += now.spectators - was.spectators
	ds.total.awaited += now.awaited - was.awaited
	ds.total.nameBytes += now.nameBytes - was.nameBytes
	if now != (demand{}) {
		if ds.byActor == nil {
			ds.byActor = map[string]demand{}
		}
		ds.byActor[actor] = now
	} else if delete(ds.byActor, actor); len(ds.byActor) == 0 {
		ds.byActor = nil
	}
}

func (r *Room) sits(actor string, spectator bool) bool {
	s := r.seatOf[actor]
	return s != nil && s.spectator == spectator
}

// hasPlace reports whether an actor's seat or reservation counts against the seats of a kind.
func (r *Room) hasPlace(actor string, spectator bool) bool {
	return r.sits(actor, spectator) || !spectator && r.holds.byActor[actor] != nil
}

// freeSeats counts those of a kind that are not taken, reserved or asked for.
func (r *Room) freeSeats(spectator bool) int {
	if spectator {
		return int(r.declared().GetSpectators()) - int(r.seats.spectators) - r.demands.total.spectators
	}
	return int(r.declared().GetCapacity()) - int(r.seats.players) - r.demands.total.players
}

// awaited counts the reserved actors, besides this one, whose join has not been queued for the game.
func (r *Room) awaited(besides string) uint32 {
	return uint32(r.demands.total.awaited - r.demands.byActor[besides].awaited)
}

// refuseNames keeps the seats from growing past what one entry of the log holds.
func (r *Room) refuseNames(bytes int) *apierr.Error {
	if bytes == 0 || !r.hidden() || r.seats.nameBytes+r.demands.total.nameBytes+bytes <= limits.SeatNames {
		return nil
	}
	return apierr.New(apierr.RoomFull, "room %s is full: the names of its actors may come to %d bytes", r.spec.GetId(), limits.SeatNames)
}
