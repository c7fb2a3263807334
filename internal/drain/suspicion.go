package drain

import (
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
)

// Taking a room from a silent host before its lease has expired is a guess. The log's fence
// makes a wrong one safe, and the rules in this file make it rare, and keep it from spreading.

const (
	// SilentFrom is how long a host must go unheard for a router to judge it silent.
	SilentFrom = 400 * time.Millisecond
	// calmFor is how long after one early failover no other begins. The rooms that moved
	// may be what makes the next host silent.
	calmFor = 10 * time.Second
	// Each wrong guess about a host doubles its time, up to maxDoublings times, until forgiveAfter has passed with none.
	maxDoublings = 3
	forgiveAfter = 10 * time.Minute
)

// suspicion is what a planner knows of silent hosts, by incarnation.
type suspicion struct {
	// silent holds, for those whose rooms may move, the time to compare with a type's failover_after.
	silent    map[string]time.Duration
	guesses   map[string]guess
	lastGuess time.Time
}

// guess is the last time that rooms were taken from a host early.
type guess struct {
	at    time.Time
	open  bool // the host has not been heard since
	wrong int
}

// Suspect judges the silent hosts, for the calls of Plan that follow. It returns the hosts
// that have turned out to be alive after rooms were taken from them.
func (p *Planner) Suspect(world *World) (alive []*Host) {
	maps.DeleteFunc(p.guesses, func(_ string, g guess) bool { return world.Now.Sub(g.at) > forgiveAfter })
	expected, silent := world.Fleet.expected(), 0
	for _, host := range expected {
		if g := p.guesses[host.incarnation()]; g.open && host.HeardAt.After(g.at) {
			p.guesses[host.incarnation()] = guess{at: g.at, wrong: min(g.wrong+1, maxDoublings)}
			alive = append(alive, host)
		}
		if host.Silence > 0 {
			silent++
		}
	}
	if p.silent = nil; silent == 0 || 2*silent > len(expected) {
		return alive // with most hosts silent, the fault is likelier to be the network's
	}
	p.silent = map[string]time.Duration{}
	witnesses := expected.witnesses(world.Now)
	for _, host := range expected {
		g, sinceGuess := p.guesses[host.incarnation()], world.Now.Add(-host.Silence).Sub(p.lastGuess)
		// A host that this router has never heard may only be slow to answer its first dial.
		if host.Silence > 0 && host.Status != nil && len(witnesses) > 0 && (g.open || sinceGuess <= 0 || sinceGuess >= calmFor) {
			p.silent[host.incarnation()] = witnesses.agreedSilence(world.Now, host) >> g.wrong
		}
	}
	return alive
}

func (h *Host) incarnation() string { return h.Record.GetRef().GetIncarnation() }

// expected is the hosts that are not known to be gone.
func (f Fleet) expected() Fleet {
	return slices.DeleteFunc(slices.Clone(f), func(h *Host) bool { return h.Contact == Refused || h.Dead() })
}

// witnesses is the hosts whose word on the routers is current.
func (f Fleet) witnesses(now time.Time) Fleet {
	return slices.DeleteFunc(slices.Clone(f), func(h *Host) bool { return h.Contact != Up || h.Routers == nil || now.Sub(h.HeardAt) >= SilentFrom })
}

// agreedSilence is how long a host has been silent to this router, and to every router that these witnesses hear.
func (f Fleet) agreedSilence(now time.Time, host *Host) time.Duration {
	agreed := host.Silence
	for _, witness := range f {
		for _, router := range witness.Routers.GetRouters() {
			i := slices.IndexFunc(router.GetSilences(), func(s *clusterpb.Silence) bool { return s.GetIncarnation() == host.incarnation() })
			if i < 0 {
				return 0
			}
			agreed = min(agreed, time.Duration(router.GetSilences()[i].GetMs())*time.Millisecond+now.Sub(witness.RoutersAt))
		}
	}
	return agreed
}

// Unheard reports whether this router hears at least half of the hosts, and none of those hears
// the named one. With rival set it takes more than half, or two routers could depose each other in turn.
func (f Fleet) Unheard(now time.Time, router string, rival bool) bool {
	// A host that refuses this router, and keeps its lease, may well hear the other.
	expected := slices.DeleteFunc(slices.Clone(f), (*Host).Dead)
	witnesses := expected.witnesses(now)
	if len(witnesses) == 0 || 2*len(witnesses) < len(expected) || rival && 2*len(witnesses) == len(expected) {
		return false
	}
	// A router of an older release gives no name, and so may be the one.
	mayBeIt := func(r *clusterpb.Hearing) bool { return r.GetRouter() == router || r.GetRouter() == "" }
	return !slices.ContainsFunc(witnesses, func(h *Host) bool { return slices.ContainsFunc(h.Routers.GetRouters(), mayBeIt) })
}

// silentTooLong reports whether to take the room from its host early, and if so notes the guess.
// It never does so where that would close the room, or leave it without a host.
func (c *planning) silentTooLong(host *Host) bool {
	after, early := roomtype.FailoverAfter(c.declared())
	if !early || c.silent[host.incarnation()] < after {
		return false
	}
	if c.timers[c.id()] == nil {
		defer delete(c.timers, c.id()) // asking must not start those of a room that stays
	}
	if c.overdue() != nil || c.deathsAfterLoss() >= backOffFrom {
		return false
	}
	if next, _ := c.pickHost(); !next.couldClaim(c.record) {
		return false
	}
	if g := c.guesses[host.incarnation()]; !g.open {
		c.guesses[host.incarnation()], c.lastGuess = guess{at: c.Now, open: true, wrong: g.wrong}, c.Now
	}
	return true
}
