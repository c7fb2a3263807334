package task

import (
	"context"
	"crypto/rand"
	"iter"
	"time"
)

// Backoff is a pause between attempts that doubles from First to Max.
type Backoff struct{ First, Max time.Duration }

// Pause is the length of pause n, counted from 0.
func (b Backoff) Pause(n int) time.Duration { return min(b.First<<min(n, 20), b.Max) }

// Jittered is a random time from half of Pause to all of it, so that many callers do not retry together.
func (b Backoff) Jittered(n int) time.Duration {
	var random [1]byte
	_, _ = rand.Read(random[:]) // the one source that a simulation can seed
	pause := b.Pause(n)
	return pause/2 + pause*time.Duration(random[0])/512
}

// Attempts yields until ctx ends, at least once. Each value sleeps for the next
// jittered pause: call it after an attempt that has failed.
func (b Backoff) Attempts(ctx context.Context) iter.Seq[func()] {
	return func(yield func(func()) bool) {
		n := 0
		wait := func() {
			Sleep(ctx, b.Jittered(n))
			n++
		}
		for yield(wait) && ctx.Err() == nil {
			continue
		}
	}
}
