package sim

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/test/cluster"
)

var (
	first   = flag.Uint64("first", 1, "the first seed to run")
	seeds   = flag.Uint64("seeds", 1000, "how many seeds to run")
	verbose = flag.Bool("log", false, "print what the routers and hosts log")

	tallyFile = flag.String("tally", "", "in a process that runs a part of the seeds, the file for its results")
)

func TestMain(m *testing.M) {
	// Only one goroutine ever runs, and a second thread would only be woken for nothing.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func run(t *testing.T, s Scenario) Result {
	log := slog.New(slog.DiscardHandler)
	if *verbose {
		log = slog.New(slog.NewTextHandler(os.Stdout, nil))
	}
	return Run(t, s, log)
}

// tally is what a range of seeds came to.
type tally struct {
	Seeds     uint64
	Failures  []string
	Simulated time.Duration
	Counts    map[string]int
}

func runSeeds(t *testing.T) tally {
	total := tally{Counts: map[string]int{}}
	for seed, counts := *first, total.Counts; seed < *first+*seeds; seed++ {
		result := run(t, FromSeed(seed))
		if result.Err != nil {
			total.Failures = append(total.Failures, fmt.Sprintf(
				"seed %d: %v\nrepeat it with: go test ./test/sim -run TestSeeds -first %[1]d -seeds 1 -log", seed, result.Err))
		}
		total.Seeds++
		total.Simulated += result.Elapsed
		for kind, n := range result.Totals.Faults {
			counts["fault: "+kind] += n
			counts["faults"] += n
		}
		for _, symptom := range []Symptom{StaleRead, LateWrite, UnacknowledgedWrite, RefusedWrite, DeposedOrder, BegunBesideSick, MovedBesideSick} {
			counts[string(symptom)] += result.Seen[symptom]
		}
		counts["durable commands"] += result.Totals.Durable
		counts["failovers seen by a player"] += result.Totals.Failovers
		counts["transfers seen by a player"] += result.Totals.Transfers
		counts["joins and commands that failed halfway"] += result.Totals.Spoiled
		counts["requests"] += result.Totals.Requests
		counts["requests during which a room had a new owner"] += result.Totals.Disturbed
		counts["requests that outlived their rooms"] += result.Totals.Bequeathed
		counts["players moved to another room"] += result.Totals.Arrivals
		counts["players matched by a queue"] += result.Matched
		counts["rooms closed"] += result.Totals.Closed
		counts["seats expired"] += result.Totals.Expired
	}
	return total
}

// shareSeeds gives each core a process with a part of the seeds, since a process can run only one at a time.
func shareSeeds(t *testing.T, parts uint64) tally {
	folder, self := t.TempDir(), cluster.Must(os.Executable())(t)
	tallies := make([]tally, parts)
	var workers errgroup.Group
	for i := range parts {
		from, to, file := *seeds*i/parts, *seeds*(i+1)/parts, filepath.Join(folder, fmt.Sprint(i))
		workers.Go(func() error {
			worker := exec.CommandContext(t.Context(), self, "-test.run=^TestSeeds$", "-test.timeout="+flag.Lookup("test.timeout").Value.String(),
				"-first", fmt.Sprint(*first+from), "-seeds", fmt.Sprint(to-from), "-tally", file)
			if out, err := worker.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", worker, err, out)
			}
			data, err := os.ReadFile(file)
			return errors.Join(err, json.Unmarshal(data, &tallies[i]))
		})
	}
	t.Parallel() // the other tests run meanwhile
	cluster.Check(t, workers.Wait())
	total := tally{Counts: map[string]int{}}
	for _, part := range tallies {
		total.Seeds += part.Seeds
		total.Failures = append(total.Failures, part.Failures...)
		total.Simulated += part.Simulated
		for what, n := range part.Counts {
			total.Counts[what] += n
		}
	}
	return total
}

func TestSeeds(t *testing.T) {
	var total tally
	switch parts := min(uint64(runtime.NumCPU()), *seeds/100); {
	case *tallyFile != "":
		cluster.Check(t, os.WriteFile(*tallyFile, cluster.Must(json.Marshal(runSeeds(t)))(t), 0o600))
		return
	case parts < 2 || *verbose:
		total = runSeeds(t)
	default:
		total = shareSeeds(t, parts)
	}
	for _, failure := range total.Failures {
		t.Error(failure)
	}
	if total.Seeds != *seeds {
		t.Errorf("%d of %d seeds ran", total.Seeds, *seeds)
	}
	t.Logf("%d seeds, %s simulated", total.Seeds, total.Simulated.Round(time.Second))
	for _, what := range slices.Sorted(maps.Keys(total.Counts)) {
		t.Logf("%9d %s", total.Counts[what], what)
		if total.Counts[what] < int(*seeds/100) {
			t.Errorf("the seeds prove little about %s", what)
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	traces := map[uint64]bool{}
	for seed := range uint64(100) {
		a, b := run(t, FromSeed(seed)), run(t, FromSeed(seed))
		if a.Trace != b.Trace || a.Elapsed != b.Elapsed {
			t.Fatalf("seed %d gave trace %x in %s, and then %x in %s", seed, a.Trace, a.Elapsed, b.Trace, b.Elapsed)
		}
		traces[a.Trace] = true
	}
	if len(traces) < 100 {
		t.Errorf("100 seeds gave only %d traces", len(traces))
	}
}
