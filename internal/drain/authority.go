package drain

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// declineFor is how long an authority that turned a room down is not offered it again.
	declineFor = 10 * time.Second
	// unansweredFor is how long a dedicated server that left an offer unanswered comes last for every room.
	// It holds the fewest, so it would otherwise come first.
	unansweredFor = time.Minute
	// lingersFor is how long a lost authority may still be listed: until its router's lease expires.
	lingersFor = 3 * time.Second
	// lastWarning is how long before the deadline a room that has not moved gets a notice of what happens then.
	lastWarning = 500 * time.Millisecond
)

// Authority describes an attached external authority as a member of a fleet.
func Authority(record *clusterpb.HostRecord, drained *clusterpb.DrainRecord, rooms, ticks int) *Host {
	return &Host{
		Record: record, Leased: true, Contact: Up, Drained: drained, Rooms: rooms, Ticks: ticks,
		Status: &clusterpb.HostStatus{Shutdown: record.GetBinding().GetShutdown()},
	}
}

// Delegate picks from a fleet of dedicated servers one for a room that is
// leaving the named one, if any, or returns why there is none.
func (f Fleet) Delegate(record *clusterpb.RoomRecord, leaving string) (best *Host, why string) {
	declared := record.GetSpec().GetType()
	none := fmt.Sprintf("no authority for the type %q is attached that runs the game %q", declared.GetName(), declared.GetGame())
	return f.choose(record, wanted{noun: "authority", none: none, only: record.GetWaitFor(), leaving: leaving})
}

func (c *planning) candidates() Fleet {
	if roomtype.PlayerRun(c.declared()) {
		return c.room.Masters
	}
	return c.Servers
}

// authority is the room's external authority, or nil while it is not attached.
func (c *planning) authority() *Host { return c.candidates().incarnation(c.record.GetAuthority()) }

// served reports whether a game has taken up the room that its host reports on.
func (c *planning) served() bool {
	switch c.room.Report.GetGrantState() {
	case clusterpb.GrantState_GRANT_STATE_SERVING, clusterpb.GrantState_GRANT_STATE_RELEASED, clusterpb.GrantState_GRANT_STATE_LOST:
		return true
	}
	return !roomtype.Delegated(c.declared())
}

// grant gives the room to an authority, under the epoch that comes next, or returns why it cannot.
func (c *planning) grant() (why string) {
	var next *Host
	if roomtype.PlayerRun(c.declared()) {
		next, why = c.pickMaster()
	} else {
		next, why = c.pickServer()
	}
	if next == nil {
		return why
	}
	next.count(c.record, +1)
	record := c.edit()
	record.Authority, record.Grant = next.Record.GetRef(), record.GetEpoch()+1
	return ""
}

func (c *planning) pickServer() (*Host, string) {
	last := c.Servers.Host(c.record.GetReleasedByAuthority())
	next, why := c.answering().Delegate(c.record, c.record.GetReleasedByAuthority())
	if next == nil {
		next, why = c.Servers.Delegate(c.record, c.record.GetReleasedByAuthority())
	}
	if cause := c.declinedTooOften(); cause != "" {
		next, why = nil, cause
	}
	if next != nil && next == last {
		others := slices.DeleteFunc(slices.Clone(c.Servers), func(h *Host) bool { return h == last })
		if other, _ := others.Delegate(c.record, ""); other != nil {
			return other, ""
		}
	}
	// A server that is shutting down does not take the room back.
	if next == nil && last != nil && last.Status.GetShutdown() == nil && c.record.GetWaitFor() == "" && last.takesBack(c.record) {
		return last, ""
	}
	return next, why
}

// answering is the dedicated servers that have left no offer unanswered of late.
func (c *planning) answering() Fleet {
	maps.DeleteFunc(c.unanswered, func(_ string, since time.Duration) bool { return c.Uptime-since >= unansweredFor })
	return slices.DeleteFunc(slices.Clone(c.Servers), func(h *Host) bool {
		_, unanswered := c.unanswered[h.Record.GetRef().GetIncarnation()]
		return unanswered
	})
}

// declinedTooOften gives the latest reason for which the room was turned down, if
// that has happened so often lately that offers should pause.
func (c *planning) declinedTooOften() string {
	recent := slices.DeleteFunc(slices.Clone(c.record.GetBarred()), func(b *clusterpb.BarredBuild) bool { return !expires(b) })
	if len(recent) < maxBarred {
		return ""
	}
	return recent[len(recent)-1].GetCause()
}

// pickMaster prefers the player who has held a seat longest. A master sees everything,
// so one without a seat is chosen only if no seated one comes. Seated players get a player's
// grace to come, or at most authority_grace if the room has a free seat for the newcomer.
func (c *planning) pickMaster() (*Host, string) {
	if cause := c.declinedTooOften(); cause != "" {
		return nil, cause
	}
	var eligible Fleet
	players := 0
	for _, seat := range c.room.Roster.GetSeats() {
		if seat.GetSpectator() {
			continue
		}
		players++
		if master := c.room.Masters.Host(seat.GetActor()); master != nil {
			eligible = append(eligible, master)
		}
	}
	reserved := c.room.Roster.GetReserved()
	timeout := c.declared().GetGrace().AsDuration()
	if len(reserved) == 0 && players < int(c.declared().GetCapacity()) {
		timeout = min(timeout, c.declared().GetAuthorityGrace().AsDuration())
	}
	deserted := len(eligible) == 0 && c.record.GetAuthority() == nil &&
		c.Uptime-c.timer().waitingSince >= max(timeout, lingersFor)
	for _, master := range c.room.Masters {
		welcome := slices.Contains(reserved, master.Name()) || (len(reserved) == 0 || deserted) && !c.room.Roster.GetLocked()
		if (players == 0 || deserted) && welcome {
			eligible = append(eligible, master)
		}
	}
	return eligible.choose(c.record, wanted{noun: "master client", none: "waiting for a player who can run it", only: c.record.GetWaitFor()})
}

// grantEnded plans for a room whose host has stored the end of its authority's grant.
func (c *planning) grantEnded(host *Host) Step {
	c.noteClaim(host)
	report, last, ref := c.room.Report, c.authority(), c.record.GetAuthority()
	if last != nil {
		last.count(c.record, -1)
	}
	record := c.edit()
	record.Authority, record.Detail, record.QuickDeaths = nil, report.GetCause(), 0
	switch report.GetGrantState() {
	case clusterpb.GrantState_GRANT_STATE_FAILED:
		return c.failed(last, report.GetCause())
	case clusterpb.GrantState_GRANT_STATE_LOST:
		c.applyLossPolicy(ref.GetName())
		c.avoid(ref, report.GetCause(), lingersFor)
		record.ReleasedBy, record.ReleasedByAuthority = record.GetHost().GetName(), ""
		return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
	case clusterpb.GrantState_GRANT_STATE_DECLINED:
		c.avoid(ref, report.GetCause(), declineFor)
		if report.GetUnanswered() && !roomtype.PlayerRun(c.declared()) {
			c.unanswered[ref.GetIncarnation()] = c.Uptime
		}
	case clusterpb.GrantState_GRANT_STATE_RELEASED:
		if record.ReleasedByAuthority = ref.GetName(); roomtype.PlayerRun(c.declared()) {
			c.avoid(ref, "its master client has given it up", declineFor)
		}
	}
	record.ReleasedBy = record.GetHost().GetName()
	return c.vacate(record.GetPhase())
}

// avoid keeps the room from one authority for a while.
func (c *planning) avoid(authority *clusterpb.HostRef, cause string, d time.Duration) {
	record := c.edit()
	record.Barred = append(record.Barred, &clusterpb.BarredBuild{Build: processOf(authority), Cause: cause, Until: timestamppb.New(c.Now.Add(d))})
}

// drainingAuthority plans for a running room whose external authority may be
// being drained. The authority is only asked to release the room; at the deadline the loss policy applies.
func (c *planning) drainingAuthority() Step {
	authority, report, order := c.authority(), c.room.Report, c.order()
	switch {
	case authority == nil && report.GetNoticeId() != 0:
		return Step{} // it is between routers, and its drain is likely to be back with it
	case authority == nil || authority.Drain() == nil:
		return c.undrained()
	}
	drain, moves := authority.Drain(), !finishes(c.declared())
	left := drain.GetDeadline().AsTime().Sub(c.Now)
	id, notice := noticeOf(c.Now, drain, c.declared(), moves)
	if moves && left < lastWarning && c.declared().GetOnLoss() != roomdv1.LossPolicy_LOSS_POLICY_REPLACE {
		id, notice = noticeOf(c.Now, drain, c.declared(), false)
		id++
	}
	switch {
	case report.GetNoticeId() != id:
		order.NoticeId, order.Action = id, &clusterpb.Order_Notice{Notice: notice}
	case left <= 0:
		order.Action = &clusterpb.Order_Revoke{Revoke: true}
	case !moves || !report.GetNoticeOver() || !c.hasSuccessor():
		return Step{}
	case !c.mayMove(authority):
		return Step{Queued: true}
	default:
		order.Action = &clusterpb.Order_AskRelease{AskRelease: true}
	}
	return Step{Order: order}
}

func (c *planning) hasSuccessor() bool {
	next, _ := c.Servers.Delegate(c.record, "")
	if roomtype.PlayerRun(c.declared()) {
		next, _ = c.pickMaster()
	}
	return next != nil
}
