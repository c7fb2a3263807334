package task_test

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

func TestBackoffDoublesToItsLimit(t *testing.T) {
	b := task.Backoff{First: 10 * time.Millisecond, Max: 50 * time.Millisecond}
	for n, want := range map[int]time.Duration{0: b.First, 1: 2 * b.First, 2: 4 * b.First, 3: b.Max, 1000: b.Max} {
		if got := b.Pause(n); got != want {
			t.Errorf("pause %d is %s, want %s", n, got, want)
		}
		if got := b.Jittered(n); got < want/2 || got > want {
			t.Errorf("jittered pause %d is %s, want from half of %s to all", n, got, want)
		}
	}
}
