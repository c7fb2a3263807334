// Package arena is a game in which up to 8 players run about a square field and
// score by collecting pickups.
//
// Each player is an entity "player/<actor>" of kind "player", and moves by the
// input "move". The pickups are entities of kind "pickup".
package arena

import (
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// The rules, in units of the field.
const (
	size        = 1000 // positions run from 0 to size on both axes
	speed       = 8    // the most that a player moves along each axis in one tick
	reach       = 16   // how near, on both axes, a player must be to collect a pickup
	pickupCount = 5    // how many lie on the field
)

// Player is an entity of kind "player".
type Player struct {
	X     int32 `json:"x"`
	Y     int32 `json:"y"`
	Score int32 `json:"score"`
}

// Pickup is an entity of kind "pickup". Once collected, it turns up elsewhere.
type Pickup struct {
	X int32 `json:"x"`
	Y int32 `json:"y"`
}

// Move is the body of the input "move". A player's moves in one tick add up,
// and the sum is held to the top speed.
type Move struct {
	DX int32 `json:"dx"`
	DY int32 `json:"dy"`
}

var (
	players = room.NewKind[Player]("player")
	pickups = room.NewKind[Pickup]("pickup")
)

// Game returns the game, with a room type named "arena".
func Game() room.Game {
	return room.Game{
		Name:    "arena",
		Version: 1,
		Kinds:   []room.AnyKind{players, pickups},
		Types: []room.Type{{
			Name: "arena", TickRate: 30, Capacity: 8,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return room.Hooks{Created: created, Joined: joined, Left: left, Tick: tick} },
	}
}

func playerID(who room.Actor) string { return "player/" + string(who) }

func anywhere(r *room.Room) Pickup {
	return Pickup{X: r.Rand().Int32N(size + 1), Y: r.Rand().Int32N(size + 1)}
}

func created(r *room.Room, _ room.Body) error {
	for i := range pickupCount {
		pickups.Spawn(r, "pickup/"+strconv.Itoa(i), anywhere(r))
	}
	return nil
}

func joined(r *room.Room, j room.Join) {
	if !j.Spectator {
		start := anywhere(r)
		players.Spawn(r, playerID(j.Actor), Player{X: start.X, Y: start.Y})
	}
}

func left(r *room.Room, seat room.Seat, _ room.LeaveReason) { players.Remove(r, playerID(seat.Actor)) }

func tick(r *room.Room) {
	// One player's inputs come together, so a sum is whole when the actor changes.
	var mover room.Actor
	var sum Move
	for who, move := range room.Inputs[Move](r, "move") {
		if who != mover {
			walk(r, mover, sum)
			mover, sum = who, Move{}
		}
		sum.DX += toSpeed(move.DX)
		sum.DY += toSpeed(move.DY)
	}
	walk(r, mover, sum)
}

func walk(r *room.Room, who room.Actor, move Move) {
	p, ok := players.Get(r, playerID(who))
	if !ok {
		return
	}
	p.X = min(max(p.X+toSpeed(move.DX), 0), size)
	p.Y = min(max(p.Y+toSpeed(move.DY), 0), size)
	for _, pickup := range pickups.All(r) {
		if distance(*p, *pickup) <= reach {
			p.Score++
			*pickup = anywhere(r)
		}
	}
}

func toSpeed(d int32) int32 { return min(max(d, -speed), speed) }

func distance(p Player, to Pickup) int32 { return max(p.X-to.X, to.X-p.X, p.Y-to.Y, to.Y-p.Y) }
