package drain

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// maxBarred is how many bars of each kind, for good and for a while, a record keeps.
	maxBarred = 8
	// quickDeath is how soon after taking a room a host must die for the room to be suspected.
	quickDeath = 10 * time.Second
)

// hosted plans for a room that is assigned to a host.
func (c *planning) hosted() Step {
	host, report := c.Fleet.incarnation(c.record.GetHost()), c.room.Report
	if report.GetEpoch() > c.record.GetEpoch() {
		// Either this record is stale, and the swap fails, or etcd has gone back in time.
		return c.fenced(report.GetEpoch())
	}
	if report.GetGrantState() > clusterpb.GrantState_GRANT_STATE_SERVING {
		return c.grantEnded(host)
	}
	switch report.GetState() {
	case clusterpb.ReportState_REPORT_STATE_FENCED:
		return c.fenced(report.GetLogEpoch())
	case clusterpb.ReportState_REPORT_STATE_REFUSED:
		// A room with another build to go back to need not try this one again.
		if report.GetGameFailed() && !c.cameFromOtherBuild(host) {
			return c.failed(host, report.GetCause())
		}
		c.noteFailing(report.GetCause())
		c.bar(host, "no ready host can restore it: "+report.GetCause(), report.GetGameFailed())
		return c.vacate(c.record.GetPhase())
	case clusterpb.ReportState_REPORT_STATE_RELEASED:
		c.noteClaim(host)
		return c.released()
	case clusterpb.ReportState_REPORT_STATE_STOPPED:
		c.noteClaim(host)
		if c.replaceable() {
			return c.released()
		}
		return c.lose("its host was drained, and it did not finish in time")
	case clusterpb.ReportState_REPORT_STATE_FAILED:
		c.noteClaim(host)
		return c.failed(host, report.GetCause())
	}
	switch {
	case c.lost(host), c.silentTooLong(host):
		c.countDeath()
		return c.lose("its host was lost")
	case host.Contact != Up:
		return Step{}
	case report == nil:
		order := c.order()
		order.Action = &clusterpb.Order_Claim{Claim: c.record.GetSpec()}
		order.Build, order.Suspect, order.SmallLog = c.record.GetBuild(), c.suspect(), c.record.GetSmallLog()
		if authority := c.record.GetAuthority(); authority != nil {
			order.Grant = &clusterpb.Grant{Id: c.record.GetGrant(), Authority: authority.GetName()}
		}
		return Step{Order: order}
	case report.GetState() == clusterpb.ReportState_REPORT_STATE_MISSING:
		return c.missing(host)
	case report.GetState() != clusterpb.ReportState_REPORT_STATE_RUNNING:
		if build := c.record.GetBuild(); build != "" && host.CannotRun(build) != "" {
			return c.vacate(c.record.GetPhase())
		}
		return c.awaitingClaim()
	case !c.record.GetClaimed() && c.served():
		delete(c.moving, c.id())
		c.noteClaim(host)
		return c.written()
	}
	if closing := c.record.GetClosing(); closing != nil {
		order := c.order()
		order.Action = &clusterpb.Order_Close{Close: closing}
		return Step{Order: order}
	}
	if !c.record.GetClaimed() {
		return Step{}
	}
	c.noteSize()
	mayFail := c.watchRetry()
	if step := c.written(); step.Record != nil {
		return step
	}
	step := c.draining(host)
	_, early := roomtype.FailoverAfter(c.declared())
	step.Settled = step.Settled && !host.Dead() && !mayFail && (host.Silence == 0 || !early)
	return step
}

// cameFromOtherBuild reports whether a room that a host has failed to claim ran last on another build.
func (c *planning) cameFromOtherBuild(host *Host) bool {
	if c.record.GetBuild() != "" {
		return c.record.GetSchema() != nil && c.record.GetBuild() != c.record.GetLastBuild()
	}
	from := c.Fleet.Host(c.record.GetReleasedBy())
	return from != nil && host != nil && from.Record.GetBuild() != host.Record.GetBuild()
}

// lost reports whether to give up on the room's host. A refused connection is
// enough only where being wrong costs a failover, not the room.
func (c *planning) lost(host *Host) bool {
	return host == nil || host.Dead() && (c.Steady || host.Contact == Refused) || host.Contact == Refused && c.replaceable()
}

// replaceable reports whether any host may take the room after a loss. Nobody
// has played in a room that is still starting, and the host of a room with an
// external authority is not what its policy is about.
func (c *planning) replaceable() bool {
	return roomtype.Delegated(c.declared()) || c.declared().GetOnLoss() == roomdv1.LossPolicy_LOSS_POLICY_REPLACE || c.record.GetPhase() == roomdv1.Phase_PHASE_STARTING
}

func (c *planning) noteClaim(host *Host) {
	if c.record.GetClaimed() || !c.served() {
		return
	}
	c.noteSize()
	record := c.edit()
	record.Claimed, record.OwnedAt, record.Phase = true, timestamppb.New(c.Now), roomdv1.Phase_PHASE_RUNNING
	record.Detail, record.WaitFor, record.LastBuild = "", "", record.GetBuild()
	if roomtype.Delegated(c.declared()) {
		host = c.authority()
	}
	if host != nil {
		record.Schema = host.assigned(record).game.GetSchema()
	}
}

func (c *planning) noteSize() {
	if small := c.room.Report.GetSmallLog(); small != c.record.GetSmallLog() {
		c.edit().SmallLog = small
	}
}

func (c *planning) countDeath() { c.edit().QuickDeaths = c.deathsAfterLoss() }

// deathsAfterLoss is the room's count of quick deaths, if its host is lost now.
func (c *planning) deathsAfterLoss() uint32 {
	if c.Now.Sub(c.record.GetOwnedAt().AsTime()) < quickDeath {
		return c.record.GetQuickDeaths() + 1
	}
	return 0
}

func (c *planning) released() Step {
	record := c.edit()
	record.ReleasedBy, record.QuickDeaths = record.GetHost().GetName(), 0
	record.FailingOn, record.FailingSince, record.FailingCause = "", nil, ""
	return c.vacate(roomdv1.Phase_PHASE_RUNNING)
}

// lose takes the room from a host that is lost.
func (c *planning) lose(detail string) Step {
	record := c.edit()
	record.Detail = detail
	if record.GetClaimed() {
		record.ReleasedBy = ""
	}
	if !c.replaceable() {
		c.applyLossPolicy(record.GetHost().GetName())
	}
	return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
}

func (c *planning) applyLossPolicy(lost string) {
	switch record, policy := c.edit(), c.declared().GetOnLoss(); {
	case policy == roomdv1.LossPolicy_LOSS_POLICY_WAIT:
		record.WaitFor = lost
	case policy == roomdv1.LossPolicy_LOSS_POLICY_CLOSE && record.GetClosing() == nil:
		record.Closing = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST, Detail: record.GetDetail()}
	}
}

// fenced reassigns a room above an epoch that its log has already seen.
func (c *planning) fenced(epoch uint32) Step {
	c.edit().Epoch = max(c.record.GetEpoch(), epoch)
	return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
}

func (c *planning) bar(host *Host, cause string, gameFailed bool) {
	if host == nil {
		return
	}
	record := c.edit()
	record.Barred = append(record.Barred, &clusterpb.BarredBuild{Build: host.assigned(record).bar, Cause: cause, GameFailed: gameFailed})
	if forGood := slices.DeleteFunc(slices.Clone(record.Barred), expires); len(forGood) > maxBarred {
		record.Barred = slices.DeleteFunc(record.Barred, func(b *clusterpb.BarredBuild) bool { return b == forGood[0] })
	}
}

// vacate takes the room from its owner and, where it can, gives it to the next
// in the same write.
func (c *planning) vacate(phase roomdv1.Phase) Step {
	record := c.edit()
	if host := c.Fleet.incarnation(record.GetHost()); host != nil {
		host.count(record, -1)
	}
	record.Host, record.Claimed = nil, false
	if record.GetPhase() != roomdv1.Phase_PHASE_STARTING {
		record.Phase = phase
	}
	c.room.Report = nil
	t := c.timer()
	t.vacantSince = c.Uptime
	if record.GetRetries() > 0 {
		// Players who came during the retry are not yet known to wait.
		t.awaitedAt = max(t.awaitedAt, c.Uptime-c.declared().GetEmptyTimeout().AsDuration()+awaitedLag)
	}
	return c.ownerless()
}
