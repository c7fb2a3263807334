package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// showing reports whether the room has a view to show.
func (r *Room) showing() bool {
	return r.stage == running && r.answered && !r.conns.full() || r.end.kind == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE
}

// enterWaiting lets in every connection whose session is stored. They enter
// together, so that the view which they share is sent once.
func (r *Room) enterWaiting() {
	if len(r.seats.entering) == 0 || !r.showing() {
		return
	}
	var entering []*client
	for _, s := range r.seats.entering.Take() {
		if c := s.session.client; c != nil && !c.entered && s.session.stored {
			c.view = world.View{Actor: c.actor, Spectator: s.spectator, Deltas: slices.Contains(c.hello.GetCapabilities(), limits.DeltasCapability)}
			entering = append(entering, c)
		}
	}
	if len(entering) == 0 {
		return
	}
	r.sendEntered(entering)
	r.sendFullViews(entering)
	for _, c := range entering {
		r.catchUp(c)
	}
	if r.seen.on && r.protection() != protected {
		r.announceProtection() // their entry may be held for as long as that lasts
	}
}

// maxEnteredBytes bounds the total size of separate Entered
// frames. Above it, the list of seats is sent once for all.
const maxEnteredBytes = 1 << 20

func (r *Room) sendEntered(entering []*client) {
	shared := &roomdv1.Entered{
		RoomId: r.spec.GetId(), Epoch: r.epoch, Properties: PlayerProperties(r.state.properties), Type: r.declared(), Protection: r.protection(),
		SteppedInput: r.state.schema.GetSteppedInput(),
	}
	if !r.hidden() {
		shared.Seats = r.seatList()
	}
	shared.Code, _ = invite.Of(r.spec.GetKey())
	if r.pace.rate > 0 && r.state.world.AnyPlaced() {
		shared.MaxRewindMs = uint32(entity.Rewind(r.state.schema).Milliseconds())
	}
	if r.seen.on {
		shared.Protection = protected // by the time that it is released
	}
	frame := func(entered *roomdv1.Entered) []byte {
		return encode(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Entered{Entered: entered}})
	}
	combined := Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_ENTERED, Payload: frame(shared)}
	for _, c := range entering {
		c.entered, c.enteredAt = true, r.clock.reading
		shared.Cause, shared.Actor, shared.NextCommand = r.entryCause(c.hello), c.actor, c.session.accepted+1
		own := &roomdv1.Entered{Cause: shared.Cause, Actor: shared.Actor, NextCommand: shared.NextCommand}
		if r.hidden() {
			own.Seats = []*roomdv1.Seat{r.describe(r.seatOf[c.actor])}
			shared.Seats = own.GetSeats()
		}
		if len(entering)*len(combined.Payload) <= maxEnteredBytes {
			r.conns.deliver(c, combined.Kind, frame(shared))
			continue
		}
		combined.To = append(combined.To, Recipient{Conn: c.conn, Private: frame(own)})
	}
	if len(combined.To) > 0 {
		r.conns.queued = append(r.conns.queued, combined)
	}
}

// catchUp sends what a connection that has just entered may have missed.
func (r *Room) catchUp(c *client) {
	for _, result := range c.session.results {
		r.conns.sendResult(c, result)
	}
	r.conns.sendDurable(c.session)
	if notice := r.standingNotice(); notice != nil {
		r.conns.send(c, notice)
	}
	r.sendBindingState(c)
	r.sendNote(c)
	for _, frame := range c.held {
		r.conns.deliver(c, clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, frame)
	}
	c.held = nil
}

func (r *Room) entryCause(hello *roomdv1.Hello) roomdv1.EntryCause {
	switch {
	case !hello.GetResume():
		return roomdv1.EntryCause_ENTRY_CAUSE_JOINED
	case hello.GetEpoch() >= r.epoch:
		return roomdv1.EntryCause_ENTRY_CAUSE_RECONNECT
	case hello.GetEpoch() < r.failoverEpoch:
		return roomdv1.EntryCause_ENTRY_CAUSE_FAILOVER
	default:
		return roomdv1.EntryCause_ENTRY_CAUSE_TRANSFER
	}
}
