package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// FirstRoomsTime is how long a rollout's firstRooms have to fail before the rest move.
	FirstRoomsTime = 2 * time.Second
	firstRooms     = 2
	// A build is rolled back if one in stopShare of its rooms begins to fail
	// while others have yet to move, or within probation of its deploy.
	stopShare = 10
	probation = time.Minute

	maxBlockedListed = 20
)

// follows reports whether rooms of a type move to a game's current build, as against playing out on their own.
func follows(d *clusterpb.Deployment, declared *roomdv1.RoomType) bool {
	return !finishes(declared) || d.GetAtOnce()
}

// redeploying plans for a running room on a host that is not being drained. A
// deploy is a drain of the old build: the room gets a notice, and is then released.
func (c *planning) redeploying(host *Host) Step {
	d := host.Deployed[c.declared().GetGame()]
	current := deployment.Current(d).GetId()
	if d == nil || c.record.GetBuild() == current || !follows(d, c.declared()) {
		return c.undrained()
	}
	target, _ := c.Fleet.upgrade(d, c.record)
	report, order, id := c.room.Report, c.order(), d.GetChangedAt().AsTime().UnixNano()
	switch {
	case target == nil:
		return c.undrained()
	case report.GetNoticeId() != id:
		left := c.declared().GetNotice()
		if d.GetAtOnce() {
			left = durationpb.New(0)
		}
		order.NoticeId, order.Action = id, &clusterpb.Order_Notice{Notice: &roomdv1.Notice{
			Action: roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER, Reason: words.Of(clusterpb.DrainCause_DRAIN_CAUSE_DEPLOY), Left: left,
		}}
		return Step{Order: order}
	case !report.GetNoticeOver() || c.stuck(host) || target.cannotStore(c.record) || !target.started(current):
		return Step{Settled: true}
	case !c.mayMove(host) || !c.admitted(d):
		return Step{Queued: true}
	}
	return c.release(host)
}

// upgrade picks the host on which a room would run its game's current build, or returns why there is none.
func (f Fleet) upgrade(d *clusterpb.Deployment, record *clusterpb.RoomRecord) (target *Host, why string) {
	current := deployment.Current(d)
	if unfit := deployedOffer(current).unfit(record, "host"); unfit != nil {
		return nil, unfit.text
	}
	if own := f.incarnation(record.GetHost()); own != nil {
		own.count(record, -1) // a full host can take the room that it releases
		defer own.count(record, +1)
	}
	if target, why = f.place(record, record.GetHost().GetName()); target != nil && target.buildFor(record) != current.GetId() {
		return nil, "no host with space for it can run the build"
	}
	return target, why
}

// rollout is the first rooms that a planner has let move to a build.
type rollout struct {
	deployed time.Time
	rooms    []string
	since    time.Time
}

// admitted reports whether the room's turn to move has come.
func (c *planning) admitted(d *clusterpb.Deployment) bool {
	if d.GetAtOnce() || deployment.RolledBack(d) {
		return true
	}
	r := c.rollouts[c.declared().GetGame()]
	if r == nil || !r.deployed.Equal(d.GetChangedAt().AsTime()) {
		r = &rollout{deployed: d.GetChangedAt().AsTime(), since: c.Now}
		c.rollouts[c.declared().GetGame()] = r
	}
	if len(r.rooms) < firstRooms && !slices.Contains(r.rooms, c.id()) {
		r.rooms = append(r.rooms, c.id())
	}
	return slices.Contains(r.rooms, c.id()) || c.Now.Sub(r.since) >= FirstRoomsTime && !c.Fleet.doubts(d)
}

// doubts reports whether a host has yet to find out if a crash of the current build is a failure. For a hang that takes longer than FirstRoomsTime.
func (f Fleet) doubts(d *clusterpb.Deployment) bool {
	current := deployment.Current(d).GetId()
	return !deployment.RolledBack(d) && slices.ContainsFunc(f, func(h *Host) bool { return h.Contact == Up && h.buildStatus(current).GetInDoubt() })
}

// Rollout counts those of a game's open rooms that are not on its current build.
func (f Fleet) Rollout(d *clusterpb.Deployment, rooms []*clusterpb.RoomRecord) *roomdv1.Rollout {
	rollout, current := &roomdv1.Rollout{InDoubt: f.doubts(d)}, deployment.Current(d).GetId()
	for _, record := range rooms {
		switch {
		case record.GetLastBuild() == current || record.GetSchema() == nil:
		case !follows(d, record.GetSpec().GetType()):
			rollout.Finishing++
		default:
			if target, why := f.upgrade(d, record); target != nil {
				rollout.Moving++
			} else {
				rollout.BlockedRooms = append(rollout.BlockedRooms, &roomdv1.BlockedRoom{Id: record.GetSpec().GetId(), Detail: why})
			}
		}
	}
	slices.SortFunc(rollout.BlockedRooms, func(a, b *roomdv1.BlockedRoom) int { return cmp.Compare(a.GetId(), b.GetId()) })
	rollout.Blocked = uint32(len(rollout.BlockedRooms))
	rollout.BlockedRooms = rollout.BlockedRooms[:min(rollout.Blocked, maxBlockedListed)]
	return rollout
}

// Stopped returns a game's deployment rolled back, if its newest build is failing
// rooms that were healthy before it, and otherwise nil.
func (f Fleet) Stopped(now time.Time, d *clusterpb.Deployment, rooms []*clusterpb.RoomRecord) *clusterpb.Deployment {
	previous, current, deployed := deployment.Previous(d), deployment.Current(d).GetId(), d.GetChangedAt().AsTime()
	if previous == nil || deployment.RolledBack(d) || now.Sub(deployed) > probation && f.Rollout(d, rooms).GetMoving() == 0 {
		return nil
	}
	var failing []*clusterpb.RoomRecord
	arrived := 0
	for _, record := range rooms {
		if record.GetFailingOn() == current && !record.GetFailingSince().AsTime().Before(deployed) {
			failing = append(failing, record)
		} else if record.GetBuild() != current {
			continue
		}
		arrived++
	}
	if len(failing) == 0 || len(failing)*stopShare < arrived {
		return nil
	}
	first := slices.MinFunc(failing, func(a, b *clusterpb.RoomRecord) int {
		return a.GetFailingSince().AsTime().Compare(b.GetFailingSince().AsTime())
	})
	stopped := fmt.Sprintf("it failed in %d of its %d rooms; room %s: %s", len(failing), arrived, first.GetSpec().GetId(), first.GetFailingCause())
	return deployment.RollBack(d, previous.GetId(), limits.CutReason(stopped), now)
}
