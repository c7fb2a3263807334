package rollback

import (
	"errors"
	"fmt"
)

// ErrTooFarAhead means that Confirm was given a frame History or more past
// Confirmed. Advance, then give it again.
var ErrTooFarAhead = errors.New("too far ahead of the game")

// LocalInputs appends the local player's inputs from a frame on, to be sent to
// a relay. It returns the frame of the first, which is later than from if the
// session no longer holds that frame. An input never changes once it is here.
func (s *Session) LocalInputs(dst []Input, from int) (first int, inputs []Input) {
	first = max(from, s.timeline.Oldest())
	if s.config.spectating() {
		return first, dst
	}
	for frame := first; frame < s.timeline.Offered(); frame++ {
		dst = append(dst, s.timeline.Own(frame))
	}
	return first, dst
}

// NextToConfirm is the first frame for which some slot's input is not final:
// the one that Confirm takes next.
func (s *Session) NextToConfirm() int { return s.timeline.Final() }

// Confirm gives a hosted session the final inputs of a frame, one for each
// slot. They overrule the local player's own. Frames come in order, and one
// before NextToConfirm is ignored. The game runs them in Advance.
func (s *Session) Confirm(frame int, inputs []Input) error {
	next := s.timeline.Final()
	switch {
	case s.mesh != nil:
		return fmt.Errorf("confirm frame %d: the session is not hosted", frame)
	case len(inputs) != s.config.Players:
		return fmt.Errorf("confirm frame %d: got %d inputs for %d slots", frame, len(inputs), s.config.Players)
	case frame < 0 || frame > next:
		return fmt.Errorf("confirm frame %d: the next frame is %d", frame, next)
	case frame >= s.timeline.Horizon():
		return fmt.Errorf("confirm frame %d: %w, which has confirmed frame %d", frame, ErrTooFarAhead, s.timeline.Confirmed())
	}
	for slot, input := range inputs {
		s.timeline.Fill(slot, frame+1, input)
	}
	return nil
}
