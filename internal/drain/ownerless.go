package drain

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// From this many quick deaths of its hosts in a row, a room's resumes back
	// off, so that one fatal room cannot bring down the fleet.
	backOffFrom = 5
	maxBackOff  = 30 * time.Second
	// tombstoneTimeout is how long another supervisor gets to finish closing a room.
	tombstoneTimeout = 2 * time.Second
)

// ownerless plans for a room that has no host.
func (c *planning) ownerless() Step {
	if ending := c.overdue(); ending != nil {
		c.edit().Closing = ending
		return c.assign(&clusterpb.HostRef{Incarnation: c.self})
	}
	// The host may have parked the room while no supervisor was there to receive its report.
	mayBeParked := c.record.GetWaitFor() != "" && !roomtype.Delegated(c.declared())
	if mayBeParked && c.room.Report.GetState() == clusterpb.ReportState_REPORT_STATE_RELEASED {
		c.edit().WaitFor = ""
	}
	c.liftBars()
	host, why := c.pickOwner()
	if host == nil && c.retryIfDue() {
		host, why = c.pickOwner()
	}
	if host != nil {
		if build := host.buildFor(c.record); build != c.record.GetBuild() {
			record := c.edit()
			record.Build, record.Failures, record.Retries = build, nil, 0
		}
		host.count(c.record, +1)
		return c.assign(host.Record.GetRef())
	}
	delete(c.moving, c.id())
	if c.record.GetDetail() != why {
		c.edit().Detail = why
	}
	if c.record.GetPhase() == roomdv1.Phase_PHASE_RUNNING {
		c.edit().Phase = roomdv1.Phase_PHASE_RECOVERING
	}
	step := c.written()
	if step.Record == nil && mayBeParked && c.room.Report == nil {
		step.Job = ReadLog
	}
	return step
}

// pickOwner picks a host, and grants the room to an external authority if it needs one.
func (c *planning) pickOwner() (host *Host, why string) {
	host, why = c.pickHost()
	if host != nil && roomtype.Delegated(c.declared()) && c.record.GetAuthority() == nil {
		if why = c.grant(); why != "" {
			return nil, why
		}
	}
	return host, why
}

func (c *planning) pickHost() (host *Host, why string) {
	host, why = c.Fleet.Place(c.record)
	if from := c.Fleet.Host(c.record.GetReleasedBy()); host == nil && from != nil && c.record.GetWaitFor() == "" && from.takesBack(c.record) {
		host = from
	}
	if host != nil && c.backingOff() {
		return nil, "its hosts keep dying soon after they take it, so it is resumed less and less often"
	}
	return host, why
}

func expires(b *clusterpb.BarredBuild) bool { return b.GetUntil() != nil }

func (c *planning) liftBars() {
	over := func(b *clusterpb.BarredBuild) bool { return expires(b) && c.Now.After(b.GetUntil().AsTime()) }
	if slices.ContainsFunc(c.record.GetBarred(), over) {
		record := c.edit()
		record.Barred = slices.DeleteFunc(record.Barred, over)
	}
}

func (c *planning) backingOff() bool {
	deaths := c.record.GetQuickDeaths()
	if deaths < backOffFrom {
		return false
	}
	return c.Uptime-c.timer().epochSince < task.Backoff{First: time.Second, Max: maxBackOff}.Pause(int(deaths-backOffFrom))
}

// overdue returns the ending of an ownerless room that is not to be resumed.
func (c *planning) overdue() *roomdv1.Ending {
	if closing := c.record.GetClosing(); closing != nil {
		return closing
	}
	lifetime := c.declared().GetMaxLifetime()
	if lifetime != nil && c.Now.Sub(c.record.GetSpec().GetCreatedAt().AsTime()) >= lifetime.AsDuration() {
		return &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_MAX_LIFETIME}
	}
	t := c.timer()
	if c.record.GetWaitFor() != "" {
		t.awaitedAt = c.Uptime
		if c.Uptime-t.waitingSince < c.declared().GetWait().AsDuration() {
			return nil
		}
		return &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST, Detail: "its authority did not return in time"}
	}
	if c.room.Awaited() {
		t.awaitedAt = c.Uptime
	}
	if c.Uptime-t.awaitedAt < c.declared().GetEmptyTimeout().AsDuration()+awaitedLag {
		return nil
	}
	if i := slices.IndexFunc(c.record.GetBarred(), func(b *clusterpb.BarredBuild) bool {
		return b.GetGameFailed() && b.GetCause() == c.record.GetDetail()
	}); i >= 0 {
		return &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED, Detail: c.record.GetDetail()}
	}
	return &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_EMPTY, Detail: "nobody waited for it, and " + c.record.GetDetail()}
}

// awaitedLag is how late the supervisor may learn that a player waits for a room.
const awaitedLag = time.Second

// beingClosed plans for a room that a supervisor has assigned to itself, to close it.
func (c *planning) beingClosed() Step {
	if c.record.GetHost().GetIncarnation() != c.self {
		if c.Uptime-c.timer().epochSince < tombstoneTimeout {
			return Step{}
		}
		return c.assign(&clusterpb.HostRef{Incarnation: c.self})
	}
	switch report := c.room.Report; report.GetState() {
	case clusterpb.ReportState_REPORT_STATE_FENCED:
		return c.fenced(report.GetLogEpoch())
	case clusterpb.ReportState_REPORT_STATE_RELEASED:
		record := c.edit()
		record.Closing, record.WaitFor = nil, ""
		return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
	case clusterpb.ReportState_REPORT_STATE_REFUSED:
		return Step{} // the log is in a newer format, and is left alone
	case clusterpb.ReportState_REPORT_STATE_MISSING:
		if c.record.GetDetail() != StateMissing {
			c.edit().Detail = StateMissing
			return c.written()
		}
	}
	return Step{Job: WriteTombstone}
}
