// Package heartbeat keeps the two ends of a stream aware of each other: one
// sends at least every [Interval], and the other notices when it stops.
package heartbeat

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// Interval is the longest that a [Pump] goes without sending.
	Interval = 250 * time.Millisecond
	// batchBytes is where a batch is cut. Its last item may take it past that.
	batchBytes = 1 << 20
)

// ErrSilent means that nothing was received in time.
var ErrSilent = errors.New("the other end fell silent")

// Monitor notices when the other end stops sending. It counts intervals rather
// than time, so that a pause of this process does not count as the other's silence.
type Monitor struct{ missed atomic.Int32 }

// Received records that something arrived from the other end.
func (m *Monitor) Received() { m.missed.Store(0) }

// Watch returns ErrSilent once nothing has been received for the time-out, and nil if ctx ends first.
func (m *Monitor) Watch(ctx context.Context, timeout time.Duration) error {
	return m.WatchEvery(ctx, Interval, timeout, func() {})
}

// WatchEvery is Watch with another interval. It calls tick after each one that is within the time-out.
func (m *Monitor) WatchEvery(ctx context.Context, interval, timeout time.Duration, tick func()) error {
	for task.Sleep(ctx, interval) {
		// The first interval counted may have begun before the last frame.
		if time.Duration(m.missed.Add(1)-1)*interval >= timeout {
			return ErrSilent
		}
		tick()
	}
	return nil
}

// Pump sends what is queued, in batches, until ctx ends or send fails. Every
// Interval it sends a batch even if that is empty, with due set.
func Pump[T any](ctx context.Context, queue *task.Queue[T], send func(items []T, due bool) error) error {
	return PumpWithin(ctx, queue, func() time.Duration { return Interval }, send)
}

// PumpWithin is Pump, but also sends an empty batch whenever it has sent nothing for as long as most says.
func PumpWithin[T any](ctx context.Context, queue *task.Queue[T], most func() time.Duration, send func(items []T, due bool) error) error {
	var items []T
	for next, sent := time.Now().Add(Interval), time.Now(); ; {
		latest := sent.Add(most())
		if task.Receive(ctx, queue.Ready(), min(time.Until(next), time.Until(latest))); ctx.Err() != nil {
			return nil
		}
		runtime.Gosched() // others that were woken with the first sender are about to add to the batch
		now := time.Now()
		due := !now.Before(next)
		if due {
			next = now.Add(Interval)
		}
		if items = queue.Take(items[:0], batchBytes); len(items) == 0 && !due && now.Before(latest) {
			continue
		}
		sent = now
		if err := send(items, due); err != nil {
			return err
		}
		clear(items)
	}
}
