// Package games lists the games that the stock host carries.
package games

import (
	"github.com/roomd-dev/roomd/games/arena"
	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/games/lockstep"
	"github.com/roomd-dev/roomd/games/party"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Platform returns the games that every host carries, whatever its own are.
func Platform() []room.Game { return []room.Game{queue.Game(), party.Game()} }

// All returns every other stock game, each with a room type of its own name.
func All() []room.Game {
	return []room.Game{arena.Game(), cards.Game(), lockstep.Game(), tally.Game()}
}
