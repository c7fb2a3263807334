// Package host turns games into a program that joins a roomd cluster and runs
// their rooms.
//
// During development, let the dev cluster start the program:
//
//	roomd dev -- go run ./mygame
//
// Started with no flags, it joins the dev cluster of the working folder. For
// any other cluster, give it --etcd, --nats and --key-file, or the variables
// ROOMD_ETCD, ROOMD_NATS and ROOMD_KEY_FILE.
//
// The same program is a dedicated server, which needs only a router and a token:
//
//	mygame bind --addr router:7400 --token TOKEN --name server-1
package host

import (
	"context"
	"os"

	stock "github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/host/hostd"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Main reads the command line, runs a host with the given games, and exits.
// SIGTERM drains the host first, and a second signal parks its rooms at once.
//
// A host, but not a dedicated server, also runs queues and parties. A game
// named "roomd.queue" or "roomd.party" takes the place of the stock one.
func Main(games ...room.Game) {
	os.Exit(hostd.Main(context.Background(), os.Args[1:], engine.All(games), engine.All(stock.Platform())))
}
