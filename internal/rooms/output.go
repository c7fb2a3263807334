package rooms

import (
	"slices"

	"google.golang.org/protobuf/proto"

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

// Output hands over what the room has to say, in order.
func (r *Room) Output() []Delivery {
	r.sortOutput()
	output := r.released
	r.released = nil
	return output
}

// encode cannot fail: every string in a frame was checked on its way in.
func encode(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}

func (r *Room) deliver(c *client, kind clusterpb.DeliveryKind, payload []byte) {
	r.output = append(r.output, Delivery{Kind: kind, To: []Recipient{{Conn: c.conn}}, Payload: payload})
}

func (r *Room) send(c *client, frame *roomdv1.PlayResponse) {
	r.deliver(c, clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, encode(frame))
}

// viewer returns the seat's connection if it has entered.
func (s *seat) viewer() *client {
	if c := s.session.client; c != nil && c.entered {
		return c
	}
	return nil
}

func (r *Room) broadcast(frame *roomdv1.PlayResponse) { r.deliverFrame(r.viewers(), encode(frame)) }

func (r *Room) viewers() (to []Recipient) {
	for _, s := range r.seats {
		if c := s.viewer(); c != nil {
			to = append(to, Recipient{Conn: c.conn})
		}
	}
	return to
}

func (r *Room) deliverFrame(to []Recipient, frame []byte) {
	if len(to) > 0 {
		r.output = append(r.output, Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_FRAME, To: to, Payload: frame})
	}
}

func includes(audience *roomdv1.Audience, actor string) bool {
	return audience == nil || slices.Contains(audience.GetActors(), actor)
}
