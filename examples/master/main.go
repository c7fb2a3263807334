// Command master is a game with no server: one of its players runs the room,
// and another takes over when that one goes. Each line typed rings a bell.
//
//	roomd types apply examples/master/bell.yaml
//	go run ./examples/master -token "$(roomd token --player ann --type bell)"
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
)

type bell struct{ Rings int }

var bells = room.NewKind[bell]("bell")

var game = room.Game{
	Name: "bell", Version: 1, Kinds: []room.AnyKind{bells},
	New: func() room.Hooks { return room.Hooks{Created: created, Command: ring} },
}

func created(r *room.Room, _ room.Body) error {
	bells.Spawn(r, "bell", bell{})
	return nil
}

func ring(r *room.Room, _ room.Command) (any, error) {
	b, _ := bells.Get(r, "bell")
	b.Rings++
	return nil, nil
}

func main() {
	addrs := flag.String("addr", "127.0.0.1:7400", "the routers' gRPC addresses")
	token := flag.String("token", "", "a player token")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := play(ctx, client.Options{Addrs: strings.Split(*addrs, ","), Token: *token}, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func play(ctx context.Context, options client.Options, in io.Reader, out io.Writer) error {
	c, err := client.Dial(options)
	if err != nil {
		return err
	}
	defer c.Close()
	joining, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// Games is all that makes this client a candidate for master.
	session, err := c.JoinOrCreate(joining, client.RoomFilter{Type: "bell"}, client.JoinOptions{Games: []room.Game{game}})
	if err != nil {
		return err
	}
	go func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if _, err := session.Command("ring", nil); err != nil {
				return
			}
		}
	}()
	for event := range session.Events(ctx) {
		switch event := event.(type) {
		case client.MasterChanged:
			fmt.Fprintln(out, "master:", event.Master)
		case client.Updated:
			var b bell
			if entity, ok := event.View.Get("bell"); ok && entity.Decode(&b) == nil {
				fmt.Fprintln(out, "rings:", b.Rings)
			}
		}
	}
	// Leaving hands the room over with nothing lost.
	leaving, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return session.Leave(leaving)
}
