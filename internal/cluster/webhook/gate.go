package webhook

import (
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// gateFailures is how many failures in a row make a gate suspect the endpoint, and not the events.
const gateFailures = 3

var (
	downBackoff = task.Backoff{First: time.Second, Max: 30 * time.Second}
	// An endpoint that refuses some new events may accept the next, so that one does not wait long.
	refusedBackoff = task.Backoff{First: time.Second, Max: 2 * time.Second}
)

// gate keeps a dead endpoint from being tried once for each room. After gateFailures
// with no success between them, it admits one try at a time, with a pause after each.
type gate struct {
	inFlight int
	failures int // since the endpoint last accepted an event
	pauses   int // since then
	opens    time.Time
}

func (g *gate) admits(limit int) bool {
	if g.failures >= gateFailures {
		limit = 1
	}
	return g.inFlight < limit
}

func (g *gate) fail(now time.Time, pause time.Duration) {
	// Tries that fail together earn one pause.
	if g.failures++; g.failures >= gateFailures && !now.Before(g.opens) {
		g.opens = now.Add(pause)
		g.pauses++
	}
}

func (g *gate) reset() { *g = gate{inFlight: g.inFlight} }
