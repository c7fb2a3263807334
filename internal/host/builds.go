package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/host/node"
)

const (
	// buildLinger is how long a build that nothing uses keeps running. A room that is being restarted or given back finds it still there.
	buildLinger = 500 * time.Millisecond
	// failureLinger is the same for one that does not start. No room is given to the host on that build meanwhile.
	failureLinger = 10 * time.Second
	// doubtTime is long enough for a room that has hung to start again alone, and to hang there.
	doubtTime = 5 * node.TurnLimit
)

var buildRetry = task.Backoff{First: 250 * time.Millisecond, Max: 10 * time.Second}

// builds is the deployed builds that a host runs: each game's current one, so
// that no room waits for Node to start, and any other that a room is on.
type builds struct {
	agent *Agent

	mu      sync.Mutex
	held    map[string]*heldBuild
	current []*heldBuild
}

type heldBuild struct {
	id      string
	stop    context.CancelFunc
	started chan struct{}
	// The builds' lock guards these.
	users   int
	build   *node.Build
	failure error
	inDoubt bool
}

// follow holds the current builds, and lets go of those that were.
func (b *builds) follow(all deployment.All) {
	b.mu.Lock()
	defer b.mu.Unlock()
	were := b.current
	b.current = nil
	for _, d := range all {
		b.current = append(b.current, b.hold(deployment.Current(d).GetId()))
	}
	for _, h := range were {
		b.release(h)
	}
}

// await returns a build once it has started, and holds it until ctx ends. If it
// does not start, the supervisor learns so from the host's status, and takes the room away.
func (b *builds) await(ctx context.Context, id string) (*node.Build, error) {
	if b.agent.cfg.Node == nil {
		return nil, errors.New(b.agent.cfg.NoNode)
	}
	b.mu.Lock()
	h := b.hold(id)
	b.mu.Unlock()
	context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.release(h)
	})
	select {
	case <-h.started:
		return h.build, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hold is called with the lock held.
func (b *builds) hold(id string) *heldBuild {
	h := b.held[id]
	if h == nil {
		ctx, stop := context.WithCancel(b.agent.roomsCtx)
		h = &heldBuild{id: id, stop: stop, started: make(chan struct{})}
		b.held[id] = h
		b.agent.running.Go(ctx, func() { b.run(ctx, h) })
	}
	h.users++
	return h
}

// release is called with the lock held.
func (b *builds) release(h *heldBuild) {
	if h.users--; h.users > 0 {
		return
	}
	linger := buildLinger
	if h.failure != nil {
		linger = failureLinger
	}
	time.AfterFunc(linger, func() {
		b.update(func() {
			if h.users == 0 && b.held[h.id] == h {
				delete(b.held, h.id)
				h.stop()
			}
		})
	})
}

// run keeps trying to start a build, and stops it when ctx ends.
func (b *builds) run(ctx context.Context, h *heldBuild) {
	log := b.agent.cfg.Log.With("build", h.id)
	for attempt := 0; ; attempt++ {
		var build *node.Build
		bundle, err := b.agent.logs.Bundle(ctx, h.id)
		if err == nil {
			build, err = b.agent.cfg.Node.Load(ctx, bundle, log)
		}
		if err == nil {
			defer build.Close()
			b.update(func() { h.build, h.failure = build, nil })
			close(h.started)
			b.reportFirstCrash(ctx, h)
			<-ctx.Done()
		}
		if ctx.Err() != nil {
			return
		}
		if attempt == 0 {
			log.Error("a deployed build does not start here; trying again", "error", err)
		}
		b.update(func() { h.failure = err })
		if !task.Sleep(ctx, buildRetry.Pause(attempt)) {
			return
		}
	}
}

// reportFirstCrash holds up a rollout until the crash can have become a failure. Later ones do not, or a player could keep it waiting.
func (b *builds) reportFirstCrash(ctx context.Context, h *heldBuild) {
	select {
	case <-h.build.Blamed():
		b.update(func() { h.inDoubt = true })
		task.Sleep(ctx, doubtTime)
		b.update(func() { h.inDoubt = false })
	case <-ctx.Done():
	}
}

// update makes a change under the lock, and then sends routers the host's status.
func (b *builds) update(change func()) {
	b.mu.Lock()
	change()
	b.mu.Unlock()
	b.agent.mu.Lock()
	defer b.agent.mu.Unlock()
	b.agent.sendStatus()
}

func (b *builds) status() (all []*clusterpb.BuildStatus) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.held)) {
		if h := b.held[id]; h.failure != nil {
			all = append(all, &clusterpb.BuildStatus{Id: id, Error: limits.CutReason(h.failure.Error())})
		} else if h.build != nil {
			all = append(all, &clusterpb.BuildStatus{Id: id, InDoubt: h.inDoubt})
		}
	}
	return all
}
