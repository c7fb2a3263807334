package drain

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Exits reports whether the drain in force ends the process.
func (h *Host) Exits() bool { return h.Record.GetBinding() != nil || h.Status.GetShutdown() != nil }

// Preview describes what becomes of each of the rooms on a member of the fleet
// that is being drained. It adds them to the load of the hosts that they would move to.
func (f Fleet) Preview(host *Host, rooms []*clusterpb.RoomRecord) []*roomdv1.DrainRoom {
	plans := make([]*roomdv1.DrainRoom, len(rooms))
	for i, record := range rooms {
		plans[i] = f.preview(host, record)
	}
	return plans
}

func (f Fleet) preview(host *Host, record *clusterpb.RoomRecord) *roomdv1.DrainRoom {
	declared, external := record.GetSpec().GetType(), host.Record.GetBinding() != nil
	plan := &roomdv1.DrainRoom{Id: record.GetSpec().GetId(), Type: declared.GetName(), Action: roomdv1.DrainAction_DRAIN_ACTION_BLOCKED}
	target, why := f.place(record, host.Name())
	moves, noun := transfersIn(host.Drain(), declared), "host"
	if external {
		target, why = f.Delegate(record, host.Name())
		moves, noun = !finishes(declared), "server"
	}
	switch {
	case host.Contact != Up:
		plan.Detail = "its host does not answer"
	case host.cannotStore(record):
		plan.Detail = "its host cannot write its final snapshot"
	case !moves:
		plan.Action, plan.Detail = roomdv1.DrainAction_DRAIN_ACTION_FINISH, "it plays on"
	case target == nil:
		plan.Detail = why
	default:
		target.count(record, +1)
		plan.Action, plan.Target, plan.Detail = roomdv1.DrainAction_DRAIN_ACTION_TRANSFER, target.Name(), "it moves, and loses nothing"
		return plan
	}
	switch shutdown := host.Status.GetShutdown() != nil; {
	case reloads(host.Drain()):
	case !moves, external && !shutdown:
		plan.AtDeadline = declared.GetOnLoss()
		plan.Detail += "; at the deadline " + afterStop(declared, noun, target != nil)
	case external:
		plan.AtDeadline = declared.GetOnLoss()
		plan.Detail += "; unless its server parks it first, at the deadline " + afterStop(declared, noun, false)
	case shutdown:
		plan.Detail += "; when its host exits it is parked, until another can take it"
	default:
		plan.Detail += "; it stays until it can move, also past the deadline"
	}
	return plan
}

// afterStop describes what a room's loss policy makes of it once a drain has stopped it.
func afterStop(declared *roomdv1.RoomType, noun string, hasSuccessor bool) string {
	var outcome string
	switch policy := declared.GetOnLoss(); {
	case policy == roomdv1.LossPolicy_LOSS_POLICY_CLOSE:
		outcome = "the match is ended for good"
	case policy == roomdv1.LossPolicy_LOSS_POLICY_WAIT:
		outcome = fmt.Sprintf("the match stops, and is ended for good unless this %s restarts within %s", noun, words.Duration(declared.GetWait().AsDuration()))
	case hasSuccessor:
		outcome = "the match is interrupted, and resumes on another " + noun
	default:
		outcome = fmt.Sprintf("the match stops until another %s can take it, and none can now", noun)
	}
	return fmt.Sprintf("%s (on_loss: %s)", outcome, words.Of(declared.GetOnLoss()))
}
