// Upgrade is one game in three releases, which change its stored state in a way
// that can be rolled back. A real game has only the current one in its source.
// Here the linker chooses:
//
//	go run -ldflags "-X main.release=v2" ./examples/upgrade
package main

import (
	"errors"
	"log"
	"time"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
)

var release = "v1"

var releases = map[string]func() room.Game{"v1": v1, "bridge": bridge, "v2": v2}

func main() {
	game, ok := releases[release]
	if !ok {
		log.Fatalf("there is no release %q: choose v1, bridge or v2", release)
	}
	host.Main(game())
}

// darts is what every release shares. The command "throw" scores its body, and answers with the total.
func darts[T any](players room.Kind[T], score func(player *T, points int) (total int)) room.Game {
	hooks := room.Hooks{
		Joined: func(r *room.Room, j room.Join) { players.Spawn(r, "player/"+string(j.Actor), *new(T)) },
		Left:   func(r *room.Room, s room.Seat, _ room.LeaveReason) { players.Remove(r, "player/"+string(s.Actor)) },
		Command: func(r *room.Room, c room.Command) (any, error) {
			var points int
			if c.Name != "throw" || c.Body.Decode(&points) != nil || points < 1 || points > 60 {
				return nil, errors.New(`send "throw" with a number from 1 to 60`)
			}
			player, _ := players.Get(r, "player/"+string(c.Actor))
			total := score(player, points)
			if total >= 501 {
				r.Close(map[string]any{"winner": c.Actor})
			}
			return total, nil
		},
	}
	return room.Game{
		Name: "darts", Kinds: []room.AnyKind{players},
		Types: []room.Type{{
			Name: "darts", Capacity: 4,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return hooks },
	}
}
