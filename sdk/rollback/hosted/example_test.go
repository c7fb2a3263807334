package hosted_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/hosted"
)

// This needs a cluster, such as `roomd dev`, and a second player.
func Example() {
	ctx := context.Background()
	c, err := client.Dial(client.Options{Addrs: []string{"127.0.0.1:7400"}, Token: os.Getenv("ROOMD_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	room, err := c.JoinOrCreate(ctx, client.RoomFilter{
		Type:       "lockstep",
		Properties: map[string]string{"open": "true"},
	}, client.JoinOptions{})
	if err != nil {
		log.Fatal(err)
	}

	var game *duel.Game
	match, err := hosted.Join(ctx, room, func(seed uint64, _ int) rollback.Game {
		game = duel.New(seed)
		return game
	}, hosted.Options{Delay: 2, Window: 12})
	if err != nil {
		log.Fatal(err)
	}
	for range time.Tick(match.TickInterval()) {
		if err := match.Tick(duel.Right); err != nil {
			log.Print(err)
			return
		}
		log.Print(game.Balls[match.Slot()].Position)
	}
}
