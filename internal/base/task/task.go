// Package task is how drivers start concurrent work and wait for it, for time
// and for channels.
//
// Ordinarily these are goroutines, timers and selects. Under a context that
// carries a [Scheduler] they are that scheduler's, so a simulation can run the
// real drivers in an order that it chooses and can repeat. For that, a driver
// must not wait in any other way, wait with a lock held, or let the order of a
// map decide the order of its effects.
package task

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Forever is a time-out that never comes.
const Forever = time.Duration(math.MaxInt64)

// Scheduler runs tasks one at a time.
type Scheduler interface {
	Go(run func())
	// Await returns once ready has reported true, or the time-out has passed.
	Await(ready func() bool, timeout time.Duration)
}

type schedulerKey struct{}

// Under returns a context whose tasks are run by a scheduler.
func Under(ctx context.Context, s Scheduler) context.Context {
	return context.WithValue(ctx, schedulerKey{}, s)
}

func scheduler(ctx context.Context) Scheduler {
	s, _ := ctx.Value(schedulerKey{}).(Scheduler)
	return s
}

// Go starts a task.
func Go(ctx context.Context, run func()) {
	if s := scheduler(ctx); s != nil {
		s.Go(run)
	} else {
		go run()
	}
}

// Receive waits for a value, or for the channel to close. It reports false if
// ctx ends or the time-out passes first.
func Receive[T any](ctx context.Context, ch <-chan T, timeout time.Duration) (value T, ok bool) {
	if s := scheduler(ctx); s != nil {
		return receiveUnder(ctx, s, ch, timeout)
	}
	var late <-chan time.Time
	if timeout != Forever {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		late = timer.C
	}
	select {
	case value = <-ch:
		return value, true
	case <-late:
	case <-ctx.Done():
	}
	return value, false
}

// receiveUnder is a separate function so that its results escape to the heap only under a scheduler.
func receiveUnder[T any](ctx context.Context, s Scheduler, ch <-chan T, timeout time.Duration) (value T, ok bool) {
	s.Await(func() bool {
		select {
		case value = <-ch:
			ok = true
		default:
		}
		return ok || ctx.Err() != nil
	}, timeout)
	return value, ok
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	Receive[struct{}](ctx, nil, d)
	return ctx.Err() == nil
}

// After is time.AfterFunc, for a task of ctx.
func After(ctx context.Context, d time.Duration, run func()) (stop func()) {
	s := scheduler(ctx)
	if s == nil {
		timer := time.AfterFunc(d, run)
		return func() { timer.Stop() }
	}
	due := time.Now().Add(d)
	return watch(s, func() bool { return !time.Now().Before(due) }, d, run)
}

func watch(s Scheduler, ready func() bool, timeout time.Duration, run func()) (stop func()) {
	stopped := false
	s.Go(func() {
		if s.Await(func() bool { return stopped || ready() }, timeout); !stopped {
			run()
		}
	})
	return func() { stopped = true }
}

// When is context.AfterFunc on done, for a task of ctx.
func When(ctx, done context.Context, run func()) (stop func()) {
	s := scheduler(ctx)
	if s == nil {
		cancel := context.AfterFunc(done, run)
		return func() { cancel() }
	}
	return watch(s, func() bool { return done.Err() != nil }, Forever, run)
}

// Signal wakes one task, once for any number of calls since it last woke.
type Signal chan struct{}

// NewSignal makes a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Group is a sync.WaitGroup of tasks.
type Group struct {
	wg      sync.WaitGroup
	running atomic.Int32
}

// Go starts a task in the group.
func (g *Group) Go(ctx context.Context, run func()) {
	s := scheduler(ctx)
	if s == nil {
		g.wg.Go(run)
		return
	}
	g.running.Add(1)
	s.Go(func() {
		defer g.running.Add(-1)
		run()
	})
}

// Wait returns once every task has ended, whether or not ctx has.
func (g *Group) Wait(ctx context.Context) {
	if s := scheduler(ctx); s != nil {
		s.Await(func() bool { return g.running.Load() == 0 }, Forever)
	}
	g.wg.Wait()
}
