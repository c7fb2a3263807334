// Command host runs the drain benchmark's rooms: arena, with 16 KiB of scenery
// that every player sees and that does not compress.
package main

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/games/arena"
	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
)

const tileCount, tileBytes = 128, 128

type tile struct{ Data []byte }

var tiles = room.NewKind[tile]("tile")

func main() {
	game := arena.Game()
	game.Kinds = append(game.Kinds, tiles)

	idle := game.Types[0]
	idle.Name, idle.TickRate, idle.EmptyTimeout = "idle", 0, time.Hour
	game.Types = append(game.Types, idle)

	plain := game.New
	game.New = func() room.Hooks {
		hooks := plain()
		created := hooks.Created
		hooks.Created = func(r *room.Room, params room.Body) error {
			for i := range tileCount {
				data := make([]byte, tileBytes)
				rand.Read(data)
				tiles.Spawn(r, "tile/"+strconv.Itoa(i), tile{Data: data})
			}
			return created(r, params)
		}
		return hooks
	}
	host.Main(game)
}
