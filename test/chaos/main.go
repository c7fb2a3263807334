// Command chaos checks roomd's promises on real processes, under faults.
//
//	go run ./test/chaos --seed 1 --duration 10m
//
// It starts three etcd nodes, three JetStream nodes, two routers, three hosts
// and two dedicated servers, and has bots play every kind of room. The rooms
// make requests of each other and of a backend, and move players. About once a
// second it kills, freezes, isolates or drains a process, or breaks or slows a
// link. Some rooms run a TypeScript game, so every few seconds it also deploys a
// build and kills a Node process. Then it ends every fault, requires progress, and
// checks the history.
//
// The seed fixes the draw of faults, but not the timing of the processes, so a
// run does not replay exactly. A failed run keeps its logs. It needs Linux and Node.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/roomd-dev/roomd/test/promises"
)

type options struct {
	Seed     uint64        `help:"Seed of the draw of faults." default:"1"`
	Duration time.Duration `help:"How long faults keep coming." default:"30s"`
	JSON     bool          `help:"Print the counts as JSON." name:"json"`
	Keep     bool          `help:"Keep the logs of a run that passes, too."`
}

// report is what a run prints.
type report struct {
	Seed    uint64         `json:"seed"`
	Seconds float64        `json:"seconds"`
	Faults  int            `json:"faults"`
	ByKind  map[string]int `json:"faultsByKind"`
	Traffic map[string]int `json:"traffic"`
	Failure string         `json:"failure,omitempty"`
	Logs    string         `json:"logs,omitempty"`
}

func main() {
	if spec := os.Getenv(storeVariable); spec != "" {
		fmt.Fprintln(os.Stderr, serveStore(spec))
		os.Exit(1)
	}
	var o options
	kong.Parse(&o, kong.Name("chaos"), kong.Description("Check roomd's promises on real processes, under faults."))
	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func (o options) run() error {
	if runtime.GOOS != "linux" {
		return errors.New("this needs Linux, which can say which process a connection comes from")
	}
	if _, err := exec.LookPath("node"); err != nil {
		return fmt.Errorf("this needs Node, for its TypeScript game: %w", err)
	}
	if o.Duration <= 0 {
		return fmt.Errorf("--duration is %s: it must be more than 0s", o.Duration)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "roomd-chaos-")
	if err != nil {
		return err
	}
	history := new(promises.History)
	failure := execute(ctx, dir, history, o.Seed, o.Duration)

	r := newReport(o, history.Totals())
	if failure != nil || o.Keep {
		r.Logs = dir
	} else if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if failure != nil {
		r.Failure = failure.Error()
	}
	if o.JSON {
		return errors.Join(failure, json.NewEncoder(os.Stdout).Encode(r))
	}
	r.print()
	return failure
}

func newReport(o options, t promises.Totals) report {
	r := report{Seed: o.Seed, Seconds: o.Duration.Seconds(), ByKind: t.Faults, Traffic: map[string]int{
		"rooms": t.Rooms, "closedRooms": t.Closed, "sessions": t.Sessions, "expiredSeats": t.Expired, "views": t.Views,
		"writes": t.Writes, "durableCommands": t.Durable, "failoversSeen": t.Failovers, "transfersSeen": t.Transfers,
		"requests": t.Requests, "requestsThatMetANewOwner": t.Disturbed, "requestsThatOutlivedTheirRooms": t.Bequeathed, "movedPlayers": t.Arrivals,
	}}
	for _, n := range t.Faults {
		r.Faults += n
	}
	return r
}

func (r report) print() {
	printCounts := func(counts map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Printf("%9d  %s\n", counts[name], name)
		}
	}
	fmt.Printf("seed %d: %d faults in %g s\n", r.Seed, r.Faults, r.Seconds)
	printCounts(r.ByKind)
	fmt.Println("traffic")
	printCounts(r.Traffic)
	if r.Logs != "" {
		fmt.Println("logs are in", r.Logs)
	}
	if r.Failure == "" {
		fmt.Println("every promise held")
	}
}
