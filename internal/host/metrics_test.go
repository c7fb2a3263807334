package host

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestATickOverrunsWhenItEndsAfterTheNextIsDue(t *testing.T) {
	at := func(ms int) time.Time { return time.Unix(1, 0).Add(time.Duration(ms) * time.Millisecond) }
	for name, c := range map[string]struct {
		rate              uint32
		due, began, ended time.Time
		want              float64
	}{
		"quick":           {10, at(0), at(1), at(99), 0},
		"slow":            {10, at(0), at(1), at(101), 1},
		"quick, but late": {10, at(0), at(150), at(151), 1},
		"never due":       {10, time.Time{}, at(0), at(1), 0},
		"no tick rate":    {0, at(0), at(0), at(5000), 0},
	} {
		m, registry := newMetrics(), prometheus.NewRegistry()
		registry.MustRegister(m.overruns)
		m.tick(c.rate, c.due, c.began, c.ended)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		if got := families[0].GetMetric()[0].GetCounter().GetValue(); got != c.want {
			t.Errorf("%s: %v overruns, want %v", name, got, c.want)
		}
	}
}
