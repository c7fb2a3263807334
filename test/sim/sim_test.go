package sim

import (
	"flag"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

var (
	first   = flag.Uint64("first", 1, "the first seed to run")
	seeds   = flag.Uint64("seeds", 1000, "how many seeds to run")
	verbose = flag.Bool("log", false, "print what the routers and hosts log")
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

func TestSeeds(t *testing.T) {
	counts, simulated := map[string]int{}, time.Duration(0)
	for seed := *first; seed < *first+*seeds; seed++ {
		result := run(t, FromSeed(seed))
		if result.Err != nil {
			t.Errorf("seed %d: %v\nrepeat it with: go test ./test/sim -run TestSeeds -first %[1]d -seeds 1 -log", seed, result.Err)
		}
		simulated += result.Elapsed
		for kind, n := range result.Totals.Faults {
			counts["fault: "+kind] += n
			counts["faults"] += n
		}
		for _, sighting := range []Sighting{StaleRead, LateWrite, UnacknowledgedWrite, RefusedWrite, DeposedOrder} {
			counts[string(sighting)] += result.Seen[sighting]
		}
		counts["durable commands"] += result.Totals.Durable
		counts["failovers seen by a player"] += result.Totals.Failovers
		counts["transfers seen by a player"] += result.Totals.Transfers
		counts["joins and commands that failed halfway"] += result.Totals.Spoiled
		counts["rooms closed"] += result.Totals.Closed
		counts["seats expired"] += result.Totals.Expired
	}
	t.Logf("%d seeds, %s simulated", *seeds, simulated.Round(time.Second))
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%9d %s", counts[what], what)
		if counts[what] < int(*seeds/100) {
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
