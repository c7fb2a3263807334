// Package bots plays arena through the public client, and measures a failover
// as a player sees it.
package bots

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/games/arena"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/sdk/client"
)

const (
	// RoomType is the type of the rooms that bots play in.
	RoomType = "arena"
	// TickRate is that type's, and how many moves a bot sends in a second.
	TickRate = 30

	pollInterval = 20 * time.Millisecond
)

// Report is what a bot has seen. Only Score and Tick cover the time before Mark.
type Report struct {
	Score int32
	Tick  uint64
	// Epochs are those of the view at Mark and of the newest one.
	EpochBefore, Epoch uint32
	// Updates counts those of the newest epoch.
	Updates int
	// Updated is when the newest came.
	Updated time.Time
	// LongestGap is the longest time between two updates.
	LongestGap time.Duration
	// MoveGap is the time between the last update of one epoch and the first of the newest.
	MoveGap time.Duration
	// TicksLost is how far the tick went back.
	TicksLost uint64
}

// Resumed reports whether the bot has played for a second under a later epoch.
func (r Report) Resumed() bool { return r.Epoch > r.EpochBefore && r.Updates >= TickRate }

// Bot is one player with a connection of its own.
type Bot struct {
	Actor string

	speed   int32 // the most that it moves along an axis in one tick
	client  *client.Client
	session *client.Session
	running sync.WaitGroup

	mu      sync.Mutex
	report  Report
	me      arena.Player
	pickups []arena.Pickup
	err     error
}

// Join seats a bot, with a token that backend signs. It plays until Close.
func Join(ctx context.Context, backend *client.Client, addrs []string, roomID, actor string) (*Bot, error) {
	return JoinTLS(ctx, backend, addrs, nil, roomID, actor)
}

// JoinTLS is Join for routers that have TLS.
func JoinTLS(ctx context.Context, backend *client.Client, addrs []string, config *tls.Config, roomID, actor string) (*Bot, error) {
	return join(ctx, backend, client.Options{Addrs: addrs, TLS: config}, roomID, actor, fullSpeed)
}

func join(ctx context.Context, backend *client.Client, where client.Options, roomID, actor string, speed int32) (*Bot, error) {
	where.TokenSource = func(ctx context.Context) (string, error) {
		return backend.PlayerToken(ctx, actor, client.TokenOptions{})
	}
	player, err := client.Dial(where)
	if err != nil {
		return nil, err
	}
	session, err := player.Join(ctx, roomID, client.JoinOptions{})
	if err != nil {
		player.Close()
		return nil, fmt.Errorf("join room %s as %s: %w", roomID, actor, err)
	}
	b := &Bot{Actor: actor, speed: speed, client: player, session: session}
	b.running.Go(b.watch)
	b.running.Go(b.move)
	return b, nil
}

// Close drops the bot's connection.
func (b *Bot) Close() {
	b.client.Close()
	b.running.Wait()
}

// Mark starts a measurement.
func (b *Bot) Mark() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report.EpochBefore, b.report.Updates, b.report.LongestGap, b.report.TicksLost = b.report.Epoch, 0, 0, 0
}

// Report returns what the bot has seen, or why it cannot go on.
func (b *Bot) Report() (Report, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return b.report, fmt.Errorf("player %s: %w", b.Actor, b.err)
	}
	return b.report, nil
}

// Await returns each bot's report once all of them satisfy done.
func Await(ctx context.Context, bots []*Bot, done func(Report) bool) ([]Report, error) {
	reports := make([]Report, len(bots))
	for {
		waiting := 0
		for i, bot := range bots {
			var err error
			if reports[i], err = bot.Report(); err != nil {
				return nil, err
			}
			if !done(reports[i]) {
				waiting++
			}
		}
		if waiting == 0 {
			return reports, nil
		}
		if !task.Sleep(ctx, pollInterval) {
			return nil, fmt.Errorf("%d of %d players get too few updates: %w", waiting, len(bots), context.Cause(ctx))
		}
	}
}

// move sends an input at every tick, so that the room owes the bot an update at every tick.
func (b *Bot) move() {
	ticker := time.NewTicker(time.Second / TickRate)
	defer ticker.Stop()
	for {
		select {
		case <-b.session.Done():
			return
		case <-ticker.C:
			b.mu.Lock()
			move := steer(b.me, b.pickups, b.speed)
			b.mu.Unlock()
			_, _ = b.session.Input("move", move) // fails only once the session is over, which watch reports
		}
	}
}

func (b *Bot) watch() {
	for event := range b.session.Events(context.Background()) {
		now := time.Now()
		b.mu.Lock()
		var err error
		switch event := event.(type) {
		case client.Updated:
			b.measure(event.View, now)
			err = b.readChanges(event)
		case client.Lagged:
			err = fmt.Errorf("%d events went unread, so its figures are void", event.Missed)
		case client.Ended:
			err = event.Err
		}
		if b.err == nil {
			b.err = err
		}
		b.mu.Unlock()
	}
}

func (b *Bot) measure(view *client.View, now time.Time) {
	r := &b.report
	if !r.Updated.IsZero() {
		r.LongestGap = max(r.LongestGap, now.Sub(r.Updated))
	}
	if view.Epoch != r.Epoch {
		r.Updates, r.MoveGap = 0, now.Sub(r.Updated)
	}
	if view.Tick < r.Tick {
		r.TicksLost += r.Tick - view.Tick
	}
	r.Updates++
	r.Epoch, r.Tick, r.Updated = view.Epoch, view.Tick, now
}

// readChanges decodes only what changed: hundreds of bots share the machine with the cluster that they measure.
func (b *Bot) readChanges(update client.Updated) error {
	pickupsMoved := false
	for _, change := range update.Changes {
		pickupsMoved = pickupsMoved || change.Entity.Kind == "pickup"
		if change.Entity.ID == "player/"+b.Actor {
			if err := change.Entity.Decode(&b.me); err != nil {
				return err
			}
			b.report.Score = b.me.Score
		}
	}
	if !pickupsMoved {
		return nil
	}
	b.pickups = b.pickups[:0]
	for entity := range update.View.All() {
		if entity.Kind == "pickup" {
			var pickup arena.Pickup
			if err := entity.Decode(&pickup); err != nil {
				return err
			}
			b.pickups = append(b.pickups, pickup)
		}
	}
	return nil
}
