// Package determinism checks that simulations give the same bits on every target.
//
// This file is built for each target, so it imports little.
//
// It has one golden hash over sdk/fixed's arithmetic, and one over 10,000 frames of
// duel with 513 collisions. With the tag tools on linux/amd64, it also checks them
// with GOAMD64=v1 and v3, on 386, on arm64 under QEMU, and on
// js/wasm under Node.
package determinism

import (
	"testing"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/sdk/fixed"
)

// A new goldenFixed means that peers on different releases desync, and that
// stored replays stop verifying. goldenDuel also changes with the game's rules.
const (
	goldenDuel  uint64 = 0x2ec0eb89e2e07383
	goldenFixed uint64 = 0x848e6a4c4f69d386
)

func TestGoldenDuel(t *testing.T) {
	game, script := duel.New(2024), fixed.NewRand(7)
	inputs := make([]uint64, duel.Players)
	var digest fixed.Digest
	for frame := range 10_000 {
		if frame%15 == 0 {
			inputs[0] = toward(game.Balls[0].Position, game.Balls[1].Position)
			inputs[1] = script.Uint64()
		}
		game.Step(inputs)
		digest.AddUint64(game.Hash())
	}
	t.Logf("hash %#x, %d collisions", digest.Sum64(), game.Collisions)
	if game.Collisions < 100 || game.Balls[0].Score == 0 || game.Balls[1].Score == 0 {
		t.Errorf("the run needs 100 collisions and a point for each player: %+v", game)
	}
	if got := digest.Sum64(); got != goldenDuel {
		t.Errorf("hash %#x, want %#x", got, goldenDuel)
	}
}

func toward(from, to fixed.Vec) uint64 {
	across, along := duel.Left, duel.Up
	if to.X > from.X {
		across = duel.Right
	}
	if to.Y > from.Y {
		along = duel.Down
	}
	return across | along
}

func TestGoldenFixed(t *testing.T) {
	var digest fixed.Digest
	add := func(a, b, c fixed.Num) {
		v, w := fixed.Vec{X: a, Y: b}, fixed.Vec{X: b, Y: c}
		digest.AddNum(a+b, a-b, a.Add(b), a.Sub(b), a.Mul(b), a.Div(b), a.Abs())
		digest.AddNum(fixed.Sqrt(a), fixed.Lerp(a, b, c), fixed.Sin(a), fixed.Cos(a), fixed.Atan2(a, b))
		digest.AddNum(fixed.FromInt(int(a)), fixed.Num(a.Int()), fixed.FromFloat(a.Float()*4), v.Len(), v.Dot(w))
		for _, result := range []fixed.Vec{v.Add(w), v.Sub(w), v.Scale(c), v.Unit()} {
			digest.AddNum(result.X, result.Y)
		}
	}
	edges := []fixed.Num{fixed.Min, -fixed.One, -1, 0, 1, fixed.One, fixed.Max}
	for i := range 7 * 7 * 7 {
		add(edges[i%7], edges[i/7%7], edges[i/49])
	}
	random := fixed.NewRand(1)
	draw := func() fixed.Num { return random.Between(fixed.Min, fixed.Max) >> random.IntN(32) }
	for range 20_000 {
		add(draw(), draw(), draw())
	}
	if got := digest.Sum64(); got != goldenFixed {
		t.Errorf("hash %#x, want %#x", got, goldenFixed)
	}
}
