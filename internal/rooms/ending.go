package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// endState is how this epoch of the room ends.
type endState struct {
	stopAs        clusterpb.EntryKind // asked for by Stop
	closing       *roomdv1.Ending     // the platform's close, which is queued for the game
	closeHandled  bool
	lifetimeNoted bool
	decided       *roomdv1.Ending // set once the game has no more say

	kind   clusterpb.EntryKind // of the last entry, once it is decided
	ending *roomdv1.Ending
	cause  string
	cut    bool
}

var lastReport = map[clusterpb.EntryKind]clusterpb.ReportState{
	clusterpb.EntryKind_ENTRY_KIND_RELEASED:  clusterpb.ReportState_REPORT_STATE_RELEASED,
	clusterpb.EntryKind_ENTRY_KIND_STOPPED:   clusterpb.ReportState_REPORT_STATE_STOPPED,
	clusterpb.EntryKind_ENTRY_KIND_FAILED:    clusterpb.ReportState_REPORT_STATE_FAILED,
	clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE: clusterpb.ReportState_REPORT_STATE_CLOSED,
}

// Close closes the room for the platform, once the game has handled the Closing event.
func (r *Room) Close(ending *roomdv1.Ending) {
	if r.closingDown() {
		return
	}
	r.announce(closeNotice(ending.GetReason(), 0))
	r.queueClosing(ending)
	if r.binding != nil && !r.binding.serving {
		r.closeNow(ending.GetReason(), ending.GetDetail(), nil)
	}
}

func (r *Room) closingDown() bool { return r.stage > running || r.end.closing != nil || r.Lingers() }

func (r *Room) queueClosing(ending *roomdv1.Ending) {
	r.end.closing = ending
	r.events.add(nil, func(*roomdv1.Outcome) { r.end.closeHandled = true },
		&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Closing{Closing: ending}})
}

func closeNotice(reason roomdv1.CloseReason, left time.Duration) *roomdv1.Notice {
	return &roomdv1.Notice{
		Action: roomdv1.NoticeAction_NOTICE_ACTION_CLOSE,
		Reason: words.Of(reason),
		Left:   durationpb.New(left),
	}
}

func (r *Room) applyClose(byGame *roomdv1.Ending) {
	switch {
	case r.end.closeHandled:
		r.closeNow(r.end.closing.GetReason(), r.end.closing.GetDetail(), byGame.GetResult())
	case byGame != nil:
		r.closeNow(roomdv1.CloseReason_CLOSE_REASON_FINISHED, byGame.GetDetail(), byGame.GetResult())
	}
}

func (r *Room) closeNow(reason roomdv1.CloseReason, detail string, result []byte) {
	r.decide(&roomdv1.Ending{Reason: reason, Detail: limits.CutReason(detail), Result: result})
}

func (r *Room) endAs(kind clusterpb.EntryKind) {
	r.stage, r.end.kind = ending, kind
	r.clock.stop()
	r.log.storeSoon()
}

// Stop ends this epoch with a final snapshot of the given kind, released or
// stopped. The room plays on until that can be cut, so it does not stop while
// its writes are failing.
func (r *Room) Stop(kind clusterpb.EntryKind) {
	if r.stage <= running && r.end.stopAs == clusterpb.EntryKind_ENTRY_KIND_UNSPECIFIED {
		r.end.stopAs = kind
	}
}

// stopDue holds a stop back for the one turn in which the game handles its notice, or a close.
func (r *Room) stopDue() bool {
	owed := r.stage == running && !r.still() && (r.notice.id != 0 && !r.notice.handled || r.end.closing != nil)
	return r.stage <= running && r.end.stopAs != clusterpb.EntryKind_ENTRY_KIND_UNSPECIFIED && !owed
}

func (r *Room) stopIfDue() {
	if r.stopDue() {
		r.sendLastTick()
		r.endAs(r.end.stopAs)
	}
}

// Fail ends this epoch because the game failed, while handling the event with
// the given id or, if that is 0, elsewhere. All since the last cut is
// discarded. A command that was being handled is stored as rejected, and a join
// is refused, since either would otherwise come again.
func (r *Room) Fail(cause string, event uint64) {
	if r.stage > running {
		return
	}
	r.rollUpLastCut()
	r.log.afterNext = nil
	r.releaseOrHoldOutput()
	r.conns.discardUncut()
	_, failed := r.events.find(event)
	switch handling := failed.GetEvent().(type) {
	case *roomdv1.TurnEvent_Command:
		r.log.amendLastCut(func(snapshot *clusterpb.Snapshot) { markFatal(snapshot, handling.Command) })
	case *roomdv1.TurnEvent_Join:
		if c := r.applicants[handling.Join.GetActor()].session.client; c != nil {
			r.conns.refuse(c, apierr.New(apierr.Refused, "the join made the game fail"))
		}
	}
	r.end.cause = limits.CutReason(cause)
	r.endAs(clusterpb.EntryKind_ENTRY_KIND_FAILED)
}

func markFatal(snapshot *clusterpb.Snapshot, command *roomdv1.TurnCommand) {
	for _, s := range append(snapshot.GetSeats(), snapshot.GetBackend(), snapshot.GetRooms()) {
		if s != nil && s.GetActor() == command.GetActor() && s.GetSession() == command.GetSession() {
			s.Fatal = append(s.Fatal, command.GetSeq())
		}
	}
}

// finish runs once the last entry is stored. Unless the room has closed, its
// connections are sent nothing: their routers take them to the next host.
func (r *Room) finish() {
	r.stage, r.reportDue = done, true
	r.revokeIfOver()
	if r.end.kind != clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE {
		return
	}
	r.backend.refuseCallers(&r.conns, Closed(r.spec.GetId(), r.end.ending))
	r.refuseAskers(Closed(r.spec.GetId(), r.end.ending))
	r.seeOff()
}

// Closed is the refusal of a join to a closed room.
func Closed(id string, ending *roomdv1.Ending) *apierr.Error {
	if ending.GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED {
		return apierr.New(apierr.Refused, "the game refused to create the room: %s", ending.GetDetail())
	}
	return apierr.New(apierr.RoomClosed, "room %s is closed (%s)", id, words.Of(ending.GetReason()))
}

func (r *Room) emptyDeadline() time.Duration {
	if r.seats.players > 0 || len(r.holds.list) > 0 || len(r.applicants) > 0 || r.end.closing != nil {
		return never
	}
	return r.emptySince + r.declared().GetEmptyTimeout().AsDuration()
}

// lifetimeDeadline is when the room must next act on its maximum lifetime: first
// to warn, then to close. Age goes by the wall clock, so that no failover adds to it.
func (r *Room) lifetimeDeadline() time.Time {
	lifetime := r.declared().GetMaxLifetime()
	if lifetime == nil || r.end.closing != nil {
		return time.Time{}
	}
	end := r.spec.GetCreatedAt().AsTime().Add(lifetime.AsDuration())
	if r.end.lifetimeNoted {
		return end
	}
	return end.Add(-r.declared().GetNotice().AsDuration())
}

func (r *Room) expireRoom(now time.Time) {
	if r.clock.reading >= r.emptyDeadline() {
		r.Close(&roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_EMPTY})
	}
	const reason = roomdv1.CloseReason_CLOSE_REASON_MAX_LIFETIME
	switch due := r.lifetimeDeadline(); {
	case due.IsZero() || now.Before(due):
	case r.end.lifetimeNoted:
		r.queueClosing(&roomdv1.Ending{Reason: reason})
	default:
		r.end.lifetimeNoted = true
		r.announce(closeNotice(reason, max(0, r.lifetimeDeadline().Sub(now))))
	}
}
