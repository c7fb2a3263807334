package local

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const (
	// startTimeout lets a host command download and compile a game.
	startTimeout = 10 * time.Minute
	// slowStart is how long to wait before printing which child is not ready.
	slowStart   = 3 * time.Second
	stopTimeout = 15 * time.Second

	firstRespawn = 250 * time.Millisecond
	lastRespawn  = 5 * time.Second
	// steadyAfter is how long a child must stay ready for its back-off to start over.
	steadyAfter = 3 * time.Second
)

// fleet is the routers, or the hosts.
type fleet struct {
	children []*member       // once the cluster has started, its lock guards this
	ctx      context.Context // ends when they are to stop
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// member is a router or host, through all of its restarts.
type member struct {
	fleet   *fleet
	name    string
	command []string
	args    []string // follow the command, and stay out of the log, since a URL may hold a secret
	env     []string
	socket  string          // the path of its link, or ""
	link    peers.Link      // or its port, on one of three machines
	inspect string          // the address of its Node inspector, or ""
	ctx     context.Context // ends when it is to stop
	cancel  context.CancelFunc
	retired atomic.Bool   // a newer build has replaced it
	info    *process.Info // nil unless it is up
	wasUp   bool
}

func newFleet() *fleet {
	ctx, cancel := context.WithCancel(context.Background())
	return &fleet{ctx: ctx, cancel: cancel}
}

func (f *fleet) add(name string, command, env []string) *member {
	ctx, cancel := context.WithCancel(f.ctx)
	added := &member{fleet: f, name: name, command: command, env: env, ctx: ctx, cancel: cancel}
	// Forget those that a reload has stopped.
	f.children = append(slices.DeleteFunc(f.children, func(m *member) bool { return m.ctx.Err() != nil && m.info == nil }), added)
	return added
}

func up(children []*member) (infos []process.Info) {
	for _, member := range children {
		if member.info != nil {
			infos = append(infos, *member.info)
		}
	}
	return infos
}

func (f *fleet) stop() {
	f.cancel()
	f.running.Wait()
}

// launch starts children for the first time, and waits until all are ready or one has failed.
func (c *Cluster) launch(ctx context.Context, children []*member) error {
	results := make(chan error, len(children))
	for _, member := range children {
		member.fleet.running.Go(func() {
			running, err := c.spawn(member)
			results <- err
			if err == nil {
				c.keepRunning(member, running)
			}
		})
	}
	for range children {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return fmt.Errorf("start the cluster: %w", ctx.Err())
		}
	}
	return nil
}

// run is one life of a child.
type run struct {
	*child.Process
	output *relay
}

// spawn starts a child and waits until it is ready.
func (c *Cluster) spawn(member *member) (run, error) {
	command := strings.Join(member.command, " ")
	output := c.console.relay(member.name)
	started, err := child.Start(child.Spec{
		Command: slices.Concat(member.command, member.args), Env: member.env, Output: output,
		ReadyFile: c.readyFile(member),
	})
	if err != nil {
		return run{}, fmt.Errorf("start %s: %w", member.name, err)
	}
	slow := time.AfterFunc(slowStart, func() {
		c.console.logf("waiting for %s to be ready: %s", member.name, command)
		output.release()
	})
	defer slow.Stop()
	ctx, cancel := context.WithTimeoutCause(member.ctx, startTimeout, fmt.Errorf("it was not ready after %s", startTimeout))
	defer cancel()
	info, err := started.Ready(ctx)
	if err != nil {
		started.Kill()
		c.removeFiles(member)
		return run{}, fmt.Errorf("start %s with `%s`: %w%s", member.name, command, err, output.rest())
	}
	output.release()
	c.setInfo(member, &info)
	return run{started, output}, nil
}

func (c *Cluster) readyFile(member *member) string {
	return c.folder.path("ready", member.name+".json")
}

// removeFiles cleans up after a child that has ended, whose name may never be used again.
func (c *Cluster) removeFiles(member *member) {
	_ = os.Remove(c.readyFile(member))
	if member.socket != "" {
		_ = os.Remove(member.socket)
	}
}

// keepRunning restarts a child whenever it dies, until it is stopped or retired.
func (c *Cluster) keepRunning(member *member, running run) {
	ctx, restarts := member.ctx, 0
	for {
		since := time.Now()
		if stopped := c.watch(member, running); stopped || !c.respawns(member) {
			return
		}
		if time.Since(since) > steadyAfter {
			restarts = 0
		}
		for {
			if !task.Sleep(ctx, task.Backoff{First: firstRespawn, Max: lastRespawn}.Pause(restarts)) {
				return
			}
			restarts++
			var err error
			if running, err = c.spawn(member); err == nil {
				break
			} else if ctx.Err() == nil {
				c.console.logf("%v", err)
			}
		}
	}
}

func (c *Cluster) respawns(member *member) bool { return !c.config.NoRespawn && !member.retired.Load() }

// watch waits for a child to die, or stops it when told to and reports true.
func (c *Cluster) watch(member *member, running run) (stopped bool) {
	select {
	case <-member.ctx.Done():
		stopped = true
		if !running.Stop(stopTimeout) {
			c.console.logf("%s did not stop within %s, and was killed", member.name, stopTimeout)
		}
	case <-running.Done():
	}
	c.removeFiles(member)
	c.setInfo(member, nil)
	running.output.flush()
	if stopped {
		return true
	}
	how, next := "stopped", "starting it again"
	if err := running.Wait(); err != nil {
		how = fmt.Sprintf("died (%v)", err)
	}
	if !c.respawns(member) {
		next = "it stays down"
	}
	c.console.logf("%s %s; %s", member.name, how, next)
	return false
}

func (c *Cluster) setInfo(member *member, info *process.Info) {
	c.mu.Lock()
	defer c.mu.Unlock()
	back := member.wasUp && info != nil
	member.info, member.wasUp = info, true
	if !c.published {
		return
	}
	if err := devfile.Write(c.folder.dir, c.file()); err != nil {
		c.console.logf("%v", err)
	} else if back {
		c.console.logf("%s is back (pid %d)", member.name, info.PID)
	}
}
