package motion

import (
	"slices"
	"time"
)

const (
	// paceWindow is how long the room's buffer must have had a step to spare before the pace slows.
	paceWindow = time.Second
	// Steps that are later than maxLate, or than one step, are skipped and not made up.
	maxLate = 100 * time.Millisecond
	// Shares of the room's rate. Each is more than two clocks drift apart.
	hurry   = 0.05
	ease    = 0.02
	maxEase = 0.25
)

// feedback is what an update says of the room's buffer of steps.
type feedback struct {
	waiting int
	starved bool // a tick since the last update took no step
	pending int  // unconfirmed steps, which is how long a change of pace takes to show
}

// pace says when to take a step, so that the room's buffer has one to spare at its lowest.
// The more jitter a link has, the fuller that leaves it at other times.
type pace struct {
	last, next time.Duration // when the last step was due, and when the next is
	step       time.Duration
	speed      float64
	lows       []depth // those of the last window that no later one has matched or undercut, so the first is the lowest
}

type depth struct {
	at    time.Duration
	steps int
}

func newPace(step, now time.Duration) pace { return pace{last: now, next: now, step: step, speed: 1} }

// take reports whether a step is due, and if so counts it as taken.
func (p *pace) take(now time.Duration) bool {
	if now < p.next {
		return false
	}
	if p.last = p.next; now-p.next > max(maxLate, p.step) {
		p.last = now
	}
	p.next = p.last + scale(p.step, 1/p.speed)
	return true
}

func (p *pace) observe(f feedback, now time.Duration) {
	latest := depth{now, f.waiting}
	if f.starved {
		latest.steps = 0
	}
	p.lows = append(slices.DeleteFunc(p.lows, func(low depth) bool { return low.steps >= latest.steps || now-low.at >= paceWindow }), latest)
	switch lowest := p.lows[0].steps; {
	case f.waiting == 0:
		p.speed = 1 + hurry
	case lowest == 0:
		p.speed = 1
	default:
		p.speed = 1 - min(maxEase, ease+float64(lowest-1)/float64(2*max(4, f.pending)))
	}
}
