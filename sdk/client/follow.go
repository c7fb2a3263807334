package client

import (
	"errors"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/game/motion"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// timing is the part of a core that serves the room's clock, predictors and interpolators.
type timing struct {
	step         time.Duration // between two ticks, or 0
	steppedInput string
	stamps       bool // the game wants to know what the player saw
	entries      int  // counts the join and the resumes
	clock        motion.Clock

	followers []*follower
	predictor *follower
	left      leftBehind
	drawn     drawn
}

// leftBehind is what the last predictor had on its way when it stopped.
type leftBehind struct {
	epoch uint32
	steps any // a slice of motion.SentStep
}

// drawn is what the player has on screen, if by is not nil.
type drawn struct {
	by    *follower
	epoch uint32
	tick  float64
}

// follower holds the updates that a predictor or interpolator has yet to take, so that the
// program's own functions run on its own goroutine, and the session never waits for them.
type follower struct{ arrivals []arrival }

type arrival struct {
	Updated
	at      time.Duration
	entry   int
	waiting int // steps that the room had left
}

// Now estimates the room's clock. It stands still while the session recovers,
// and goes back only after a resume or a pause of the room.
func (s *Session) Now() time.Duration {
	return read(s, func(c *core) time.Duration { return c.timing.clock.Read(time.Since(c.started)) })
}

func (t *timing) enter(entered *roomdv1.Entered) {
	t.entries++
	t.step, t.steppedInput, t.stamps = 0, entered.GetSteppedInput(), entered.GetMaxRewindMs() > 0
	if rate := entered.GetType().GetTickRate(); rate > 0 {
		t.step = time.Second / time.Duration(rate)
	}
}

// updated notes an update that has just come. A follower that is too far behind loses its oldest.
func (t *timing) updated(update Updated, waiting uint32, now time.Duration) {
	t.clock.Update(update.View.Time, now)
	for _, f := range t.followers {
		if t.step == 0 || len(f.arrivals) > motion.MaxWaiting(t.step) {
			f.arrivals = slices.Delete(f.arrivals, 0, min(1, len(f.arrivals)))
		}
		f.arrivals = append(f.arrivals, arrival{update, now, t.entries, int(waiting)})
	}
}

func (t *timing) follow() (*follower, error) {
	if t.step == 0 {
		return nil, errors.New("the room has no tick rate: give its type a tick_rate")
	}
	f := new(follower)
	t.followers = append(t.followers, f)
	return f, nil
}

func (t *timing) unfollow(f *follower) {
	t.followers = slices.DeleteFunc(t.followers, func(other *follower) bool { return other == f })
	if f.arrivals = nil; t.predictor == f {
		t.predictor = nil
	}
	if t.drawn.by == f {
		t.drawn = drawn{}
	}
}

func (f *follower) take() (arrivals []arrival) {
	arrivals, f.arrivals = f.arrivals, nil
	return arrivals
}

// settled reports whether the view is that of the room as it now runs.
func (c *core) settled() bool { return c.live && !c.awaitsView }

// tendClock gives the room's clock the round trip, and stops it if the room may have stopped.
func (c *core) tendClock(now time.Time) {
	c.timing.clock.Measured(c.rtt, now.Sub(c.started))
	if !c.settled() || c.protection == Paused {
		c.timing.clock.Stop(now.Sub(c.started))
	}
}

// seenTick is the stamp of an input that is made now, or 0 for none.
func (c *core) seenTick() float64 {
	switch t := &c.timing; {
	case !t.stamps || c.view == nil || c.view.Epoch != c.hello.GetEpoch():
		return 0
	case t.drawn.by != nil && t.drawn.epoch == c.view.Epoch:
		return t.drawn.tick
	}
	return float64(c.view.Tick)
}
