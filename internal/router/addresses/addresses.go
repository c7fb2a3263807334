// Package addresses finds the address that a player calls from, and counts what each address uses.
//
// An IPv4 address counts by itself. An IPv6 address counts with its /64, which is one
// subscriber's. Since many subscribers get more than one, a /48 gets only WideShare times as much.
package addresses

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

const (
	// WideShare is how many times the limit of a /64 its /48 gets.
	WideShare = 4
	// Remembered is the most networks that a Rate keeps.
	Remembered = 1 << 16
	// sampled is how many networks a full Rate compares, to choose one to forget.
	sampled = 8
)

// share is a network that an address counts against, and its limit.
type share struct {
	network netip.Prefix
	limit   int
}

func sharesOf(addr netip.Addr, limit int) []share {
	if !addr.Is6() {
		return []share{{Site(addr), limit}}
	}
	return []share{{netip.PrefixFrom(addr, 64).Masked(), limit}, {Site(addr), WideShare * limit}}
}

// Site is the widest network that an address counts against.
func Site(addr netip.Addr) netip.Prefix {
	return netip.PrefixFrom(addr, min(addr.BitLen(), 48)).Masked()
}

// Count limits how much each address holds at once. It keeps only those that hold something.
type Count struct {
	Limit int

	mu   sync.Mutex
	held map[netip.Prefix]int
}

// Take counts one until release is called. At the limit it returns nil, unless it is forced.
func (c *Count) Take(addr netip.Addr, force bool) (release func()) {
	shares := sharesOf(addr, c.Limit)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range shares {
		if c.held[s.network] >= s.limit && !force {
			return nil
		}
	}
	if c.held == nil {
		c.held = map[netip.Prefix]int{}
	}
	for _, s := range shares {
		c.held[s.network]++
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, s := range shares {
			if c.held[s.network]--; c.held[s.network] == 0 {
				delete(c.held, s.network)
			}
		}
	}
}

// Rate lets each address do something Limit times at once, and gives that allowance back evenly over Period.
//
// Once it holds Remembered networks, it forgets one that has used little for each new one. So a
// flood from many addresses neither locks newcomers out nor clears the record of a heavy user.
type Rate struct {
	Limit  int
	Period time.Duration

	mu     sync.Mutex
	fullAt map[netip.Prefix]time.Time // when a network has its whole allowance again
}

func (r *Rate) cost(s share) time.Duration { return r.Period / time.Duration(s.limit) }

// Take uses one of an address's allowance and returns 0, or else returns how long it must wait.
func (r *Rate) Take(addr netip.Addr, now time.Time) (wait time.Duration) {
	shares := sharesOf(addr, r.Limit)
	r.mu.Lock()
	defer r.mu.Unlock()
	used := func(s share) time.Duration { return max(0, r.fullAt[s.network].Sub(now)) + r.cost(s) }
	for _, s := range shares {
		wait = max(wait, used(s)-r.Period)
	}
	if wait > 0 {
		return wait
	}
	if r.fullAt == nil {
		r.fullAt = map[netip.Prefix]time.Time{}
	}
	for _, s := range shares {
		if _, known := r.fullAt[s.network]; !known && len(r.fullAt) >= Remembered {
			r.forgetOne()
		}
		r.fullAt[s.network] = now.Add(used(s))
	}
	return 0
}

// Refund undoes a Take.
func (r *Rate) Refund(addr netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range sharesOf(addr, r.Limit) {
		if at, known := r.fullAt[s.network]; known {
			r.fullAt[s.network] = at.Add(-r.cost(s))
		}
	}
}

func (r *Rate) forgetOne() {
	var lightest netip.Prefix
	seen := 0
	for network, at := range r.fullAt {
		if seen == 0 || at.Before(r.fullAt[lightest]) {
			lightest = network
		}
		if seen++; seen == sampled {
			break
		}
	}
	delete(r.fullAt, lightest)
}

// Prune forgets the networks that have their whole allowance.
func (r *Rate) Prune(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.fullAt, func(_ netip.Prefix, at time.Time) bool { return !at.After(now) })
}
