package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

// meanGap is the mean time between the starts of two faults.
const meanGap = time.Second

// fault is one injected fault's random source and duration.
type fault struct {
	*rand.Rand
	// over ends when the fault is due to.
	over context.Context
}

// An action applies a fault to a node and returns once it has undone it. It
// calls began when the fault has taken effect, which it need not.
type action func(r *run, f fault, n *node, began func(verb string, peer *node))

type faultKind struct {
	act  action
	role role
}

// faultKinds is shuffled and run through again and again, so that a short run has some of everything.
var faultKinds = func() (all []faultKind) {
	add := func(act action, roles ...role) {
		for _, r := range roles {
			all = append(all, faultKind{act, r})
		}
	}
	add(exclusive(kill), hostNode, hostNode, hostNode, routerNode, routerNode, serverNode, etcdNode, natsNode)
	add(exclusive(freeze), hostNode, hostNode, routerNode, serverNode, etcdNode, natsNode)
	add(exclusive(isolate), hostNode, routerNode, serverNode, mastersNode, etcdNode, natsNode)
	add(exclusive(drain), hostNode, hostNode, hostNode)
	add(exclusive(drainServer), serverNode)
	add(exclusive(terminate), hostNode, hostNode, routerNode, serverNode)
	for _, pair := range [][2]role{
		{routerNode, hostNode}, {routerNode, hostNode}, {routerNode, hostNode}, {routerNode, hostNode},
		{hostNode, natsNode}, {hostNode, natsNode}, {hostNode, etcdNode}, {routerNode, natsNode}, {routerNode, etcdNode},
		{playersNode, routerNode}, {playersNode, routerNode}, {mastersNode, routerNode}, {serverNode, routerNode},
		{etcdNode, etcdNode}, {natsNode, natsNode},
	} {
		add(harmLinkTo(pair[1]), pair[0])
	}
	return all
}()

// injectFaults starts faults until ctx ends, and returns once all are undone.
func (r *run) injectFaults(seed uint64, duration time.Duration) {
	var active sync.WaitGroup
	defer active.Wait()
	ctx, stop := context.WithTimeout(r.life, duration+overtime)
	defer stop()
	awaitEach := r.harmTypeScript(ctx, &active, seed)
	active.Go(func() {
		pause(ctx, duration)
		awaitEach()
		stop()
	})
	schedule := rand.New(rand.NewPCG(seed, 0))
	for due := time.Now(); ; {
		for _, i := range schedule.Perm(len(faultKinds)) {
			if due = due.Add(between(schedule, 0, 2*meanGap)); !pause(ctx, time.Until(due)) {
				return
			}
			draw := rand.New(rand.NewPCG(seed, schedule.Uint64()))
			active.Go(func() { r.apply(ctx, faultKinds[i], draw) })
		}
	}
}

func (r *run) apply(ctx context.Context, c faultKind, draw *rand.Rand) {
	// Most faults end before a lease does. The others outlast the time-outs that depend on it.
	lasts := between(draw, 100*time.Millisecond, 2500*time.Millisecond)
	if draw.IntN(4) == 0 {
		lasts = between(draw, 3*time.Second, 9*time.Second)
	}
	over, cancel := context.WithTimeout(ctx, lasts)
	defer cancel()
	n := r.pick(draw, c.role, nil)
	if n == nil {
		return
	}
	var what string
	subject := faultLabel(n)
	c.act(r, fault{draw, over}, n, func(verb string, peer *node) {
		if what = verb + " " + n.name; peer != nil {
			subject, what = subject+" to "+string(peer.role), what+" to "+peer.name
		}
		r.history.Fault(verb + " " + subject)
		r.log.Info("fault", "what", what, "kind", subject, "lasts", lasts)
	})
	if what != "" {
		r.log.Info("fault over", "what", what)
	}
}

// pick draws a node that no fault has, or nil. Of a store it takes the leader more often than the others.
func (r *run) pick(draw *rand.Rand, of role, not *node) *node {
	free := slices.DeleteFunc(r.all(of), func(n *node) bool { return n == not || n.busy.Load() })
	wantsLeader, place := draw.IntN(3) == 0, draw.Float64()
	if leader := slices.IndexFunc(free, (*node).leads); wantsLeader && leader >= 0 {
		return free[leader]
	}
	if len(free) == 0 {
		return nil
	}
	return free[int(place*float64(len(free)))]
}

func faultLabel(n *node) string {
	if n.leads() {
		return string(n.role) + " leader"
	}
	return string(n.role)
}

// exclusive keeps other faults off the node meanwhile.
func exclusive(act action) action {
	return func(r *run, f fault, n *node, began func(string, *node)) {
		if n.busy.CompareAndSwap(false, true) {
			defer n.busy.Store(false)
			act(r, f, n, began)
		}
	}
}

func kill(r *run, f fault, n *node, began func(string, *node)) {
	n.kill()
	began("kill", nil)
	<-f.over.Done()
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
	pid := n.pid()
	r.fail(cluster.Freeze(pid))
	began("freeze", nil)
	<-f.over.Done()
	r.fail(cluster.Thaw(pid))
}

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

func between(draw *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(draw.Int64N(int64(most-least)))
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// overtime is how much longer faults go on while they have kept every deploy from getting through.
const overtime = 2 * time.Minute
