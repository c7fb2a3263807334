package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

// A player adds to a tally, and waits until no failover can undo it.
func Example() {
	addr, token, stop := exampleCluster()
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	c, err := client.Dial(client.Options{Addrs: []string{addr}, Token: token})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	session, err := c.JoinOrCreate(ctx, client.RoomFilter{Type: "tally"}, client.JoinOptions{})
	if err != nil {
		log.Panic(err)
	}
	command, err := session.Command("add", json.RawMessage(`{"n":2}`))
	if err != nil {
		log.Panic(err)
	}
	if err := command.Durable(ctx); err != nil {
		log.Panic(err)
	}
	var total struct{ Value int }
	if entity, ok := session.View().Get("total"); ok {
		if err := entity.Decode(&total); err != nil {
			log.Panic(err)
		}
	}
	fmt.Println(session.Actor(), "sees", total.Value)
	fmt.Println(session.Leave(ctx), errors.Is(session.Err(), client.ErrLeft))
	// Output:
	// ada sees 2
	// <nil> true
}
