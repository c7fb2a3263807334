package room

import (
	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Send sends a message to one actor, at most once: one who is not connected
// misses it. It panics if the body does not encode or is over 128 KiB.
func (r *Room) Send(to Actor, name string, body any) { r.send(Only(to), name, body) }

// Broadcast is Send to every player and spectator.
func (r *Room) Broadcast(name string, body any) { r.send(Everyone(), name, body) }

func (r *Room) send(to Audience, name string, body any) {
	name = validText(name)
	must(limits.CheckText("a message's name", name))
	message := &roomdv1.Message{Name: name, Body: mustEncode("message", name, body, limits.GameBody)}
	r.messageBytes += len(name) + len(message.Body)
	must(limits.CheckSize("the sum of this tick's messages", r.messageBytes, limits.MessagesOfTurn))
	r.out.Messages = append(r.out.Messages, &roomdv1.OutgoingMessage{Message: message, Audience: to.wire()})
}

// Emit sends an event to backends, which is how a game pays out or otherwise
// acts on the world. The event is stored with this tick's changes and released
// only then, so none comes from a history that a failover discards. Backends
// get it at least once, always under the same id.
//
// It panics if the body does not encode or is over 16 KiB, and past 256 KiB of
// events in one tick.
func (r *Room) Emit(name string, body any) {
	name = validText(name)
	must(limits.CheckText("an event's name", name))
	event := &roomdv1.Emit{Counter: r.emitted + 1, Name: name, Body: mustEncode("event", name, body, limits.EventBody)}
	size := limits.EventOverhead + len(name) + len(event.Body)
	must(limits.CheckSize("the sum of this tick's events", r.eventBytes+size, limits.EventsOfTurn))
	r.out.Emit, r.emitted, r.eventBytes = append(r.out.Emit, event), event.Counter, r.eventBytes+size
}
