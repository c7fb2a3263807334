package rooms

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// reattachHold is the longest that a resumed room waits for its players before
// its first turn, so that they miss no tick of it. After a failover, some of
// those that the snapshot shows may well have gone, and it waits less.
func (r *Room) reattachHold() time.Duration {
	if r.failoverEpoch == r.epoch {
		return 250 * time.Millisecond
	}
	return time.Second
}

const never = time.Duration(math.MaxInt64)

// Turn returns the next turn for a local game, or nil if none is due.
func (r *Room) Turn(now time.Time) *roomdv1.Turn {
	r.observe(now)
	r.enterWaiting()
	if r.binding == nil {
		return r.dueTurn(now)
	}
	r.watchAuthority()
	if turn := r.dueTurn(now); turn != nil {
		r.sendTurn(turn)
	}
	return nil
}

func (r *Room) dueTurn(now time.Time) *roomdv1.Turn {
	switch {
	case r.still():
		return nil
	case r.stage == holding:
		if now.Before(r.holdUntil) && slices.ContainsFunc(r.seats, (*seat).expected) {
			return nil
		}
		r.stage = running
		r.clock.run(now)
		r.pace.align(now)
		r.expire(now)
	case r.stage != running:
		return nil
	case r.pace.rate > 0:
		if !r.pace.take(now) {
			return nil
		}
		r.expire(now)
	default:
		r.expire(now)
		if !r.hasWork() {
			return nil
		}
	}
	r.issued++
	return &roomdv1.Turn{
		Tick:    r.issued,
		TimeUs:  r.clock.reading.Microseconds(),
		Emitted: r.outbox.stored,
		Events:  r.events.send(),
		Inputs:  r.takeInputs(),
	}
}

// maxUnanswered is how many turns a room with no tick rate runs ahead of an external authority.
const maxUnanswered = 8

// hasWork reports whether a room with no tick rate has a turn to run.
func (r *Room) hasWork() bool {
	return (r.events.ready() || r.hasInputs) && (r.binding == nil || r.issued-r.tick < maxUnanswered)
}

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
		r.log.changed = r.log.changed || r.seen.on && !r.answered && len(r.seats) > 0
		r.tick, r.answered = tick, true
	}
	// Views go first, so that a client which has a command's result also sees its effect.
	r.sendUpdates()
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
	r.log.urgent = r.log.urgent || changes.GetSave()
	wasLocked := r.state.locked
	changed, err := r.state.apply(changes)
	if err != nil {
		return err
	}
	r.log.changed = r.log.changed || changed
	if r.state.propertiesTouched {
		r.log.rosterChanged = true
	}
	if r.state.locked != wasLocked {
		r.log.rosterChanged = true
		r.storeSoon()
	}
	return nil
}

func (r *Room) checkOutput(changes *roomdv1.Changes) error {
	for _, outcome := range changes.GetOutcomes() {
		if err := CheckValue("a command's answer", outcome.GetAnswer(), limits.Body); err != nil {
			return err
		}
	}
	total, deliveries := 0, 0
	for _, outgoing := range changes.GetMessages() {
		message := outgoing.GetMessage()
		if err := limits.CheckText("a message's name", message.GetName()); err != nil {
			return err
		}
		if err := CheckValue("a message", message.GetBody(), limits.Body); err != nil {
			return fmt.Errorf("send %q: %w", message.GetName(), err)
		}
		total += len(message.GetName()) + len(message.GetBody())
		if deliveries += len(outgoing.GetAudience().GetActors()); outgoing.GetAudience() == nil {
			deliveries += len(r.seats)
		}
	}
	if n := len(changes.GetMessages()); n > limits.Messages || deliveries > limits.Deliveries {
		return fmt.Errorf("one turn sends %d messages, to %d recipients in all: the limits are %d and %d", n, deliveries, limits.Messages, limits.Deliveries)
	}
	if err := limits.CheckSize("one turn's messages", total, limits.MessagesOfTurn); err != nil {
		return err
	}
	return CheckValue("the result", changes.GetClose().GetResult(), limits.Params)
}

// CheckValue refuses a body that is too large, or neither empty nor one CBOR item.
func CheckValue(what string, value []byte, limit int) error {
	if err := limits.CheckSize(what, len(value), limit); err != nil || len(value) == 0 {
		return err
	}
	if err := entity.Wellformed(value); err != nil {
		return fmt.Errorf("%s is not one CBOR item: %w", what, err)
	}
	return nil
}

// Suspend stops the room and its clock, or lets them run again. A host that is
// cut off from both routers and etcd may already count as lost, and must not
// run out its players' grace.
func (r *Room) Suspend(now time.Time, suspended bool) {
	r.observe(now)
	r.suspended = suspended
	r.keepTime(now)
}

func (r *Room) still() bool {
	return r.suspended || r.log.protection == paused || r.binding != nil && !r.binding.serving ||
		r.seen.full() || r.outbox.bytes >= limits.Outbox
}

// keepTime stops or restarts the clock after a change of what still reports.
func (r *Room) keepTime(now time.Time) {
	if b := r.binding; b != nil {
		if b.clock.stop(); !r.suspended && r.stage != claiming {
			b.clock.run(now)
		}
	}
	switch {
	case r.still():
		r.clock.stop()
	case r.stage == running && r.clock.readAt.IsZero():
		r.clock.run(now)
		r.pace.align(now)
	}
}

// observe brings the room up to the present.
func (r *Room) observe(now time.Time) {
	r.clock.advance(now)
	if r.binding != nil {
		r.binding.clock.advance(now)
	}
	r.watchWrite(now)
}

// expire acts on every deadline that has passed.
func (r *Room) expire(now time.Time) {
	r.expireGrace()
	r.expireReservations()
	r.fireTimers()
	r.expireNotice()
	r.expireRoom(now)
}

func (r *Room) fireTimers() {
	for _, timer := range r.state.dueTimers(r.clock.reading) {
		r.events.add(nil, func(*roomdv1.Outcome) {
			r.state.finishTimer(timer)
			r.log.changed = true
		}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Timer{Timer: timer.Timer}})
	}
}

func (r *Room) nextTurn(now time.Time) time.Time {
	switch {
	case r.entering && r.showing():
		return now
	case r.still():
		return time.Time{}
	case r.stage == holding:
		if slices.ContainsFunc(r.seats, (*seat).expected) {
			return r.holdUntil
		}
		return now
	case r.stage != running:
		return time.Time{}
	case r.pace.rate > 0:
		return r.pace.next()
	case r.hasWork():
		return now
	}
	next := r.lifetimeDeadline()
	deadline := min(r.nextGraceDeadline(), r.reservationsEnd(), r.state.nextTimer(), r.notice.deadline(), r.emptyDeadline())
	if deadline != never {
		next = earliest(next, r.clock.when(deadline))
	}
	return next
}
