package rollback

import (
	"fmt"
	"slices"
)

// A SyncTest finds a game's non-determinism with no network. After each step
// it rolls back, runs the same frames again and compares the hashes. That
// exposes state that Save or Restore misses, and steps that depend on a clock,
// a global generator or the order of a map.
type SyncTest struct {
	game  Game
	frame int
	past  []pastFrame // a ring
}

type pastFrame struct {
	state  []byte
	hash   uint64
	inputs []Input
}

// NewSyncTest starts at frame 0 with the game as it is. Each Step rolls back
// depth frames, from 1 to MaxWindow.
func NewSyncTest(game Game, depth int) (*SyncTest, error) {
	if err := within("the depth", depth, 1, MaxWindow); err != nil {
		return nil, fmt.Errorf("start sync test: %w", err)
	}
	t := &SyncTest{game: game, past: make([]pastFrame, depth+1)}
	t.save()
	return t, nil
}

func (t *SyncTest) at(frame int) *pastFrame { return &t.past[frame%len(t.past)] }

func (t *SyncTest) save() {
	now := t.at(t.frame)
	now.state, now.hash = t.game.Save(now.state[:0]), t.game.Hash()
}

// Step runs one frame with one input for each slot. A *MismatchError names the
// earliest frame that came out differently the second time.
func (t *SyncTest) Step(inputs []Input) error {
	t.at(t.frame).inputs = append(t.at(t.frame).inputs[:0], inputs...)
	t.game.Step(slices.Clone(inputs))
	t.frame++
	t.save()

	first := max(0, t.frame-len(t.past)+1)
	if err := t.game.Restore(t.at(first).state); err != nil {
		return fmt.Errorf("sync test: restore frame %d: %w", first, err)
	}
	if err := t.check(first); err != nil {
		return fmt.Errorf("sync test: after a restore, %w", err)
	}
	for frame := first; frame < t.frame; frame++ {
		t.game.Step(slices.Clone(t.at(frame).inputs))
		if err := t.check(frame + 1); err != nil {
			return fmt.Errorf("sync test: run again, %w", err)
		}
	}
	return nil
}

func (t *SyncTest) check(frame int) error {
	if got, want := t.game.Hash(), t.at(frame).hash; got != want {
		return &MismatchError{Frame: frame, Got: got, Want: want}
	}
	return nil
}
