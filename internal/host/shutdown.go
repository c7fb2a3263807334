package host

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// parkTimeout is how long rooms get to write their final snapshots at exit.
	parkTimeout = 10 * time.Second
	// failingParkTimeout is the same for a failing host, whose writes may well be what fails.
	failingParkTimeout = 2 * time.Second
	// handoverTimeout is how long the supervisor then gets to receive their reports.
	handoverTimeout = time.Second
	// stuckAfter is how long past their notice rooms must stay, to count as unable to move.
	stuckAfter = time.Second

	drainPoll = 100 * time.Millisecond
	parkPoll  = 10 * time.Millisecond
)

// Drain asks the supervisor to empty the host, and makes Run return once it is
// empty or the deadline has come.
func (a *Agent) Drain() { a.beginShutdown(a.cfg.DrainDeadline) }

func (a *Agent) beginShutdown(within time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shutdown == nil {
		a.shutdown = &clusterpb.DrainRecord{Cause: clusterpb.DrainCause_DRAIN_CAUSE_SHUTDOWN, Deadline: timestamppb.New(time.Now().Add(within))}
		a.sendStatus()
	}
	if a.stopConnecting != nil {
		a.stopConnecting()
	}
}

// cancelOnDrain has a drain end the wait for the stores, since the host has no rooms yet.
func (a *Agent) cancelOnDrain(cancel context.CancelFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopConnecting = cancel; a.shutdown != nil {
		cancel()
	}
}

func (a *Agent) unlessDrained(err error) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.shutdown != nil {
		return nil
	}
	return err
}

// drainWatch decides when a shutdown has waited long enough.
type drainWatch struct {
	*Agent
	left       int
	stuckSince time.Time
}

func (a *Agent) newDrainWatch() *drainWatch { return &drainWatch{Agent: a} }

func (w *drainWatch) over() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.shutdown == nil {
		return false
	}
	left, stuck := 0, true
	for _, r := range w.runners {
		if r.live() {
			left++
			stuck = stuck && drain.Transfers(r.declared) && r.report.GetNoticeOver()
		}
	}
	if !stuck || left != w.left {
		w.left, w.stuckSince = left, time.Now()
	}
	// A released room stays listed until the supervisor has placed it, and may yet come back.
	return len(w.runners) == 0 || time.Now().After(w.shutdown.GetDeadline().AsTime()) ||
		(w.cfg.Restarts || left == 0) && time.Since(w.stuckSince) > stuckAfter
}

// live is called with the agent's lock held.
func (r *runner) live() bool {
	state := r.report.GetState()
	return state == clusterpb.ReportState_REPORT_STATE_CLAIMING || state == clusterpb.ReportState_REPORT_STATE_RUNNING
}

// stopMode selects the rooms that are parked. The others are left to their loss policy.
type stopMode bool

const (
	parkAll  stopMode = true
	byPolicy stopMode = false // only those that transfer
)

// stopRooms stops every room with a final snapshot.
func (a *Agent) stopRooms(which stopMode, timeout time.Duration) error {
	if which == parkAll {
		a.beginShutdown(0)
	}
	a.mu.Lock()
	a.parking = true
	a.sendStatus()
	cause := clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING
	if a.shutdown != nil {
		cause = a.shutdown.GetCause()
	}
	for _, r := range a.runners {
		r.do(func(room *rooms.Room, now time.Time) {
			kind := clusterpb.EntryKind_ENTRY_KIND_RELEASED
			id, notice := drain.Notice(now, &clusterpb.DrainRecord{Cause: cause, Deadline: timestamppb.New(now)}, r.declared)
			switch {
			case drain.Transfers(r.declared):
			case which == parkAll:
				notice.Action = roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER
			default:
				kind = clusterpb.EntryKind_ENTRY_KIND_STOPPED
			}
			if !room.Warned(notice.GetAction()) {
				room.Notice(now, id, notice)
			}
			room.Stop(kind)
		})
	}
	a.mu.Unlock()

	if !a.poll(timeout, func() bool { return a.liveRooms() == 0 }) {
		return fmt.Errorf("stop %d rooms: NATS did not store their final snapshots within %s, so their on_loss policy applies", a.liveRooms(), timeout)
	}
	// Their logs record how they stopped, but without the reports players would be notified of a loss.
	a.poll(handoverTimeout, func() bool {
		a.mu.RLock()
		defer a.mu.RUnlock()
		return len(a.runners) == 0 || len(a.links) == 0
	})
	return nil
}

func (a *Agent) liveRooms() int {
	a.mu.RLock()
	defer a.mu.RUnlock()
	n := 0
	for _, r := range a.runners {
		if r.live() {
			n++
		}
	}
	return n
}

func (a *Agent) poll(timeout time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(timeout); !done(); task.Sleep(a.roomsCtx, parkPoll) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
