// Package webhook posts the cluster's events to the endpoints that operators have named.
//
// Each event goes to each endpoint at least once, unless it expires first or an operator
// skips it. A room's next event is sent only once the one before it has been accepted.
// An endpoint has its own worker and connections, and reads the event stream as any
// backend does, so a slow one holds up nothing else.
//
// Only the supervisor's router delivers, but two at once are safe: each keeps a room's
// order by itself, and stores only progress that it has seen, never behind what is stored.
//
// schedule.go, gate.go and mark.go decide; worker.go and progress.go act.
package webhook

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// followEvery is how long a change of supervisor, or the end of a worker, may go unnoticed.
const followEvery = 250 * time.Millisecond

// Config is what delivery works with.
type Config struct {
	Store  *presence.Store
	Cache  *presence.Cache
	Events *snapshot.Store
	// Changed is raised when the cache shows a change to an endpoint.
	Changed task.Signal
	// Elected reports whether this router is the one to deliver.
	Elected func() bool
	// Tried counts a request.
	Tried func(accepted bool)
	Log   *slog.Logger
}

// running is the worker of one endpoint.
type running struct {
	settings *clusterpb.Webhook
	stop     context.CancelFunc
	ended    context.Context
}

// Run delivers while this router is elected, until ctx ends.
//
// When an operator changes an endpoint, its worker saves its progress and a new one
// takes over. That one begins with no back-off, so a repair shows at once.
func Run(ctx context.Context, cfg Config) {
	var group sync.WaitGroup
	defer group.Wait()
	workers := map[string]running{}
	for ; ctx.Err() == nil; task.Receive(ctx, cfg.Changed, followEvery) {
		var hooks map[string]*clusterpb.Webhook
		if cfg.Elected() {
			hooks = cfg.Cache.Webhooks()
		}
		for name, w := range workers {
			if w.ended.Err() != nil {
				delete(workers, name)
			} else if !proto.Equal(w.settings, settings(hooks[name])) {
				w.stop()
			}
		}
		for name, hook := range hooks {
			if _, found := workers[name]; found {
				continue
			}
			workerCtx, stop := context.WithCancel(ctx)
			ended, end := context.WithCancel(context.Background())
			workers[name] = running{settings(hook), stop, ended}
			group.Go(func() {
				defer end()
				defer stop()
				serve(workerCtx, cfg, name)
			})
		}
	}
}

// settings is the part of a record that operators write.
func settings(hook *clusterpb.Webhook) *clusterpb.Webhook {
	if hook = proto.CloneOf(hook); hook != nil {
		hook.Cursor, hook.Ahead, hook.Status = "", nil, nil
	}
	return hook
}

// serve runs a worker, once the stores let one begin.
func serve(ctx context.Context, cfg Config, name string) {
	cfg.Log = cfg.Log.With("webhook", name)
	for wait := range downBackoff.Attempts(ctx) {
		w, err := resume(ctx, cfg, name)
		if err == nil {
			w.run(ctx)
			return
		}
		if ctx.Err() == nil {
			cfg.Log.Warn("cannot begin delivery to a webhook", "error", err)
		}
		wait()
	}
}
