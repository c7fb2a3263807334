package local

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/watch"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// reloader replaces the hosts whenever the game's source or program changes. The new hosts
// start beside the old ones, so a build that fails costs the match nothing.
type reloader struct {
	*Cluster
	watcher *watch.Watcher
	asked   task.Signal

	current  []*member // the hosts of the newest build that started
	sources  []string
	attempts int          // in production it goes on from the last run, so that a `wait` room finds its host's name
	reloads  atomic.Int32 // the attempts that succeeded
}

const (
	// maxServeHosts bounds the hosts of all builds together.
	maxServeHosts = 16
	// programPoll is long enough for a copy that is under way to show.
	programPoll = 500 * time.Millisecond
)

// newReloader is called before the first build, so that a save during it counts.
func (c *Cluster) newReloader() *reloader {
	r, options := &reloader{Cluster: c, asked: task.NewSignal()}, watch.Options{Ignore: []string{c.folder.dir}, Match: isGoSource}
	if c.config.Production != nil {
		options = watch.Options{Every: programPoll}
		if data, err := os.ReadFile(r.attemptsFile()); err == nil {
			_ = json.Unmarshal(data, &r.attempts) // only the hosts' names rest on it
		}
	}
	r.watcher = watch.New(options)
	return r
}

func (r *reloader) attemptsFile() string { return ServePath(r.folder.dir, "replacements.json") }

// suffix ends the names of the newest hosts.
func (r *reloader) suffix() string {
	if r.attempts == 0 {
		return ""
	}
	return fmt.Sprintf(".%d", r.attempts+1)
}

// ReplaceHosts runs the host command again, as if its program had changed. It needs Config.Watch.
func (c *Cluster) ReplaceHosts() { c.reloader.asked.Raise() }

// start reloads from now until the cluster stops.
func (r *reloader) start() {
	r.current = slices.Clone(r.hosts.children)
	r.upkeep.Go(r.run)
}

func (r *reloader) run(ctx context.Context) {
	r.findSources(ctx)
	r.upkeep.Go(func(ctx context.Context) {
		for changed := r.watcher.Wait(ctx); changed != nil; changed = r.watcher.Wait(ctx) {
			r.console.logf("%s changed; starting the new build", filepath.Base(changed[0]))
			r.asked.Raise()
		}
	})
	for _, again := task.Receive(ctx, r.asked, task.Forever); again; {
		buildCtx, abandon := context.WithCancel(ctx)
		var build sync.WaitGroup
		build.Go(func() {
			r.reload(buildCtx)
			r.findSources(buildCtx)
		})
		// A build that never becomes ready must not hold up the save that fixes it.
		_, again = task.Receive(ctx, r.asked, task.Forever)
		abandon()
		build.Wait()
	}
}

// findSources watches what `go run` builds from. For any other command it
// watches the Go source under the working folder, and the command's own file.
func (r *reloader) findSources(ctx context.Context) {
	command := r.config.HostCommand
	if r.config.Production != nil {
		if program, err := exec.LookPath(command[0]); err == nil {
			r.watcher.Set([]string{program})
		}
		return
	}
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
func (r *reloader) reload(buildCtx context.Context) {
	began := time.Now()
	if running := len(r.File().Hosts); r.config.Production != nil && running+r.config.Hosts > maxServeHosts {
		r.console.logf("the new build is not started, since %d hosts run already: drain the old ones, and send SIGHUP", running)
		return
	}
	r.attempts++
	var started []process.Info
	next, err := r.addHosts(r.suffix())
	if err == nil {
		started, err = r.launchNext(buildCtx, next)
	}
	if err != nil {
		if buildCtx.Err() == nil {
			r.console.logf("%v\nthe old build plays on", err)
		}
		r.retire(next)
		return
	}
	names := make([]string, len(started))
	for i, host := range started {
		names[i] = fmt.Sprintf("%s (pid %d)", host.Name, host.PID)
	}
	r.console.logf("the new build is ready after %.1fs, as %s", time.Since(began).Seconds(), strings.Join(names, ", "))
	r.reloads.Add(1)
	if r.config.Production != nil {
		if err := devfile.WriteJSON(r.attemptsFile(), r.attempts); err != nil {
			r.console.logf("%v", err)
		}
	}
	r.retire(r.current)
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
