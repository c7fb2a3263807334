package process

import (
	"testing"
	"time"
)

// until returns how long a load takes to change the number of threads, or an hour.
func (t *threads) until(share float64, late bool) (took time.Duration) {
	for was := t.single; t.single == was && took < time.Hour; took += threadsEvery {
		t.observe(share, late)
	}
	return took
}

func TestThreadsFollowTheLoad(t *testing.T) {
	var th threads
	for i, step := range []struct {
		share float64
		late  bool
		want  time.Duration
	}{
		{0.5, false, time.Hour},
		{0.3, false, 2 * time.Second},
		{0.7, false, threadsEvery},
		{0.3, false, 4 * time.Second},
		{0.3, true, threadsEvery},
		{0.3, false, 8 * time.Second},
		{0.5, false, time.Hour},
		{0.7, false, threadsEvery},
		{0.3, false, 2 * time.Second},
	} {
		if got := th.until(step.share, step.late); got != step.want {
			t.Fatalf("step %d: the threads changed after %s, want %s", i, got, step.want)
		}
	}
}
