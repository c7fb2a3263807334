package roomtest

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Event is what a backend reads: something that the game emitted, or the ending.
type Event struct {
	ID     string // the same each time that the event comes
	Name   string
	Body   room.Body
	Ending *Ending // nil unless this is the ending
}

// backend is the room's event stream, and the command that a backend waits on.
type backend struct {
	events []Event
	conn   rooms.Conn
	result *Result
}

// Events lists the events released so far, the ending last. None is from a
// history that was discarded. As in a cluster, a failover or a transfer may
// release some again under the same ID.
func (r *Room) Events() []Event { return slices.Clone(r.backend.events) }

// SendCommand sends a command as a backend would, runs the room until its
// outcome is stored, and returns the game's answer or rejection.
func (r *Room) SendCommand(name string, body any) (room.Body, error) {
	r.t.Helper()
	r.check("send a command", limits.CheckText("its name", name))
	conn := r.cluster.dial()
	req := &roomdv1.SendCommandRequest{RequestId: fmt.Sprint("request-", conn.ID), Name: name, Body: r.cluster.encode("a command", body, limits.Body)}
	result := new(Result)
	if !r.closed() {
		r.backend.conn, r.backend.result = conn, result
		r.core.Attach(r.cluster.now, r.backend.conn, &clusterpb.Attach{Command: req})
		r.await("the outcome of a backend's command", func() bool { return result.Done })
	}
	if !result.Done {
		return nil, r.errClosed()
	}
	return result.Answer, result.Err
}

func (r *Room) answerBackend(delivery rooms.Delivery) {
	result := r.backend.result
	result.Done = true
	if delivery.Kind == clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED {
		result.Err = refusal(delivery.Error)
		return
	}
	response := new(roomdv1.SendCommandResponse)
	r.check("decode the outcome of a backend's command", proto.Unmarshal(delivery.Payload, response))
	result.Answer, result.Err = response.GetAnswer(), rejection(response.GetRejection())
}

// publish releases the events that are stored, and a closed room's last requests. Call it once only after the room closes.
func (r *Room) publish() {
	events := r.core.Unpublished()
	if r.closed() {
		events = rooms.LastEvents(r.stored.GetSpec(), r.stored.GetEnding(), r.stored)
		r.cluster.send(nil, rooms.LastAsks(r.stored))
	} else if len(events) > 0 {
		r.core.Published(r.cluster.now, events[len(events)-1].GetCounter())
	}
	for _, e := range events {
		event := Event{ID: e.GetId(), Name: e.GetEmitted().GetName(), Body: e.GetEmitted().GetBody()}
		if e.GetEnding() != nil {
			ending, _ := r.Ending()
			event.Ending = &ending
		}
		r.backend.events = append(r.backend.events, event)
	}
}
