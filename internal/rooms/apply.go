package rooms

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Apply takes the authority's answer to a turn. An error means that the
// changes break a rule or a limit; the driver must then call Fail.
func (r *Room) Apply(changes *roomdv1.Changes) error {
	return r.applyUpTo(r.issued, changes)
}

// applyUpTo applies changes that answer the turns up to a tick.
func (r *Room) applyUpTo(tick uint64, changes *roomdv1.Changes) error {
	if r.stage > running {
		return nil
	}
	if err := r.applyState(changes); err != nil {
		return err
	}
	if tick > r.tick {
		// Players must not be shown the first tick of an epoch, and then go back from it.
		if r.seen.on && !r.answered && len(r.seats.list) > 0 {
			r.log.noteChange()
		}
		r.tick, r.answered = tick, true
	}
	// Views go first, so that a client which has a command's result also sees its effect.
	r.sendUpdates()
	r.shedGarbage()
	r.assignMessageIDs(changes.GetMessages())
	for _, fault := range changes.GetFaults() {
		r.noteFault(fault)
	}
	r.events.settle(changes.GetHandled(), changes.GetOutcomes())
	r.enterWaiting()
	if r.answered {
		r.sendMessages(r.earlyMessages)
		r.earlyMessages = nil
	}
	r.sendMessages(changes.GetMessages())
	if changes.Blob != nil || changes.GetState() != nil {
		r.noteSaved()
	}
	r.applyKicks(changes.GetKicks())
	r.takeRequests(changes.GetRequests())
	r.applyClose(changes.GetClose())
	return nil
}

// applyState checks all of the changes, and applies those to declared state.
func (r *Room) applyState(changes *roomdv1.Changes) error {
	if err := r.checkOutput(changes); err != nil {
		return err
	}
	if err := r.emit(changes); err != nil {
		return err
	}
	if changes.GetSave() {
		r.log.skipInterval()
	}
	wasLocked := r.state.locked
	changed, err := r.state.apply(changes)
	if err != nil {
		return err
	}
	if changed {
		r.log.noteChange()
	}
	if r.state.locked != wasLocked {
		r.log.storeSoon()
	}
	return nil
}

func (r *Room) checkOutput(changes *roomdv1.Changes) error {
	for _, outcome := range changes.GetOutcomes() {
		if err := value.CheckFromGame("a command's answer", outcome.GetAnswer(), limits.GameBody); err != nil {
			return err
		}
		if call := outcome.GetHold(); call != nil {
			if err := request.CheckProfile(call); err != nil {
				return err
			}
		}
	}
	if err := r.requests.check(changes); err != nil {
		return err
	}
	total, deliveries := 0, 0
	for _, outgoing := range changes.GetMessages() {
		message := outgoing.GetMessage()
		if err := limits.CheckText("a message's name", message.GetName()); err != nil {
			return err
		}
		if err := value.CheckFromGame("a message", message.GetBody(), limits.GameBody); err != nil {
			return fmt.Errorf("send %q: %w", message.GetName(), err)
		}
		total += len(message.GetName()) + len(message.GetBody())
		if deliveries += len(outgoing.GetAudience().GetActors()); outgoing.GetAudience() == nil || len(outgoing.GetAudience().GetGroups()) > 0 {
			deliveries += len(r.seats.list)
		}
	}
	const hooks = limits.HooksOfOutput
	if n := len(changes.GetMessages()); n > hooks*limits.Messages || deliveries > hooks*limits.Deliveries {
		return fmt.Errorf("one turn sends %d messages, to %d recipients in all: the limits are %d and %d", n, deliveries, hooks*limits.Messages, hooks*limits.Deliveries)
	}
	if err := limits.CheckSize("one turn's messages", total, hooks*limits.MessageBytes); err != nil {
		return err
	}
	return value.CheckFromGame("the result", changes.GetClose().GetResult(), limits.GameBody)
}
