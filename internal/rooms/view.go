package rooms

import (
	"math/bits"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// share is one audience's part of an update.
type share struct {
	update  roomdv1.Update
	changed []byte
	filled  bool
}

// add notes what happened to an entity, for viewers who saw it before or see it now.
func (d *share) add(e *held, saw, sees bool) {
	switch {
	case sees && (!saw || e.reshaped):
		d.update.Shown = append(d.update.Shown, e.show())
	case sees && e.changed != 0:
		d.changed = entity.AppendChange(d.changed, e.handle, e.changed)
		for mask := e.changed; mask != 0; mask &= mask - 1 {
			d.changed = append(d.changed, e.Fields[bits.TrailingZeros64(mask)].GetValue()...)
		}
	case saw && e.removed:
		d.update.Removed = append(d.update.Removed, e.handle)
	case saw && !sees:
		d.update.Hidden = append(d.update.Hidden, e.handle)
	default:
		return
	}
	d.filled = true
}

func (d *share) encode() []byte {
	if len(d.changed) > 0 {
		d.update.Changed = [][]byte{d.changed}
	}
	return encode(&d.update)
}

func (e *held) show() *roomdv1.ShownEntity {
	return &roomdv1.ShownEntity{Handle: e.handle, Id: e.GetId(), Kind: e.GetKind(), Fields: e.GetFields()}
}

// uniform reports whether an audience is everyone or nobody.
func uniform(audience *roomdv1.Audience) bool { return len(audience.GetActors()) == 0 }

// sendUpdates tells every viewer what has changed in its view. What all of
// them share is encoded once.
func (r *Room) sendUpdates() {
	if r.state.replaced {
		r.state.entities.forgetTouches()
		var viewers []*client
		for _, s := range r.seats {
			if c := s.viewer(); c != nil {
				viewers = append(viewers, c)
			}
		}
		r.sendFullViews(viewers)
	}
	shared := share{changed: make([]byte, 0, 16*len(r.state.touched))}
	var private map[string]*share
	for _, e := range r.state.touched {
		if uniform(e.wasAudience) && uniform(e.GetAudience()) {
			shared.add(e, e.wasAudience == nil, e.GetAudience() == nil)
			continue
		}
		if private == nil {
			private = map[string]*share{}
		}
		r.addPrivately(private, e)
	}
	to := make([]Recipient, 0, len(r.seats))
	for _, s := range r.seats {
		c, own := s.viewer(), private[s.actor]
		if c == nil {
			continue
		}
		recipient := Recipient{Conn: c.conn, LastInput: s.session.lastInput(r.tick)}
		if own != nil && own.filled {
			recipient.Private = own.encode()
		} else if !shared.filled && c.sentInput == recipient.LastInput {
			continue
		}
		c.sentTick, c.sentInput = r.tick, recipient.LastInput
		to = append(to, recipient)
	}
	r.deliverUpdate(to, &shared)
	if r.state.propertiesTouched {
		r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Properties{
			Properties: &roomdv1.Properties{Values: r.state.properties},
		}})
	}
	r.state.forgetTouches()
}

func (r *Room) addPrivately(private map[string]*share, e *held) {
	for _, s := range r.seats {
		saw, sees := includes(e.wasAudience, s.actor), includes(e.GetAudience(), s.actor)
		if !saw && !sees || s.viewer() == nil {
			continue
		}
		if private[s.actor] == nil {
			private[s.actor] = new(share)
		}
		private[s.actor].add(e, saw, sees)
	}
}

func (r *Room) sendFullViews(clients []*client) {
	shared, private := share{update: roomdv1.Update{Full: true}}, make([]share, len(clients))
	for _, e := range r.state.ordered {
		if uniform(e.GetAudience()) {
			shared.add(e, false, e.GetAudience() == nil)
			continue
		}
		for i, c := range clients {
			private[i].add(e, false, includes(e.GetAudience(), c.actor))
		}
	}
	to := make([]Recipient, len(clients))
	for i, c := range clients {
		c.sentTick, c.sentInput = r.tick, c.session.lastInput(r.tick)
		if to[i] = (Recipient{Conn: c.conn, LastInput: c.sentInput}); private[i].filled {
			to[i].Private = private[i].encode()
		}
	}
	r.deliverUpdate(to, &shared)
}

// sendLastTick brings every viewer up to the tick at which the room stops.
func (r *Room) sendLastTick() {
	r.log.changed = true // the last entry holds that tick
	var to []Recipient
	for _, s := range r.seats {
		if c := s.viewer(); c != nil && c.sentTick < r.tick {
			c.sentTick = r.tick
			to = append(to, Recipient{Conn: c.conn, LastInput: c.sentInput})
		}
	}
	r.deliverUpdate(to, new(share))
}

func (r *Room) deliverUpdate(to []Recipient, d *share) {
	if len(to) == 0 {
		return
	}
	r.storeClockIfStale(d.update.GetFull())
	tick, reading := r.shown()
	d.update.Tick, d.update.TimeMs = tick, uint64(reading.Milliseconds())
	r.output = append(r.output, Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE, To: to, Payload: d.encode()})
}
