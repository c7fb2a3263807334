package rooms

import (
	"errors"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// inputQueue is a session's inputs that wait for a turn. Steps wait in it too, so
// that all are applied in the order sent, and one number says how far that has got.
type inputQueue struct {
	waiting []waitingInput
	latest  uint32
	seen    float64      // the latest tick that the player has claimed to see
	taken   []takenInput // by turns that are not answered yet
	applied takenInput
}

type waitingInput struct {
	*roomdv1.TurnInput
	seq  uint32
	seen float64
}

// takenInput is the last input that a turn held.
type takenInput struct {
	tick         uint64
	seq          uint32
	waitingSteps int
}

var errNoTicks = errors.New("it is the game's stepped input, and the room's type has no tick rate")

// Input queues an input for a turn.
func (r *Room) Input(conn Conn, input *roomdv1.Input) {
	s := r.playing(conn)
	if s == nil || s.spectator || input.GetSeq() <= s.session.inputs.latest {
		return
	}
	step, err := r.state.schema.GetSteppedInput(), value.CheckFinite(input.GetBody())
	if input.GetName() == step && r.pace.rate == 0 {
		err = errNoTicks
	}
	if err != nil {
		r.noteFault(&roomdv1.Fault{Actor: s.actor, Input: input.GetName(), Unreadable: true, Cause: err.Error()})
		return
	}
	q := &s.session.inputs
	q.latest = input.GetSeq()
	r.noteInput(s)
	q.waiting = append(q.waiting, waitingInput{
		&roomdv1.TurnInput{Actor: s.actor, Name: input.GetName(), Body: input.GetBody()}, input.GetSeq(), input.GetSeenTick(),
	})
	r.faults.dropped += q.trim(step, limits.WaitingSteps(int(r.pace.rate)))
}

func (r *Room) noteInput(s *seat) {
	if r.hasInputs = true; r.hidden() {
		r.seats.sending.Add(s)
	}
}

// senders lists at least the seats with inputs that wait, or that no update has confirmed.
// Only a hidden roster has them picked out, since in most rooms all send at every tick.
func (r *Room) senders() []*seat {
	if r.hidden() {
		return r.seats.sending
	}
	return r.seats.list
}

func (r *Room) pruneSenders() {
	r.seats.sending = slices.DeleteFunc(r.seats.sending, func(s *seat) bool {
		q := &s.session.inputs
		q.appliedBy(r.tick)
		return len(q.waiting)+len(q.taken) == 0
	})
}

// trim drops the oldest of too many other inputs in a row, or else the oldest of
// too many steps, with all before it. It returns how many it dropped.
func (q *inputQueue) trim(step string, maxSteps int) int {
	steps, firstStep, lastStep := 0, -1, -1
	for i, in := range q.waiting {
		if in.GetName() == step {
			if steps, lastStep = steps+1, i; steps == 1 {
				firstStep = i
			}
		}
	}
	before := len(q.waiting)
	if steps > maxSteps {
		q.waiting = slices.Delete(q.waiting, 0, firstStep+1)
	} else if before-1-lastStep > limits.InputsPerTick {
		q.waiting = slices.Delete(q.waiting, lastStep+1, lastStep+2)
	}
	return before - len(q.waiting)
}

func (r *Room) takeInputs() []*roomdv1.TurnInput {
	if !r.hasInputs {
		return nil
	}
	r.hasInputs = false
	inputs := make([]*roomdv1.TurnInput, 0, len(r.senders()))
	for _, s := range r.senders() {
		q := &s.session.inputs
		n, waitingSteps := q.due(r.state.schema.GetSteppedInput())
		if n == 0 {
			continue
		}
		for _, in := range q.waiting[:n] {
			if r.setLag(q, in); !s.departing() {
				inputs = append(inputs, in.TurnInput)
			}
		}
		q.taken = append(q.taken, takenInput{r.issued, q.waiting[n-1].seq, waitingSteps})
		q.waiting = slices.Delete(q.waiting, 0, n)
		r.hasInputs = r.hasInputs || len(q.waiting) > 0
	}
	return inputs
}

// due is how many inputs the next turn takes, which is those before the second step, and how many steps that leaves.
func (q *inputQueue) due(step string) (n, waitingSteps int) {
	stepped := false
	for i, in := range q.waiting {
		switch isStep := in.GetName() == step; {
		case n == i && n < limits.InputsPerTick && (!isStep || !stepped):
			n, stepped = n+1, stepped || isStep
		case isStep:
			waitingSteps++
		}
	}
	return n, waitingSteps
}

// setLag believes what a player says that it saw, unless that is before what it
// has said already, later than the room has shown, or outside the game's window.
func (r *Room) setLag(q *inputQueue, in waitingInput) {
	if in.seen > 0 && r.pace.rate > 0 {
		q.seen = min(max(q.seen, in.seen), float64(r.tick))
		window := entity.Rewind(r.state.schema).Seconds() * float64(r.pace.rate)
		in.LagTicks = max(1, min(float64(r.issued)-q.seen, window))
	}
}

// putBack returns an input of a turn that was taken back. Its number is still in q.taken.
func (q *inputQueue) putBack(input *roomdv1.TurnInput) {
	q.waiting = slices.Insert(q.waiting, 0, waitingInput{TurnInput: input})
}

// appliedBy is the last input that the turns up to a tick held.
func (q *inputQueue) appliedBy(tick uint64) takenInput {
	n := 0
	for ; n < len(q.taken) && q.taken[n].tick <= tick; n++ {
		q.applied.seq, q.applied.waitingSteps = max(q.applied.seq, q.taken[n].seq), q.taken[n].waitingSteps
	}
	q.taken = slices.Delete(q.taken, 0, n)
	return q.applied
}
