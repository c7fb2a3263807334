package rooms

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// identify gives messages ids that come out the same when a failover has their
// hooks run again, so that clients can drop the repeats. It must run before
// their events are settled. A `seen` room repeats nothing that anyone heard.
func (r *Room) identify(messages []*roomdv1.OutgoingMessage) {
	if r.seen.on || len(messages) == 0 {
		return
	}
	alike := make(map[uint64]uint64, len(messages))
	var event uint64
	var cause string
	var text []byte
	for _, outgoing := range messages {
		message := outgoing.GetMessage()
		if outgoing.GetEvent() != event {
			event, cause = outgoing.GetEvent(), r.causeOf(outgoing.GetEvent())
		}
		text = fmt.Appendf(text[:0], "%s\x00%s\x00%s\x00", cause, message.GetName(), strings.Join(outgoing.GetAudience().GetActors(), "\x00"))
		if cause == "" {
			// Only its tick and its body say that it is the same message.
			text = append(binary.AppendUvarint(text, r.tick), message.GetBody()...)
		}
		// A hash that includes the secret id of a session shows nobody who was behind a message.
		sum := sha256.Sum256(text)
		id := binary.BigEndian.Uint64(sum[:])
		alike[id]++
		message.Id = (id + alike[id]) % (1 << 53)
	}
}

// causeOf names an event in a way that every history agrees on, or is empty.
func (r *Room) causeOf(id uint64) string {
	switch w, event := r.events.find(id); {
	case event.GetCommand() != nil:
		return fmt.Sprint("command ", w.seq, " ", w.session.id)
	case event.GetJoin() != nil:
		return "join " + r.applicants[event.GetJoin().GetActor()].session.id
	case event.GetLeft() != nil:
		return "left " + w.seat.session.id
	case event.GetTimer() != nil:
		return fmt.Sprint("timer ", event.GetTimer().GetDueUs(), " ", event.GetTimer().GetName())
	}
	return ""
}

// sendMessages holds messages for connections that are about to enter, so
// that a game can greet a player from its join hook.
func (r *Room) sendMessages(messages []*roomdv1.OutgoingMessage) {
	for _, outgoing := range messages {
		frame := encode(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Message{Message: outgoing.GetMessage()}})
		var to []Recipient
		for _, s := range r.seats {
			switch c := s.session.client; {
			case c == nil || !includes(outgoing.GetAudience(), s.actor):
			case c.entered:
				to = append(to, Recipient{Conn: c.conn})
			case c.heldBytes < limits.MessageBytes:
				c.held = append(c.held, frame)
				c.heldBytes += len(frame)
			}
		}
		r.deliverFrame(to, frame)
	}
}
