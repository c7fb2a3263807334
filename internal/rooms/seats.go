package rooms

import (
	"cmp"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// seat is an actor's place in the room.
type seat struct {
	actor     string
	spectator bool
	session   *session
	grace     grace
	leaving   roomdv1.LeaveReason // set while its departure waits for the game
	announced bool                // the join is stored, so other players may be shown the seat
	indexed   indexed
}

func (s *seat) departing() bool { return s.leaving != roomdv1.LeaveReason_LEAVE_REASON_UNSPECIFIED }

func (r *Room) restoreSeat(stored *clusterpb.StoredSeat) {
	s := &seat{
		actor:     stored.GetActor(),
		spectator: stored.GetSpectator(),
		session:   restoreSession(stored),
		announced: true,
	}
	r.addSeat(s)
	r.resumeInGrace(s, stored.GraceEndsUs)
}

func (s *seat) store() *clusterpb.StoredSeat {
	stored := s.session.store()
	stored.Actor, stored.Spectator = s.actor, s.spectator
	if s.grace.known {
		stored.GraceEndsUs = new(s.grace.ends.Microseconds())
	}
	return stored
}

func (r *Room) describe(s *seat) *roomdv1.Seat {
	described := &roomdv1.Seat{Actor: s.actor, Spectator: s.spectator, InGrace: s.grace.known}
	if s.grace.known {
		described.GraceLeft = durationpb.New(max(0, s.grace.ends-r.clock.reading))
	}
	return described
}

func (r *Room) seatList() []*roomdv1.Seat {
	var list []*roomdv1.Seat
	for _, s := range r.seats.list {
		if s.announced {
			list = append(list, r.describe(s))
		}
	}
	return list
}

// Leave gives up the connection's seat, after the commands that it sent.
func (r *Room) Leave(conn Conn) {
	if c := r.conns.byConn[conn]; c != nil && r.Lingers() {
		r.log.inOrder(func() { r.conns.dismiss(c, r.closedFrame()) })
	}
	s := r.playing(conn)
	if s == nil {
		return
	}
	s.leaving = roomdv1.LeaveReason_LEAVE_REASON_LEFT
	r.events.add(s, func(*roomdv1.Outcome) {
		r.removeSeat(s, roomdv1.LeaveReason_LEAVE_REASON_LEFT, "")
	}, leftEvent(s, roomdv1.LeaveReason_LEAVE_REASON_LEFT))
}

func leftEvent(s *seat, reason roomdv1.LeaveReason) *roomdv1.TurnEvent {
	return &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Left{Left: &roomdv1.SeatLeft{Actor: s.actor, Reason: reason}}}
}

func (r *Room) applyKicks(kicks []*roomdv1.Kick) {
	for _, kick := range kicks {
		if s := r.seatOf[kick.GetActor()]; s != nil {
			reason := kick.GetLeft()
			switch reason {
			case roomdv1.LeaveReason_LEAVE_REASON_LEFT, roomdv1.LeaveReason_LEAVE_REASON_EXPIRED, roomdv1.LeaveReason_LEAVE_REASON_MOVED:
			default:
				reason = roomdv1.LeaveReason_LEAVE_REASON_KICKED
			}
			r.removeSeat(s, cmp.Or(s.leaving, reason), limits.CutReason(kick.GetReason()))
		}
	}
}

func (r *Room) removeSeat(s *seat, reason roomdv1.LeaveReason, detail string) {
	if !r.seated(s) {
		return
	}
	r.dropSeat(s)
	r.events.withdrawOf(s, func(w *work) bool { return w.seat == s })
	if r.binding != nil {
		r.binding.holders.forget(s)
	}
	if !s.spectator {
		r.emptySince = r.clock.reading
	}
	ended := &roomdv1.Ended{Reason: reason, Detail: detail}
	if move := r.moving[s.actor]; move != nil && reason == roomdv1.LeaveReason_LEAVE_REASON_MOVED {
		ended.Moved, ended.Ending = move.note, r.end.decided
	}
	r.endSession(s.session, ended)
	r.noteWhereabouts(s.actor)
	r.log.onceStored(func() {
		r.tellOf(s.actor, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_SeatLeft{
			SeatLeft: &roomdv1.SeatLeft{Actor: s.actor, Reason: reason},
		}})
	})
	if r.binding != nil && roomtype.PlayerRun(r.declared()) && s.actor == r.binding.grant.GetAuthority() {
		r.binding.unseated = true
	}
	if waiting := r.applicants[s.actor]; waiting != nil && !r.Lingers() {
		r.askGame(waiting)
	}
}
