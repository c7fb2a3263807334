package link_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roomd-dev/roomd/internal/cluster/link"
)

func TestAFullQueueRefusesUntilSomethingIsTaken(t *testing.T) {
	q := link.NewQueue[string](1000)
	if !q.Push("small", 1) || !q.Push("larger than the limit", 5000) {
		t.Fatal("a queue under its limit refused an item")
	}
	if q.Push("refused", 1) {
		t.Fatal("a full queue took an item")
	}
	if got := q.Take(nil, 1<<20); !slices.Equal(got, []string{"small", "larger than the limit"}) {
		t.Fatalf("took %q", got)
	}
	if !q.Push("next", 1) {
		t.Fatal("an emptied queue refused an item")
	}
}

func TestEmptyItemsFillAQueueToo(t *testing.T) {
	q := link.NewQueue[int](1000)
	for n := 0; q.Push(n, 0); n++ {
		if n > 1000 {
			t.Fatal("the queue has no bound on empty items")
		}
	}
}

func TestAQueueStaysReadyUntilItsLastBatchIsTaken(t *testing.T) {
	q := link.NewQueue[int](1 << 20)
	for n := range 5 {
		q.Push(n, 1000)
	}
	var batches [][]int
	for len(q.Ready()) > 0 {
		<-q.Ready()
		batches = append(batches, q.Take(nil, 2000))
	}
	if !slices.EqualFunc(batches, [][]int{{0, 1}, {2, 3}, {4}}, slices.Equal) {
		t.Fatalf("the batches are %v", batches)
	}
}

func TestAQueueKeepsEachSendersOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const senders, each = 4, 2000
		type item struct{ sender, n int }
		q := link.NewQueue[item](1 << 30)
		var wg sync.WaitGroup
		defer wg.Wait()
		for sender := range senders {
			wg.Go(func() {
				for n := range each {
					q.Push(item{sender, n}, 10)
				}
			})
		}
		var next [senders]int
		for taken := 0; taken < senders*each; {
			<-q.Ready()
			for _, got := range q.Take(nil, 1000) {
				if got.n != next[got.sender] {
					t.Fatalf("sender %d's item %d came in place of %d", got.sender, got.n, next[got.sender])
				}
				next[got.sender]++
				taken++
			}
		}
	})
}

func TestAPulseFailsOnlyAfterAWholeSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pulse link.Pulse
		verdict := make(chan error, 1)
		go func() { verdict <- pulse.Watch(t.Context(), link.HostSilence) }()
		time.Sleep(time.Millisecond)
		for range 10 {
			time.Sleep(link.HostSilence - link.Heartbeat)
			pulse.Heard()
		}
		if len(verdict) > 0 {
			t.Fatalf("gaps shorter than the silence gave %v", <-verdict)
		}
		last := time.Now()
		err := <-verdict
		if quiet := time.Since(last); !errors.Is(err, link.ErrSilent) || quiet < link.HostSilence || quiet > link.HostSilence+link.Heartbeat {
			t.Fatalf("got %v after %s, want ErrSilent within a heartbeat after %s", err, quiet, link.HostSilence)
		}
	})
}

func TestAPulseThatIsCancelledBlamesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), link.HostSilence/2)
		defer cancel()
		if err := new(link.Pulse).Watch(ctx, link.HostSilence); err != nil {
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
		q, start, broken := link.NewQueue[int](1<<30), time.Now(), errors.New("broken")
		q.Push(1, link.BatchBytes)
		q.Push(2, 1)
		q.Push(3, 1)
		var got []batch
		err := link.Pump(t.Context(), q, func(items []int, heartbeat bool) error {
			if got = append(got, batch{time.Since(start), len(items), heartbeat}); len(got) == 4 {
				return broken
			}
			return nil
		})
		want := []batch{{0, 1, false}, {0, 2, false}, {link.Heartbeat, 0, true}, {2 * link.Heartbeat, 0, true}}
		if !errors.Is(err, broken) || !slices.Equal(got, want) {
			t.Fatalf("sent %v and got %v, want %v and the send's error", got, err, want)
		}
	})
}
