package lockstep_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestTheCheckpointGoesToSpectatorsAndToPlayersWhoAsk(t *testing.T) {
	r := start(t, 2, match.Pause)
	r.report(20, state(1), 0, 1)
	r.must(r.head().Uploader, match.CommandUpload, match.Upload{Frame: 20, Data: state(1)[:match.ChunkSize]})
	r.Failover()
	r.must(r.head().Uploader, match.CommandUpload, match.Upload{Frame: 20, Index: 1, Data: state(1)[match.ChunkSize:]})
	watcher, err := r.TryJoin(roomtest.Join{Actor: "watcher", Spectator: true})
	if err != nil {
		t.Fatal(err)
	}
	r.must(1, match.CommandFetch, nil)
	for _, reader := range []*roomtest.Player{watcher, r.players[1]} {
		var got []byte
		for i := range r.head().Checkpoint.Chunks() {
			got = append(got, roomtest.Get[match.Chunk](reader.View(), match.ChunkID(20, i)).Data...)
		}
		if !bytes.Equal(got, state(1)) {
			t.Errorf("fetched %d bytes that are not the state", len(got))
		}
	}
	if ids := r.players[0].View().IDs("state", "ballot", "ledger"); len(ids) > 0 {
		t.Errorf("a player who did not ask sees %q", ids)
	}
	r.play(20)
	r.checkpoint(40, state(2), 0, 1)
	if id := match.ChunkID(40, 0); !watcher.View().Has(id) || r.players[1].View().Has(id) {
		t.Error("the next checkpoint must go to the spectator alone")
	}
}

func TestAMinorityCannotSetTheCheckpointAndIsReported(t *testing.T) {
	r := start(t, 5, match.Neutral)
	r.report(20, state(9), 0, 1)
	r.refuses(0, match.CommandReport, claim(20, state(9)), "already")
	r.refuses(0, match.CommandUpload, match.Upload{Frame: 20, Data: state(9)[:match.ChunkSize]}, "not wanted from you")
	r.refuses(0, match.CommandReport, claim(200, state(9)), "frame 200 is not")
	r.report(20, state(1), 2, 3, 4)
	r.refuses(0, match.CommandUpload, match.Upload{Frame: 20, Data: state(9)[:match.ChunkSize]}, "not wanted from you")
	if err := r.upload(state(1)); err != nil || r.head().Checkpoint.Hash != 1 {
		t.Fatalf("the checkpoint is %+v: %v", r.head().Checkpoint, err)
	}
	r.play(20)
	r.checkpoint(40, state(2), 1, 2, 3)
	r.report(40, state(9), 0) // A report after the majority's is judged too.
	for slot, requestUpload := range []uint64{40, 20, 0, 0, 0} {
		if got := r.slot(slot).Diverged; got != requestUpload {
			t.Errorf("slot %d diverged at %d, want %d", slot, got, requestUpload)
		}
	}
	r.Close()
	requestUpload := []match.Divergence{{Slot: 0, Actor: "p0", Frame: 20}, {Slot: 1, Actor: "p1", Frame: 20}}
	if got := r.result().Diverged; !slices.Equal(got, requestUpload) {
		t.Errorf("the result names %+v, want %+v", got, requestUpload)
	}
	if events := r.Events(); len(events) != 3 || events[0].Name != "diverged" || events[1].Name != "diverged" {
		t.Errorf("got events %+v", events)
	}
}

func TestTwoPlayersMustBothAgree(t *testing.T) {
	r := start(t, 2, match.Neutral)
	r.report(20, state(1), 0)
	r.report(20, state(2), 1)
	if r.head().Wanted.Frame != 0 || r.slot(0).Diverged != 20 || r.slot(1).Diverged != 20 {
		t.Fatalf("got %+v, %+v and %+v", r.head(), r.slot(0), r.slot(1))
	}
	r.players[1].Drop()
	r.play(20)
	r.report(40, state(1), 0)
	if r.head().Wanted.Frame != 0 {
		t.Fatal("one player's word counts while the other is in grace")
	}
}

func TestAnUploaderWhoLiesOrStallsLosesItsTurn(t *testing.T) {
	r := start(t, 3, match.Neutral)
	r.checkpoint(20, state(1), 0, 1, 2)
	r.play(20)
	r.report(40, state(2), 0, 1, 2)
	liar := r.head().Uploader
	r.refuses(liar, match.CommandUpload, match.Upload{Frame: 40, Index: 1, Data: make([]byte, 100)}, "out of order")
	r.refuses(liar, match.CommandUpload, match.Upload{Frame: 40, Data: make([]byte, 100)}, "it must be 32768")
	wantError(t, r.upload(state(9)), "not the one that the majority reported")

	r.play(20)
	r.report(60, state(3), 0, 1, 2)
	staller := r.head().Uploader
	r.must(staller, match.CommandUpload, match.Upload{Frame: 60, Data: state(3)[:match.ChunkSize]})
	r.Advance(7 * time.Second)
	if ids := r.View().IDs("state"); liar == staller || r.head().Checkpoint.Hash != 1 || !slices.Equal(ids, []string{"state/20/0", "state/20/1"}) {
		t.Fatalf("after uploads from slots %d and %d, got %+v and %q", liar, staller, r.head(), ids)
	}
	r.play(20)
	r.checkpoint(80, state(4), 0, 1, 2)
}

// size is about how many bytes the room's entities take.
func (r *rig) size() (size int) {
	view := r.View()
	for _, id := range view.IDs() {
		body, err := room.NewBody(roomtest.Get[map[string]room.Body](view, id))
		if err != nil {
			r.t.Fatal(err)
		}
		size += len(id) + len(body)
	}
	return size
}

func TestALongMatchStaysBounded(t *testing.T) {
	r := start(t, 2, match.Neutral)
	for r.head().Confirmed < 8*history {
		r.play(200)
		r.checkpoint(r.head().Confirmed/20*20, []byte("state"), 0, 1)
		if size := r.size(); size > 4000 {
			t.Fatalf("at frame %d the state is %d bytes, in %q", r.head().Confirmed, size, r.View().IDs())
		}
	}
	if head := r.head(); len(frames(t, r.players[0].View())) < int(head.Confirmed-head.Checkpoint.Frame)+256 {
		t.Fatalf("too few frames are kept: %+v", head)
	}
}

func TestAMatchThatNeverAgreesEndsAtTheLimit(t *testing.T) {
	r := start(t, 2, match.Neutral)
	for range history/100 - 1 {
		r.report(r.head().Confirmed/20*20, state(1), 0)
		r.play(99)
	}
	if size, ballots := r.size(), len(r.View().IDs("ballot")); size > 12*history || ballots > match.Ballots {
		t.Errorf("the state is %d bytes, with %d ballots", size, ballots)
	}
	r.play(100)
	if got := r.result(); got.How != "no_checkpoint" || got.Frames != history {
		t.Fatalf("got %+v", got)
	}
}
