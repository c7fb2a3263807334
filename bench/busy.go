package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/bots"
	"github.com/roomd-dev/roomd/internal/process/child"
)

type busy struct {
	Rooms    int           `help:"Rooms of two players, over two hosts." default:"200"`
	Spinners int           `help:"Processes for each core that do nothing but use it." default:"2"`
	Duration time.Duration `help:"How long they do." default:"10m"`
}

// spin is the hidden command that uses one core, until it is killed.
type spin struct{}

func (spin) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		continue
	}
	return nil
}

func (b *busy) Validate() error {
	if b.Rooms < 1 || b.Spinners < 1 || b.Duration < time.Second {
		return errors.New("--rooms and --spinners must be at least 1, and --duration at least 1s")
	}
	return nil
}

func (b *busy) Run(ctx context.Context, results *report) (err error) {
	spinners := b.Spinners * runtime.NumCPU()
	results.Workload = fmt.Sprintf("%d arena rooms of 2 players at %d Hz on two hosts, for %s beside %d processes that spin", b.Rooms, bots.TickRate, b.Duration, spinners)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s, err := startServers(ctx, setup{syncAlways: true})
	if err != nil {
		return err
	}
	defer func() { err = s.finish(ctx, err) }()
	if err := s.addHost(ctx); err != nil {
		return err
	}
	if err := s.fill(ctx, b.Rooms, 2, roomParams{}); err != nil {
		return err
	}
	if _, err := s.warmUp(ctx); err != nil {
		return err
	}
	for range spinners {
		spinner, err := child.Start(child.Spec{Command: []string{self, "spin"}})
		if err != nil {
			return err
		}
		defer spinner.Kill()
	}
	progress("Playing for %s.", b.Duration)
	task.Sleep(ctx, b.Duration)
	after, err := s.await(ctx, func(r bots.Report) bool { return r.Updates > 0 })
	if err != nil {
		return err
	}
	var gaps []float64
	moved := 0
	for _, report := range after {
		if gaps = append(gaps, milliseconds(report.LongestGap)); report.Epoch != 1 {
			moved++
		}
	}
	results.add(
		figure{Name: "gap_p50", Value: percentile(gaps, 50), Unit: "ms"},
		figure{Name: "gap_max", Value: percentile(gaps, 100), Unit: "ms"},
		figure{Name: "saw_a_failover", Value: float64(moved), Unit: "players", None: true},
	)
	return nil
}
