// Package link joins routers to hosts, with one gRPC stream for each pair.
//
// It holds what both ends share, and the router's end, a [Pool]. A link that
// falls silent or overflows is broken and dialled again; nothing on it is ever
// repeated, since a new one starts from the host's full report.
package link

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// Heartbeat is the longest that either end stays quiet.
	Heartbeat = 250 * time.Millisecond
	// HostSilence is how long a router bears with a quiet host.
	HostSilence = 2 * time.Second
	// RouterSilence is how long a host bears with a quiet router. It must stay below
	// the time that a room gives an external authority to answer.
	RouterSilence = 5 * time.Second

	// Backlog is how many bytes may wait for a link before it is broken.
	Backlog = 256 << 20
	// BatchBytes is where a batch is cut. Its last item may take it past that.
	BatchBytes = 1 << 20
	// MaxMessage is the largest batch that either end takes.
	MaxMessage = Backlog
	// Window is gRPC's flow-control window. Fixing it also stops gRPC's bandwidth pings.
	Window = 4 << 20

	// IncarnationHeader names the incarnation that the router means to reach.
	IncarnationHeader = "roomd-incarnation"
)

// Reasons for breaking a link.
var (
	ErrSilent   = errors.New("the other end fell silent")
	ErrOverflow = errors.New("the other end fell too far behind")
)

// Pulse notices when the other end falls silent.
type Pulse struct{ heard atomic.Bool }

// Heard notes a sign of life.
func (p *Pulse) Heard() { p.heard.Store(true) }

// Watch returns ErrSilent once nothing has been heard for the given time. It
// counts heartbeats rather than time, so that this process's own pause is not
// held against the other.
func (p *Pulse) Watch(ctx context.Context, silence time.Duration) error {
	for quiet := time.Duration(0); quiet < silence; {
		if !task.Sleep(ctx, Heartbeat) {
			return nil
		}
		if quiet += Heartbeat; p.heard.Swap(false) {
			quiet = 0
		}
	}
	return ErrSilent
}

// Pump sends what is queued, in batches, until ctx ends or send fails. Every
// heartbeat it sends a batch even if that is empty.
func Pump[T any](ctx context.Context, queue *Queue[T], send func(items []T, heartbeat bool) error) error {
	var items []T
	for beat := time.Now().Add(Heartbeat); ; {
		if task.Receive(ctx, queue.Ready(), time.Until(beat)); ctx.Err() != nil {
			return nil
		}
		runtime.Gosched() // others that were woken with the first sender are about to add to the batch
		now := time.Now()
		heartbeat := !now.Before(beat)
		if heartbeat {
			beat = now.Add(Heartbeat)
		}
		if items = queue.Take(items[:0], BatchBytes); len(items) == 0 && !heartbeat {
			continue
		}
		if err := send(items, heartbeat); err != nil {
			return err
		}
		clear(items)
	}
}
