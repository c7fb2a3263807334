// Package lockstep holds the frames of a deterministic match and their wire
// format.
//
// A Timeline predicts, rolls back and confirms, and does not know whether final
// inputs come from peers or from a relay. The state at frame f is the state
// after f steps, and the inputs of frame f lead from it to the next. Nothing
// here has a clock, a goroutine or I/O.
package lockstep

import (
	"fmt"
	"math"
	"slices"
)

// Input is what one player does in one frame.
type Input = uint64

const (
	// MaxPlayers is the most slots in a match.
	MaxPlayers = 8
	// MaxFrame is the last frame of a match. Sums of frames fit in 32 bits.
	MaxFrame = 1_000_000_000
	// History is how far a timeline reaches on each side of its confirmed frame.
	History = 1023

	ringFrames = 2 * (History + 1)
	ringMask   = ringFrames - 1
	noFrame    = math.MaxInt32
)

// Game is the simulation that a timeline drives.
type Game interface {
	Save(buf []byte) []byte
	Restore(state []byte) error
	Step(inputs []Input)
	Hash() uint64
}

// A Timeline runs a game ahead of its final inputs and repairs wrong guesses.
type Timeline struct {
	// Rollbacks, Replayed and MaxDepth count the repairs.
	Rollbacks, Replayed, MaxDepth int

	game    Game
	players int
	local   int

	start     int // the first frame since the last jump
	frame     int
	confirmed int
	wrong     int // the earliest frame that ran on a wrong guess
	known     [MaxPlayers]int
	offered   int

	// Below known[slot] a cell is final. From there up to frame it is the guess that was used.
	inputs  []Input
	own     []Input
	hashes  []uint64
	states  [][]byte
	oldest  int // no state before this frame is valid
	scratch []Input
}

// NewTimeline starts at frame 0 with the game as it is. It keeps the states of
// the last depth frames besides the present one, so the caller must not run
// further than that past Final. A local slot that no player has is a spectator.
func NewTimeline(game Game, players, local, depth int) *Timeline {
	t := &Timeline{
		game: game, players: players, local: local, wrong: noFrame,
		inputs:  make([]Input, ringFrames*players),
		own:     make([]Input, ringFrames),
		hashes:  make([]uint64, ringFrames),
		states:  make([][]byte, depth+1),
		scratch: make([]Input, players),
	}
	t.save(0)
	return t
}

// Frame is the frame that the game is at.
func (t *Timeline) Frame() int { return t.frame }

// Confirmed is the latest frame whose state came from final inputs alone.
func (t *Timeline) Confirmed() int { return t.confirmed }

// Oldest is the earliest frame whose inputs and hash are still held.
func (t *Timeline) Oldest() int { return max(t.start, t.confirmed-History) }

// Known is the first frame for which the slot has no final input.
func (t *Timeline) Known(slot int) int { return t.known[slot] }

// Final is the first frame for which some slot has no final input.
func (t *Timeline) Final() int { return slices.Min(t.known[:t.players]) }

// Horizon is the first frame that is too far ahead to take an input.
func (t *Timeline) Horizon() int { return min(t.confirmed+History, MaxFrame) }

// Input returns a final input, from frame Oldest-1, or the first that was primed, up to Known.
func (t *Timeline) Input(slot, frame int) Input { return *t.cell(slot, frame) }

func (t *Timeline) cell(slot, frame int) *Input {
	return &t.inputs[(frame&ringMask)*t.players+slot]
}

// AppendInputs appends a slot's final inputs for the frames from first up to end.
func (t *Timeline) AppendInputs(dst []Input, slot, first, end int) []Input {
	for frame := first; frame < end; frame++ {
		dst = append(dst, t.Input(slot, frame))
	}
	return dst
}

// Put takes a slot's final inputs from frame first on. It skips those that it
// has, and those beyond a gap or the horizon.
func (t *Timeline) Put(slot, first int, inputs []Input) {
	if first > t.known[slot] {
		return
	}
	for end := min(first+len(inputs), t.Horizon()); t.known[slot] < end; {
		t.push(slot, inputs[t.known[slot]-first])
	}
}

// Fill makes input the slot's final input for every unknown frame before end.
func (t *Timeline) Fill(slot, end int, input Input) {
	for end = min(end, t.Horizon()); t.known[slot] < end; {
		t.push(slot, input)
	}
}

func (t *Timeline) push(slot int, input Input) {
	frame := t.known[slot]
	cell := t.cell(slot, frame)
	if frame < t.frame && *cell != input {
		t.wrong = min(t.wrong, frame)
	}
	*cell = input
	t.known[slot]++
	if slot == t.local && frame >= t.offered {
		t.own[frame&ringMask] = input
		t.offered = frame + 1
	}
}

// Offer sets the local input of a frame, unless it has one. Frames skipped on
// the way repeat the input before them. An offer is a guess until Put.
func (t *Timeline) Offer(frame int, input Input) bool {
	if frame < t.offered || frame >= t.Horizon() {
		return false
	}
	for ; t.offered < frame; t.offered++ {
		t.own[t.offered&ringMask] = t.Own(t.offered - 1)
	}
	t.own[frame&ringMask] = input
	t.offered++
	return true
}

// Offered is the first frame with no local input.
func (t *Timeline) Offered() int { return t.offered }

// Own returns the local input offered for a frame from Oldest up to Offered.
func (t *Timeline) Own(frame int) Input { return t.own[frame&ringMask] }

// Settle rolls back to the earliest wrong guess, if any, runs forward again
// and confirms what it can.
func (t *Timeline) Settle() error {
	if t.wrong < t.frame {
		if err := t.game.Restore(*t.state(t.wrong)); err != nil {
			return fmt.Errorf("roll back to frame %d: the game refused its own state: %w", t.wrong, err)
		}
		depth := t.frame - t.wrong
		t.Rollbacks++
		t.Replayed += depth
		t.MaxDepth = max(t.MaxDepth, depth)
		t.rerun(t.wrong)
	}
	t.confirm()
	return nil
}

// Step runs one new frame. The timeline must be settled.
func (t *Timeline) Step() {
	t.run(t.frame)
	t.frame++
	t.confirm()
}

func (t *Timeline) confirm() { t.confirmed = min(t.frame, t.Final()) }

func (t *Timeline) rerun(from int) {
	for frame := from; frame < t.frame; frame++ {
		t.run(frame)
	}
	t.wrong = noFrame
}

func (t *Timeline) run(frame int) {
	for slot := range t.scratch {
		cell := t.cell(slot, frame)
		switch {
		case frame < t.known[slot]:
		case slot == t.local:
			*cell = t.Own(frame)
		default:
			*cell = t.Input(slot, t.known[slot]-1)
		}
		t.scratch[slot] = *cell
	}
	t.game.Step(t.scratch)
	t.save(frame + 1)
}

func (t *Timeline) save(frame int) {
	state := t.state(frame)
	*state = t.game.Save((*state)[:0])
	t.hashes[frame&ringMask] = t.game.Hash()
}

func (t *Timeline) state(frame int) *[]byte { return &t.states[frame%len(t.states)] }

// Hash returns the hash of a confirmed frame from Oldest on.
func (t *Timeline) Hash(frame int) (uint64, bool) {
	if frame < t.Oldest() || frame > t.confirmed {
		return 0, false
	}
	return t.hashes[frame&ringMask], true
}

// State returns the saved state of a confirmed frame, if it is still held. The
// bytes are valid until the game next runs.
func (t *Timeline) State(frame int) ([]byte, bool) {
	if frame < t.oldest || frame <= t.frame-len(t.states) || frame > t.confirmed {
		return nil, false
	}
	return *t.state(frame), true
}

// Load replaces the state at a frame. Up to Confirmed that is a repair, and the
// frames since run again. Beyond it is a jump, which forgets all before. If
// Load fails, the timeline and the game are as they were.
func (t *Timeline) Load(frame int, state []byte) error {
	if frame < t.Oldest() || frame > MaxFrame {
		return fmt.Errorf("load frame %d: choose a frame from %d to %d", frame, t.Oldest(), MaxFrame)
	}
	if err := t.game.Restore(state); err != nil {
		if again := t.game.Restore(*t.state(t.frame)); again != nil {
			return fmt.Errorf("load frame %d: %w, and then the game refused its own state: %w", frame, err, again)
		}
		return fmt.Errorf("load frame %d: %w", frame, err)
	}
	if frame > t.confirmed {
		t.jump(frame)
	}
	t.oldest = frame
	t.save(frame)
	t.rerun(frame)
	t.confirm()
	return nil
}

func (t *Timeline) jump(frame int) {
	t.start, t.frame = frame, max(t.frame, frame)
	if t.offered < frame {
		t.offered, t.own[(frame-1)&ringMask] = frame, 0
	}
	for slot := range t.players {
		if t.known[slot] < frame {
			t.known[slot], *t.cell(slot, frame-1) = frame, 0
		}
	}
}

// Prime sets a slot's inputs for the frames just before the one jumped to:
// from 1 to History of them. Predictions and packets build on the last.
func (t *Timeline) Prime(slot int, past []Input) {
	for i, input := range past {
		*t.cell(slot, t.start-len(past)+i) = input
	}
	if slot == t.local {
		t.own[(t.start-1)&ringMask] = past[len(past)-1]
	}
}
