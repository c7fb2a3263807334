package local

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/watch"
	"github.com/roomd-dev/roomd/internal/process"
)

// reloader replaces the hosts whenever the game's source is saved. The new hosts
// start beside the old ones, so a build that fails costs the match nothing.
type reloader struct {
	*Cluster
	watcher *watch.Watcher
	running sync.WaitGroup

	current  []*member // the hosts of the newest build that started
	sources  []string
	attempts int
	reloads  atomic.Int32 // the attempts that succeeded
}

// newReloader is called before the first build, so that a save during it counts.
func (c *Cluster) newReloader() *reloader {
	return &reloader{Cluster: c, watcher: watch.New(watch.Options{Ignore: []string{c.folder.dir}, Match: isGoSource})}
}

// start reloads from now until stop is called. It outlives ctx.
func (r *reloader) start(ctx context.Context) (stop func()) {
	r.current = slices.Clone(r.hosts.children)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.running.Go(func() { r.run(ctx) })
	return func() {
		cancel()
		r.running.Wait()
	}
}

func (r *reloader) run(ctx context.Context) {
	r.findSources(ctx)
	for changed := r.watcher.Wait(ctx); changed != nil; {
		r.console.logf("%s changed; starting the new build", filepath.Base(changed[0]))
		buildCtx, abandon := context.WithCancel(ctx)
		var build sync.WaitGroup
		build.Go(func() {
			r.reload(ctx, buildCtx)
			r.findSources(buildCtx)
		})
		// A build that never becomes ready must not hold up the save that fixes it.
		changed = r.watcher.Wait(ctx)
		abandon()
		build.Wait()
	}
}

// findSources watches what `go run` builds from. For any other command it
// watches the Go source under the working folder, and the command's own file.
func (r *reloader) findSources(ctx context.Context) {
	command := r.config.HostCommand
	if isGoRun(command) {
		if sources, err := goSources(ctx, command); err == nil {
			// Keep those that have dropped out: a syntax error can hide a package's imports.
			r.sources = slices.Compact(slices.Sorted(slices.Values(append(r.sources, sources...))))
		}
	}
	if len(r.sources) == 0 {
		r.sources = []string{"./..."}
		if program, err := exec.LookPath(command[0]); err == nil {
			r.sources = append(r.sources, program)
		}
	}
	r.watcher.Set(r.sources)
}

// reload starts new hosts, unless buildCtx ends first, and retires the old ones.
func (r *reloader) reload(ctx, buildCtx context.Context) {
	began := time.Now()
	r.attempts++
	next := r.addHosts(fmt.Sprintf(".%d", r.attempts+1))
	started, err := r.launchNext(buildCtx, next)
	if err != nil {
		if buildCtx.Err() == nil {
			r.console.logf("%v\nthe old build plays on", err)
		}
		r.retire(ctx, next)
		return
	}
	names := make([]string, len(started))
	for i, host := range started {
		names[i] = fmt.Sprintf("%s (pid %d)", host.Name, host.PID)
	}
	r.console.logf("the new build is ready after %.1fs, as %s", time.Since(began).Seconds(), strings.Join(names, ", "))
	r.reloads.Add(1)
	r.retire(ctx, r.current)
	r.current = next
}

// launchNext starts hosts, and waits until the routers would place rooms on them.
func (r *reloader) launchNext(ctx context.Context, next []*member) (started []process.Info, err error) {
	if err := r.launchHosts(ctx, next); err != nil {
		return nil, err
	}
	r.mu.Lock()
	routers, started := up(r.routers.children), up(next)
	r.mu.Unlock()
	if len(started) < len(next) {
		return nil, errDiedAtOnce
	}
	return started, r.awaitListed(ctx, routers, started)
}
