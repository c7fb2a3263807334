package main

import (
	"strings"
	"testing"
)

func TestPercentileIsTheNearestRank(t *testing.T) {
	var samples []float64
	for i := 400; i > 0; i-- {
		samples = append(samples, float64(i))
	}
	for p, want := range map[float64]float64{0: 1, 50: 200, 99: 396, 100: 400} {
		if got := percentile(samples, p); got != want {
			t.Errorf("p%g is %g, want %g", p, got, want)
		}
	}
}

func TestAMissedTargetFailsTheRun(t *testing.T) {
	r := newReport("example")
	r.add(figure{Name: "met", Value: 500, AtMost: 500}, figure{Name: "free", Value: 9000})
	if err := r.missed(); err != nil {
		t.Fatal(err)
	}
	r.add(figure{Name: "slow", Value: 501, Unit: "ms", AtMost: 500})
	r.add(figure{Name: "few", Value: 499, AtLeast: 500}, figure{Name: "enough", Value: 500, AtLeast: 500})
	var table strings.Builder
	if err := r.print(&table, false); err != nil {
		t.Fatal(err)
	}
	if r.missed() == nil || strings.Count(table.String(), "MISSED") != 2 {
		t.Errorf("got error %v and table\n%s", r.missed(), &table)
	}
}
