package task_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/roomd-dev/roomd/internal/base/task"
)

func TestAFullQueueRefusesUntilSomethingIsTaken(t *testing.T) {
	q := task.NewQueue[string](1000)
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
	q := task.NewQueue[int](1000)
	for n := 0; q.Push(n, 0); n++ {
		if n > 1000 {
			t.Fatal("the queue has no bound on empty items")
		}
	}
}

func TestAQueueStaysReadyUntilItsLastBatchIsTaken(t *testing.T) {
	q := task.NewQueue[int](1 << 20)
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
		q := task.NewQueue[item](1 << 30)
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
