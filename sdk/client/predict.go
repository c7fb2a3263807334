package client

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/motion"
)

// PredictOptions say what to predict. T is a struct of the entity's fields, and B is the body of a step.
type PredictOptions[T, B any] struct {
	// ID and Kind are those of the player's entity, which need not be in view yet. If it changes, call [Predictor.Follow].
	ID, Kind string
	// Input is the game's stepped input.
	Input string
	// Read returns the body of the next step, such as the keys that are down. It is called once for each step.
	Read func() B
	// Step is the function that the game calls for this input. It runs many times for each step, so it may change only fields.
	Step func(fields *T, body B, interval time.Duration)
	// Blend names the numbers that glide from step to step, and through a correction.
	Blend Blend
}

// Predictor is the player's own entity, ahead of the room. Use it from one goroutine, such as the game loop's.
// It has none of its own: Read and Step run inside [Predictor.Update] and [Predictor.Fields].
type Predictor[T, B any] struct {
	session    *Session
	options    PredictOptions[T, B]
	updates    *follower
	prediction *motion.Prediction[T, B]
	view       *View // the last that it took
	entry      int   // of that view
	stepping   bool
	stopped    bool
	err        error
}

// Predict returns a Predictor, which sends the game's stepped input at the room's tick rate and applies each
// step at once to a copy of the player's entity. It waits while the session recovers. A session has one at a time.
func Predict[T, B any](s *Session, options PredictOptions[T, B]) (*Predictor[T, B], error) {
	blend, err := blendOf[T](options.Blend)
	if err == nil && (options.Read == nil || options.Step == nil || options.Kind == "") {
		err = errors.New("the options need Kind, Read and Step")
	}
	if err != nil {
		return nil, invalid(fmt.Errorf("predict: %w", err))
	}
	p := &Predictor[T, B]{session: s, options: options}
	if err := read(s, func(c *core) error { return p.attach(c, blend) }); err != nil {
		return nil, err
	}
	if err := p.rebase(false, p.now()); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Predictor[T, B]) attach(c *core, blend *motion.Blend[T]) error {
	err, t, o := c.mayAct(), &c.timing, p.options
	if err != nil {
		return err
	}
	switch entity, inView := c.view.Get(o.ID); {
	case t.steppedInput == "":
		err = fmt.Errorf("the game has no stepped input: make %q its SteppedInput", o.Input)
	case t.steppedInput != o.Input:
		err = fmt.Errorf("the game's stepped input is %q, not %q", t.steppedInput, o.Input)
	case t.predictor != nil:
		err = errors.New("the session already has a predictor: stop that one first")
	case inView && entity.Kind != o.Kind:
		err = fmt.Errorf("the kind of %q is %q, not %q", o.ID, entity.Kind, o.Kind)
	default:
		p.updates, err = t.follow()
	}
	if err != nil {
		return invalid(fmt.Errorf("predict: %w", err))
	}
	t.predictor, p.view, p.entry = p.updates, c.view, t.entries
	p.prediction = motion.NewPrediction(t.step, o.Step, blend, p.now())
	if steps, ok := t.left.steps.([]motion.SentStep[B]); ok && t.left.epoch == p.view.Epoch {
		p.prediction.Adopt(steps, p.view.LastInput)
	}
	return nil
}

// Update takes in the room's updates, and sends the steps that are due. Call it at each frame, and at least
// ten times a second: steps that are missed for longer are skipped. An error stops the predictor. It means
// that the session is over or leaving, that a body cannot be sent, or that the entity does not decode.
func (p *Predictor[T, B]) Update() error {
	p.advance(p.now())
	return p.err
}

// Fields returns what to draw now, or false while the entity is not in view.
// It first does what Update does, so that a screen may be faster than the game loop.
func (p *Predictor[T, B]) Fields() (T, bool) {
	now := p.now()
	if p.advance(now); !p.stopped {
		return p.prediction.Draw(now)
	}
	if fields, err := p.fieldsIn(p.session.View()); fields != nil && err == nil {
		return *fields, true
	}
	return *new(T), false
}

// Follow changes which entity is the player's, as after a respawn under a new id.
func (p *Predictor[T, B]) Follow(id string) {
	if id == p.options.ID {
		return
	}
	// Another entity is no correction of this one.
	p.options.ID = id
	p.prediction.Rebase(nil, true, p.now())
	p.fail(p.rebase(true, p.now()))
}

// Corrections counts the updates that have disagreed with what was predicted. An entity that is spawned again does not count.
func (p *Predictor[T, B]) Corrections() int { return p.prediction.Corrections }

// Snaps counts the corrections that were drawn as a jump.
func (p *Predictor[T, B]) Snaps() int { return p.prediction.Snaps }

// Pending counts the steps that the room has yet to confirm.
func (p *Predictor[T, B]) Pending() int { return p.prediction.Pending() }

// Stop ends the steps. From then on, Fields gives those of the newest view.
func (p *Predictor[T, B]) Stop() {
	if p.stopped {
		return
	}
	p.stopped = true
	p.session.change(func(c *core) {
		c.timing.unfollow(p.updates)
		c.timing.left = leftBehind{p.view.Epoch, p.prediction.Steps()}
	})
}

func (p *Predictor[T, B]) now() time.Duration { return time.Since(p.session.core.started) }

func (p *Predictor[T, B]) fail(err error) {
	if err != nil && !p.stopped {
		p.err = err
		p.Stop()
	}
}

func (p *Predictor[T, B]) advance(now time.Duration) {
	// Read may ask for the fields, to aim from them.
	if p.stepping || p.stopped {
		return
	}
	p.stepping = true
	defer func() { p.stepping = false }()
	for _, a := range read(p.session, func(*core) []arrival { return p.updates.take() }) {
		if a.entry != p.entry {
			p.prediction.Restart(a.View.LastInput, a.at-read(p.session, func(c *core) time.Duration { return c.rtt }))
		}
		p.view, p.entry = a.View, a.entry
		p.prediction.Confirm(motion.Confirmation{Tick: a.View.Tick, LastInput: a.View.LastInput, Waiting: a.waiting}, a.at)
		p.fail(p.rebase(slices.ContainsFunc(a.Changes, func(c Change) bool { return c.Op == Shown && c.Entity.ID == p.options.ID }), now))
	}
	p.fail(read(p.session, (*core).mayAct))
	for !p.stopped && p.prediction.Due(now) && read(p.session, p.current) {
		p.fail(p.send(p.options.Read()))
	}
}

// current is false from an interruption until the predictor has taken the view that ends it.
func (p *Predictor[T, B]) current(c *core) bool { return c.settled() && c.timing.entries == p.entry }

func (p *Predictor[T, B]) send(body B) error {
	encoded, err := encode("the step's body", body, limits.InputBody)
	if err != nil {
		return err
	}
	// The room would never confirm it, and a second of such steps would leave no room for another.
	if err := value.CheckFinite(encoded); err != nil {
		return invalid(fmt.Errorf("the step's body: %w", err))
	}
	// Step gets the body as the game will.
	var received B
	if err := value.Decode(encoded, &received); err != nil {
		return invalid(fmt.Errorf("decode the step's body: %w", err))
	}
	var seq uint32
	p.session.change(func(c *core) {
		if !p.stopped && p.current(c) {
			seq, err = c.input(p.options.Input, encoded)
		}
	})
	if seq != 0 {
		p.prediction.Sent(seq, received)
	}
	return err
}

func (p *Predictor[T, B]) rebase(fresh bool, now time.Duration) error {
	fields, err := p.fieldsIn(p.view)
	if err == nil {
		p.prediction.Rebase(fields, fresh, now)
	}
	return err
}

// fieldsIn returns nil if the entity is not in the view.
func (p *Predictor[T, B]) fieldsIn(view *View) (*T, error) {
	entity, ok := view.Get(p.options.ID)
	if !ok || entity.Kind != p.options.Kind {
		return nil, nil
	}
	fields := new(T)
	return fields, entity.Decode(fields)
}
