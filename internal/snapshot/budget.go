package snapshot

import (
	"context"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// NATS cuts off a client for which 64 MiB wait, and a failover asks for
// thousands of logs at once. So a process bounds the bytes that it has in flight.
const (
	// readBytes grows by a third on the wire.
	readBytes = 4 * maxPayload
	// Small writes have a budget of their own, so that a room which stores each
	// tick does not wait behind a queue of large snapshots.
	largeWriteBytes = 2 * maxPayload
	smallWriteBytes = 4 << 20
	smallWrite      = 64 << 10
)

// Size is the most bytes that a log's entries are thought to have. Each read counts as that many.
type Size int

// The sizes.
const (
	Small   Size = smallWrite
	AnySize Size = maxPayload
)

// budget is a weighted semaphore that waits through package task. First come is first served.
type budget struct {
	mu      sync.Mutex
	free    int
	waiting []*share
}

type share struct {
	bytes   int
	granted task.Signal
}

// take waits until the bytes are free. Unless it fails, the caller must give them back.
func (b *budget) take(ctx context.Context, bytes int) error {
	b.mu.Lock()
	if len(b.waiting) == 0 && bytes <= b.free {
		b.free -= bytes
		b.mu.Unlock()
		return nil
	}
	mine := &share{bytes, task.NewSignal()}
	b.waiting = append(b.waiting, mine)
	b.mu.Unlock()
	if _, ok := task.Receive(ctx, mine.granted, task.Forever); ok {
		return nil
	}
	b.mu.Lock()
	if i := slices.Index(b.waiting, mine); i >= 0 {
		b.waiting, bytes = slices.Delete(b.waiting, i, i+1), 0
	}
	b.mu.Unlock()
	b.give(bytes)
	return ctx.Err()
}

func (b *budget) give(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.free += bytes; len(b.waiting) > 0 && b.waiting[0].bytes <= b.free; b.waiting = b.waiting[1:] {
		b.free -= b.waiting[0].bytes
		b.waiting[0].granted.Raise()
	}
}

// attempt makes one request once its bytes are free. Its time-out begins only then.
func (b *budget) attempt(ctx context.Context, bytes int, request func(context.Context) error) error {
	bytes = min(bytes, maxPayload)
	if err := b.take(ctx, bytes); err != nil {
		return err
	}
	defer b.give(bytes)
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return request(ctx)
}
