package lockstep

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
)

func (m *relay) finish(r *room.Room, slot int, body room.Body) error {
	var f match.Finish
	if err := body.Decode(&f); err != nil || len(f.Outcome) > match.MaxOutcome || !utf8.ValidString(f.Outcome) {
		return fmt.Errorf(`finish needs a body such as {"outcome":"ann wins"}, with up to %d bytes of text`, match.MaxOutcome)
	}
	if earlier, ok := m.ledger.Outcomes[slot]; ok && earlier != f.Outcome {
		return errors.New("you have given another outcome already")
	}
	m.ledger.Outcomes[slot] = f.Outcome
	m.closeIfDecided(r)
	return nil
}

// closeIfDecided ends the match if most players give one outcome, or none is left to give one.
func (m *relay) closeIfDecided(r *room.Room) {
	votes := map[string]int{}
	for _, outcome := range m.ledger.Outcomes {
		if votes[outcome]++; votes[outcome] == m.majority() {
			r.Close(m.result("finished", outcome))
			return
		}
	}
	switch m.occupied() {
	case 0:
		r.Close(m.result("abandoned", ""))
	case len(m.ledger.Outcomes):
		r.Close(m.result("disputed", ""))
	}
}

func (m *relay) closing(_ *room.Room, why room.CloseReason) any { return m.result(string(why), "") }

func (m *relay) result(how, outcome string) match.Result {
	result := match.Result{How: how, Outcome: outcome, Frames: m.head.Confirmed, Diverged: m.ledger.Diverged}
	for _, slot := range m.slots {
		result.Actors = append(result.Actors, slot.Actor)
	}
	return result
}
