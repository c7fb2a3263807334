// Command master plays in a room as a master client of the probe game. Its
// arguments are the routers, a player token and the room. SIGTERM leaves.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

func main() {
	if err := play(strings.Split(os.Args[1], ","), os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func play(addrs []string, token, id string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	c, err := client.Dial(client.Options{Addrs: addrs, Token: token})
	if err != nil {
		return err
	}
	defer c.Close()
	session, err := c.Join(ctx, id, client.JoinOptions{Games: []room.Game{probe.Game(false)}})
	if err != nil {
		return err
	}
	for event := range session.Events(ctx) {
		if _, routine := event.(client.Updated); !routine {
			log.Printf("%T%+v", event, event)
		}
	}
	return session.Leave(context.Background())
}
