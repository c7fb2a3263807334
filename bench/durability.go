package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	seenAddedTargetMS = 5
	seenTickRate      = 30
	// seenShortTarget is the percentage of its ticks that a room may be short. It allows for the ends of the window.
	seenShortTarget = 1
	// seenWindow is how long ticking and idle rooms are watched.
	seenWindow = 10 * time.Second
)

type durability struct {
	Commands int `help:"Commands timed in each durability." default:"2000"`
	Rooms    int `help:"Rooms that change at every tick." default:"100"`
	Idle     int `help:"Rooms that do nothing." default:"500"`
}

func (d *durability) Validate() error {
	if d.Commands < 1 || d.Rooms < 1 || d.Idle < 1 {
		return errors.New("--commands, --rooms and --idle must be at least 1")
	}
	return nil
}

func (d *durability) Run(ctx context.Context, results *report) error {
	results.Workload = fmt.Sprintf("tally rooms of one player: %d commands at tick_rate 0, %d rooms at %d Hz, %d idle; one router, one host, one NATS node",
		d.Commands, d.Rooms, seenTickRate, d.Idle)
	for _, part := range []struct {
		doing string
		run   func(context.Context, *testbed, *report) error
	}{{"Timing commands", d.timeCommands}, {"Counting ticks", d.countTicks}, {"Watching idle rooms", d.watchIdle}} {
		progress("%s.", part.doing)
		s, err := startTestbed(ctx, cluster.Options{Routers: 1, Hosts: 1})
		if err != nil {
			return err
		}
		if err := s.finish(ctx, part.run(ctx, s, results)); err != nil {
			return err
		}
	}
	return nil
}

// seatTallies makes tally rooms of a new type, and seats a player in each until ctx ends.
func (s *testbed) seatTallies(ctx context.Context, rooms int, kept roomdv1.Durability, rate uint32) ([]*client.Session, error) {
	name := fmt.Sprintf("tally-%d-%d", kept, rate)
	if err := s.Apply(ctx, &roomdv1.RoomType{
		Name: name, Game: "tally", TickRate: rate, Capacity: 1, Durability: kept,
		SnapshotInterval: durationpb.New(time.Second), Grace: durationpb.New(time.Minute), EmptyTimeout: durationpb.New(time.Minute),
		OnGraceEnd: roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT,
		OnDrain:    roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER, OnLoss: roomdv1.LossPolicy_LOSS_POLICY_REPLACE,
	}); err != nil {
		return nil, err
	}
	addrs, sessions := s.Addrs(), make([]*client.Session, rooms)
	var group errgroup.Group
	group.SetLimit(parallelSetups)
	for i := range rooms {
		group.Go(func() error {
			token, err := s.PlayerToken(fmt.Sprint("player-", i))
			if err != nil {
				return err
			}
			player, err := client.Dial(client.Options{Addrs: addrs, Token: token})
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, player.Close)
			ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
			defer cancel()
			room, err := s.backend.Create(ctx, name, client.CreateOptions{})
			if err == nil {
				sessions[i], err = player.Join(ctx, room.ID, client.JoinOptions{})
			}
			return err
		})
	}
	return sessions, group.Wait()
}

// timeCommands takes turns between the two durabilities, so that both meet the same noise.
func (d *durability) timeCommands(ctx context.Context, s *testbed, results *report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sessions []*client.Session
	for _, kept := range []roomdv1.Durability{roomdv1.Durability_DURABILITY_SNAPSHOT, roomdv1.Durability_DURABILITY_SEEN} {
		seated, err := s.seatTallies(ctx, 1, kept, 0)
		if err != nil {
			return err
		}
		sessions = append(sessions, seated[0])
	}
	var times [2][]float64
	for i := range 2 * d.Commands {
		took, err := timeAdd(ctx, sessions[i%2])
		if err != nil {
			return fmt.Errorf("time a command: %w", err)
		}
		times[i%2] = append(times[i%2], milliseconds(took))
	}
	plain, seen := times[0], times[1]
	results.add(
		figure{Name: "snapshot_command_p50", Value: percentile(plain, 50), Unit: "ms"},
		figure{Name: "snapshot_command_p99", Value: percentile(plain, 99), Unit: "ms"},
		figure{Name: "seen_command_p50", Value: percentile(seen, 50), Unit: "ms"},
		figure{Name: "seen_command_p99", Value: percentile(seen, 99), Unit: "ms"},
		figure{Name: "seen_added_p50", Value: percentile(seen, 50) - percentile(plain, 50), Unit: "ms", AtMost: seenAddedTargetMS},
	)
	return nil
}

func timeAdd(ctx context.Context, session *client.Session) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	start := time.Now()
	err := add(ctx, session)
	return time.Since(start), err
}

// countTicks counts the updates that players get. Tally changes at every tick, so each is a tick that was stored.
func (d *durability) countTicks(ctx context.Context, s *testbed, results *report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sessions, err := s.seatTallies(ctx, d.Rooms, roomdv1.Durability_DURABILITY_SEEN, seenTickRate)
	if err != nil {
		return err
	}
	from := time.Now().Add(time.Second) // by then each player has read what it had queued
	window, stop := context.WithDeadline(ctx, from.Add(seenWindow))
	defer stop()
	rates, gaps := make([]float64, d.Rooms), make([]float64, d.Rooms)
	var group errgroup.Group
	for i, session := range sessions {
		group.Go(func() error {
			last := from
			for event := range session.Events(window) {
				if _, updated := event.(client.Updated); updated && time.Now().After(from) {
					rates[i] += 1 / seenWindow.Seconds()
					gaps[i], last = max(gaps[i], milliseconds(time.Since(last))), time.Now()
				}
			}
			return session.Err()
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	slowest := percentile(rates, 0)
	results.add(
		figure{Name: "ticking_rate_min", Value: slowest, Unit: "Hz"},
		figure{Name: "ticking_short_max", Value: max(0, 100-100*slowest/seenTickRate), Unit: "%", AtMost: seenShortTarget},
		figure{Name: "ticking_gap_max", Value: percentile(gaps, 100), Unit: "ms"},
	)
	return nil
}
