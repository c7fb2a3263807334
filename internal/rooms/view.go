package rooms

import (
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// sendUpdates sends every client what has changed in its view. What all of
// them share is encoded once.
func (r *Room) sendUpdates() {
	clients := r.entered()
	if r.state.replaced {
		r.state.world.Settle()
		r.sendFullViews(clients)
	}
	updates := r.state.world.Changes(viewsOf(clients))
	to := make([]Recipient, 0, len(clients))
	for i, c := range clients {
		recipient := c.recipient(r.tick, updates.Private(i))
		if recipient.Private != nil || !updates.Empty() || c.sentInput != recipient.LastInput {
			c.sentTick, c.sentInput = r.tick, recipient.LastInput
			to = append(to, recipient)
		}
	}
	r.deliverUpdate(to, updates.Shared())
	if r.state.propertiesTouched {
		r.broadcast(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Properties{
			Properties: &roomdv1.Properties{Values: r.state.properties},
		}})
	}
	r.state.settle()
}

func (r *Room) sendFullViews(clients []*client) {
	updates := r.state.world.FullViews(viewsOf(clients))
	to := make([]Recipient, len(clients))
	for i, c := range clients {
		to[i] = c.recipient(r.tick, updates.Private(i))
		c.sentTick, c.sentInput = r.tick, to[i].LastInput
	}
	r.deliverUpdate(to, updates.Shared())
}

// entered lists the connections that have entered, in seat order.
func (r *Room) entered() []*client {
	clients := make([]*client, 0, len(r.seats))
	for _, s := range r.seats {
		if c := s.viewer(); c != nil {
			clients = append(clients, c)
		}
	}
	return clients
}

func viewsOf(clients []*client) []*world.Viewer {
	views := make([]*world.Viewer, len(clients))
	for i, c := range clients {
		views[i] = &c.view
	}
	return views
}

func (c *client) recipient(tick uint64, private *roomdv1.Update) Recipient {
	to := Recipient{Conn: c.conn, LastInput: c.session.lastInput(tick)}
	if private != nil {
		to.Private = encode(private)
	}
	return to
}

// sendLastTick brings every client up to the tick at which the room stops.
func (r *Room) sendLastTick() {
	r.log.noteChange() // the last entry holds that tick
	var to []Recipient
	for _, c := range r.entered() {
		if c.sentTick < r.tick {
			c.sentTick = r.tick
			to = append(to, Recipient{Conn: c.conn, LastInput: c.sentInput})
		}
	}
	r.deliverUpdate(to, new(roomdv1.Update))
}

func (r *Room) deliverUpdate(to []Recipient, update *roomdv1.Update) {
	if len(to) == 0 {
		return
	}
	r.storeClockIfStale(update.GetFull())
	tick, reading := r.shown()
	update.Tick, update.TimeMs = tick, uint64(reading.Milliseconds())
	r.conns.queued = append(r.conns.queued, Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE, To: to, Payload: encode(update)})
}
