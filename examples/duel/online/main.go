// Command online has bots play the duel through a `roomd dev` cluster, and
// prints the hashes of confirmed frames. Kill or drain the room's host meanwhile.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
)

type settings struct {
	dataDir string
	actors  []string
	room    string
	watch   bool
	frames  int
}

func main() {
	var s settings
	flag.StringVar(&s.dataDir, "data-dir", ".roomd", "the data folder of roomd dev")
	actors := flag.String("actors", "ann,bob", "the bots to run in this process")
	flag.StringVar(&s.room, "room", "", "a room to join; by default any that waits for players, or a new one")
	flag.BoolVar(&s.watch, "watch", false, "join -room as spectators")
	flag.IntVar(&s.frames, "frames", 1800, "the length of the match, the same for both players")
	flag.Parse()
	s.actors = strings.Split(*actors, ",")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, s, log.New(os.Stdout, "", 0)); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings, out *log.Logger) error {
	switch {
	case s.watch && s.room == "":
		return errors.New("-watch needs -room")
	case s.frames < 1 || s.frames > rollback.MaxFrame:
		return fmt.Errorf("-frames is %d: it must be from 1 to %d", s.frames, rollback.MaxFrame)
	}
	options, err := devCluster(s.dataDir)
	if err != nil {
		return err
	}
	bots, ctx := errgroup.WithContext(ctx)
	for _, actor := range s.actors {
		bots.Go(func() error {
			c, err := dialAs(ctx, options, actor)
			if err != nil {
				return err
			}
			// Closing without leaving keeps the seat, so that the bot can be started again.
			defer c.Close()
			room, err := enter(ctx, c, s)
			if err != nil {
				return err
			}
			return play(ctx, room, s.frames, out)
		})
	}
	return bots.Wait()
}

func devCluster(dir string) (client.Options, error) {
	var dev struct {
		Routers    []struct{ GRPC string }
		AdminToken string
	}
	data, err := os.ReadFile(filepath.Join(dir, "dev.json"))
	if err == nil {
		err = json.Unmarshal(data, &dev)
	}
	if err != nil {
		return client.Options{}, fmt.Errorf("find the cluster: %w: start one with roomd dev", err)
	}
	options := client.Options{Token: dev.AdminToken}
	for _, router := range dev.Routers {
		options.Addrs = append(options.Addrs, router.GRPC)
	}
	return options, nil
}

// dialAs does what a game's backend would: it signs the player's token.
func dialAs(ctx context.Context, options client.Options, actor string) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	backend, err := client.Dial(options)
	if err != nil {
		return nil, err
	}
	defer backend.Close()
	if options.Token, err = backend.PlayerToken(ctx, actor, client.TokenOptions{Types: []string{"lockstep"}}); err != nil {
		return nil, err
	}
	return client.Dial(options)
}

func enter(ctx context.Context, c *client.Client, s settings) (*client.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if s.room != "" {
		return c.Join(ctx, s.room, client.JoinOptions{Spectator: s.watch})
	}
	return c.JoinOrCreate(ctx, client.RoomFilter{
		Type:       "lockstep",
		Properties: map[string]string{"open": "true", "game": "duel"},
	}, client.JoinOptions{})
}
