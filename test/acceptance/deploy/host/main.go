// Command host runs the probe game with one more entity, a purse, whose shape
// and migration depend on the build that ROOMD_BUILD names.
package main

import (
	"errors"
	"os"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

const purse = "purse"

type (
	coins        struct{ Coins int }
	coinsAndGems struct{ Coins, Gems int }
	coinsAsText  struct{ Coins string }
	goldAndGems  struct{ Gold, Gems int }
)

func main() { host.Main(build(os.Getenv("ROOMD_BUILD"))) }

func build(name string) room.Game {
	game, both := withPurse(coins{Coins: 7}), room.Versions{Oldest: 1, Newest: 2}
	switch name {
	case "adds-a-field":
		game = withPurse(coinsAndGems{})
	case "retypes-a-field":
		game = withPurse(coinsAsText{})
	case "reads-only-2":
		game = withPurse(goldAndGems{})
		game.Version = 2
	case "migrates-up":
		game = withPurse(goldAndGems{})
		game.Version, game.Reads, game.Migrate = 2, both, rename("Coins", "Gold")
	case "migrates-down":
		game = withPurse(coinsAndGems{})
		game.Reads, game.Migrate = both, rename("Gold", "Coins")
	case "fails-to-migrate":
		game = withPurse(goldAndGems{})
		game.Version, game.Reads = 2, both
		game.Migrate = func(uint32, *room.RawState) error { return errors.New("the purse has a hole") }
	case "dies-before-its-claim":
		game = edit(game, func(hooks *room.Hooks) { hooks.Resumed = func(*room.Room) { os.Exit(3) } })
	case "dies-after-its-claim":
		game = edit(game, func(hooks *room.Hooks) { hooks.Tick = func(*room.Room) { os.Exit(3) } })
	}
	return game
}

func withPurse[T any](first T) room.Game {
	game, purses := probe.Game(false), room.NewKind[T](purse)
	game.Kinds = append(game.Kinds, purses)
	return edit(game, func(hooks *room.Hooks) {
		created := hooks.Created
		hooks.Created = func(r *room.Room, params room.Body) error {
			purses.Spawn(r, purse, first)
			return created(r, params)
		}
	})
}

func edit(game room.Game, change func(*room.Hooks)) room.Game {
	plain := game.New
	game.New = func() room.Hooks {
		hooks := plain()
		change(&hooks)
		return hooks
	}
	return game
}

func rename(from, to string) func(uint32, *room.RawState) error {
	return func(_ uint32, state *room.RawState) error {
		for _, entity := range state.Entities {
			if entity.Kind == purse {
				entity.Fields[to] = entity.Fields[from]
				delete(entity.Fields, from)
			}
		}
		return nil
	}
}
