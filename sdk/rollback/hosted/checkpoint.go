package hosted

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/lockstep/match"
)

// checkpoints is a match's part in agreeing on states, and in loading them.
type checkpoints struct {
	first    []byte  // the state at frame 0, which stands in until there is a checkpoint
	reported []saved // the latest states that the room may ask for
	passed   uint64  // frames up to it need no report
	uploaded uint64  // the frame of the last upload

	joining    bool   // the match had a checkpoint before this client ran a frame
	fetched    uint64 // the frame of the checkpoint last asked for
	repairedTo uint64 // a divergence up to this frame has been repaired
	loads      int
}

type saved struct {
	claim match.Claim
	state []byte
}

func (m *Match) beginCheckpoints() error {
	first, _ := m.session.State(nil, 0)
	m.checkpoints = checkpoints{first: first, joining: m.head.Checkpoint.Frame > 0, repairedTo: m.own.Diverged}
	return limits.CheckSize("the game's saved state", len(first), match.MaxState)
}

// report sends the room a report for each checkpoint frame that has just been confirmed.
func (m *Match) report() error {
	c, every := &m.checkpoints, m.head.Every
	for frame := (c.passed/every + 1) * every; m.slot >= 0 && frame <= uint64(m.session.Confirmed()); frame += every {
		c.passed = frame
		if frame+match.Ballots*every <= m.head.Confirmed {
			continue
		}
		state, held := m.session.State(nil, int(frame))
		if !held {
			continue
		}
		if err := limits.CheckSize("the game's saved state", len(state), match.MaxState); err != nil {
			return fmt.Errorf("report frame %d: %w", frame, err)
		}
		hash, _ := m.session.Hash(int(frame))
		digest := sha256.Sum256(state)
		claim := match.Claim{Frame: frame, Hash: hash, Size: len(state), Digest: digest[:]}
		c.reported = slices.DeleteFunc(c.reported, func(s saved) bool {
			return s.claim.Frame <= m.head.Checkpoint.Frame || s.claim.Frame+match.Ballots*every <= frame
		})
		c.reported = append(c.reported, saved{claim, state})
		if err := m.command(match.CommandReport, claim); err != nil {
			return err
		}
	}
	return nil
}

// upload sends the state that the room wants from this player, if any.
func (m *Match) upload() error {
	c, wanted := &m.checkpoints, m.head.Wanted
	if m.head.Uploader != m.slot || wanted.Frame == c.uploaded {
		return nil
	}
	at := slices.IndexFunc(c.reported, func(s saved) bool { return s.claim.Frame == wanted.Frame })
	if at < 0 {
		return nil
	}
	c.uploaded = wanted.Frame
	state := c.reported[at].state
	for i := range c.reported[at].claim.Chunks() {
		data := state[i*match.ChunkSize : min(len(state), (i+1)*match.ChunkSize)]
		if err := m.command(match.CommandUpload, match.Upload{Frame: wanted.Frame, Index: i, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// load goes to the checkpoint if there is cause to, and reports whether frames
// can run meanwhile. A client that has diverged plays on until the state comes.
func (m *Match) load() (ready bool, err error) {
	c, checkpoint := &m.checkpoints, m.head.Checkpoint
	mustLoad := c.joining || uint64(m.session.NextToConfirm()) < m.head.Oldest
	hash, inReach := m.session.Hash(int(checkpoint.Frame))
	diverged := m.own.Diverged > c.repairedTo || inReach && checkpoint.Frame > c.repairedTo && hash != checkpoint.Hash
	if !mustLoad && (!diverged || !inReach && int(checkpoint.Frame) < m.session.Confirmed()) {
		return true, nil
	}
	state, ok := m.checkpointState()
	if !ok {
		if m.slot >= 0 && c.fetched != checkpoint.Frame {
			c.fetched = checkpoint.Frame
			err = m.command(match.CommandFetch, nil)
		}
		return !mustLoad, err
	}
	if err := m.session.Load(int(checkpoint.Frame), state); err != nil {
		return false, err
	}
	c.joining, c.loads = false, c.loads+1
	c.passed, c.repairedTo = max(c.passed, checkpoint.Frame), max(uint64(m.session.Confirmed()), m.own.Diverged)
	return true, nil
}

// checkpointState returns the checkpoint's state if all of it is in view.
func (m *Match) checkpointState() (state []byte, ok bool) {
	checkpoint := m.head.Checkpoint
	if checkpoint.Frame == 0 {
		return m.checkpoints.first, true
	}
	for i := range checkpoint.Chunks() {
		var chunk match.Chunk
		if !m.get(match.ChunkID(checkpoint.Frame, i), &chunk) {
			return nil, false
		}
		state = append(state, chunk.Data...)
	}
	digest := sha256.Sum256(state)
	return state, bytes.Equal(digest[:], checkpoint.Digest)
}
