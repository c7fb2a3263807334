package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTheCheckTellsALeakFromNoise(t *testing.T) {
	for _, c := range []struct {
		name   string
		during func(i int64) int64
		end    int64
		want   string
	}{
		{"steady", func(i int64) int64 { return 100 + i%7*10 }, 53, ""},
		{"slow to fill", func(i int64) int64 { return min(50+i*10, 300) }, 50, ""},
		{"one spike", func(i int64) int64 { return 100 + 5000*(i/119) }, 50, ""},
		{"rising until the load stops", func(i int64) int64 { return 100 + 2*i }, 50, "did not level off"},
		{"too slow a leak to show under load", func(int64) int64 { return 100 }, 54, "did not return"},
	} {
		at := func(value int64) sample { return sample{{name: "goroutines", value: value, mayKeep: 3, noise: 30}} }
		h := history{start: at(50), end: at(c.end)}
		for i := range int64(samples) {
			h.during = append(h.during, at(c.during(i)))
		}
		if got := fmt.Sprint(h.levelled(), returned(h.start, h.end)); !strings.Contains(got, c.want) || (got == "<nil> <nil>") != (c.want == "") {
			t.Errorf("%s: got %s, want %q", c.name, got, c.want)
		}
	}
}

func TestARunInWhichLittleHappenedFails(t *testing.T) {
	if err := (history{}).levelled(); err == nil {
		t.Error("a run with no samples levelled off")
	}
	for missing, name := range countNames {
		var c counts
		for what := range c {
			c[what].Store(1000)
		}
		if err := c.enough(time.Minute); err != nil {
			t.Fatal(err)
		}
		c[missing].Store(0)
		if err := c.enough(time.Minute); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("with no %s: %v", name, err)
		}
	}
}
