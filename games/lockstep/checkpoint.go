package lockstep

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	uploadTimer = "upload"
	// An upload may take uploadTime, and chunkTime more for each chunk.
	uploadTime = 4 * time.Second
	chunkTime  = time.Second
	// keptBehind is how many frames before the checkpoint stay, so that a client
	// that is a little behind needs no state.
	keptBehind = 256
)

// ballot collects the reports on one frame.
type ballot struct {
	Frame uint64 `json:"frame"`
	Votes []vote `json:"votes"`
}

type vote struct {
	Slot  int         `json:"slot"`
	Claim match.Claim `json:"claim"`
}

func (b *ballot) forget(slot int) {
	b.Votes = slices.DeleteFunc(b.Votes, func(v vote) bool { return v.Slot == slot })
}

// agreed finds a claim that at least so many slots share, and those slots.
func (b *ballot) agreed(needed int, same func(a, b match.Claim) bool) (match.Claim, []int) {
	for _, candidate := range b.Votes {
		var voters []int
		for _, v := range b.Votes {
			if same(v.Claim, candidate.Claim) {
				voters = append(voters, v.Slot)
			}
		}
		if len(voters) >= needed {
			return candidate.Claim, voters
		}
	}
	return match.Claim{}, nil
}

func sameHash(a, b match.Claim) bool { return a.Hash == b.Hash }

func sameState(a, b match.Claim) bool {
	return a.Hash == b.Hash && a.Size == b.Size && bytes.Equal(a.Digest, b.Digest)
}

func (m *relay) tooOld(frame uint64) bool {
	return frame+match.Ballots*m.head.Every <= m.head.Confirmed
}

func (m *relay) closeBallots(r *room.Room) {
	for id, b := range ballots.All(r) {
		if m.tooOld(b.Frame) {
			ballots.Remove(r, id)
		}
	}
}

func (m *relay) report(r *room.Room, slot int, body room.Body) error {
	var claim match.Report
	switch err := body.Decode(&claim); {
	case err != nil || len(claim.Digest) != sha256.Size:
		return errors.New("report needs a frame, a hash, a size and a SHA-256 digest")
	case claim.Size < 0 || claim.Size > match.MaxState:
		return fmt.Errorf("the state is %d bytes: the limit is %d", claim.Size, match.MaxState)
	case claim.Frame == 0 || claim.Frame%m.head.Every != 0 || claim.Frame > m.head.Confirmed:
		return fmt.Errorf("frame %d is not a multiple of %d from %[2]d to %d", claim.Frame, m.head.Every, m.head.Confirmed)
	case m.tooOld(claim.Frame):
		return fmt.Errorf("frame %d is too old to report", claim.Frame)
	}
	id := "ballot/" + strconv.FormatUint(claim.Frame, 10)
	b, ok := ballots.Get(r, id)
	if !ok {
		b = ballots.SpawnFor(r, id, ballot{Frame: claim.Frame}, room.Nobody())
	}
	if slices.ContainsFunc(b.Votes, func(v vote) bool { return v.Slot == slot }) {
		return fmt.Errorf("you have reported frame %d already", claim.Frame)
	}
	b.Votes = append(b.Votes, vote{slot, claim})
	m.markDiverged(r, b)
	m.requestUpload(r, b)
	return nil
}

// markDiverged marks the slots outside the majority, or all if everyone has reported and there is none.
func (m *relay) markDiverged(r *room.Room, b *ballot) {
	_, voters := b.agreed(m.majority(), sameHash)
	if voters == nil && len(b.Votes) < m.occupied() {
		return
	}
	for _, v := range b.Votes {
		if slices.Contains(voters, v.Slot) {
			continue
		}
		slot := m.slots[v.Slot]
		slot.Diverged = max(slot.Diverged, b.Frame)
		if !slices.ContainsFunc(m.ledger.Diverged, func(d match.Divergence) bool { return d.Slot == v.Slot }) {
			first := match.Divergence{Slot: v.Slot, Actor: slot.Actor, Frame: b.Frame}
			m.ledger.Diverged = append(m.ledger.Diverged, first)
			r.Emit("diverged", first)
		}
	}
}

// requestUpload asks one of the majority for its state, unless an upload is under way.
// They take turns, so that one who never delivers cannot keep checkpoints from the rest.
func (m *relay) requestUpload(r *room.Room, b *ballot) {
	claim, voters := b.agreed(m.majority(), sameState)
	if voters == nil || m.head.Wanted.Frame != 0 || b.Frame <= m.head.Checkpoint.Frame {
		return
	}
	slices.Sort(voters)
	next := max(0, slices.IndexFunc(voters, func(slot int) bool { return slot > m.head.Uploader }))
	m.head.Wanted, m.head.Uploader = claim, voters[next]
	r.SetTimer(uploadTimer, uploadTime+time.Duration(claim.Chunks())*chunkTime)
}

func (m *relay) upload(r *room.Room, slot int, body room.Body) (answer any, _ error) {
	wanted := m.head.Wanted
	var u match.Upload
	switch err := body.Decode(&u); {
	case err != nil:
		return nil, errors.New("upload needs a frame, an index and data")
	case wanted.Frame == 0 || u.Frame != wanted.Frame || slot != m.head.Uploader:
		return nil, fmt.Errorf("the state at frame %d is not wanted from you", u.Frame)
	case u.Index != m.ledger.Uploaded:
		return nil, fmt.Errorf("chunk %d is out of order: chunk %d is next", u.Index, m.ledger.Uploaded)
	}
	if size := min(match.ChunkSize, wanted.Size-u.Index*match.ChunkSize); len(u.Data) != size {
		return nil, fmt.Errorf("chunk %d is %d bytes: it must be %d", u.Index, len(u.Data), size)
	}
	chunks.SpawnFor(r, match.ChunkID(u.Frame, u.Index), match.Chunk{Data: u.Data}, room.Nobody())
	if m.ledger.Uploaded++; m.ledger.Uploaded < wanted.Chunks() {
		return nil, nil
	}
	digest := sha256.New()
	for i := range wanted.Chunks() {
		chunk, _ := chunks.Get(r, match.ChunkID(wanted.Frame, i))
		digest.Write(chunk.Data)
	}
	if !bytes.Equal(digest.Sum(nil), wanted.Digest) {
		// A rejection would undo endUpload, and the player who sent a wrong state would stay the uploader.
		m.endUpload(r, wanted)
		return fmt.Sprintf("discarded: the state at frame %d is not the one that the majority reported", u.Frame), nil
	}
	m.endUpload(r, m.head.Checkpoint)
	m.head.Checkpoint, m.ledger.Fetched = wanted, nil
	m.share(r)
	for ; m.head.Oldest+match.BlockFrames+keptBehind <= wanted.Frame; m.head.Oldest += match.BlockFrames {
		blocks.Remove(r, match.BlockID(m.head.Oldest))
	}
	return nil, nil
}

func (m *relay) uploadOverdue(r *room.Room, _ string) { m.endUpload(r, m.head.Wanted) }

// endUpload allows the next upload, and removes the chunks of the state that is not kept.
func (m *relay) endUpload(r *room.Room, lost match.Claim) {
	for i := range lost.Chunks() {
		chunks.Remove(r, match.ChunkID(lost.Frame, i))
	}
	m.head.Wanted, m.ledger.Uploaded = match.Claim{}, 0
	r.CancelTimer(uploadTimer)
}

func (m *relay) fetch(r *room.Room, slot int) {
	if !slices.Contains(m.ledger.Fetched, slot) {
		m.ledger.Fetched = append(m.ledger.Fetched, slot)
	}
	m.share(r)
}

// share shows the checkpoint to the players who asked for it, and to spectators, who cannot ask.
func (m *relay) share(r *room.Room) {
	var readers []room.Actor
	for _, seat := range r.Seats() {
		if seat.Spectator || slices.Contains(m.ledger.Fetched, m.slotOf(seat.Actor)) {
			readers = append(readers, seat.Actor)
		}
	}
	audience := room.Only(readers...)
	for i := range m.head.Checkpoint.Chunks() {
		chunks.SetAudience(r, match.ChunkID(m.head.Checkpoint.Frame, i), audience)
	}
}
