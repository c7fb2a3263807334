package main

import (
	"math"

	"github.com/roomd-dev/roomd/sdk/room"
)

type point struct{ X, Y float32 }

// crate has a field of each shape that a fingerprint can describe.
type crate struct {
	Owner   room.Actor `room:"owner"`
	Secret  int32      `room:"private"`
	Big     int64
	Bytes   []byte
	Hash    [3]byte
	Pair    [2]float64
	Grid    [5][]bool
	Maybe   *point
	Holes   []*uint8
	ByID    map[int32]point
	Nothing struct{}
	Nested  struct{ Tags []string }
	Odd     bool  `cbor:"a.b[\"*/\u2028"`
	Proto   int16 `json:"__proto__"`
	Numeral uint8 `json:"7"`
}

var crates = room.NewKind[crate]("wooden crate")

// shapes shows each player a full crate of its own, and an empty one that nobody owns.
var shapes = room.Game{
	Name: "shapes", Version: 1, Kinds: []room.AnyKind{crates},
	New: func() room.Hooks {
		return room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
			crates.Spawn(r, "empty", crate{})
			crates.Spawn(r, "full", crate{
				Owner: c.Actor, Secret: 1, Big: math.MinInt64, Bytes: []byte{1}, Pair: [2]float64{0.5, 2}, Grid: [5][]bool{{true}},
				Maybe: &point{1, 2}, Holes: []*uint8{nil, new(uint8)}, ByID: map[int32]point{-3: {}},
			})
			return nil, nil
		}}
	},
}
