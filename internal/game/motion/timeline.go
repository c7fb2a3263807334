package motion

import (
	"slices"
	"time"
)

// maxWaiting is how many updates wait for a program that draws no frames, as a time at the room's rate. Older ones are played.
const maxWaiting = 2 * time.Second

// MaxWaiting is how many updates a timeline holds back.
func MaxWaiting(step time.Duration) int { return max(8, int((maxWaiting+step-1)/step)) }

// Keyframe is a whole view, V, at one tick.
type Keyframe[V any] struct {
	Epoch uint32
	Tick  uint64
	View  V
}

// Moment is what to draw: From, moved by a share of the way to To. With a share of 0, To is From.
type Moment[V any] struct {
	Tick     float64
	From, To Keyframe[V]
	Share    float64
}

// Timeline plays a session's views a little after they come.
type Timeline[V any] struct {
	head    playhead
	played  Keyframe[V]
	waiting []Keyframe[V]
}

// NewTimeline starts at a view. With a fixedDelay of 0, the delay adapts to the link.
func NewTimeline[V any](step, fixedDelay time.Duration, first Keyframe[V], now time.Duration) *Timeline[V] {
	return &Timeline[V]{head: newPlayhead(step, fixedDelay, float64(first.Tick), now), played: first}
}

// Delay is how far behind the updates it aims to draw.
func (t *Timeline[V]) Delay() time.Duration { return t.head.delay() }

// Newest is the last view that it was given.
func (t *Timeline[V]) Newest() Keyframe[V] {
	if len(t.waiting) == 0 {
		return t.played
	}
	return t.waiting[len(t.waiting)-1]
}

// Add takes a view, and the time at which it came.
func (t *Timeline[V]) Add(next Keyframe[V], at time.Duration) {
	before := t.Newest()
	t.waiting = append(t.waiting, next)
	if next.Epoch != before.Epoch {
		// The room's clock has stood still, so the old arrivals say nothing of the new.
		tick := t.head.tick
		if next.Tick < before.Tick {
			t.play(len(t.waiting))
			tick = float64(next.Tick)
		}
		t.head = newPlayhead(t.head.step, t.head.fixedDelay, tick, at)
	}
	t.head.arrived(next.Tick, at)
	if excess := len(t.waiting) - MaxWaiting(t.head.step); excess > 0 {
		t.play(excess)
		t.head.tick = max(t.head.tick, float64(t.played.Tick))
	}
}

// Advance returns what to draw now.
func (t *Timeline[V]) Advance(now time.Duration) Moment[V] {
	// A tick with no update changed nothing, so what changes at a tick had its old value at the one before.
	t.head.advance(now, t.stillUntil())
	tick := t.head.tick
	for len(t.waiting) > 0 && float64(t.waiting[0].Tick) <= tick {
		t.play(1)
	}
	if len(t.waiting) > 0 && tick > t.stillUntil() {
		return Moment[V]{Tick: tick, From: t.played, To: t.waiting[0], Share: tick - t.stillUntil()}
	}
	return Moment[V]{Tick: tick, From: t.played, To: t.played}
}

func (t *Timeline[V]) stillUntil() float64 {
	if len(t.waiting) == 0 {
		return -1
	}
	return float64(t.waiting[0].Tick) - 1
}

func (t *Timeline[V]) play(views int) {
	t.played = t.waiting[views-1]
	t.waiting = slices.Delete(t.waiting, 0, views)
}
