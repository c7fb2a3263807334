package snapshot

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"
)

// backoff yields until ctx ends, at least once. Each value waits a little
// longer than the last, for an attempt that has failed.
func backoff(ctx context.Context) iter.Seq[func()] {
	return func(yield func(func()) bool) {
		pause := 10 * time.Millisecond
		wait := func() {
			sleep(ctx, pause/2+rand.N(pause/2))
			pause = min(2*pause, 500*time.Millisecond)
		}
		for yield(wait) && ctx.Err() == nil {
			continue
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
