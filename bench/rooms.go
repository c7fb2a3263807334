package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	// creators is how many creations are under way at once.
	creators = 128
	// resumedRooms is as many moves as a router remembers, and resumedTiles makes 4 KiB.
	resumedRooms, resumedTiles = 1000, 32
	largeRooms, largeBytes     = 100, 3_000_000
	idleWindow                 = 10 * time.Second
)

type rooms struct {
	Idle int `help:"Idle rooms to create on one host." default:"10000"`
}

func (r *rooms) Validate() error {
	if r.Idle < 1 || r.Idle > 10_000 {
		return errors.New("--idle must be from 1 to 10000")
	}
	return nil
}

func (r *rooms) Run(ctx context.Context, results *report) error {
	results.Workload = fmt.Sprintf("%d arena rooms at tick_rate 0, created %d at a time on one host; %d rooms of 4 KiB, and %d of 3 MB, on a host that is killed",
		r.Idle, creators, resumedRooms, largeRooms)
	for _, synced := range []bool{false, true} {
		how, before := setup{syncAlways: synced, host: benchHost}, len(results.Figures)
		for _, measure := range []func(context.Context, *servers, *report) error{r.fill, resumeSmall, resumeLarge} {
			s, err := startServers(ctx, how)
			if err == nil {
				err = s.finish(ctx, measure(ctx, s, results))
			}
			if err != nil {
				return err
			}
		}
		for i, f := range results.Figures[before:] {
			if synced { // the targets are for NATS's default
				results.Figures[before+i] = figure{Name: "synced_" + f.Name, Value: f.Value, Unit: f.Unit}
			}
		}
	}
	return nil
}

// create returns once every room is running.
func (s *servers) create(ctx context.Context, n int, params roomParams) error {
	progress("Creating %d rooms.", n)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(creators)
	for range n {
		group.Go(func() error {
			_, err := s.backend.Create(ctx, idleType, client.CreateOptions{Params: params})
			return err
		})
	}
	return group.Wait()
}

func (r *rooms) fill(ctx context.Context, s *servers, results *report) error {
	start := time.Now()
	if err := s.create(ctx, r.Idle, roomParams{}); err != nil {
		return err
	}
	results.add(figure{Name: "created", Value: float64(r.Idle) / time.Since(start).Seconds(), Unit: "rooms a second", AtLeast: 500})
	used, err := watch(ctx, s.processes(), idleWindow)
	results.add(
		figure{Name: "idle_host_memory", Value: used.memoryMB["host"], Unit: "MB", AtMost: 300},
		figure{Name: "idle_host_cpu", Value: used.percent("host"), Unit: "% of a core", AtMost: 5},
		figure{Name: "idle_router_memory", Value: used.memoryMB["router"], Unit: "MB"},
		figure{Name: "idle_router_cpu", Value: used.percent("router"), Unit: "% of a core"},
	)
	return err
}

func resumeSmall(ctx context.Context, s *servers, results *report) error {
	return resume(ctx, s, results, resumedRooms, roomParams{Tiles: resumedTiles}, figure{Name: "resumed", AtMost: 2000})
}

func resumeLarge(ctx context.Context, s *servers, results *report) error {
	if err := resume(ctx, s, results, largeRooms, roomParams{Blob: largeBytes}, figure{Name: "large_resumed"}); err != nil {
		return err
	}
	results.add(figure{Name: "large_nats_connections_lost", Value: float64(strings.Count(s.Hosts[1].Log(), "lost the connection to NATS")), Unit: "times", None: true})
	return nil
}

// resume kills the host of some rooms, and adds the time until all run again as a figure.
func resume(ctx context.Context, s *servers, results *report, count int, params roomParams, took figure) error {
	if err := s.create(ctx, count, params); err != nil {
		return err
	}
	if err := s.addHost(ctx); err != nil {
		return err
	}
	killed := time.Now()
	if err := s.Hosts[0].Signal(os.Kill); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	// The router notes when each room runs again, so it need not be asked often.
	for sleep(ctx, time.Second) == nil {
		resp, err := s.Operator.ListMoves(ctx, new(roomdv1.ListMovesRequest))
		if err != nil {
			return err
		}
		if moves := resp.GetMoves(); len(moves) == count {
			took.Value, took.Unit = milliseconds(moves[0].GetAt().AsTime().Sub(killed)), "ms"
			results.add(took)
			return nil
		}
	}
	return fmt.Errorf("wait for every room to resume: %w", ctx.Err())
}
