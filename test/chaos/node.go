package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/roomd-dev/roomd/internal/process/child"
)

// role is what a node is. A node's name is its role and a number.
type role string

const (
	etcdNode   role = "etcd"
	natsNode   role = "nats"
	routerNode role = "router"
	hostNode   role = "host"
	serverNode role = "server" // an external authority
	// These two are groups of bots inside the run's own process: they have links, and no process.
	playersNode role = "players"
	mastersNode role = "masters"
)

// node is a process that comes back under the same name, addresses and data.
type node struct {
	name string
	role role
	spec child.Spec
	// addr is where it listens for clients, and proxies lead to all of its ports.
	addr    string
	proxies []*proxy
	// data is a store's folder.
	data string
	// busy is set while a fault has the node.
	busy atomic.Bool
	runs atomic.Int32

	mu           sync.Mutex
	process      *child.Process
	exitExpected bool // the run has asked the process to end
}

// start starts the node's next run. If that exits unexpectedly, it calls crashed.
func (n *node) start(watchers *sync.WaitGroup, crashed func(error)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.data != "" {
		if err := os.RemoveAll(leadFile(n.data)); err != nil {
			return err
		}
	}
	fmt.Fprintf(n.spec.Output, "--- run %d\n", n.runs.Add(1))
	process, err := child.Start(n.spec)
	if err != nil {
		return fmt.Errorf("start %s: %w", n.name, err)
	}
	n.process, n.exitExpected = process, false
	watchers.Go(func() {
		err := process.Wait()
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.process == process && !n.exitExpected {
			crashed(errors.Join(fmt.Errorf("%s ended by itself", n.name), err))
		}
	})
	for _, d := range n.proxies {
		if err := d.open(); err != nil {
			return err
		}
	}
	return nil
}

// expectExit returns the process, whose exit from now on does not count as a crash.
func (n *node) expectExit() *child.Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.exitExpected = true
	return n.process
}

// kill is kill -9. Dials are then refused, as they would be with no proxy.
func (n *node) kill() {
	if process := n.expectExit(); process != nil {
		process.Kill()
	}
	for _, d := range n.proxies {
		d.close()
	}
}

// pid is 0 unless a process is running.
func (n *node) pid() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		return 0
	}
	select {
	case <-n.process.Done():
		return 0
	default:
		return n.process.PID()
	}
}

func (n *node) leads() bool {
	_, err := os.Stat(leadFile(n.data))
	return n.data != "" && err == nil
}

// awaitEnd reports whether the process ended before ctx did.
func awaitEnd(ctx context.Context, process *child.Process) bool {
	select {
	case <-process.Done():
		return true
	case <-ctx.Done():
		return false
	}
}
