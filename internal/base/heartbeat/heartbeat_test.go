package heartbeat_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const timeout = 2 * time.Second

func TestAMonitorFailsOnlyAfterAWholeSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var monitor heartbeat.Monitor
		verdict := make(chan error, 1)
		go func() { verdict <- monitor.Watch(t.Context(), timeout) }()
		time.Sleep(time.Millisecond)
		for range 10 {
			time.Sleep(timeout - heartbeat.Interval)
			monitor.Received()
		}
		if len(verdict) > 0 {
			t.Fatalf("gaps shorter than the silence gave %v", <-verdict)
		}
		last := time.Now()
		err := <-verdict
		if quiet := time.Since(last); !errors.Is(err, heartbeat.ErrSilent) || quiet < timeout || quiet > timeout+heartbeat.Interval {
			t.Fatalf("got %v after %s, want ErrSilent within a heartbeat after %s", err, quiet, timeout)
		}
	})
}

func TestAMonitorThatIsCancelledBlamesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), timeout/2)
		defer cancel()
		if err := new(heartbeat.Monitor).Watch(ctx, timeout); err != nil {
			t.Fatal(err)
		}
	})
}

func TestPumpSendsItemsAtOnceAndHeartbeatsWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type batch struct {
			at        time.Duration
			items     int
			heartbeat bool
		}
		q, start, broken := task.NewQueue[int](1<<30), time.Now(), errors.New("broken")
		q.Push(1, 1<<20)
		q.Push(2, 1)
		q.Push(3, 1)
		var got []batch
		err := heartbeat.Pump(t.Context(), q, func(items []int, heartbeat bool) error {
			if got = append(got, batch{time.Since(start), len(items), heartbeat}); len(got) == 4 {
				return broken
			}
			return nil
		})
		want := []batch{{0, 1, false}, {0, 2, false}, {heartbeat.Interval, 0, true}, {2 * heartbeat.Interval, 0, true}}
		if !errors.Is(err, broken) || !slices.Equal(got, want) {
			t.Fatalf("sent %v and got %v, want %v and the send's error", got, err, want)
		}
	})
}
