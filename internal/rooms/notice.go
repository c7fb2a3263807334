package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// noticeState is the supervisor's standing notice, if there is one.
type noticeState struct {
	action roomdv1.NoticeAction
	reason string
	ends   time.Duration
	heard  bool // the game has handled it
	over   bool // the game has heard it and its time has run out
}

// Notice warns the game and its players, or withdraws the warning. Repeating
// the standing notice does nothing.
func (r *Room) Notice(now time.Time, notice *roomdv1.Notice) {
	r.observe(now)
	action := notice.GetAction()
	if action == roomdv1.NoticeAction_NOTICE_ACTION_CANCEL {
		action = roomdv1.NoticeAction_NOTICE_ACTION_UNSPECIFIED
	}
	if action == r.notice.action || r.stage > running {
		return
	}
	r.notice = noticeState{action: action, reason: notice.GetReason(), ends: r.clock.reading + notice.GetLeft().AsDuration()}
	r.reportDue = true
	r.announce(notice).settle = func(*roomdv1.Outcome) {
		r.notice.heard = r.notice.action == notice.GetAction()
	}
}

func (r *Room) announce(notice *roomdv1.Notice) *work {
	r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Notice{Notice: notice}})
	return r.events.add(nil, func(*roomdv1.Outcome) {}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Notice{Notice: notice}})
}

// standingNotice is the notice for a client that enters after it was given.
func (r *Room) standingNotice() *roomdv1.PlayResponse {
	if r.notice.action == roomdv1.NoticeAction_NOTICE_ACTION_UNSPECIFIED {
		return nil
	}
	return &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Notice{Notice: &roomdv1.Notice{
		Action: r.notice.action,
		Reason: r.notice.reason,
		Left:   durationpb.New(max(0, r.notice.ends-r.clock.reading)),
	}}}
}

func (n *noticeState) deadline() time.Duration {
	if !n.heard || n.over {
		return never
	}
	return n.ends
}

func (r *Room) expireNotice() {
	if r.clock.reading >= r.notice.deadline() {
		r.notice.over, r.reportDue = true, true
	}
}
