package rollback

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
)

const (
	replayMagic = "roomd replay 1\n"
	// maxBlockFrames leaves a recorder half of History to be late by.
	maxBlockFrames = lockstep.MaxSpan
)

// A Recorder turns a session's confirmed frames into a replay file. It holds no
// frames itself: the caller writes out what Append and Finish return.
//
// The file holds the first state, and then blocks of inputs, each with a hash and a
// CRC. One that a peer recorded while it was out of sync does not verify.
type Recorder struct {
	session  *Session
	every    int
	header   []byte
	next     int
	inputs   []Input
	finished bool
}

// NewRecorder records from the session's confirmed frame on, with a hash after
// every so many frames, from 1 to 512. A peer that joins or watches a match
// must have loaded its state first.
func NewRecorder(session *Session, every int) (*Recorder, error) {
	if err := within("the number of frames between hashes", every, 1, maxBlockFrames); err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	if session.mesh != nil && session.mesh.waiting {
		return nil, errors.New("record: the session has no state yet: wait for the Loaded event")
	}
	start := session.Confirmed()
	state, err := session.portableState()
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	header := lockstep.AppendInt(lockstep.AppendInt([]byte(replayMagic), session.config.Players), start)
	header = append(lockstep.AppendInt(header, len(state)), state...)
	return &Recorder{session: session, every: every, header: lockstep.Seal(header, 0, 0), next: start}, nil
}

// Append appends the next part of the file to buf, which may be nothing. Call
// it at least once in 500 frames.
func (r *Recorder) Append(buf []byte) ([]byte, error) {
	if r.finished {
		return buf, errors.New("record: the replay is finished")
	}
	if r.next < r.session.timeline.Oldest() {
		return buf, fmt.Errorf("record frame %d: the session no longer holds it", r.next)
	}
	buf, r.header = append(buf, r.header...), nil
	for r.next+r.every <= r.session.Confirmed() {
		buf = r.appendBlock(buf, r.every)
	}
	return buf, nil
}

// Finish appends the remaining confirmed frames and the end of the file.
func (r *Recorder) Finish(buf []byte) ([]byte, error) {
	buf, err := r.Append(buf)
	if err != nil {
		return buf, err
	}
	if rest := r.session.Confirmed() - r.next; rest > 0 {
		buf = r.appendBlock(buf, rest)
	}
	r.finished = true
	return r.appendBlock(buf, 0), nil
}

func (r *Recorder) appendBlock(buf []byte, frames int) []byte {
	timeline, players, from, first := r.session.timeline, r.session.config.Players, len(buf), r.next
	r.next += frames
	r.inputs = r.inputs[:0]
	for slot := range players {
		r.inputs = timeline.AppendInputs(r.inputs, slot, first, r.next)
	}
	hash, _ := timeline.Hash(r.next)
	buf = binary.LittleEndian.AppendUint64(lockstep.AppendSpans(buf, r.inputs, players), hash)
	return lockstep.Seal(buf, from, uint32(first))
}

// A MismatchError says that a game gave two hashes for one frame.
type MismatchError struct {
	Frame     int
	Got, Want uint64
}

// Error names the frame and the hashes.
func (e *MismatchError) Error() string {
	return fmt.Sprintf("frame %d has hash %016x, not %016x", e.Frame, e.Got, e.Want)
}

// A Replay plays a recorded match, and checks it against the recorded hashes.
type Replay struct {
	game   Game
	reader lockstep.Reader
	frame  int
	inputs []Input // of one frame
	block  []Input
	played int // frames of the block
	hash   uint64
	ended  bool
	err    error
}

// OpenReplay puts the game in a file's first state. The Replay reads from file as it plays.
func OpenReplay(game Game, file []byte) (*Replay, error) {
	r := &Replay{game: game, reader: lockstep.Reader{Data: file}}
	if string(r.reader.Bytes(len(replayMagic))) != replayMagic {
		return nil, errors.New("open replay: it is not a replay file of version 1")
	}
	r.inputs, r.frame = make([]Input, r.reader.Int(MaxPlayers)), r.reader.Int(MaxFrame)
	state := r.reader.Bytes(r.reader.Int(MaxStateBytes))
	if !r.unseal(file, 0) || len(r.inputs) == 0 {
		return nil, errors.New("open replay: its header is cut short or damaged")
	}
	if err := game.Restore(state); err != nil {
		return nil, fmt.Errorf("open replay: %w", err)
	}
	return r, nil
}

// unseal checks what has been read since the reader stood at from.
func (r *Replay) unseal(from []byte, key uint32) bool {
	r.reader.Uint32()
	return !r.reader.Failed() && lockstep.Sealed(from[:len(from)-len(r.reader.Data)], key)
}

// Frame is the frame that the game is at.
func (r *Replay) Frame() int { return r.frame }

// Step plays one frame, or returns false at the end of the file. A wrong hash
// is a *MismatchError. A file that was cut plays as far as it is whole, and
// then gives an error.
func (r *Replay) Step() (bool, error) {
	if r.err == nil && !r.ended && r.played*len(r.inputs) == len(r.block) {
		r.err = r.readBlock()
	}
	if r.err != nil || r.ended {
		return false, r.err
	}
	frames := len(r.block) / len(r.inputs)
	for slot := range r.inputs {
		r.inputs[slot] = r.block[slot*frames+r.played]
	}
	r.game.Step(r.inputs)
	r.frame++
	if r.played++; r.played == frames {
		r.err = r.checkHash()
	}
	return r.err == nil, r.err
}

func (r *Replay) readBlock() error {
	from := r.reader.Data
	r.block, r.played = r.reader.Spans(r.block, len(r.inputs), min(maxBlockFrames, MaxFrame-r.frame)), 0
	r.hash = r.reader.Uint64()
	if !r.unseal(from, uint32(r.frame)) {
		return fmt.Errorf("replay: the file is cut short or damaged after frame %d", r.frame)
	}
	if r.ended = len(r.block) == 0; !r.ended {
		return nil
	}
	if !r.reader.Done() {
		return fmt.Errorf("replay: %d bytes follow the end of the file", len(r.reader.Data))
	}
	return r.checkHash()
}

func (r *Replay) checkHash() error {
	if got := r.game.Hash(); got != r.hash {
		return fmt.Errorf("replay: %w", &MismatchError{Frame: r.frame, Got: got, Want: r.hash})
	}
	return nil
}

// Verify plays the rest of the file.
func (r *Replay) Verify() error {
	for {
		if more, err := r.Step(); !more {
			return err
		}
	}
}
