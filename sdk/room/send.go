package room

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// output measures messages, answers, events and requests.
type output struct{ messages, messageBytes, deliveries, eventBytes, requests, requestBytes int }

// nearLimit reports whether a turn has produced so much output that further events should wait for the next.
// Each hook then has its limits to itself, whatever other players have sent.
func (o output) nearLimit() bool {
	const share = 4
	return o.messages > limits.Messages/share || o.messageBytes > limits.MessageBytes/share ||
		o.deliveries > limits.Deliveries/share || o.eventBytes > limits.EventBytes/share ||
		o.requests > limits.HookRequests/share || o.requestBytes > limits.HookRequestBytes/share
}

// beginHook starts the count toward one hook's limits. Event is the one that it runs for, or 0.
func (r *Room) beginHook(event uint64) {
	r.event, r.spentBefore = event, r.spent
	r.reading.Store(nil)
}

// Send sends a message to one actor, at most once: one who is not connected
// misses it. It panics if the body does not encode or is over 128 KiB.
//
// If a failover runs the hook again, clients drop the repeated message. A message
// counts as a repeat if it has the same name and recipients, and comes from the
// same command, join, departure or timer. From any other hook, it must also have
// the same body.
func (r *Room) Send(to Actor, name string, body any) { r.SendTo(Only(to), name, body) }

// Broadcast is Send to every player and spectator.
func (r *Room) Broadcast(name string, body any) { r.SendTo(Everyone(), name, body) }

// SendTo is Send to an audience, such as a [Group].
func (r *Room) SendTo(to Audience, name string, body any) {
	name = validText(name)
	must(limits.CheckText("a message's name", name))
	message := &roomdv1.Message{Name: name, Body: mustEncode("message", name, body, limits.GameBody)}
	spent, before := &r.spent, r.spentBefore
	if spent.deliveries += len(to.actors); to.everyone || len(to.groups) > 0 {
		spent.deliveries += len(r.seatOf)
	}
	if last := r.sameAsLast(message, to); last != nil {
		last.Actors = append(last.Actors, to.actors...)
	} else {
		r.messages = append(r.messages, &roomdv1.OutgoingMessage{Message: message, Audience: to.wire(), Event: r.event})
		spent.messages++
		spent.messageBytes += len(name) + len(message.GetBody())
	}
	must(limits.CheckSize("the sum of this hook's messages", spent.messageBytes-before.messageBytes, limits.MessageBytes))
	if n, deliveries := spent.messages-before.messages, spent.deliveries-before.deliveries; n > limits.Messages || deliveries > limits.Deliveries {
		panic(fmt.Sprintf("one hook sends %d messages, to %d recipients in all: the limits are %d and %d", n, deliveries, limits.Messages, limits.Deliveries))
	}
}

// sameAsLast returns the audience of this hook's last message, if the new one only adds
// an actor to that. So a loop that sends one body to every seat counts it once.
func (r *Room) sameAsLast(message *roomdv1.Message, to Audience) *roomdv1.Audience {
	if r.spent.messages == r.spentBefore.messages || len(to.actors) != 1 || len(to.groups) > 0 {
		return nil
	}
	last := r.messages[len(r.messages)-1]
	if last.GetMessage().GetName() != message.GetName() || !bytes.Equal(last.GetMessage().GetBody(), message.GetBody()) ||
		slices.Contains(last.GetAudience().GetActors(), to.actors[0]) || len(last.GetAudience().GetGroups()) > 0 {
		return nil
	}
	return last.GetAudience()
}

// Emit sends an event to backends, which is how a game pays out or otherwise
// acts on the world. The event is stored with this tick's changes and released
// only then, so none comes from a history that a failover discards. Backends
// get it at least once, always under the same id.
//
// It panics if the body does not encode or is over 128 KiB, and past 256 KiB of
// events from one hook.
func (r *Room) Emit(name string, body any) {
	name = validText(name)
	must(limits.CheckText("an event's name", name))
	event := &roomdv1.Emit{Counter: r.emitted + 1, Name: name, Body: mustEncode("event", name, body, limits.GameBody)}
	size := r.spent.eventBytes + limits.EventOverhead + len(name) + len(event.GetBody())
	must(limits.CheckSize("the sum of this hook's events", size-r.spentBefore.eventBytes, limits.EventBytes))
	r.events, r.emitted, r.spent.eventBytes = append(r.events, event), event.GetCounter(), size
}
