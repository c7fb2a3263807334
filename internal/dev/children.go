package dev

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/daemon"
	"github.com/roomd-dev/roomd/internal/dev/proc"
	"github.com/roomd-dev/roomd/internal/devfile"
)

const (
	// startPatience lets a host command download and compile a game.
	startPatience = 10 * time.Minute
	// slowStart is when the user is told what the wait is for.
	slowStart    = 3 * time.Second
	stopPatience = 15 * time.Second

	firstRespawn = 250 * time.Millisecond
	lastRespawn  = 5 * time.Second
	// steadyAfter is how long a child must stay ready for its back-off to start over.
	steadyAfter = 3 * time.Second
)

// fleet is the routers, or the hosts.
type fleet struct {
	children []*child
	ctx      context.Context // ends when they are to stop
	cancel   context.CancelFunc
	keepers  sync.WaitGroup
}

// child is a router or host, through all of its restarts.
type child struct {
	fleet   *fleet
	name    string
	command []string
	env     []string
	info    *daemon.Info // nil unless it is up
}

func newFleet() *fleet {
	ctx, cancel := context.WithCancel(context.Background())
	return &fleet{ctx: ctx, cancel: cancel}
}

func (f *fleet) add(name string, command, env []string) {
	f.children = append(f.children, &child{fleet: f, name: name, command: command, env: env})
}

func (f *fleet) up() (infos []daemon.Info) {
	for _, child := range f.children {
		if child.info != nil {
			infos = append(infos, *child.info)
		}
	}
	return infos
}

func (f *fleet) stop() {
	f.cancel()
	f.keepers.Wait()
}

// launch starts children for the first time, and waits until all are ready or one has failed.
func (c *Cluster) launch(ctx context.Context, children []*child) error {
	results := make(chan error, len(children))
	for _, child := range children {
		child.fleet.keepers.Go(func() {
			running, err := c.spawn(child)
			results <- err
			if err == nil {
				c.keep(child, running)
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
			return fmt.Errorf("start the dev cluster: %w", ctx.Err())
		}
	}
	return nil
}

// run is one life of a child.
type run struct {
	*proc.Process
	output *relay
}

// spawn starts a child and waits until it is ready.
func (c *Cluster) spawn(child *child) (run, error) {
	command := strings.Join(child.command, " ")
	output := c.console.relay(child.name)
	process, err := proc.Start(proc.Spec{
		Command: child.command, Env: child.env, Output: output,
		ReadyFile: c.folder.path("ready", child.name+".json"),
	})
	if err != nil {
		return run{}, fmt.Errorf("start %s: %w", child.name, err)
	}
	slow := time.AfterFunc(slowStart, func() {
		c.console.say("waiting for %s to be ready: %s", child.name, command)
		output.release()
	})
	defer slow.Stop()
	ctx, cancel := context.WithTimeoutCause(child.fleet.ctx, startPatience, fmt.Errorf("it was not ready after %s", startPatience))
	defer cancel()
	info, err := process.Ready(ctx)
	if err != nil {
		process.Kill()
		return run{}, fmt.Errorf("start %s with `%s`: %w%s", child.name, command, err, output.rest())
	}
	output.release()
	c.setInfo(child, &info)
	return run{process, output}, nil
}

// keep restarts a child whenever it dies, until its fleet stops.
func (c *Cluster) keep(child *child, running run) {
	ctx, delay := child.fleet.ctx, firstRespawn
	for {
		since := time.Now()
		if stopped := c.watch(child, running); stopped || c.config.NoRespawn {
			return
		}
		if time.Since(since) > steadyAfter {
			delay = firstRespawn
		}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
			delay = min(2*delay, lastRespawn)
			var err error
			if running, err = c.spawn(child); err == nil {
				break
			} else if ctx.Err() == nil {
				c.console.say("%v", err)
			}
		}
	}
}

// watch waits for a child to die, or stops it with its fleet and reports true.
func (c *Cluster) watch(child *child, running run) (stopped bool) {
	select {
	case <-child.fleet.ctx.Done():
		stopped = true
		if !running.Stop(stopPatience) {
			c.console.say("%s did not stop within %s, and was killed", child.name, stopPatience)
		}
	case <-running.Done():
	}
	c.setInfo(child, nil)
	running.output.flush()
	if stopped {
		return true
	}
	how, next := "stopped", "starting it again"
	if err := running.Wait(); err != nil {
		how = fmt.Sprintf("died (%v)", err)
	}
	if c.config.NoRespawn {
		next = "it stays down"
	}
	c.console.say("%s %s; %s", child.name, how, next)
	return false
}

func (c *Cluster) setInfo(child *child, info *daemon.Info) {
	c.mu.Lock()
	defer c.mu.Unlock()
	child.info = info
	if !c.published {
		return
	}
	if err := devfile.Write(c.folder.dir, c.file()); err != nil {
		c.console.say("%v", err)
	} else if info != nil {
		c.console.say("%s is back (pid %d)", child.name, info.PID)
	}
}
