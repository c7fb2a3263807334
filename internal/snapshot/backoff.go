package snapshot

import (
	"context"
	"crypto/rand"
	"iter"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// backoff yields until ctx ends, at least once. Each value waits a little
// longer than the last, for an attempt that has failed.
func backoff(ctx context.Context) iter.Seq[func()] {
	return func(yield func(func()) bool) {
		pause := 10 * time.Millisecond
		wait := func() {
			var jitter [1]byte
			_, _ = rand.Read(jitter[:]) // the one source that a simulation can seed
			task.Sleep(ctx, pause/2+pause*time.Duration(jitter[0])/512)
			pause = min(2*pause, 500*time.Millisecond)
		}
		for yield(wait) && ctx.Err() == nil {
			continue
		}
	}
}
