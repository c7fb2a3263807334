package rooms

import (
	"time"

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

// Turn returns the next turn for a local game, or nil if none is due.
func (r *Room) Turn(now time.Time) *roomdv1.Turn {
	if r.observe(now); r.Lingers() {
		r.linger(now)
		return nil
	}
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
		if now.Before(r.holdUntil) && r.seats.expected > 0 {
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
		Tick:      r.issued,
		TimeUs:    r.clock.reading.Microseconds(),
		Emitted:   r.outbox.stored,
		Requested: r.requests.stored,
		Events:    r.events.send(),
		Inputs:    r.takeInputs(),
	}
}

// maxUnanswered is how many turns a room with no tick rate runs ahead of an external authority.
const maxUnanswered = 8

// hasWork reports whether a room with no tick rate has a turn to run.
func (r *Room) hasWork() bool {
	if r.events.deferred && r.issued == r.tick {
		return true
	}
	return (r.events.ready() || r.hasInputs) && (r.binding == nil || r.issued-r.tick < maxUnanswered)
}

// expire acts on every deadline that has passed.
func (r *Room) expire(now time.Time) {
	r.expireGrace()
	r.expireHolds()
	r.fireTimers()
	r.expireNotice()
	r.expireRoom(now)
}

func (r *Room) fireTimers() {
	for _, timer := range r.state.dueTimers(r.clock.reading) {
		r.events.add(nil, func(*roomdv1.Outcome) {
			r.state.finishTimer(timer)
			r.log.noteChange()
		}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Timer{Timer: timer.Timer}})
	}
}

func (r *Room) nextTurn(now time.Time) time.Time {
	switch {
	case len(r.seats.entering) > 0 && r.showing():
		return now
	case r.Lingers():
		return r.nextLinger(now)
	case r.still():
		return time.Time{}
	case r.stage == holding:
		if r.seats.expected > 0 {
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
	deadline := min(r.nextGraceDeadline(), r.holds.deadline(), r.errands.deadline(), r.state.nextTimer(), r.notice.deadline(), r.emptyDeadline())
	if deadline != never {
		next = earliest(next, r.clock.when(deadline))
	}
	return next
}
