package motion

import (
	"math"
	"slices"
	"time"
)

const (
	// Arrivals are summed up in spans of this length, and forgotten after the memory's.
	spanLength = 500 * time.Millisecond
	spanMemory = 4 * time.Second
	// margin is what the delay has beyond one tick and the measured jitter.
	margin    = 10 * time.Millisecond
	maxJitter = 500 * time.Millisecond
	// The playhead closes its distance to where it should be at this pace, but within a share of the room's speed.
	settle  = 500 * time.Millisecond
	maxSkew = 0.1
	// Further behind than maxBehind, or than two ticks, it jumps.
	maxBehind = 250 * time.Millisecond
)

// playhead is the tick to draw, with its fraction. It follows the arrival of updates, never passes the newest, and never goes back.
// An update's transit is its arrival less its tick's time: the two clocks share no zero, so only differences count.
type playhead struct {
	tick, newest float64
	step         time.Duration
	fixedDelay   time.Duration // or 0
	at           time.Duration
	spans        []span
	transit      time.Duration // of an update that nothing held up
	jitter       time.Duration
}

type span struct{ start, fastest, slowest time.Duration }

func newPlayhead(step, fixedDelay time.Duration, tick float64, now time.Duration) playhead {
	return playhead{tick: tick, newest: tick, step: step, fixedDelay: fixedDelay, at: now}
}

// delay is how far it aims to be behind an update that has just come, with nothing to hold it up.
func (p *playhead) delay() time.Duration {
	if p.fixedDelay > 0 {
		return p.fixedDelay
	}
	return p.step + p.jitter + margin
}

func (p *playhead) arrived(tick uint64, now time.Duration) {
	// With `durability: seen`, an update that only confirms inputs repeats the tick of the last change.
	if float64(tick) == p.newest {
		return
	}
	p.newest = float64(tick)
	transit := now - time.Duration(tick)*p.step
	p.spans = slices.DeleteFunc(p.spans, func(s span) bool { return now-s.start >= spanMemory })
	if n := len(p.spans); n > 0 && now-p.spans[n-1].start < spanLength {
		last := &p.spans[n-1]
		last.fastest, last.slowest = min(last.fastest, transit), max(last.slowest, transit)
	} else {
		p.spans = append(p.spans, span{now, transit, transit})
	}
	// One stall spoils one span, and is no reason for more delay. What shows in two is taken to last.
	p.transit = p.secondLargest(func(s span) time.Duration { return s.fastest })
	p.jitter = min(maxJitter, p.secondLargest(func(s span) time.Duration { return s.slowest })-p.transit)
}

func (p *playhead) secondLargest(of func(span) time.Duration) time.Duration {
	values := make([]time.Duration, len(p.spans))
	for i, s := range p.spans {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[max(len(values)-2, 0)]
}

// advance moves on to now. Nothing changes up to stillUntil, so a jump that far cannot be seen.
func (p *playhead) advance(now time.Duration, stillUntil float64) {
	elapsed := now - p.at
	p.at = now
	aim := math.Inf(1)
	if len(p.spans) > 0 {
		aim = ratio(now-p.transit-p.delay(), p.step)
	}
	steady := p.tick + ratio(elapsed, p.step)
	skew := max(-maxSkew, min(maxSkew, (aim-steady)*ratio(p.step, settle)))
	tick := steady + skew*ratio(elapsed, p.step)
	// After a long wait for a frame, steady may be far past the aim.
	if behind := min(aim, p.newest) - tick; behind > max(ratio(maxBehind, p.step), 2) || elapsed > settle {
		tick = aim
	}
	p.tick = min(p.newest, max(p.tick, tick, min(aim, stillUntil)))
}
