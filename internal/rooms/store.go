package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Cut returns the entry to write now, or nil. The driver repeats that write
// until it is stored, or until it finds the room claimed by another.
func (r *Room) Cut(now time.Time) *clusterpb.Entry {
	r.observe(now)
	if due := r.nextWrite(now); r.log.writing || due.IsZero() || now.Before(due) {
		return nil
	}
	r.stopIfDue()
	r.failIfTooLarge()
	r.releaseOrHoldOutput()
	entry := &clusterpb.Entry{
		Kind:      clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT,
		Spec:      r.spec,
		WrittenAt: timestamppb.New(now),
	}
	switch {
	case r.end.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED:
		entry.Snapshot = r.log.lastCut
	case r.mayAppend(now):
		r.cutDelta(entry)
	default:
		r.log.lastCut = r.cutSnapshot(now)
		entry.Snapshot = r.log.lastCut
	}
	entry.SecondFormat = entry.GetSecondFormat() || secondFormat(r.spec, r.holds.firstFor, r.requests.last > 0 || r.received.byID != nil)
	r.conns.noteCut()
	r.seen.tick, r.seen.reading = r.tick, r.clock.reading
	if r.stage == ending {
		entry.Kind, entry.Ending = r.end.kind, r.end.ending
		r.end.cut = true
	}
	r.log.begin(now)
	return entry
}

func (r *Room) cutSnapshot(now time.Time) []byte {
	snapshot := r.cutFrame(nil)
	snapshot.State, snapshot.Params, snapshot.Outbox = r.state.store(), r.params, r.outbox.events
	r.state.markLogged()
	r.tail = tail{rolledAt: now}
	return encode(snapshot)
}

// cutFrame cuts what every entry holds in full: all but the game's own state and events.
// For a delta, it cuts only the requests that have changed, and notes there those that are gone.
func (r *Room) cutFrame(delta *clusterpb.Delta) *clusterpb.Snapshot {
	snapshot := &clusterpb.Snapshot{
		Emitted:       r.outbox.emitted,
		Undone:        r.outbox.undone,
		LostWrites:    r.lostWrites,
		Tick:          r.tick,
		TimeUs:        r.clock.reading.Microseconds(),
		ReservedForUs: r.holds.firstFor.Microseconds(),
		Ending:        r.end.decided,
		FailoverEpoch: r.failoverEpoch,
		EmptySinceUs:  r.emptySince.Microseconds(),
		Fresh:         r.fresh,
	}
	if b := r.binding; b != nil {
		snapshot.Grant = b.grant
		if state := b.grant.GetState(); state != b.stored {
			r.log.afterNext = append(r.log.afterNext, func() { b.stored, r.reportDue = state, true })
		}
	}
	settled, forgotten := r.cutRequests(snapshot, delta == nil), r.cutReceived(snapshot, delta == nil)
	if delta != nil {
		delta.Settled, delta.Forgotten = settled, forgotten
	}
	r.outbox.cut = r.outbox.emitted
	snapshot.Backend, snapshot.Requests = r.backend.store()
	for s := range r.sessions(nil) {
		s.cut = s.saved
	}
	r.cutSeats(snapshot, delta)
	r.cutRoster()
	return snapshot
}

// Stored records that the entry from the last Cut is in the log.
func (r *Room) Stored(now time.Time) {
	r.releaseOrHoldOutput()
	r.conns.noteStored()
	if r.log.exposed = 0; r.log.changed && !r.seen.on {
		r.log.exposed = max(0, now.Sub(r.log.cutAt)-slowWrite)
	}
	r.log.writing, r.log.storedAt, r.outbox.stored = false, now, r.outbox.cut
	r.observe(now)
	if r.stage == claiming {
		r.stage, r.holdUntil = holding, now.Add(r.reattachHold())
	}
	if r.log.exposed == 0 {
		r.setProtection(protected)
	} else {
		r.log.storeSoon() // it is not protected until that is stored too
	}
	r.syncClocks(now)
	for s := range r.sessions(r.seats.cut.Take()) {
		r.conns.markDurable(s, s.cut)
	}
	r.backend.answerCallers(&r.conns)
	r.answerCommands()
	announcements := r.log.afterThis
	r.log.afterThis = nil
	for _, announce := range announcements {
		announce()
	}
	r.enterWaiting()
	if r.end.cut {
		r.finish()
	}
}

func (r *Room) nextWrite(now time.Time) time.Time {
	switch {
	case r.stage == done || r.log.protection == paused && r.log.writing:
		return time.Time{}
	case r.log.writing && r.log.protection == protected:
		return r.log.cutAt.Add(slowWrite)
	case r.log.writing:
		return r.log.cutAt.Add(r.pauseAfter())
	case r.log.changed && (r.log.urgent || r.seen.on) || r.stopDue():
		return now
	case r.log.changed || r.stage == running && !r.still() && r.countingDown():
		return r.log.cutAt.Add(r.declared().GetSnapshotInterval().AsDuration())
	}
	return time.Time{}
}

// countingDown reports whether the passing of time is itself worth storing.
// Without that, a failover would restart a long timer or grace window.
func (r *Room) countingDown() bool {
	return len(r.state.timers) > 0 || r.seats.known > 0
}
