package host_test

import (
	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/sdk/host"
)

// This is the whole of a host's main function. Put your own games in place of
// the stock ones, or beside them.
func ExampleMain() {
	host.Main(games.All()...)
}
