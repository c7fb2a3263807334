package lockstep_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/lockstep"
	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestARoomThatCannotKeepThePromiseIsRefused(t *testing.T) {
	for _, spoil := range []func(*room.Type){
		func(declared *room.Type) { declared.Durability = room.DurabilitySnapshot },
		func(declared *room.Type) { declared.TickRate = 0 },
	} {
		game := lockstep.Game()
		spoil(&game.Types[0])
		_, err := roomtest.TryNew(t, game, roomtest.Options{Params: match.Params{Players: 2, OnDrop: match.Pause}})
		wantError(t, err, "it needs durability: seen and a tick_rate")
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	for words, params := range map[string]any{
		"players is 0":            match.Params{OnDrop: match.Pause},
		"must be such as":         "two",
		"players is 9":            match.Params{Players: 9, OnDrop: match.Pause},
		"choose pause or neutral": match.Params{Players: 2},
		"max_history is 100":      match.Params{Players: 2, OnDrop: match.Pause, MaxHistory: 100},
		"late_ms is -1":           match.Params{Players: 2, OnDrop: match.Pause, LateMS: -1},
		"checkpoint_every is 1":   match.Params{Players: 2, OnDrop: match.Pause, CheckpointEvery: 1},
	} {
		_, err := roomtest.TryNew(t, lockstep.Game(), roomtest.Options{Params: params})
		wantError(t, err, words)
	}
}

func TestARoomWithNoParametersIsForTwo(t *testing.T) {
	r := roomtest.New(t, lockstep.Game(), roomtest.Options{})
	r.Join("ann")
	r.Join("bob")
	_, err := r.TryJoin(roomtest.Join{Actor: "third"})
	wantError(t, err, "all 2 slots are taken")
}

func TestAMisspeltParameterIsRefused(t *testing.T) {
	_, err := roomtest.TryNew(t, lockstep.Game(), roomtest.Options{Params: map[string]any{"players": 2, "on_drop": "pause", "late": 50}})
	wantError(t, err, `unknown parameter "late"`)
}

func TestAReservedSeatHoldsASlot(t *testing.T) {
	r := roomtest.New(t, lockstep.Game(), roomtest.Options{
		Params: match.Params{Players: 3, OnDrop: match.Pause}, Reserved: []room.Actor{"ann", "bob"},
	})
	r.Join("ann")
	r.Join("first")
	_, err := r.TryJoin(roomtest.Join{Actor: "second"})
	wantError(t, err, "its vacant slots are reserved")
	r.Join("bob")
}

func TestTheMatchStartsWhenEverySlotIsReady(t *testing.T) {
	r := lobby(t, match.Params{Players: 2, OnDrop: match.Pause})
	_, err := r.TryJoin(roomtest.Join{Actor: "third"})
	wantError(t, err, "all 2 slots are taken")
	r.must(1, match.CommandReady, nil)
	r.players[1].Leave()
	r.must(0, match.CommandReady, nil)
	if open := r.Properties()["open"]; open != "true" {
		t.Errorf("a lobby with a vacant slot has open=%q", open)
	}
	r.players[1] = r.Join("other")
	r.play(5)
	if head := r.head(); head.Phase != match.Lobby || head.Seed != 0 || head.Confirmed != 0 {
		t.Fatalf("before all were ready: %+v", head)
	}
	r.must(1, match.CommandReady, nil)
	r.play(5)
	if head := r.head(); head.Phase != match.Running || head.Seed == 0 || head.Confirmed != 5 || r.Properties()["open"] != "false" {
		t.Fatalf("5 ticks after all were ready: %+v, %v", head, r.Properties())
	}
}

func TestAFailoverAtAnyTickChangesNoConfirmedFrame(t *testing.T) {
	for at := range 3 * match.BlockFrames {
		r := start(t, 3, match.Neutral)
		r.play(at)
		r.play(at%5, 2) // Some frames wait for an input as the host goes.
		seen, seed := frames(t, r.players[0].View()), r.head().Seed
		r.Failover()
		r.play(30, 1) // Slot 1 is slow to find the new host.
		r.play(20)
		after := frames(t, r.players[1].View())
		if len(after) != len(seen)+20 || !slices.Equal(after[:len(seen)], seen) || r.head().Seed != seed {
			t.Fatalf("failover at %d: %d frames seen before it are not the first of the %d after", at, len(seen), len(after))
		}
		for n, frame := range after {
			if requestUpload := (match.Inputs{input(0, uint64(n)), input(1, uint64(n)), input(2, uint64(n))}); frame != requestUpload {
				t.Fatalf("failover at %d: frame %d is %x, want %x", at, n, frame, requestUpload)
			}
		}
	}
}

func TestTheFirstInputForAFrameStandsAndNobodyRunsAheadOfTheClock(t *testing.T) {
	r := start(t, 1, match.Pause)
	r.players[0].Input(match.InputSpan, match.Span{First: 15, Inputs: slices.Repeat([]uint64{7}, match.MaxSpan)})
	r.Step(15)
	all := frames(t, r.View())
	if len(all) != 35 || all[19][0] != input(0, 19) || all[28][0] != input(0, 28) || all[29][0] != 7 {
		t.Fatalf("got frames %x", all)
	}
}

func TestALateInputRepeatsTheLastAndASilentPlayerIsLeftBehind(t *testing.T) {
	r := start(t, 2, match.Pause) // Slot 1 has sent the frames up to 28.
	r.play(9+6, 1)
	if got := r.head().Confirmed; got != 29 {
		t.Fatalf("%d frames are confirmed while frame 29 should wait", got)
	}
	r.play(1, 1)
	r.Transfer() // The next host must know the input to repeat.
	r.play(240, 1)
	all := frames(t, r.View())
	if all[29][1] != input(1, 28) || all[45][1] != input(1, 28) || all[len(all)-1][1] != 0 || all[45][0] != input(0, 45) {
		t.Fatalf("got frames %x", all[28:])
	}
	if slot := r.slot(1); slot.Status != match.Away || slot.Late < 30 || slot.Lead >= 0 {
		t.Fatalf("the silent slot is %+v", slot)
	}
	r.play(1)
	if again := frames(t, r.View()); !slices.Equal(again[:len(all)], all) || again[len(all)][1] != input(1, uint64(len(all))) {
		t.Fatalf("after it sent again, got frames %x", again[28:])
	}
}

func TestNobodyIsLateWhileAllAreSilent(t *testing.T) {
	r := start(t, 2, match.Neutral)
	r.Advance(10 * time.Second)
	if r.head().Confirmed != 29 || r.slot(0).Late != 0 {
		t.Fatalf("got %+v and %+v", r.head(), r.slot(0))
	}
}

func TestADropPausesTheMatchUntilThePlayerIsBackOrGone(t *testing.T) {
	r := start(t, 2, match.Pause)
	r.players[1].Drop()
	r.play(100)
	r.Failover()
	r.play(300)
	if err := r.players[1].Return(); err != nil {
		t.Fatal(err)
	}
	r.play(60, 1) // It has some catching up to do.
	if head := r.head(); head.Phase != match.Paused || head.Confirmed != 20 {
		t.Fatalf("got %+v", head)
	}
	r.play(10)
	if all := frames(t, r.View()); len(all) != 30 || all[20][1] != input(1, 20) || r.slot(1).Late != 0 {
		t.Fatalf("after the return, got %x and %+v", all[20:], r.slot(1))
	}
	r.players[1].Drop()
	r.Advance(31 * time.Second)
	r.play(10)
	if all := frames(t, r.View()); len(all) < 40 || all[30] != (match.Inputs{input(0, 30)}) || r.slot(1).Status != match.Vacant {
		t.Fatalf("after the grace window, got %x and %+v", all[30:], r.slot(1))
	}
}

func TestADropGivesNeutralInputUntilThePlayerIsBack(t *testing.T) {
	r := start(t, 2, match.Neutral)
	r.players[1].Drop()
	r.play(29)
	if r.head().Confirmed != 50 || r.slot(1).Status != match.Dropped {
		t.Fatalf("got %+v and %+v", r.head(), r.slot(1))
	}
	if err := r.players[1].Return(); err != nil {
		t.Fatal(err)
	}
	back := r.head().Confirmed
	r.play(10)
	for n, frame := range frames(t, r.players[1].View()) {
		requestUpload := match.Inputs{input(0, uint64(n)), input(1, uint64(n))}
		if n >= 20 && n < int(back) {
			requestUpload[1] = 0
		}
		if frame != requestUpload {
			t.Fatalf("frame %d is %x, want %x", n, frame, requestUpload)
		}
	}
}

func TestAPlayerWhoLeftGetsItsSlotBackAndANewcomerAnother(t *testing.T) {
	r := start(t, 3, match.Neutral)
	r.players[0].Leave()
	r.players[2].Leave()
	r.players[2], r.players[0] = r.Join("p2"), r.Join("newcomer")
	r.play(3)
	all := frames(t, r.View())
	n := uint64(len(all) - 1)
	if r.slot(0).Actor != "newcomer" || r.slot(2).Actor != "p2" || all[n] != (match.Inputs{input(0, n), input(1, n), input(2, n)}) {
		t.Fatalf("got %+v, %+v and frame %x", r.slot(0), r.slot(2), all[n])
	}
}

func TestEndings(t *testing.T) {
	finish := func(r *rig, outcomes ...string) {
		for slot, outcome := range outcomes {
			r.players[slot].Queue(match.CommandFinish, match.Finish{Outcome: outcome})
			r.Step(1)
		}
	}
	for _, c := range []struct {
		how, outcome string
		end          func(*rig)
	}{
		{"finished", "p1 wins", func(r *rig) { finish(r, "p0 wins", "p1 wins", "p1 wins") }},
		{"finished", "draw", func(r *rig) { r.Failover(); finish(r, "draw"); r.Failover(); finish(r, "draw", "draw") }},
		{"disputed", "", func(r *rig) { finish(r, "p0 wins", "p1 wins", "p2 wins") }},
		{"abandoned", "", func(r *rig) { r.players[0].Leave(); r.players[1].Leave(); r.players[2].Leave() }},
		{"requested", "", func(r *rig) { finish(r, "p0 wins"); r.Close() }},
	} {
		r := start(t, 3, match.Neutral)
		c.end(r)
		if got := r.result(); got.How != c.how || got.Outcome != c.outcome || got.Frames < 20 || strings.Join(got.Actors, " ") != "p0 p1 p2" {
			t.Errorf("got %+v, want %s with %q", got, c.how, c.outcome)
		}
	}
}

// A panic in the game fails the test.
func TestNonsenseFromAPlayerOrSpectatorHarmsNobodyElse(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := start(t, 3, match.Neutral)
		r.nonsense = true
		watcher, err := r.TryJoin(roomtest.Join{Actor: "watcher", Spectator: true})
		if err != nil {
			t.Fatal(err)
		}
		value := func() any {
			near := r.head().Confirmed + random.Uint64N(2*match.MaxAhead)
			values := []any{nil, 0, -1, 20, near, uint64(math.MaxUint64), math.MinInt64, 1.5, "text", make([]byte, 32), make([]uint64, 64), make([]uint64, 300)}
			return values[random.IntN(len(values))]
		}
		body := func(fields ...string) any {
			if random.IntN(10) == 0 {
				return value()
			}
			body := map[string]any{}
			for _, field := range fields {
				body[field] = value()
			}
			return body
		}
		for range 100 {
			for _, p := range []*roomtest.Player{r.players[2], watcher} {
				p.Input(match.InputSpan, body("first", "inputs"))
				p.Queue(match.CommandReport, body("frame", "size", "digest"))
				p.Queue(match.CommandUpload, body("frame", "index", "data"))
				p.Queue([]string{match.CommandFinish, match.CommandFetch, match.CommandReady, "other"}[random.IntN(4)], body("outcome"))
			}
			r.play(1, 2)
		}
		all := frames(t, r.View())
		for n, frame := range all {
			if len(all) < 100 || frame[0] != input(0, uint64(n)) || frame[1] != input(1, uint64(n)) {
				t.Fatalf("seed %d: frame %d of %d is %x", seed, n, len(all), frame)
			}
		}
	}
}
