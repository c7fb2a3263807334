package rooms

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Bind takes a frame from the external authority. Changes that break a rule or
// a limit cost it the grant, and the room goes back to its last snapshot.
func (r *Room) Bind(now time.Time, conn Conn, req *roomdv1.BindRequest) {
	r.observe(now)
	if !r.isAuthority(conn) || r.stage > running || r.Lingers() {
		return
	}
	var err error
	switch b := r.binding; {
	case req.GetFail() != nil:
		r.failAuthority(req.GetFail().GetCause(), req.GetFail().GetEvent())
	case b.serving:
		err = r.serve(req)
	case req.GetAccept().GetOffer() == r.offerID() && r.seen.on && (req.GetAccept().GetSavesWhenDue() || req.GetAccept().GetAddress() != ""):
		r.endGrant(declined, "durability: seen needs an authority that sends every change through the binding: this one saves only when due, or serves players directly")
	case req.GetAccept().GetOffer() == r.offerID():
		err = r.accept(now, req.GetAccept())
	case req.GetRefuse().GetOffer() == r.offerID() && b.grant.GetState() == offered:
		r.endGrant(declined, "an authority refused it: "+req.GetRefuse().GetReason())
	case req.GetRefuse().GetOffer() == r.offerID():
		r.loseAuthority("its authority gave it up: " + req.GetRefuse().GetReason())
	}
	if err != nil {
		r.failAuthority(err.Error(), 0)
	} else if r.binding.unseated {
		r.endGrant(released, "its master client left")
	}
}

func (r *Room) serve(req *roomdv1.BindRequest) (err error) {
	switch frame := req.GetFrame().(type) {
	case *roomdv1.BindRequest_Changes:
		return r.applyRemote(frame.Changes)
	case *roomdv1.BindRequest_Release:
		if err = r.applyRemote(frame.Release); err == nil {
			r.endGrant(released, "its authority released it")
		}
	case *roomdv1.BindRequest_Redeem:
		r.redeem(frame.Redeem)
	case *roomdv1.BindRequest_Dropped:
		r.dropped(frame.Dropped.GetActor())
	}
	return err
}

func (r *Room) applyRemote(changes *roomdv1.Changes) error {
	b := r.binding
	switch {
	case changes.GetTick() > r.issued:
		return fmt.Errorf("it answered tick %d, and the last turn was %d", changes.GetTick(), r.issued)
	case changes.GetHandled() > r.events.lastID:
		return fmt.Errorf("it handled event %d, which was never sent", changes.GetHandled())
	case b.savesWhenDue && len(changes.GetEmit()) > 0 && changes.Blob == nil:
		return errors.New("it emitted an event without the blob that goes with it")
	case b.savesWhenDue && len(changes.GetRequests()) > 0 && changes.Blob == nil:
		return errors.New("it made a request without the blob that goes with it")
	case r.conns.heldBytes > 32*limits.HeldOutput || r.outbox.bytes > 4*limits.Outbox || r.state.world.Garbage() > 8*limits.State:
		return errors.New("it went on changing the room while that stood still for its store")
	case changes.GetTick() == r.issued:
		b.answerBy = never
	case changes.GetTick() > r.tick:
		b.answerBy = b.clock.reading + answerWithin
	}
	if err := r.applyUpTo(changes.GetTick(), changes); err != nil {
		return err
	}
	switch {
	case r.issued-r.tick > uint64(max(r.pace.rate, limits.TickRate)*int64(answerWithin/time.Second)):
		return fmt.Errorf("it is %d turns behind", r.issued-r.tick)
	case b.savesWhenDue && changes.Blob != nil && r.log.changed:
		r.log.storeSoon()
	}
	return nil
}

// accept adopts the authority's state and command numbers. The seats stay the room's own.
func (r *Room) accept(now time.Time, accept *roomdv1.Accept) error {
	b := r.binding
	if err := checkAccept(accept); err != nil {
		return err
	}
	b.savesWhenDue, b.grant.Address = accept.GetSavesWhenDue(), accept.GetAddress()
	r.tick = max(r.tick, accept.GetChanges().GetTick())
	r.issued = r.tick
	r.adoptTime(micros(accept.GetTimeUs()))
	if err := r.adoptState(accept.GetChanges()); err != nil {
		return err
	}
	r.adoptCommands(accept.GetApplied())
	r.noteSaved()
	r.begin(accept.GetChanges())
	r.adoptReplies(accept.GetReplied()) // after the kicks, which tell those who have moved where to
	b.acceptedAt = cmp.Or(b.acceptedAt, b.clock.reading)
	b.grant.State, b.serving, b.answerBy = serving, true, never
	b.saveAt = b.clock.reading + r.declared().GetSnapshotInterval().AsDuration()
	r.holdUntil = now.Add(r.reattachHold())
	r.syncClocks(now)
	r.announceAuthorityGraceEnd(true)
	if !r.answered && r.stage == running {
		r.stage = holding // the epoch's first turn was lost, and nobody enters before one is answered
	}
	return nil
}

func checkAccept(accept *roomdv1.Accept) error {
	const maxTime, maxTick = 1 << 52, 1 << 52
	if accept.GetTimeUs() < 0 || accept.GetTimeUs() > maxTime || accept.GetChanges().GetTick() > maxTick {
		return errors.New("its tick or its clock is out of range")
	}
	for _, applied := range accept.GetApplied() {
		for _, result := range applied.GetResults() {
			if err := value.CheckFromGame("a command's answer", result.GetAnswer(), limits.GameBody); err != nil {
				return err
			}
		}
	}
	return limits.CheckSize("its address", len(accept.GetAddress()), limits.Text)
}

// adoptTime moves the clock up to the authority's, against which its timers are set.
func (r *Room) adoptTime(reading time.Duration) {
	ahead := reading - r.clock.reading
	if ahead <= 0 {
		return
	}
	r.clock.reading = reading
	for _, s := range r.seats.list {
		if s.expected() {
			s.grace.ends, s.grace.quietUntil = s.grace.ends+ahead, s.grace.quietUntil+ahead
			r.indexGrace(s)
		}
	}
}

// lostOutcome settles a command whose result the authority no longer has.
var lostOutcome = new(roomdv1.Outcome)

func (r *Room) adoptCommands(applied []*roomdv1.Applied) {
	bySession := map[string]*roomdv1.Applied{}
	for _, a := range applied {
		bySession[a.GetSession()] = a
	}
	r.events.recall(func(w *work) *roomdv1.Outcome {
		if w.session == nil || w.seq > bySession[w.session.id].GetSeq() {
			return nil
		}
		if result := resultOf(bySession[w.session.id].GetResults(), w.seq); result != nil {
			return outcomeOf(result)
		}
		return lostOutcome
	})
	// The rest were applied under an earlier host.
	for s := range r.sessions(r.seats.list) {
		a := bySession[s.id]
		for _, result := range a.GetResults() {
			if result.GetSeq() > s.applied && result.GetSeq() <= a.GetSeq() {
				r.finishCommand(s, result.GetSeq(), outcomeOf(result))
			}
		}
		if a.GetSeq() > s.applied {
			r.advance(s, a.GetSeq())
		}
	}
}

func outcomeOf(result *roomdv1.CommandResult) *roomdv1.Outcome {
	return &roomdv1.Outcome{Answer: result.GetAnswer(), Rejection: result.GetRejection()}
}
