package task

import "sync"

// Queue passes items from many senders, who never wait, to one receiver, who
// takes them in batches. It holds a bounded number of bytes.
type Queue[T any] struct {
	limit int
	ready Signal

	mu    sync.Mutex
	items []sized[T]
	bytes int
}

type sized[T any] struct {
	item T
	size int
}

// itemOverhead counts toward the limit for each item, so that empty ones are bounded too.
const itemOverhead = 64

// NewQueue makes a queue that takes items while it holds less than limit bytes.
func NewQueue[T any](limit int) *Queue[T] {
	return &Queue[T]{limit: limit, ready: NewSignal()}
}

// Push adds an item, or reports false if the queue is full.
func (q *Queue[T]) Push(item T, size int) bool {
	added := q.Add(item, size)
	if added {
		q.Wake()
	}
	return added
}

// Wake tells the receiver that there may be items.
func (q *Queue[T]) Wake() { q.ready.Raise() }

// Add is Push for an item that can wait for the next Push or Wake.
func (q *Queue[T]) Add(item T, size int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	full := q.bytes >= q.limit
	if !full {
		q.items = append(q.items, sized[T]{item, size + itemOverhead})
		q.bytes += size + itemOverhead
	}
	return !full
}

// Ready gives a value when there may be items to take.
func (q *Queue[T]) Ready() <-chan struct{} { return q.ready }

// Take appends the oldest items to batch, until they reach most bytes.
func (q *Queue[T]) Take(batch []T, most int) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, taken := 0, 0
	for ; n < len(q.items) && taken < most; n++ {
		batch = append(batch, q.items[n].item)
		taken += q.items[n].size
	}
	clear(q.items[:n])
	q.bytes -= taken
	if n == len(q.items) {
		q.items = q.items[:0]
	} else {
		q.items = q.items[n:]
		q.ready.Raise()
	}
	return batch
}
