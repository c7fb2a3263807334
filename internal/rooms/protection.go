package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	protected   = roomdv1.Protection_PROTECTION_PROTECTED
	unprotected = roomdv1.Protection_PROTECTION_UNPROTECTED
	paused      = roomdv1.Protection_PROTECTION_PAUSED
)

// slowWrite is how long a write may take before it counts as failing.
const slowWrite = time.Second

// WriteFailed records that an attempt at the write in flight has failed.
func (r *Room) WriteFailed() {
	switch {
	case !r.log.writing || r.log.protection != protected:
	case r.seen.on:
		r.setProtection(paused)
		r.clock.stop()
	default:
		r.setProtection(unprotected)
	}
}

func (r *Room) watchWrite(now time.Time) {
	if !r.log.writing || r.log.protection == paused {
		return
	}
	switch waited := now.Sub(r.log.cutAt); {
	case waited >= r.pauseAfter():
		r.setProtection(paused)
		r.syncClocks(now)
	case waited >= slowWrite:
		r.setProtection(unprotected)
	}
}

func (r *Room) pauseAfter() time.Duration {
	limit := r.declared().GetMaxUnprotected().AsDuration() - r.log.exposed
	if r.seen.on {
		limit = 0 // it could show nothing of what it played
	}
	if r.log.protection == protected {
		return max(limit, slowWrite)
	}
	return limit
}

func (r *Room) watchOutbox(now time.Time) {
	o, before := &r.outbox, r.protection()
	if !o.full() {
		o.fullSince = time.Time{}
	} else if o.fullSince.IsZero() {
		o.fullSince = now
	}
	if o.stalled = o.full() && now.Sub(o.fullSince) >= slowWrite; r.protection() != before {
		r.announceProtection()
	}
}

// protection is the status that players are sent: the log's, or paused while the outbox is stalled.
func (r *Room) protection() roomdv1.Protection {
	if r.outbox.stalled {
		return paused
	}
	return r.log.protection
}

func (r *Room) setProtection(protection roomdv1.Protection) {
	before := r.protection()
	if r.log.protection = protection; r.protection() != before {
		r.announceProtection()
	}
}

func (r *Room) announceProtection() {
	if to := r.viewers(); len(to) > 0 {
		r.conns.sendAtOnce(Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, To: to, Payload: encode(&roomdv1.PlayResponse{
			Frame: &roomdv1.PlayResponse_Protection{Protection: &roomdv1.ProtectionChanged{Protection: r.protection()}},
		})})
	}
}

// Progress returns the room's tick, snapshot age and protection.
func (r *Room) Progress(now time.Time) *roomdv1.Progress {
	return &roomdv1.Progress{Tick: r.tick, SnapshotAge: durationpb.New(now.Sub(r.log.storedAt)), Protection: r.protection()}
}
