package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Input queues an input for the next turn.
func (r *Room) Input(conn Conn, input *roomdv1.Input) {
	s := r.playing(conn)
	if s == nil || s.spectator || input.GetSeq() <= s.session.latestInput {
		return
	}
	session := s.session
	if err := value.CheckFinite(input.GetBody()); err != nil {
		r.noteFault(&roomdv1.Fault{Actor: s.actor, Input: input.GetName(), Unreadable: true, Cause: err.Error()})
		return
	}
	if len(session.inputs) == limits.InputsPerTick {
		session.inputs = slices.Delete(session.inputs, 0, 1)
	}
	session.inputs = append(session.inputs, &roomdv1.TurnInput{Actor: s.actor, Name: input.GetName(), Body: input.GetBody()})
	session.latestInput = input.GetSeq()
	r.hasInputs = true
}

func (r *Room) takeInputs() []*roomdv1.TurnInput {
	if !r.hasInputs {
		return nil
	}
	r.hasInputs = false
	inputs := make([]*roomdv1.TurnInput, 0, len(r.seats))
	for _, s := range r.seats {
		session := s.session
		if !s.departing() {
			inputs = append(inputs, session.inputs...)
		}
		if len(session.inputs) > 0 {
			session.takenInputs = append(session.takenInputs, takenInput{r.issued, session.latestInput})
		}
		clear(session.inputs)
		session.inputs = session.inputs[:0]
	}
	return inputs
}

type takenInput struct {
	tick uint64
	seq  uint32
}

// lastInput is the last input that the turns up to a tick held.
func (s *session) lastInput(tick uint64) uint32 {
	n := 0
	for ; n < len(s.takenInputs) && s.takenInputs[n].tick <= tick; n++ {
		s.appliedInput = s.takenInputs[n].seq
	}
	s.takenInputs = slices.Delete(s.takenInputs, 0, n)
	return s.appliedInput
}
