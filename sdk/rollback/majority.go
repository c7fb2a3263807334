package rollback

import (
	"math/bits"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

// majorityTimeoutTicks is how long a side without a majority waits to learn that the missing players are out.
const majorityTimeoutTicks = 120

func count(slots lockstep.Slots) int { return bits.OnesCount8(uint8(slots)) }

// hasMajority reports whether the survivors may agree to go on without the
// others. It never holds for two sides that cannot reach each other.
func (m *mesh) hasMajority() bool {
	// A player who has sent a leave notice is on neither side.
	players, side := m.members&^m.gone, m.survivors()
	missing := players &^ side
	switch {
	case missing == 0, m.config.PlayOnWithoutMajority:
		return true
	case 2*count(side) < count(players|m.joining()):
		// The other side may have admitted the joiners already.
		return false
	}
	// A failed join must not end the match. If the joiners do play, they see a tie and stop.
	return 2*count(side) > count(players) || missing&^m.justAdmitted == 0
}

// awaitMajority stops a side that has been without one for too long.
func (m *mesh) awaitMajority() {
	if m.hasMajority() {
		m.minorityTicks = 0
	} else if m.minorityTicks++; m.minorityTicks > majorityTimeoutTicks {
		m.quit(ErrNoMajority)
	}
}
