package drain

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// MaxMoving is how many rooms are on their way from one host at once. A room
	// stands still while it moves, so few at a time keeps each pause short.
	MaxMoving = 2
	// moveTimeout is when a move that has stalled stops holding up others.
	moveTimeout = 2 * time.Second

	// unhealthyFor is how long a host with a lease may fail to answer, or alone
	// fail to write, before it is drained.
	unhealthyFor = 5 * time.Second
	// FailingDeadline is how long such a host then has to recover. After that
	// it gives up its rooms and its incarnation.
	FailingDeadline = 5 * time.Second
)

// draining plans for a running room, whose host may be being drained.
func (c *planning) draining(host *Host) Step {
	drain, report, order := host.Drain(), c.room.Report, c.order()
	switch {
	case drain == nil && roomtype.Delegated(c.declared()):
		return c.drainingAuthority()
	case drain == nil:
		return c.redeploying(host)
	}
	id, notice := Notice(c.Now, drain, c.declared())
	switch {
	case report.GetNoticeId() != id:
		order.NoticeId, order.Action = id, &clusterpb.Order_Notice{Notice: notice}
	case !report.GetNoticeOver() || c.stuck(host):
		return Step{Settled: true}
	case !transfersIn(drain, c.declared()):
		order.Action = &clusterpb.Order_Stop{Stop: true}
	default:
		if !c.mayMove(host) {
			return Step{Queued: true}
		}
		if target, _ := c.Fleet.place(c.record, host.Name()); !target.couldClaim(c.record) {
			return Step{}
		}
		return c.release(host)
	}
	return Step{Order: order}
}

// release begins a transfer.
func (c *planning) release(from *Host) Step {
	if _, begun := c.moving[c.id()]; !begun {
		c.moving[c.id()] = move{from.Name(), c.Now}
	}
	order := c.order()
	order.Action = &clusterpb.Order_Release{Release: true}
	return Step{Order: order}
}

func (c *planning) undrained() Step {
	if c.room.Report.GetNoticeId() == 0 {
		return Step{Settled: true}
	}
	order := c.order()
	order.Action = &clusterpb.Order_Notice{Notice: &roomdv1.Notice{Action: roomdv1.NoticeAction_NOTICE_ACTION_CANCEL}}
	return Step{Order: order}
}

// Transfers reports whether a host's drain moves rooms of a type, as against
// letting them finish. With an external authority, on_drain is about that one.
func Transfers(declared *roomdv1.RoomType) bool {
	return roomtype.Delegated(declared) || !finishes(declared)
}

// transfersIn is Transfers for one drain.
func transfersIn(drain *clusterpb.DrainRecord, declared *roomdv1.RoomType) bool {
	return Transfers(declared) || reloads(drain)
}

func reloads(drain *clusterpb.DrainRecord) bool {
	return drain.GetCause() == clusterpb.DrainCause_DRAIN_CAUSE_RELOAD
}

func finishes(declared *roomdv1.RoomType) bool {
	return declared.GetOnDrain() == roomdv1.DrainPolicy_DRAIN_POLICY_FINISH
}

// move is a transfer in progress.
type move struct {
	from  string
	since time.Time
}

func (c *planning) mayMove(from *Host) bool {
	if _, begun := c.moving[c.id()]; begun {
		return true
	}
	others := 0
	for id, m := range c.moving {
		if c.Now.Sub(m.since) > moveTimeout {
			delete(c.moving, id)
		} else if m.from == from.Name() {
			others++
		}
	}
	return others < MaxMoving
}

var atDeadline = map[roomdv1.LossPolicy]roomdv1.NoticeAction{
	roomdv1.LossPolicy_LOSS_POLICY_REPLACE: roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER,
	roomdv1.LossPolicy_LOSS_POLICY_CLOSE:   roomdv1.NoticeAction_NOTICE_ACTION_CLOSE,
	roomdv1.LossPolicy_LOSS_POLICY_WAIT:    roomdv1.NoticeAction_NOTICE_ACTION_WAIT,
}

// Notice is what a drain means for a room of a type, and its id. That is the deadline,
// so that a new deadline is announced anew.
func Notice(now time.Time, drain *clusterpb.DrainRecord, declared *roomdv1.RoomType) (id int64, notice *roomdv1.Notice) {
	return noticeOf(now, drain, declared, transfersIn(drain, declared))
}

func noticeOf(now time.Time, drain *clusterpb.DrainRecord, declared *roomdv1.RoomType, moves bool) (id int64, notice *roomdv1.Notice) {
	deadline := drain.GetDeadline().AsTime()
	id, action, left := deadline.UnixNano(), atDeadline[declared.GetOnLoss()], max(0, deadline.Sub(now))
	if moves {
		// Half of what is left goes to the moves themselves.
		action, left = roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER, min(declared.GetNotice().AsDuration(), left/2)
	}
	return id, &roomdv1.Notice{Action: action, Reason: words.Of(drain.GetCause()), Left: durationpb.New(left)}
}

// FailingDrains finds the failing hosts that should be drained, and the ones so
// drained that have recovered. It gives the drain that each should now have.
func (p *Planner) FailingDrains(world *World) map[*Host]*clusterpb.DrainRecord {
	anyReady := false
	for _, host := range world.Fleet {
		anyReady = anyReady || host.State() == roomdv1.HostState_HOST_STATE_READY
	}
	unhealthy, changes := map[string]time.Duration{}, map[*Host]*clusterpb.DrainRecord{}
	for _, host := range world.Fleet {
		failing := host.Drained.GetCause() == clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING
		// With no host ready, the fault is as likely to be the supervisor's or the store's.
		if host.healthy() && !world.aloneCannotWrite(host) || !anyReady || !world.Steady {
			if failing {
				changes[host] = nil
			}
			continue
		}
		incarnation := host.Record.GetRef().GetIncarnation()
		since, known := p.unhealthy[incarnation]
		if !known {
			since = world.Uptime
		}
		unhealthy[incarnation] = since
		// Rooms that were taken from it early may still run there, and write to their logs.
		if !failing && host.Leased && (host.Rooms > 0 || p.guesses[incarnation].open) && world.Uptime-since >= unhealthyFor {
			changes[host] = &clusterpb.DrainRecord{
				Incarnation: incarnation,
				Cause:       clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING,
				Deadline:    timestamppb.New(world.Now.Add(FailingDeadline)),
			}
		}
	}
	p.unhealthy = unhealthy
	return changes
}
