package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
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
	// A machine has one of each store, a router and hosts as its parts.
	machineNode role = "machine"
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
	sockets sockets // of those who dial it
	// data is a store's folder.
	data string
	// busy is set while a fault has the node.
	busy atomic.Bool
	// machine is the one that has the node among its parts, if any does.
	machine *node
	parts   []*node
	// findPID is set if the run does not start the process itself.
	findPID func() int

	mu           sync.Mutex
	runs         int
	process      *child.Process
	exitExpected bool // the run has asked the process to end
}

func (n *node) include(part *node) { n.parts, part.machine = append(n.parts, part), n }
func (n *node) withParts() []*node { return append([]*node{n}, n.parts...) }
func (n *node) isBusy() bool       { return n.busy.Load() }

// start starts the node's next run. If that exits unexpectedly, it calls crashed.
func (n *node) start(watchers *sync.WaitGroup, crashed func(error)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.data != "" {
		if err := os.RemoveAll(leadFile(n.data)); err != nil {
			return err
		}
	}
	n.runs++
	fmt.Fprintf(n.spec.Output, "--- run %d\n", n.runs)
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
	if n.findPID != nil {
		return n.findPID()
	}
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

// leads lists what the node or its parts take themselves for the leader of: etcd, and streams by name.
func (n *node) leads() (led []string) {
	for _, part := range n.withParts() {
		if part.data != "" {
			text, _ := os.ReadFile(leadFile(part.data)) // there is none at first
			led = append(led, strings.Fields(string(text))...)
		}
	}
	return led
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
