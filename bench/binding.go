package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	bindingRate    = 30
	bindingTick    = time.Second / bindingRate
	authorityGrace = 3 * time.Second
	resumeAllowed  = authorityGrace + 500*time.Millisecond
)

type binding struct {
	Rooms    int `help:"Rooms on the platform's host, and again on the server that is killed." default:"20"`
	Commands int `help:"Commands that each room's player times." default:"100"`
}

func (b *binding) Validate() error {
	if b.Rooms < 1 || b.Commands < 1 {
		return errors.New("--rooms and --commands must be at least 1")
	}
	return nil
}

func (b *binding) Run(ctx context.Context, results *report) (err error) {
	results.Workload = fmt.Sprintf("%d tally rooms at %d Hz on a host and %d on a dedicated server, each with one player who times %d commands; authority_grace %s, one spare",
		b.Rooms, bindingRate, b.Rooms, b.Commands, authorityGrace)
	s, err := startTestbed(ctx, cluster.Options{Routers: 1, Hosts: 1})
	if err != nil {
		return err
	}
	defer func() { err = s.finish(ctx, err) }()
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout+time.Duration(b.Commands)*4*bindingTick)
	defer cancel()
	first, err := s.addServer(ctx, "first")
	if err != nil {
		return err
	}
	token, err := s.PlayerToken("player")
	if err != nil {
		return err
	}
	player, err := client.Dial(client.Options{Addrs: s.Addrs(), Token: token})
	if err != nil {
		return err
	}
	defer player.Close()
	hosted, err := b.seat(ctx, s, player, roomdv1.Authority_AUTHORITY_PLATFORM)
	if err != nil {
		return err
	}
	bound, err := b.seat(ctx, s, player, roomdv1.Authority_AUTHORITY_EXTERNAL)
	if err != nil {
		return err
	}
	progress("Timing commands.")
	if err := b.compare(ctx, hosted, bound, results); err != nil {
		return fmt.Errorf("time commands: %w", err)
	}
	if _, err := s.addServer(ctx, "spare"); err != nil {
		return err
	}
	progress("Killing the server.")
	return timeResume(ctx, first, bound, results)
}

// addServer starts a dedicated server of the stock games, and waits until it is listed.
func (s *testbed) addServer(ctx context.Context, name string) (*cluster.Process, error) {
	token, err := s.Token(auth.Claims{Scope: auth.Authority, Subject: name, Types: []string{"*"}})
	if err != nil {
		return nil, err
	}
	server, err := s.AddHost(ctx, cluster.Spec{Name: name, Flags: []string{"bind", "--addr", s.Addrs()[0], "--token", token}, NoWait: true})
	if err != nil {
		return nil, err
	}
	return server, cluster.Eventually(ctx, func() error {
		if listed, err := s.Listed(ctx, name); listed == nil {
			return errors.Join(fmt.Errorf("%s has not attached", name), err)
		}
		return nil
	})
}

// seat makes the rooms of one kind of authority, and joins each.
func (b *binding) seat(ctx context.Context, s *testbed, player *client.Client, who roomdv1.Authority) (sessions []*client.Session, _ error) {
	_, types, err := engine.Of(tally.Game()).Describe()
	if err != nil {
		return nil, err
	}
	declared := types[0]
	declared.Name, declared.TickRate = "tally-"+strconv.Itoa(int(who)), bindingRate
	declared.Authority, declared.AuthorityGrace = who, durationpb.New(authorityGrace)
	if err := s.Apply(ctx, declared); err != nil {
		return nil, err
	}
	for range b.Rooms {
		room, err := s.backend.Create(ctx, declared.GetName(), client.CreateOptions{})
		if err != nil {
			return nil, fmt.Errorf("create a room: %w", err)
		}
		session, err := player.Join(ctx, room.ID, client.JoinOptions{})
		if err != nil {
			return nil, fmt.Errorf("join a room: %w", err)
		}
		sessions = append(sessions, session)
	}
	return sessions, nil
}

// compare times both kinds of room at once, so that they share any noise.
func (b *binding) compare(ctx context.Context, hosted, bound []*client.Session, results *report) error {
	sessions := slices.Concat(hosted, bound)
	trips := make([]float64, len(sessions)*b.Commands)
	group, ctx := errgroup.WithContext(ctx)
	for i, session := range sessions {
		group.Go(func() error {
			for n := range b.Commands {
				time.Sleep(rand.N(bindingTick)) // spreads commands over the tick
				sent := time.Now()
				if err := add(ctx, session); err != nil {
					return err
				}
				trips[i*b.Commands+n] = milliseconds(time.Since(sent))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, p := range []float64{50, 99} {
		onHost, onServer := percentile(trips[:len(trips)/2], p), percentile(trips[len(trips)/2:], p)
		results.add(
			figure{Name: fmt.Sprint("trip_host_p", p), Value: onHost, Unit: "ms"},
			figure{Name: fmt.Sprint("trip_server_p", p), Value: onServer, Unit: "ms"},
			figure{Name: fmt.Sprint("trip_added_p", p), Value: onServer - onHost, Unit: "ms", AtMost: float64(bindingTick.Milliseconds())},
		)
	}
	return nil
}

func add(ctx context.Context, session *client.Session) error {
	command, err := session.Command("add", tally.Add{N: 1})
	if err != nil {
		return err
	}
	return command.Answer(ctx, nil)
}

// timeResume measures from the kill to each room's answer to a command that is sent after it.
func timeResume(ctx context.Context, server *cluster.Process, sessions []*client.Session, results *report) error {
	killed := time.Now()
	if err := server.Signal(os.Kill); err != nil {
		return err
	}
	<-server.Done()
	gaps := make([]float64, len(sessions))
	group, ctx := errgroup.WithContext(ctx)
	for i, session := range sessions {
		group.Go(func() error {
			err := add(ctx, session)
			gaps[i] = milliseconds(time.Since(killed))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("wait for every room to resume: %w", err)
	}
	results.add(
		figure{Name: "resume_p50", Value: percentile(gaps, 50), Unit: "ms"},
		figure{Name: "resume_max", Value: percentile(gaps, 100), Unit: "ms", AtMost: milliseconds(resumeAllowed)},
	)
	return nil
}
