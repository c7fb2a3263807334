package client

import (
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/game/motion"
)

const maxDelay = time.Second

// InterpolateOptions are all optional.
type InterpolateOptions struct {
	// Delay fixes how far behind the updates it draws, up to 1 s. By default that is one tick, the jitter and 10 ms.
	Delay time.Duration
}

// Interpolator is a session's view, a little in the past and moving smoothly. Use it from one goroutine.
type Interpolator struct {
	session  *Session
	updates  *follower
	timeline *motion.Timeline[scene]
	stopped  bool
}

// scene is a view, with the ids of the entities that its update showed anew. Those are not blended with what was there before.
type scene struct {
	*View
	fresh map[string]bool
}

func keyframeOf(update Updated) motion.Keyframe[scene] {
	s := scene{update.View, map[string]bool{}}
	for _, change := range update.Changes {
		if change.Op == Shown {
			s.fresh[change.Entity.ID] = true
		}
	}
	return motion.Keyframe[scene]{Epoch: s.Epoch, Tick: s.Tick, View: s}
}

// Frame is one moment to draw. It never changes. A [Tween] gives its entities as they are between two ticks.
type Frame struct {
	// Tick has a fraction between two ticks, and goes back only at a failover.
	Tick float64
	// View is the last view at or before Tick. It has the player's own entity too.
	View *View

	next  scene
	share float64 // of the way from View to next
}

// Interpolate returns an Interpolator, which plays the session's updates back at an even speed.
func Interpolate(s *Session, options InterpolateOptions) (*Interpolator, error) {
	if options.Delay < 0 || options.Delay > maxDelay {
		return nil, invalid(fmt.Errorf("interpolate: the delay is %v: it must be from 0s to %v", options.Delay, maxDelay))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.core
	updates, err := c.timing.follow()
	if err != nil {
		return nil, invalid(fmt.Errorf("interpolate: %w", err))
	}
	timeline := motion.NewTimeline(c.timing.step, options.Delay, keyframeOf(Updated{View: c.view}), time.Since(c.started))
	return &Interpolator{session: s, updates: updates, timeline: timeline}, nil
}

// Frame returns what to draw now. Later inputs tell the room that the player saw its tick.
func (i *Interpolator) Frame() Frame {
	i.session.mu.Lock()
	defer i.session.mu.Unlock()
	c := i.session.core
	if i.stopped {
		return Frame{Tick: float64(c.view.Tick), View: c.view}
	}
	for _, a := range i.updates.take() {
		i.timeline.Add(keyframeOf(a.Updated), a.at)
	}
	moment := i.timeline.Advance(time.Since(c.started))
	c.timing.drawn = drawn{i.updates, i.timeline.Newest().Epoch, moment.Tick}
	return Frame{Tick: moment.Tick, View: moment.From.View.View, next: moment.To.View, share: moment.Share}
}

// Delay is how far behind the updates it aimed to draw, at the last frame.
func (i *Interpolator) Delay() time.Duration { return i.timeline.Delay() }

// Stop lets go of the updates. From then on, Frame gives the newest view.
func (i *Interpolator) Stop() {
	i.stopped = true
	i.session.change(func(c *core) { c.timing.unfollow(i.updates) })
}
