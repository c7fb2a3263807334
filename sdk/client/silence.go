package client

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/roomd-dev/roomd/internal/base/redial"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// abandon fails everything that waits on the connection. TCP alone would take
// minutes to notice a frozen router or a black hole.
func (c *conn) abandon() {
	c.silent.Store(true)
	_ = c.Close() // fails only if it is closed already
}

// overtake looks for a router that answers, and abandons the connection for it if Reads has
// still not risen. So a fault of the client's own network, which no router gets past, costs nothing.
func (c *conn) overtake(ctx context.Context, reads int64) {
	if c.Reads() != reads || !c.searching.CompareAndSwap(false, true) {
		return
	}
	defer c.searching.Store(false)
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	own, client := c.router, c.router.client
	others := redial.Others(own.index, len(client.routers))
	spare, err := redial.First(ctx, len(others), func(ctx context.Context, i int) (*conn, error) {
		router := client.routers[others[i]]
		connect := router.connect
		if router == own {
			connect = router.open
		}
		spare, cause := connect()
		if cause != nil {
			return nil, cause
		}
		err := spare.Answers(ctx)
		if router == own && (err != nil || c.Reads() != reads || !own.replace(c, spare)) {
			spare.abandon()
		}
		return spare, err
	}, func(*conn) {})
	if err != nil || spare.silent.Load() || spare.router != own && c.Reads() != reads {
		return
	}
	c.successor.Store(spare.router)
	client.current.CompareAndSwap(int64(own.index), int64(spare.router.index))
	c.abandon()
}

// replace makes fresh the shared connection, if old still is.
func (r *router) replace(old, fresh *conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.conn != old {
		return false
	}
	r.conn = fresh
	return true
}

// probing runs a call, and gives up the connection if its router stops answering meanwhile.
// It tells a slow call from a dead one without a time limit on the call.
func (c *conn) probing(ctx context.Context, call func(context.Context) error) error {
	var prober sync.WaitGroup
	defer prober.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reads := c.Reads()
	prober.Go(func() {
		if task.Sleep(ctx, quietBeforePing) && c.Reads() == reads {
			c.probe(ctx)
		}
		for task.Sleep(ctx, beat) {
			c.probe(ctx)
		}
	})
	return call(ctx)
}

func (c *conn) probe(ctx context.Context) {
	var search sync.WaitGroup
	defer search.Wait()
	// A deadline would reach the router, whose own report of it would look like an answer.
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	reads, parts := c.Reads(), c.viewParts.Load()
	search.Go(func() {
		if task.Sleep(ctx, patience) {
			c.overtake(ctx, reads)
		}
	})
	late := time.AfterFunc(answerTimeout, func() {
		// On a slow link, the answer may wait behind a session's view.
		if giveUp(); c.viewParts.Load() == parts {
			c.abandon()
		}
	})
	defer late.Stop()
	_, _ = grpc_health_v1.NewHealthClient(c).Check(ctx, &grpc_health_v1.HealthCheckRequest{}) // a refusal is an answer too
}
