package cli

import (
	"os"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/sdk/room"
)

// devStockGames are open to guests, so that a page under development can try them.
func devStockGames() []room.Game {
	all := games.All()
	for _, game := range all {
		for i := range game.Types {
			game.Types[i].Guests = true
		}
	}
	return all
}

// stockVariable tells the hosts of `roomd serve` which stock games declare their room types.
// All of them run in any case, for the rooms that exist and the types that an operator applies.
const (
	stockVariable = "ROOMD_STOCK_TYPES"

	everyStockType, noStockType, noPayingStockType = "all", "none", "unpaid"
)

func (c *serveCommand) stockTypes() string {
	switch {
	case c.Game != "":
		return stockVariable + "=" + noStockType
	case c.Router.JWKS != "":
		// Its users may join-or-create any type, and a backend could take the payouts of cards for its own game's.
		return stockVariable + "=" + noPayingStockType
	}
	return stockVariable + "=" + everyStockType
}

func serveStockGames() []room.Game {
	all, wanted := games.All(), os.Getenv(stockVariable)
	for i, game := range all {
		if wanted == noStockType || wanted == noPayingStockType && game.Name == "cards" {
			all[i].Types = nil
		}
	}
	return all
}
