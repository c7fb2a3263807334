package rooms

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// countsEvery is the least time between two reports of a hidden roster's counts.
const countsEvery = 250 * time.Millisecond

// rosterState is what the room tells the cluster of its seats.
type rosterState struct {
	cut, stored *clusterpb.Roster

	// For a hidden roster.
	joined     bool // since the last cut. Routers wait to hear of a join, even if a leave has evened the counts.
	unreported bool
	reportedAt time.Time
}

func (r *Room) hidden() bool { return r.declared().GetHideRoster() }

// Counts counts a roster's seats, whether it names them or not.
func Counts(roster *clusterpb.Roster) *clusterpb.SeatCounts {
	if counts := roster.GetCounts(); counts != nil {
		return counts
	}
	counts := &clusterpb.SeatCounts{Reserved: uint32(len(roster.GetReserved()) + len(roster.GetHeld()))}
	for _, seat := range roster.GetSeats() {
		if seat.GetSpectator() {
			counts.Spectators++
		} else {
			counts.Players++
		}
	}
	return counts
}

// RosterFor returns as much of a roster as a room of the type lets the cluster know.
func RosterFor(declared *roomdv1.RoomType, roster *clusterpb.Roster) *clusterpb.Roster {
	if !declared.GetHideRoster() {
		return roster
	}
	return &clusterpb.Roster{Properties: roster.GetProperties(), Locked: roster.GetLocked(), Counts: Counts(roster)}
}

// cutRoster has the roster reported once the entry that is being cut is stored, if it has changed.
func (r *Room) cutRoster() {
	rs := &r.roster
	if r.rosterIs(rs.cut) {
		return
	}
	roster := &clusterpb.Roster{Properties: r.state.properties, Locked: r.state.locked}
	if r.hidden() {
		roster.Counts = &clusterpb.SeatCounts{Players: r.seats.players, Spectators: r.seats.spectators, Reserved: uint32(len(r.holds.byActor))}
	} else {
		roster.Reserved, roster.Held = r.holds.actors((*hold).invites), r.holds.actors((*hold).onlyHolds)
		for _, s := range r.seats.list {
			roster.Seats = append(roster.Seats, &roomdv1.Seat{Actor: s.actor, Spectator: s.spectator, InGrace: s.grace.known})
		}
	}
	rs.cut, rs.joined = roster, false
	r.log.afterNext = append(r.log.afterNext, func() { rs.stored, rs.unreported = roster, true })
}

// rosterIs reports whether cutRoster has nothing to add to a roster.
func (r *Room) rosterIs(roster *clusterpb.Roster) bool {
	if roster == nil || roster.GetLocked() != r.state.locked || !maps.Equal(roster.GetProperties(), r.state.properties) {
		return false
	}
	if counts := roster.GetCounts(); r.hidden() {
		return !r.roster.joined &&
			counts.GetPlayers() == r.seats.players && counts.GetSpectators() == r.seats.spectators && int(counts.GetReserved()) == len(r.holds.byActor)
	}
	return slices.Equal(roster.GetReserved(), r.holds.actors((*hold).invites)) && slices.Equal(roster.GetHeld(), r.holds.actors((*hold).onlyHolds)) &&
		slices.EqualFunc(roster.GetSeats(), r.seats.list, func(cut *roomdv1.Seat, s *seat) bool {
			return cut.GetActor() == s.actor && cut.GetSpectator() == s.spectator && cut.GetInGrace() == s.grace.known
		})
}

// rosterDue is when the stored roster is to be reported, or zero.
func (r *Room) rosterDue() time.Time {
	switch rs := &r.roster; {
	case !rs.unreported:
		return time.Time{}
	case r.hidden() && !rs.reportedAt.IsZero():
		return rs.reportedAt.Add(countsEvery)
	}
	return r.now
}

// tellOf sends a frame about an actor's seat to all who may know of it.
func (r *Room) tellOf(actor string, frame *roomdv1.PlayResponse) {
	if !r.hidden() {
		r.broadcast(frame)
	} else if s := r.seatOf[actor]; s != nil && s.viewer() != nil {
		r.conns.send(s.viewer(), frame)
	}
}

// ClosedToGuests is the refusal of a guest by a room of a type that takes none.
func ClosedToGuests(declared *roomdv1.RoomType) *apierr.Error {
	return apierr.New(apierr.Forbidden, `the room takes no guests: it must be created after its type %q declares "guests: true", `+
		`or by a backend that reserves a seat for this guest`, declared.GetName())
}

// uninvited reports whether an actor is a guest that the room is not open to. Routers
// decide that, unless the roster is hidden from them. A player's reservation does not count.
func (r *Room) uninvited(actor string) bool {
	if !r.hidden() || r.declared().GetGuests() || !auth.IsGuest(actor) || r.seatOf[actor] != nil {
		return false
	}
	h := r.holds.byActor[actor]
	return h == nil || !h.invites() || strings.HasPrefix(r.spec.GetCreator(), string(auth.Player)+"/")
}

// PlayerProperties leaves out the properties whose names begin with "roomd.", in which stock games tell operators the causes of failures.
func PlayerProperties(all map[string]string) map[string]string {
	shown := maps.Clone(all)
	maps.DeleteFunc(shown, func(name, _ string) bool { return strings.HasPrefix(name, "roomd.") })
	return shown
}
