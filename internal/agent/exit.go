package agent

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
)

const pollEvery = 10 * time.Millisecond

// park stops every room with a final snapshot that any host may resume.
func (a *Agent) park() error {
	a.mu.Lock()
	a.parking, a.exitsAt = true, time.Now()
	for _, r := range a.runners {
		r.do(func(room *rooms.Room, _ time.Time) { room.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED) })
	}
	a.mu.Unlock()
	a.tellStatus()

	if !poll(parkTimeout, func() bool { return a.liveRooms() == 0 }) {
		return fmt.Errorf("park %d rooms: NATS did not store their final snapshots within %s, so their on_loss policy applies", a.liveRooms(), parkTimeout)
	}
	// Their logs say that they are parked, but the reports save players from hearing of a loss.
	poll(handoverTimeout, func() bool {
		a.mu.RLock()
		defer a.mu.RUnlock()
		return len(a.runners) == 0 || len(a.links) == 0
	})
	return nil
}

// liveRooms counts the rooms that have not come to an end on this host.
func (a *Agent) liveRooms() int {
	a.mu.RLock()
	defer a.mu.RUnlock()
	n := 0
	for _, r := range a.runners {
		switch r.report.GetState() {
		case clusterpb.ReportState_REPORT_STATE_CLAIMING, clusterpb.ReportState_REPORT_STATE_RUNNING:
			n++
		}
	}
	return n
}

func poll(timeout time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (a *Agent) status() *clusterpb.HostStatus {
	a.mu.RLock()
	defer a.mu.RUnlock()
	status := &clusterpb.HostStatus{CannotWrite: !a.logs.Healthy()}
	if !a.exitsAt.IsZero() {
		status.ExitsIn = durationpb.New(max(0, time.Until(a.exitsAt)))
	}
	return status
}

// tellStatus sends the host's status without waiting for the next heartbeat.
func (a *Agent) tellStatus() {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, l := range a.links {
		l.push(downstream{status: true}, 0)
	}
}
