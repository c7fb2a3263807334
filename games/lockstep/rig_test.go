package lockstep_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/lockstep"
	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// rig is a match whose players are named p0, p1 and so on, by slot.
type rig struct {
	*roomtest.Room
	t        *testing.T
	players  []*roomtest.Player
	nonsense bool // the test sends inputs that do not decode
}

func lobby(t *testing.T, params match.Params) *rig {
	r := &rig{Room: roomtest.New(t, lockstep.Game(), roomtest.Options{Params: params, AllowFaults: true}), t: t}
	t.Cleanup(func() {
		for _, fault := range r.Faults() {
			if !r.nonsense || !fault.Unreadable {
				t.Errorf("the relay went on without a frame: %+v", fault)
			}
		}
	})
	for i := range params.Players {
		r.players = append(r.players, r.Join(room.Actor(fmt.Sprint("p", i))))
	}
	return r
}

const history = 1000

// start begins a match in which a frame waits for 6 ticks, and plays 20 frames.
func start(t *testing.T, players int, onDrop string) *rig {
	r := lobby(t, match.Params{Players: players, OnDrop: onDrop, LateMS: 100, CheckpointEvery: 20, MaxHistory: history})
	for slot := range players {
		r.must(slot, match.CommandReady, nil)
	}
	r.play(20)
	return r
}

// input is what a slot plays in a frame. It is never neutral.
func input(slot int, frame uint64) uint64 { return uint64(slot+1)<<56 | frame/3 }

func (r *rig) head() match.Head      { return roomtest.Get[match.Head](r.View(), match.HeadID) }
func (r *rig) slot(i int) match.Slot { return roomtest.Get[match.Slot](r.View(), match.SlotID(i)) }

// play runs ticks in which all but the silent slots send the next few frames' inputs.
func (r *rig) play(ticks int, silent ...int) {
	for range ticks {
		first := r.head().Confirmed
		for slot, p := range r.players {
			if slices.Contains(silent, slot) {
				continue
			}
			span := match.Span{First: first}
			for frame := first; frame < first+10; frame++ {
				span.Inputs = append(span.Inputs, input(slot, frame))
			}
			p.Input(match.InputSpan, span)
		}
		r.Step(1)
	}
}

// frames decodes those that a view holds, from its oldest on.
func frames(t *testing.T, view roomtest.View) (all []match.Inputs) {
	t.Helper()
	head := roomtest.Get[match.Head](view, match.HeadID)
	for first := head.Oldest; first < head.Confirmed; first += match.BlockFrames {
		some, err := roomtest.Get[match.Block](view, match.BlockID(first)).Frames()
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, some...)
	}
	if uint64(len(all)) != head.Confirmed-head.Oldest {
		t.Fatalf("the view holds %d frames, want those from %d to %d", len(all), head.Oldest, head.Confirmed)
	}
	return all
}

func (r *rig) must(slot int, command string, body any) {
	r.t.Helper()
	if _, err := r.players[slot].Command(command, body); err != nil {
		r.t.Fatalf("%s from slot %d: %v", command, slot, err)
	}
}

func (r *rig) refuses(slot int, command string, body any, words string) {
	r.t.Helper()
	_, err := r.players[slot].Command(command, body)
	wantError(r.t, err, words)
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

// state is a made-up state of two chunks, which starts with its hash.
func state(hash byte) []byte { return bytes.Repeat([]byte{hash}, match.ChunkSize+100) }

func claim(frame uint64, state []byte) match.Claim {
	digest := sha256.Sum256(state)
	return match.Claim{Frame: frame, Hash: uint64(state[0]), Size: len(state), Digest: digest[:]}
}

func (r *rig) report(frame uint64, state []byte, slots ...int) {
	r.t.Helper()
	for _, slot := range slots {
		r.must(slot, match.CommandReport, claim(frame, state))
	}
}

// upload sends a state from the slot that is asked for one.
func (r *rig) upload(state []byte) error {
	head, index := r.head(), 0
	for data := range slices.Chunk(state, match.ChunkSize) {
		answer, err := r.players[head.Uploader].Command(match.CommandUpload, match.Upload{Frame: head.Wanted.Frame, Index: index, Data: data})
		var discarded string
		if err := errors.Join(err, answer.Decode(&discarded)); err != nil {
			return err
		} else if discarded != "" {
			return errors.New(discarded)
		}
		index++
	}
	return nil
}

func (r *rig) checkpoint(frame uint64, state []byte, slots ...int) {
	r.t.Helper()
	r.report(frame, state, slots...)
	if err := r.upload(state); err != nil || r.head().Checkpoint.Frame != frame {
		r.t.Fatalf("the checkpoint is at %d, want %d: %v", r.head().Checkpoint.Frame, frame, err)
	}
}

func (r *rig) result() (result match.Result) {
	r.t.Helper()
	ending, closed := r.Ending()
	if err := ending.Result.Decode(&result); err != nil || !closed {
		r.t.Fatalf("the room has no result: closed is %v, error %v", closed, err)
	}
	return result
}
