package rooms

import (
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Delivery is one frame for some connections, encoded once.
type Delivery struct {
	Kind clusterpb.DeliveryKind
	To   []Recipient
	// Payload is an encoded Update for DELIVERY_KIND_UPDATE, and else an encoded PlayResponse.
	Payload []byte
	// Error is set for DELIVERY_KIND_REFUSED.
	Error *roomdv1.Error
}

// Recipient is a connection and, for an update or an Entered, its own part of it.
type Recipient struct {
	Conn      Conn
	LastInput uint32
	// Private is an encoded message of the payload's type to merge into it, by appending it.
	Private []byte
}

// Output hands over the frames to send, in order.
func (r *Room) Output() []Delivery {
	r.releaseOrHoldOutput()
	output := r.conns.released
	r.conns.released = nil
	return output
}

func (r *Room) releaseOrHoldOutput() { r.conns.releaseOrHold(&r.log, r.stage == done) }

// encode cannot fail: every string in a frame was checked on its way in.
func encode(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}

func (cs *connections) deliver(c *client, kind clusterpb.DeliveryKind, payload []byte) {
	cs.queued = append(cs.queued, Delivery{Kind: kind, To: []Recipient{{Conn: c.conn}}, Payload: payload})
}

func (cs *connections) send(c *client, frame *roomdv1.PlayResponse) {
	cs.deliver(c, clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, encode(frame))
}

// viewer returns the seat's connection if it has entered.
func (s *seat) viewer() *client {
	if c := s.session.client; c != nil && c.entered {
		return c
	}
	return nil
}

func (r *Room) broadcast(frame *roomdv1.PlayResponse) {
	r.conns.deliverFrame(r.viewers(), encode(frame))
}

func (r *Room) viewers() (to []Recipient) {
	for _, s := range r.seats.list {
		if c := s.viewer(); c != nil {
			to = append(to, Recipient{Conn: c.conn})
		}
	}
	return to
}

func (cs *connections) deliverFrame(to []Recipient, frame []byte) {
	if len(to) > 0 {
		cs.queued = append(cs.queued, Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, To: to, Payload: frame})
	}
}

// heldOverhead counts toward the limit on held output for each recipient of each frame.
const heldOverhead = 64

func heldSize(output []Delivery) (size int) {
	for _, d := range output {
		size += len(d.Payload)
		for _, to := range d.To {
			size += heldOverhead + len(to.Private)
		}
	}
	return size
}

// full reports whether so much output is held that the room must stand still.
func (cs *connections) full() bool { return cs.heldBytes >= limits.HeldOutput }

// releaseOrHold releases what is queued, or holds it for the
// entry that covers it. Done means that the last entry is stored.
func (cs *connections) releaseOrHold(log *logState, done bool) {
	to := &cs.released
	switch {
	case !cs.holds || done:
	case log.changed:
		to = &cs.afterNext
	case log.writing:
		to = &cs.afterThis
	}
	if to != &cs.released {
		cs.heldBytes += heldSize(cs.queued)
	}
	if len(*to) == 0 {
		*to = cs.queued
	} else {
		*to = append(*to, cs.queued...)
	}
	cs.queued = nil
}

// sendAtOnce is for what shows no state to any player, and so need not wait.
func (cs *connections) sendAtOnce(d Delivery) {
	if cs.holds {
		cs.released = append(cs.released, d)
	} else {
		cs.queued = append(cs.queued, d)
	}
}

// noteCut makes the output that waited for the next entry wait for the one just cut.
func (cs *connections) noteCut() { cs.afterThis, cs.afterNext = cs.afterNext, nil }

// noteStored releases the output that waited for the entry in flight.
func (cs *connections) noteStored() {
	cs.heldBytes -= heldSize(cs.afterThis)
	cs.released, cs.afterThis = append(cs.released, cs.afterThis...), nil
}

// discardUncut drops the output that shows changes which will never be stored.
func (cs *connections) discardUncut() {
	cs.heldBytes -= heldSize(cs.afterNext)
	cs.afterNext = nil
}
