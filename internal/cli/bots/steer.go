package bots

import (
	"cmp"
	"math"
	"slices"

	"github.com/roomd-dev/roomd/games/arena"
)

// fullSpeed leaves the limit to arena, which holds every move to its own.
const fullSpeed = math.MaxInt32

// steer moves toward the nearest pickup, by at most speed along each axis, or nowhere if there is none.
func steer(me arena.Player, pickups []arena.Pickup, speed int32) arena.Move {
	if len(pickups) == 0 {
		return arena.Move{}
	}
	distance := func(to arena.Pickup) int32 { return max(me.X-to.X, to.X-me.X, me.Y-to.Y, to.Y-me.Y) }
	nearest := slices.MinFunc(pickups, func(a, b arena.Pickup) int { return cmp.Compare(distance(a), distance(b)) })
	limit := func(d int32) int32 { return min(max(d, -speed), speed) }
	return arena.Move{DX: limit(nearest.X - me.X), DY: limit(nearest.Y - me.Y)}
}
