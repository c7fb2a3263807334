package duel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/sdk/fixed"
)

func Example() {
	game := duel.New(1)
	for game.Collisions == 0 {
		game.Step([]uint64{duel.Right, duel.Left})
	}
	fmt.Println("thrown back:", game.Balls[0].Velocity.X < 0, game.Balls[1].Velocity.X > 0)
	// Output: thrown back: true true
}

// play steps a game with random 64-bit inputs, each held for a third of a second.
func play(game *duel.Game, seed uint64, frames int, after func()) {
	random := fixed.NewRand(seed)
	var inputs []uint64
	for frame := range frames {
		if frame%20 == 0 {
			inputs = []uint64{random.Uint64(), random.Uint64()}
		}
		game.Step(inputs)
		after()
	}
}

func TestBallsStayInTheArenaAndNeverPassThroughEachOther(t *testing.T) {
	game := duel.New(1)
	play(game, 2, 50_000, func() {
		for _, b := range game.Balls {
			if p := b.Position; p.X < duel.Radius || p.X > duel.Width-duel.Radius || p.Y < duel.Radius || p.Y > duel.Height-duel.Radius {
				t.Fatalf("a ball is in the wall at %v", p)
			}
		}
		if apart := game.Balls[0].Position.Sub(game.Balls[1].Position).Len(); apart < 3*duel.Radius/2 {
			t.Fatalf("the centres are %v apart, with radius %v", apart, duel.Radius)
		}
	})
	if game.Collisions == 0 || game.Balls[0].Score == 0 || game.Balls[1].Score == 0 {
		t.Errorf("the run lacks collisions or points: %+v", game)
	}
}

func TestBallsOnOneSpotArePushedApart(t *testing.T) {
	game := duel.New(1)
	game.Balls[1] = game.Balls[0]
	game.Step(nil)
	if apart := game.Balls[0].Position.Sub(game.Balls[1].Position).Len(); apart != 2*duel.Radius {
		t.Errorf("the centres are %v apart, want %v", apart, 2*duel.Radius)
	}
}

func TestRestoreBringsBackTheWholeState(t *testing.T) {
	game := duel.New(1)
	play(game, 3, 5_000, func() {
		other := duel.New(2)
		if other.Hash() == game.Hash() {
			t.Fatal("different states have one hash")
		}
		state, _ := strings.CutPrefix(string(game.Save([]byte("kept"))), "kept")
		if err := other.Restore([]byte(state)); err != nil || *other != *game || other.Hash() != game.Hash() {
			t.Fatalf("restored %+v (error %v), want %+v", other, err, game)
		}
	})
}

func TestRestoreRefusesAStateOfTheWrongSize(t *testing.T) {
	game, state := duel.New(1), duel.New(2).Save(nil)
	for _, bad := range [][]byte{nil, state[:len(state)-1], append(state, 0)} {
		if err := game.Restore(bad); err == nil || *game != *duel.New(1) {
			t.Errorf("%d bytes: error %v, and the game is %+v", len(bad), err, game)
		}
	}
}

func TestAFrameAllocatesNothing(t *testing.T) {
	game, inputs := duel.New(1), []uint64{duel.Right, duel.Left}
	state := game.Save(nil)
	allocations := testing.AllocsPerRun(100, func() {
		game.Step(inputs)
		state = game.Save(state[:0])
		if err := game.Restore(state); err != nil {
			t.Fatal(err)
		}
		game.Hash()
	})
	if allocations != 0 {
		t.Errorf("%v allocations a frame", allocations)
	}
}
