package tally_test

import (
	"math"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestEachAddCountsOnceWhereverTheHostIsLost(t *testing.T) {
	const adds = 70
	for lostAt := range adds {
		r := roomtest.New(t, tally.Game(), roomtest.Options{})
		ana, ben := r.Join("ana"), r.Join("ben")
		for i := range adds {
			ana.Queue("add", tally.Add{N: 1})
			ben.Queue("add", tally.Add{N: 1000})
			if i == lostAt {
				r.Failover()
			}
			r.Step(1)
		}
		if got := roomtest.Get[tally.Total](ana.View(), "total").Value; got != adds*1001 {
			t.Fatalf("host lost at add %d: the total is %d, want %d", lostAt, got, adds*1001)
		}
	}
}

func TestTheClockCountsTicks(t *testing.T) {
	r := roomtest.New(t, tally.Game(), roomtest.Options{})
	ana := r.Join("ana")
	before := r.Tick()
	r.Advance(10 * time.Second)
	if got := roomtest.Get[map[string]uint64](ana.View(), "clock")["ticks"]; got != before+300 {
		t.Errorf("the clock shows %d ticks, want %d", got, before+300)
	}
}

func TestBadCommandsChangeNothing(t *testing.T) {
	for name, c := range map[string]struct {
		start int64
		name  string
		body  any
	}{
		"overflow":   {math.MaxInt64, "add", tally.Add{N: 1}},
		"underflow":  {math.MinInt64, "add", tally.Add{N: -1}},
		"unknown":    {0, "subtract", tally.Add{N: 1}},
		"no body":    {0, "add", nil},
		"misspelled": {0, "add", map[string]int{"m": 1}},
		"fraction":   {0, "add", map[string]float64{"n": 1.5}},
		"too large":  {0, "add", map[string]uint64{"n": math.MaxUint64}},
	} {
		t.Run(name, func(t *testing.T) {
			r := roomtest.New(t, tally.Game(), roomtest.Options{})
			ana := r.Join("ana")
			if _, err := ana.Command("add", tally.Add{N: c.start}); err != nil {
				t.Fatal(err)
			}
			if _, err := ana.Command(c.name, c.body); err == nil {
				t.Error("the command was accepted")
			}
			if got := roomtest.Get[map[string]int64](r.View(), "total")["value"]; got != c.start {
				t.Errorf("the total is %d, want %d", got, c.start)
			}
		})
	}
}
