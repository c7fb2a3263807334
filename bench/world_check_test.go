package main

import (
	"strings"
	"testing"
)

func TestAWorldWhoseWorkloadIsOffFails(t *testing.T) {
	view := func(entities, moved int, farthest, score float64) sightings {
		var s sighting
		for i := range entities {
			s.After = append(s.After, point{X: farthest - float64(i)})
		}
		s.Before, s.Own.Score = s.After[moved:], score
		return sightings{s}
	}
	if err := view(312, 46, 594, 9).check(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, want string
		seen       sightings
	}{
		{"nothing decoded", "entities in view", nil},
		{"small views", "entities in view", view(250, 46, 594, 9)},
		{"no drifters", "moves or shows", view(312, 15, 594, 9)},
		{"no hysteresis", "farthest", view(312, 46, 540, 9)},
		{"never hidden", "farthest", view(312, 46, 700, 9)},
		{"nothing eaten", "score", view(312, 46, 594, 0)},
	} {
		if err := c.seen.check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error about %q", c.name, err, c.want)
		}
	}
}
