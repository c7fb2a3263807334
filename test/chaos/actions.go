package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

// exclusive keeps other faults off the node and its parts meanwhile.
func exclusive(act action) action {
	return func(r *run, f fault, n *node, began func(string, *node)) {
		for _, part := range n.withParts() {
			if !part.busy.CompareAndSwap(false, true) {
				return
			}
			defer part.busy.Store(false)
		}
		act(r, f, n, began)
	}
}

func kill(r *run, f fault, n *node, began func(string, *node)) {
	for _, part := range n.withParts() {
		part.kill()
	}
	began("kill", nil)
	<-f.over.Done()
	r.fail(r.start(n))
}

// powerOff kills a machine, and tells nobody: its connections and ports stay silent until it is back.
func powerOff(r *run, f fault, n *node, began func(string, *node)) {
	repair, ok := r.network.harm(link{a: n}, damage{silent: true})
	if !ok {
		return
	}
	for _, part := range n.parts {
		part.expectExit().Kill()
	}
	began("power off", nil)
	<-f.over.Done()
	for _, part := range n.parts {
		part.kill()
	}
	repair()
	r.fail(r.start(n))
}

// terminate sends SIGTERM, which drains a host or a server, and starts the node again when it has ended.
func terminate(r *run, _ fault, n *node, began func(string, *node)) {
	process := n.expectExit()
	r.fail(cluster.Signal(process.PID(), syscall.SIGTERM))
	began("terminate", nil)
	ctx, cancel := context.WithTimeout(r.life, cluster.Timeout)
	defer cancel()
	if !awaitEnd(ctx, process) && r.life.Err() == nil {
		r.fail(fmt.Errorf("%s still runs %s after SIGTERM", n.name, cluster.Timeout))
	}
	n.kill()
	r.fail(r.start(n))
}

func freeze(r *run, f fault, n *node, began func(string, *node)) {
	var frozen []int
	for _, part := range n.withParts() {
		if pid := part.pid(); pid != 0 {
			r.fail(cluster.Freeze(pid))
			frozen = append(frozen, pid)
		}
	}
	if len(frozen) > 0 {
		began("freeze", nil)
		<-f.over.Done()
	}
	for _, pid := range frozen {
		r.fail(cluster.Thaw(pid))
	}
}

// isolate cuts a node off. The parts of a machine still reach each other.
func isolate(r *run, f fault, n *node, began func(string, *node)) {
	if repair, ok := r.network.harm(link{a: n}, damage{silent: true}); ok {
		defer repair()
		began("isolate", nil)
		<-f.over.Done()
	}
}

// drain is an operator's. If it cannot be withdrawn now, allReady does so after the last fault.
func drain(r *run, f fault, n *node, began func(string, *node)) {
	if r.drain(n.name) == nil {
		began("drain", nil)
		pause(r.life, operatorDeadline/2)
		<-f.over.Done()
	}
	_ = r.undrain(r.life, n.name)
}

// drainServer drains a server, which then exits by itself, and starts it again.
func drainServer(r *run, _ fault, n *node, began func(string, *node)) {
	process := n.expectExit()
	if r.drain(n.name) == nil {
		began("drain", nil)
	}
	ctx, cancel := context.WithTimeout(r.life, 3*operatorDeadline)
	defer cancel()
	// Another fault may have kept the order from it for now.
	if !awaitEnd(ctx, process) {
		began("kill", nil)
	}
	n.kill()
	r.fail(r.start(n))
}

func harmLinkTo(other role) action {
	return func(r *run, f fault, n *node, began func(string, *node)) {
		verb, d := "slow", damage{delay: between(f.Rand, 20*time.Millisecond, 600*time.Millisecond)}
		switch f.IntN(3) {
		case 0:
			verb, d = "reset", damage{reset: true}
		case 1:
			verb, d = "silence", damage{silent: true}
		}
		peer := r.pick(f.Rand, other, n)
		if peer == nil {
			return
		}
		if repair, ok := r.network.harm(link{n, peer}, d); ok {
			defer repair()
			began(verb, peer)
			<-f.over.Done()
		}
	}
}
