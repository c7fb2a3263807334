package host

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/rooms"
)

// handleOrder carries out an order. Orders may repeat, and come late from a deposed supervisor.
func (a *Agent) handleOrder(order *clusterpb.Order) {
	if order.GetNotice() != nil || order.GetRelease() || order.GetClaim() != nil && order.GetEpoch() > 1 {
		process.ExpectWork() // rooms seldom move alone
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.runners[order.GetRoomId()]
	switch action := order.GetAction().(type) {
	case *clusterpb.Order_Claim:
		if !a.parking && (r == nil || r.epoch < order.GetEpoch()) {
			if r != nil {
				r.drop()
			}
			a.start(order, action.Claim)
		}
		return
	case *clusterpb.Order_Drop:
		if r != nil && r.epoch <= order.GetEpoch() {
			r.drop()
			a.setReport(r, &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_GONE})
			delete(a.runners, r.id)
		}
		return
	}
	if r == nil || r.epoch != order.GetEpoch() {
		return
	}
	r.do(func(room *rooms.Room, now time.Time) {
		switch action := order.GetAction().(type) {
		case *clusterpb.Order_Close:
			room.Close(action.Close)
		case *clusterpb.Order_Notice:
			room.Notice(now, order.GetNoticeId(), action.Notice)
		case *clusterpb.Order_Release:
			r.release(now)
		case *clusterpb.Order_AskRelease:
			room.AskRelease()
		case *clusterpb.Order_Revoke:
			room.Revoke()
		case *clusterpb.Order_Stop:
			room.Stop(clusterpb.EntryKind_ENTRY_KIND_STOPPED)
		}
	})
}

// releaseWait is the longest that a release waits for the room's next tick.
const releaseWait = 40 * time.Millisecond

// release stops the room straight after a tick if one is near, so that it moves while its players expect no update.
func (r *runner) release(now time.Time) {
	next := r.room.NextTick()
	if r.releasing || r.grant != nil || next.IsZero() || next.Sub(now) > releaseWait {
		r.room.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED)
	}
	r.releasing = true
}

// start is called with the lock held.
func (a *Agent) start(order *clusterpb.Order, spec *clusterpb.Spec) {
	r := newRunner(a, order, spec)
	a.runners[r.id] = r
	a.setReport(r, &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLAIMING})
	a.running.Go(r.ctx, r.run)
}

// report sets the host's report on the runner's room and sends it to routers, unless the room has been dropped.
func (a *Agent) report(r *runner, report *clusterpb.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.runners[r.id] == r {
		a.setReport(r, report)
	}
}

// noteSize tells routers when a room's log stops being small. Only the room's goroutine calls it, between writes.
func (a *Agent) noteSize(r *runner) {
	small := r.writer.Small()
	if small == r.smallLog {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.smallLog = small; a.runners[r.id] == r && r.report.GetState() == clusterpb.ReportState_REPORT_STATE_RUNNING {
		a.setReport(r, proto.CloneOf(r.report))
	}
}

// setReport is called with the lock held.
func (a *Agent) setReport(r *runner, report *clusterpb.Report) {
	report.RoomId, report.Epoch, report.Revision, report.SmallLog = r.id, r.epoch, r.revision, r.smallLog
	r.report = report
	size := proto.Size(report)
	for _, l := range a.links {
		l.push(downstream{report: report}, size)
	}
}

func (a *Agent) runner(id string) *runner {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.runners[id]
}
