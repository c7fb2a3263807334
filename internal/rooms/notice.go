package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// noticeState is the supervisor's standing notice, if there is one.
type noticeState struct {
	id      int64
	action  roomdv1.NoticeAction
	reason  string
	ends    time.Duration
	handled bool // the game has handled it
	over    bool // the game has handled it and its time has run out
}

// Notice warns the game and its players, or under id 0 withdraws the warning.
// Repeating the standing notice's id does nothing.
func (r *Room) Notice(now time.Time, id int64, notice *roomdv1.Notice) {
	r.observe(now)
	if id == r.notice.id || r.stage > running {
		return
	}
	r.notice = noticeState{id: id, action: notice.GetAction(), reason: notice.GetReason(), ends: r.clock.reading + notice.GetLeft().AsDuration()}
	r.reportDue = true
	r.announce(notice).settle = func(*roomdv1.Outcome) { r.notice.handled = id != 0 && id == r.notice.id }
}

// Warned reports whether the standing notice is of this action, and due within a second.
func (r *Room) Warned(action roomdv1.NoticeAction) bool {
	return r.notice.id != 0 && r.notice.action == action && r.clock.reading+time.Second >= r.notice.ends
}

func (r *Room) announce(notice *roomdv1.Notice) *work {
	r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Notice{Notice: notice}})
	return r.events.add(nil, func(*roomdv1.Outcome) {}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Notice{Notice: notice}})
}

// standingNotice is the notice for a client that enters after it was given.
func (r *Room) standingNotice() *roomdv1.PlayResponse {
	if r.notice.id == 0 {
		return nil
	}
	return &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Notice{Notice: &roomdv1.Notice{
		Action: r.notice.action,
		Reason: r.notice.reason,
		Left:   durationpb.New(max(0, r.notice.ends-r.clock.reading)),
	}}}
}

func (n *noticeState) deadline() time.Duration {
	if !n.handled || n.over {
		return never
	}
	return n.ends
}

func (r *Room) expireNotice() {
	if r.clock.reading >= r.notice.deadline() {
		r.notice.over, r.reportDue = true, true
	}
}
