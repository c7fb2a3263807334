package rollback_test

import (
	"encoding/hex"
	"errors"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

// record skips some ticks of a match with a drop-out, and records the next ones.
func record(t testing.TB, skip, ticks, every int) (*peer, []byte) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 3, Loss: 0.1}, rollback.Config{Players: 3, Window: 8}).startAll()
	m.run(skip)
	recorder, err := rollback.NewRecorder(m.peers[0].Session, every)
	m.must(err)
	var file []byte
	for tick := range ticks {
		if m.run(1); tick == ticks/2 {
			m.must(m.peers[0].Drop(2))
		}
		file, err = recorder.Append(file)
		m.must(err)
	}
	file, err = recorder.Finish(file)
	m.must(err)
	return m.peers[0], file
}

func verifyReplay(game *digest, file []byte) error {
	replay, err := rollback.OpenReplay(game, file)
	if err != nil {
		return err
	}
	return replay.Verify()
}

func TestAReplayGivesEveryConfirmedFrame(t *testing.T) {
	for _, c := range []struct{ skip, every int }{{0, 1}, {0, 60}, {77, 512}} {
		p, file := record(t, c.skip, 2500, c.every)
		game := &digest{}
		replay, err := rollback.OpenReplay(game, file)
		for more := err == nil; more; more, err = replay.Step() {
			if game.Hash() != p.hashes[replay.Frame()] {
				t.Fatalf("%+v: frame %d differs", c, replay.Frame())
			}
		}
		if err != nil || replay.Frame() != p.Confirmed() {
			t.Errorf("%+v: %v, at frame %d of %d", c, err, game.frame, p.Confirmed())
		}
	}
}

// version1 is a file that the first release recorded. Players keep such files, so it is never changed.
const version1 = "726f6f6d64207265706c617920310a03050c2898770f8cccba8605000000f738e10692b1b7b1b331b3c7c1c311d4d1d311633d8e0fee9fa3" +
	"7698918e58b8b1b3b1b711b7cf0fc1c311c7df0fd1235fd71e6cb7359e723935271cadb3b1af1fb133bbc7c1b321ba910f0c8b8080808080" +
	"80808001595749001baa1841dce2c67abf13b7b1b311af0fcf1fc1330f0d808080808080808080013c55c448827a576ca84ce07100000000" +
	"00003c55c448827a576cb168fa5a"

func TestAReplayOfVersion1StillPlays(t *testing.T) {
	file, err := hex.DecodeString(version1)
	game := &digest{}
	if err = errors.Join(err, verifyReplay(game, file)); err != nil || game.frame != 66 || game.sum != 0x6c577a8248c4553c {
		t.Errorf("it ended at frame %d with hash %#x: %v", game.frame, game.sum, err)
	}
}

func TestAReplayNamesTheFrameWhereTheGameDiffers(t *testing.T) {
	for every, want := range map[int]int{1: 33, 10: 40} {
		_, file := record(t, 0, 100, every)
		var mismatch *rollback.MismatchError
		if err := verifyReplay(&digest{faultAt: 33}, file); !errors.As(err, &mismatch) || mismatch.Frame != want {
			t.Errorf("got %v, want a mismatch at frame %d", err, want)
		}
	}
}

func TestACutOrDamagedReplayNeverVerifies(t *testing.T) {
	_, file := record(t, 10, 100, 16)
	for i := range file {
		if verifyReplay(&digest{}, file[:i]) == nil {
			t.Errorf("the first %d of %d bytes verified", i, len(file))
		}
		for bit := range 8 {
			flipped := slices.Clone(file)
			if flipped[i] ^= 1 << bit; verifyReplay(&digest{}, flipped) == nil {
				t.Errorf("it verified with bit %d of byte %d flipped", bit, i)
			}
		}
	}
	wantError(t, verifyReplay(&digest{}, append(slices.Clone(file), 0)), "follow the end")
	wantError(t, verifyReplay(&digest{padding: 1}, file), "a state of 12 bytes")
	game := &digest{}
	if wantError(t, verifyReplay(game, file[:len(file)-1]), "cut short"); game.frame < 90 {
		t.Errorf("a file with a cut end played only to frame %d", game.frame)
	}
}

func TestARecorderRefusesWhatItCannotRecord(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 1}).startAll()
	_, err := rollback.NewRecorder(m.peers[0].Session, 0)
	wantError(t, err, "choose from 1 to 512")
	_, err = rollback.NewRecorder(m.watch(rollback.Spectator, 0).Session, 1)
	wantError(t, err, "no state yet")
	late, err := rollback.NewRecorder(m.peers[0].Session, 1)
	m.must(err)
	m.run(rollback.History + 1)
	_, err = late.Append(nil)
	wantError(t, err, "no longer holds")
}

func FuzzReplay(f *testing.F) {
	for _, every := range []int{1, 20} {
		_, file := record(f, 5, 30, every)
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if verifyReplay(&digest{}, file) == nil && verifyReplay(&digest{}, file[:len(file)-1]) == nil {
			t.Error("a file verifies both whole and cut")
		}
	})
}
