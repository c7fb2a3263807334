package probe

import (
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

const worldName = "world-probe"

// InWorld is the Option for a type whose rooms run WorldGame.
func InWorld(t *roomdv1.RoomType) { t.Game = worldName }

// WorldGame is the probe with more secrets for each seat: those that a private field, a group and distance keep.
// It also makes requests, and takes those of other rooms: see Request.
func WorldGame() room.Game {
	game := Game(false)
	plain := game.New
	game.Name, game.Kinds = worldName, append(game.Kinds, agents)
	game.New = func() room.Hooks {
		hooks := plain()
		joined, left, tick := hooks.Joined, hooks.Left, hooks.Tick
		hooks.Joined = func(r *room.Room, j room.Join) {
			joined(r, j)
			enterWorld(r, j.Actor)
		}
		hooks.Left = func(r *room.Room, seat room.Seat, why room.LeaveReason) {
			left(r, seat, why)
			leaveWorld(r, seat.Actor)
		}
		hooks.Tick = func(r *room.Room) {
			tick(r)
			moveAgents(r, r.Tick())
		}
		return withAsks(hooks)
	}
	return game
}

// agent is an entity with a position. Each seat has three, which
// hold its SecretText: one in a private field, one for a group that
// only it is in, and one that is in nobody's range.
type agent struct {
	Owner  room.Actor `room:"owner"`
	X, Y   float64    `room:"position,precision=0.1"`
	Secret string     `room:"private"`
	Public string
}

var agents = room.NewKind[agent]("agent")

const (
	ownAgent, teamAgent, farAgent = "agent/", "team/", "far/"

	sightRadius = 100
)

func enterWorld(r *room.Room, who room.Actor) {
	actor := string(who)
	secret := SecretText(actor)
	agents.Spawn(r, ownAgent+actor, agent{Owner: who, Secret: secret})
	agents.SpawnFor(r, teamAgent+actor, agent{Public: secret}, room.Group(teamAgent+actor))
	agents.Spawn(r, farAgent+actor, agent{Y: 1.2 * sightRadius, Public: secret})
	r.SetGroups(who, teamAgent+actor)
	r.LookFrom(who, ownAgent+actor, sightRadius)
}

func leaveWorld(r *room.Room, who room.Actor) {
	for _, prefix := range []string{ownAgent, teamAgent, farAgent} {
		agents.Remove(r, prefix+string(who))
	}
}

// moveAgents takes some in and out of each other's range, and has private fields change whole.
func moveAgents(r *room.Room, ticks uint64) {
	n := uint64(0)
	for _, a := range agents.All(r) {
		n++
		if a.X = float64(ticks * n % (2 * sightRadius)); a.Owner != "" {
			a.Secret = []string{"", SecretText(string(a.Owner))}[ticks%2]
		}
	}
}
