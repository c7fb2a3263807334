// Package load fills rooms of any type with bots, and measures what they see.
//
// Bots send on a clock, whether or not the room has answered, so a stall shows
// in the figures. They know no game's rules: they repeat what they are given.
package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	// MaxBots is the most bots in one run. Each has a connection of its own.
	MaxBots = 50_000
	// parallelCalls is how many rooms or bots are set up at once.
	parallelCalls = 32
	// progressInterval is how often Config.Progress is called.
	progressInterval = time.Second
)

// Action is an input or a command.
type Action struct {
	Name string
	Body json.RawMessage // nil for none
}

// Script is what each bot sends: its actions in turn, Rate of them in a second.
type Script struct {
	Actions []Action
	Rate    float64
}

// Config describes a run.
type Config struct {
	Addrs []string
	TLS   *tls.Config // nil for plain text
	// Token is a backend's or an operator's.
	Token  string
	Type   string
	Params json.RawMessage
	Rooms  int
	// Players is how many bots sit in each room. With 0 they fill it.
	Players          int
	Inputs, Commands Script
	// Games are those that a bot can run as a master client.
	Games []room.Game
	// Duration counts from when every bot is seated. With 0, only the context ends the run.
	Duration time.Duration
	// Timeout bounds each call, and the wait for the last answers.
	Timeout time.Duration
	// Progress gets the figures so far, once a second, and never after Run has returned.
	Progress func(Summary)
}

type run struct {
	Config
	id      string
	backend *client.Client
	tally   *tally

	mu    sync.Mutex
	rooms []client.Room
	bots  []*bot
}

// Run creates unlisted rooms, plays in them and closes them. Ending ctx ends the
// play early, and is no error. The summary is nil if play never began.
func Run(ctx context.Context, cfg Config) (summary *Summary, err error) {
	r := &run{Config: cfg, id: "load-" + strings.ToLower(rand.Text()[:8]), tally: newTally(cfg.Type)}
	if r.backend, err = client.Dial(client.Options{Addrs: cfg.Addrs, Token: cfg.Token, TLS: cfg.TLS}); err != nil {
		return nil, err
	}
	defer r.backend.Close()
	defer func() { err = errors.Join(err, r.cleanUp(context.WithoutCancel(ctx))) }()
	defer r.showProgress()()

	// A creation that is cut short would leave a room that nobody knows of.
	if err := r.each(ctx, r.Rooms, func(ctx context.Context, _ int) error { return r.create(context.WithoutCancel(ctx)) }); err != nil {
		return nil, fmt.Errorf("create a room of type %s: %w", r.Type, err)
	}
	capacity := r.rooms[0].Capacity
	if r.Players = cmp.Or(r.Players, capacity); r.Players > capacity {
		return nil, fmt.Errorf("%d bots do not fit in a room of type %s, which seats %d", r.Players, r.Type, capacity)
	}
	if n := r.Rooms * r.Players; n > MaxBots {
		return nil, fmt.Errorf("%d bots are too many: the limit is %d", n, MaxBots)
	}
	if err := r.each(ctx, r.Rooms*r.Players, r.join); err != nil {
		return nil, fmt.Errorf("seat a bot: %w", err)
	}
	err = r.play(ctx)
	return new(r.tally.summary(time.Now())), err
}

func (r *run) showProgress() (stop func()) {
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case now := <-ticks:
				r.Progress(r.tally.summary(now))
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

// each makes n calls, a few at a time, up to the first that fails.
func (r *run) each(ctx context.Context, n int, call func(context.Context, int) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return call(failed, i) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

func (r *run) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.Timeout, fmt.Errorf("%s passed", r.Timeout))
}

func (r *run) create(ctx context.Context) error {
	ctx, cancel := r.bounded(ctx)
	defer cancel()
	created, err := r.backend.Create(ctx, r.Type, client.CreateOptions{Params: value(r.Params), Unlisted: true})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rooms = append(r.rooms, created)
	r.tally.add(func(s *Summary) { s.Rooms++ })
	return nil
}

func (r *run) join(ctx context.Context, i int) error {
	ctx, cancel := r.bounded(ctx)
	defer cancel()
	// A client keeps to its first router, so each bot begins at another.
	first := i % len(r.Addrs)
	player, err := client.Dial(client.Options{
		Addrs: slices.Concat(r.Addrs[first:], r.Addrs[:first]),
		TLS:   r.TLS,
		TokenSource: func(ctx context.Context) (string, error) {
			return r.backend.PlayerToken(ctx, fmt.Sprintf("%s-%d", r.id, i), client.TokenOptions{})
		},
	})
	if err != nil {
		return err
	}
	session, err := player.Join(ctx, r.rooms[i/r.Players].ID, client.JoinOptions{Games: r.Games})
	if err != nil {
		player.Close()
		return err
	}
	b := &bot{client: player, session: session, meter: meter{tally: r.tally}, changed: task.NewSignal(), over: make(chan struct{})}
	r.tally.add(func(s *Summary) { s.Bots++ })
	go b.watch()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bots = append(r.bots, b)
	return nil
}

// play returns once the time is up or no bot is left, and the last answers are in.
func (r *run) play(ctx context.Context) error {
	group, playing := errgroup.WithContext(ctx)
	if r.Duration > 0 {
		var cancel context.CancelFunc
		playing, cancel = context.WithTimeout(playing, r.Duration)
		defer cancel()
	}
	r.tally.begin(time.Now())
	for _, b := range r.bots {
		group.Go(func() error { return b.repeat(playing, r.Inputs, b.input) })
		group.Go(func() error { return b.repeat(playing, r.Commands, b.command) })
	}
	err := group.Wait()
	r.tally.end(time.Now())

	waiting, cancel := r.bounded(context.WithoutCancel(ctx))
	defer cancel()
	for _, b := range r.bots {
		b.awaitOutcomes(waiting)
	}
	return err
}

// cleanUp closes the rooms before the bots go, so that none looks for a new master.
func (r *run) cleanUp(ctx context.Context) error {
	err := r.each(ctx, len(r.rooms), func(ctx context.Context, i int) error {
		ctx, cancel := r.bounded(ctx)
		defer cancel()
		_, err := r.backend.CloseRoom(ctx, r.rooms[i].ID, "the load test is over")
		if errors.Is(err, client.ErrNotFound) { // it closed, and its retention has passed
			return nil
		}
		return err
	})
	for _, b := range r.bots {
		b.client.Close()
		<-b.over
	}
	if err != nil {
		return fmt.Errorf("close the rooms, which are left to their empty_timeout: %w", err)
	}
	return nil
}

// value is a body as the client takes it.
func value(text json.RawMessage) any {
	if text == nil {
		return nil
	}
	return text
}
