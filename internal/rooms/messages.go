package rooms

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// claim is the tick and time from which this epoch resumed the room.
type claim struct {
	tick uint64
	at   time.Duration // by the room's clock
}

// assignMessageIDs marks messages so that clients can drop those that a failover
// repeats. It must run before their events are settled. A `seen` room repeats
// nothing that a client received.
func (r *Room) assignMessageIDs(messages []*roomdv1.OutgoingMessage) {
	if r.seen.on || len(messages) == 0 {
		return
	}
	// A snapshot must follow, or a room that changes nothing could go back to long before them.
	r.log.noteChange()
	declared := r.declared()
	replaying := r.clock.reading-r.claim.at <= declared.GetSnapshotInterval().AsDuration()+declared.GetMaxUnprotected().AsDuration()
	var event uint64
	var cause string
	var unique bool
	var text []byte
	for _, outgoing := range messages {
		message := outgoing.GetMessage()
		if outgoing.GetEvent() != event {
			event = outgoing.GetEvent()
			cause, unique = r.causeOf(event)
		}
		text = fmt.Appendf(text[:0], "%s\x00%s\x00%s\x00", cause, message.GetName(), strings.Join(outgoing.GetAudience().GetActors(), "\x00"))
		for _, group := range outgoing.GetAudience().GetGroups() {
			text = fmt.Appendf(text, "\xff%s\x00", group)
		}
		if cause == "" {
			text = append(text, message.GetBody()...)
		}
		// The hash includes a session's secret id, so clients cannot work out who caused a message.
		sum := sha256.Sum256(text)
		message.Id, message.Tick, message.RepeatsFrom = binary.BigEndian.Uint64(sum[:])%(1<<53), r.tick, 0
		switch {
		case r.epoch == 1:
		case unique:
			message.RepeatsFrom = 1
		case replaying:
			// The game may send an identical message many times, and the failover undid only those after the claim.
			message.RepeatsFrom = r.claim.tick + 1
		}
	}
}

// causeOf names an event in a way that every history agrees on, or is empty. A
// unique one happens once in a history, however late.
func (r *Room) causeOf(id uint64) (cause string, unique bool) {
	switch w, event := r.events.find(id); {
	case event.GetCommand() != nil:
		return fmt.Sprint("command ", w.seq, " ", w.session.id), true
	case event.GetJoin() != nil:
		return "join " + r.applicants[event.GetJoin().GetActor()].session.id, true
	case event.GetLeft() != nil:
		return "left " + w.seat.session.id, true
	case event.GetReply() != nil:
		return fmt.Sprint("reply ", event.GetReply().GetCounter()), true
	case event.GetTimer() != nil:
		return "timer " + event.GetTimer().GetName(), false
	}
	return "", false
}

// sendMessages holds messages for connections that are about to enter, so
// that a game can send to a player from its join hook.
func (r *Room) sendMessages(messages []*roomdv1.OutgoingMessage) {
	for _, outgoing := range messages {
		frame := encode(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Message{Message: outgoing.GetMessage()}})
		var to []Recipient
		seats := r.seats.list
		actors, known := r.state.world.Members(nil, outgoing.GetAudience())
		if known {
			seats = r.seatsOf(actors)
		}
		for _, s := range seats {
			switch c := s.session.client; {
			case c == nil || !known && !r.state.world.Includes(outgoing.GetAudience(), s.actor, s.spectator):
			case c.entered:
				to = append(to, Recipient{Conn: c.conn})
			case c.heldBytes < limits.MessageBytes:
				c.held = append(c.held, frame)
				c.heldBytes += len(frame)
			}
		}
		r.conns.deliverFrame(to, frame)
	}
}
