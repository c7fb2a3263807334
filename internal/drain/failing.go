package drain

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// A build in which a room's game fails this often within failureWindow is barred from the room.
	maxFailures   = 3
	failureWindow = time.Minute
	// retryHolds is how long a retried room must run before its wait for players starts anew. It is longer than a hang.
	retryHolds = 10 * time.Second
)

// gameRetry is the wait before a room with no other build to go to is tried again.
var gameRetry = task.Backoff{First: 2 * time.Second, Max: 5 * time.Minute}

// failed takes the room from an authority whose game has failed in it.
func (c *planning) failed(host *Host, cause string) Step {
	c.noteFailing(cause)
	record := c.edit()
	record.Failures = append(slices.DeleteFunc(record.Failures, func(at *timestamppb.Timestamp) bool {
		return c.Now.Sub(at.AsTime()) > failureWindow
	}), timestamppb.New(c.Now))
	record.Detail, record.QuickDeaths = cause, 0
	if record.GetClaimed() {
		record.ReleasedBy = ""
	}
	if len(record.Failures) >= maxFailures || record.GetRetries() > 0 {
		record.Failures = nil
		c.bar(host, fmt.Sprintf("its game keeps failing, and it waits to be tried again or for another build: %s", cause), true)
	}
	return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
}

// noteFailing records the deployed build on which a healthy room has begun to fail.
// A room that was failing already does not count against the build that it has come to.
func (c *planning) noteFailing(cause string) {
	recovered := c.record.GetClaimed() && c.Now.Sub(c.record.GetOwnedAt().AsTime()) >= failureWindow
	if c.record.GetBuild() != "" && (c.record.GetFailingOn() == "" || recovered) {
		record := c.edit()
		record.FailingOn, record.FailingSince, record.FailingCause = record.GetBuild(), timestamppb.New(c.Now), cause
	}
}

// suspect reports whether the room's game has lately failed on its deployed build.
func (c *planning) suspect() bool {
	recent := func(at *timestamppb.Timestamp) bool { return c.Now.Sub(at.AsTime()) <= failureWindow }
	return c.record.GetBuild() != "" && (c.record.GetRetries() > 0 || slices.ContainsFunc(c.record.GetFailures(), recent))
}

// retryIfDue lifts the bars that the game's failures have put on a room which no host can take.
func (c *planning) retryIfDue() bool {
	wait := gameRetry.Pause(int(c.record.GetRetries()))
	if !slices.ContainsFunc(c.record.GetBarred(), (*clusterpb.BarredBuild).GetGameFailed) || c.Uptime-c.timer().vacantSince < wait {
		return false
	}
	record := c.edit()
	record.Barred = slices.DeleteFunc(record.Barred, (*clusterpb.BarredBuild).GetGameFailed)
	record.Retries++
	return true
}

// watchRetry plans for a running room, and reports whether its last retry may yet fail.
// A retry that fails at once must not restart the empty timeout.
func (c *planning) watchRetry() (mayFail bool) {
	ran := c.Now.Sub(c.record.GetOwnedAt().AsTime())
	if c.record.GetRetries() == 0 || ran >= retryHolds {
		delete(c.timers, c.id())
	}
	if c.record.GetRetries() > 0 && ran >= failureWindow {
		c.edit().Retries = 0
	}
	return c.record.GetRetries() > 0
}

// Retried returns a room's record with nothing left that holds it back because of
// earlier failures, or nil if there is nothing such.
func Retried(record *clusterpb.RoomRecord) *clusterpb.RoomRecord {
	if len(record.GetBarred()) == 0 && record.GetQuickDeaths() < backOffFrom {
		return nil
	}
	record = proto.CloneOf(record)
	record.Barred, record.Failures, record.Retries, record.QuickDeaths = nil, nil, 0, 0
	return record
}
