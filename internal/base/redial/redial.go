// Package redial connects to routers without waiting on one that has died silently.
//
// TCP takes minutes to give up on a machine that is gone. So attempts overlap: over the
// addresses of one name, and over the routers of a list.
package redial

import (
	"cmp"
	"context"
	"time"
)

// Stagger is how long an attempt runs alone before the next one starts beside it.
const Stagger = 250 * time.Millisecond

// First returns the result of whichever of n attempts succeeds first, or else the first error. Each
// starts when another has failed, or Stagger after the one before. Later results go to discard.
func First[T any](ctx context.Context, n int, try func(ctx context.Context, i int) (T, error), discard func(T)) (first T, err error) {
	type outcome struct {
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	outcomes, running := make(chan outcome), 0
	defer func() {
		for cancel(); running > 0; running-- {
			if late := <-outcomes; late.err == nil {
				discard(late.value)
			}
		}
	}()
	for next := 0; next < n || running > 0; {
		var due <-chan time.Time
		if i := next; i < n {
			go func() {
				value, err := try(ctx, i)
				outcomes <- outcome{value, err}
			}()
			next, running, due = next+1, running+1, time.After(Stagger)
		}
		select {
		case <-due:
		case got := <-outcomes:
			if running--; got.err == nil {
				return got.value, nil
			}
			err = cmp.Or(err, got.err)
		}
	}
	return first, err
}

// Others lists where to turn from one of n routers: the others, from the next on. If there
// is only one, it is listed, since its name or its balancer may lead to another machine.
func Others(at, n int) []int {
	others := make([]int, max(1, n-1))
	for i := range others {
		others[i] = (at + 1 + i) % n
	}
	return others
}
