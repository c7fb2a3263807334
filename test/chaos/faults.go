package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// overtime is how much longer faults go on while the run has done too little.
	overtime = 2 * time.Minute
	// They are then so much rarer, since on a busy machine they leave no time for play.
	overtimeSlowdown = 5
)

// fault is one injected fault's random source and duration.
type fault struct {
	*rand.Rand
	// over ends when the fault is due to, and allOver when every fault is.
	over, allOver context.Context
}

// An action applies a fault to a node and returns once it has undone it. It
// calls began when the fault has taken effect, which it need not.
type action func(r *run, f fault, n *node, began func(verb string, peer *node))

type faultKind struct {
	act  action
	role role
}

// plan is a list of faults, which is shuffled and run through again and again, so that a short run has some of everything.
type plan struct {
	kinds []faultKind
	// gap is the mean time from the start of one to that of the next, or from its end if they come in turn.
	gap    time.Duration
	inTurn bool
}

func (p *plan) add(act action, roles ...role) {
	for _, r := range roles {
		p.kinds = append(p.kinds, faultKind{act, r})
	}
}

// commonFaults are those that every site can have: of dedicated servers, of players' links, and operators' drains.
func commonFaults(gap time.Duration) plan {
	p := plan{gap: gap}
	p.add(exclusive(kill), serverNode)
	p.add(exclusive(freeze), serverNode)
	p.add(exclusive(isolate), serverNode, mastersNode)
	p.add(exclusive(drain), hostNode, hostNode, hostNode)
	p.add(exclusive(drainServer), serverNode)
	p.add(exclusive(terminate), serverNode)
	p.add(harmLinkTo(routerNode), playersNode, playersNode, mastersNode, serverNode)
	return p
}

// injectFaults starts faults for the duration, and then until enough returns nil. It returns once all are undone.
func (r *run) injectFaults(seed uint64, duration time.Duration, enough func() error) {
	var active sync.WaitGroup
	defer active.Wait()
	ctx, stop := context.WithTimeout(r.life, duration+overtime)
	defer stop()
	r.harmTypeScript(ctx, &active, seed)
	active.Go(func() { r.raiseStreams(ctx, duration) })
	for i, p := range r.site.plans() {
		active.Go(func() { r.follow(ctx, p, rand.New(rand.NewPCG(seed, uint64(i)<<32))) })
	}
	for wait := duration; pause(ctx, wait); wait = pollInterval {
		err := enough()
		if err == nil {
			return
		}
		r.inOvertime.Store(true)
		r.log.Info("faults go on", "because", err)
	}
}

func (r *run) paced(gap time.Duration) time.Duration {
	if r.inOvertime.Load() {
		return overtimeSlowdown * gap
	}
	return gap
}

func (r *run) follow(ctx context.Context, p plan, schedule *rand.Rand) {
	var active sync.WaitGroup
	defer active.Wait()
	for due := time.Now(); ; {
		for _, i := range schedule.Perm(len(p.kinds)) {
			if due = due.Add(r.paced(between(schedule, 0, 2*p.gap))); !pause(ctx, time.Until(due)) {
				return
			}
			draw := rand.New(rand.NewPCG(schedule.Uint64(), 0))
			if active.Go(func() { r.apply(ctx, p.kinds[i], draw) }); p.inTurn {
				active.Wait()
				due = time.Now()
			}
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
	subject, led := string(n.role), n.leads()
	if len(led) > 0 && n.role != machineNode {
		subject += " leader"
	}
	c.act(r, fault{draw, over, ctx}, n, func(verb string, peer *node) {
		if what = verb + " " + n.name; peer != nil {
			subject, what = subject+" to "+string(peer.role), what+" to "+peer.name
		}
		r.history.Fault(verb + " " + subject)
		r.log.Info("fault", "what", what, "kind", subject, "led", led, "lasts", lasts)
	})
	if what != "" {
		r.log.Info("fault over", "what", what)
	}
}

// pick draws a node that no fault has, or nil. One time in three it goes for the leader of a stream, or of etcd.
func (r *run) pick(draw *rand.Rand, of role, not *node) *node {
	free := slices.DeleteFunc(r.all(of), func(n *node) bool { return n == not || slices.ContainsFunc(n.withParts(), (*node).isBusy) })
	var leaders []*node
	for _, n := range free {
		for range n.leads() {
			leaders = append(leaders, n)
		}
	}
	if draw.IntN(3) == 0 && len(leaders) > 0 {
		free = leaders
	}
	if place := draw.Float64(); len(free) > 0 {
		return free[int(place*float64(len(free)))]
	}
	return nil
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
