package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/bots"
)

const carrySeats = 8

type carry struct {
	Rooms  int           `help:"Rooms, of 8 players each." default:"50"`
	Rounds int           `help:"Rounds, in each of which every contender is started afresh." default:"3"`
	WarmUp time.Duration `help:"Play before each measurement, which Node's compiler needs." default:"5s"`
	Window time.Duration `help:"Length of each measurement." default:"8s"`
	Only   []string      `help:"Contenders to run, of ${enum}." enum:"roomd,colyseus,typescript,grpc,threads,synced" default:"roomd,colyseus,typescript,grpc,threads,synced"`
}

// contenders says how each but Colyseus is run.
var contenders = map[string]struct {
	setup
	overGRPC bool
}{
	"roomd":      {setup: setup{oneThread: true}},
	"grpc":       {setup: setup{oneThread: true}, overGRPC: true},
	"threads":    {},
	"typescript": {setup: setup{typescript: true}},
	"synced":     {setup: setup{oneThread: true, syncAlways: true}},
}

// round is one measurement of one contender.
type round struct {
	received
	usage
}

func (r round) microsEach(cpu time.Duration, units float64) float64 {
	return float64(cpu) / float64(time.Microsecond) / units
}

func (r round) cpuPerUpdate() float64 { return r.microsEach(sum(r.cpu), r.updates) }

func (r round) bytesPerUpdate() float64 { return r.bytes / r.updates }

func (r round) memory() float64 { return sum(r.memoryMB) }

// delivered is the percentage of an update a tick for each player.
func (r round) delivered(players int) float64 {
	return 100 * r.updates / (float64(players) * bots.TickRate * r.elapsed.Seconds())
}

func median(rounds []round, of func(round) float64) float64 {
	var values []float64
	for _, r := range rounds {
		values = append(values, of(r))
	}
	return percentile(values, 50)
}

func (c *carry) Validate() error {
	if c.Rooms < 1 || c.Rounds < 1 || c.Window < time.Second {
		return errors.New("--rooms and --rounds must be at least 1, and --window at least 1s")
	}
	return nil
}

func (c *carry) Run(ctx context.Context, results *report) error {
	results.Workload = fmt.Sprintf("%d arena rooms of %d players, each moving at %d Hz; medians of %d rounds of %s", c.Rooms, carrySeats, bots.TickRate, c.Rounds, c.Window)
	rounds := map[string][]round{}
	for i := range c.Rounds {
		for _, name := range c.Only {
			measured, err := c.measure(ctx, name)
			if err != nil {
				return fmt.Errorf("carry on %s: %w", name, err)
			}
			progress("Round %d, %s: %.1f µs an update.", i+1, name, measured.cpuPerUpdate())
			rounds[name] = append(rounds[name], measured)
		}
	}
	for _, name := range c.Only {
		results.add(c.figures(name, rounds[name])...)
	}
	theirs := rounds["colyseus"]
	if ours := rounds["roomd"]; ours != nil && theirs != nil {
		results.CPURatio = ratio(theirs, ours, round.cpuPerUpdate)
		results.add(figure{Name: "cpu_ratio", Value: results.CPURatio, Unit: "times", AtLeast: 1.3})
	}
	if ours := rounds["typescript"]; ours != nil && theirs != nil {
		results.add(
			figure{Name: "typescript_cpu_ratio", Value: ratio(theirs, ours, round.cpuPerUpdate), Unit: "times", AtLeast: 1},
			figure{Name: "typescript_memory_ratio", Value: ratio(theirs, ours, round.memory), Unit: "times", AtLeast: 1},
		)
	}
	return nil
}

// ratio divides their cost by ours within each round, and returns the median.
func ratio(theirs, ours []round, cost func(round) float64) float64 {
	var ratios []float64
	for i := range ours {
		ratios = append(ratios, cost(theirs[i])/cost(ours[i]))
	}
	return percentile(ratios, 50)
}

func (c *carry) figures(name string, rounds []round) []figure {
	var bytesTarget, latencyTarget, deliveredTarget float64
	if name == "roomd" || name == "typescript" {
		bytesTarget, latencyTarget, deliveredTarget = 110, milliseconds(tick.Round(100*time.Microsecond))+10, 99
	}
	figures := []figure{{Name: name + "_cpu", Value: median(rounds, round.cpuPerUpdate), Unit: "µs an update"}}
	if parts := rounds[0].cpu; len(parts) > 1 {
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			cost := median(rounds, func(r round) float64 { return r.microsEach(r.cpu[part], r.updates) })
			figures = append(figures, figure{Name: name + "_cpu_" + part, Value: cost, Unit: "µs an update"})
		}
	}
	return append(figures,
		figure{Name: name + "_delivered", Value: median(rounds, func(r round) float64 { return r.delivered(c.Rooms * carrySeats) }), Unit: "%", AtLeast: deliveredTarget},
		figure{Name: name + "_bytes", Value: median(rounds, round.bytesPerUpdate), Unit: "an update", AtMost: bytesTarget},
		figure{Name: name + "_memory", Value: median(rounds, round.memory), Unit: "MB"},
		figure{Name: name + "_latency_p50", Value: median(rounds, func(r round) float64 { return percentile(r.latencies, 50) }), Unit: "ms"},
		figure{Name: name + "_latency_p99", Value: median(rounds, func(r round) float64 { return percentile(r.latencies, 99) }), Unit: "ms", AtMost: latencyTarget},
	)
}

func (c *carry) measure(ctx context.Context, name string) (r round, err error) {
	players := new(playerGroup)
	defer players.closeAll()
	if name == "colyseus" {
		return c.measureColyseus(ctx, players)
	}
	s, err := startServers(ctx, contenders[name].setup)
	if err != nil {
		return r, err
	}
	defer func() { err = s.finish(ctx, err) }()
	if err = s.seatPlayers(ctx, players, contenders[name].overGRPC, bots.RoomType, nil, c.Rooms, carrySeats); err == nil {
		r.received, r.usage, err = players.play(ctx, s.processes(), c.WarmUp, c.Window)
	}
	return r, err
}

func (c *carry) measureColyseus(ctx context.Context, players *playerGroup) (r round, err error) {
	node, addr, err := startColyseus(ctx, "server.ts")
	if err != nil {
		return r, err
	}
	defer node.Kill()
	if err = seatOnColyseus(ctx, players, addr, c.Rooms, carrySeats); err == nil {
		r.received, r.usage, err = players.play(ctx, map[string]int{"node": node.PID()}, c.WarmUp, c.Window)
	}
	return r, err
}
