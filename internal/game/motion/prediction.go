package motion

import (
	"math"
	"reflect"
	"slices"
	"time"
)

// In the time fade, a correction's offset falls to 1/e of itself.
const fade = 100 * time.Millisecond

// Confirmation is what an update says of the player's steps.
type Confirmation struct {
	Tick      uint64
	LastInput uint32
	Waiting   int
}

// Prediction is one entity, T, as it will be once the room has applied the steps that were sent. B is a step's body.
type Prediction[T, B any] struct {
	// Corrections counts the updates that disagreed with it, and Snaps those of them that were drawn as a jump.
	Corrections, Snaps int

	step    func(*T, B, time.Duration)
	blend   *Blend[T]
	members []member
	pace    pace
	pending []SentStep[B]
	fields  *T // nil while the entity is not in view

	// doubtful are steps from before a resume that are thought lost, until the room confirms an input after resumedAfter.
	doubtful     []SentStep[B]
	resumedAfter uint32
	// tick is the last that confirmed a step, and takenSince how many more were confirmed by updates that repeated it.
	tick, takenSince uint64

	// stride is the last step's move, which is drawn from strideAt until strideUntil.
	stride                Shift
	strideAt, strideUntil time.Duration
	// offset is what corrections had yet to fade at offsetAt.
	offset   Shift
	offsetAt time.Duration
}

// member is a field of the entity.
type member struct {
	number
	// stepped says that it can be mispredicted: it is blended, or a step has changed it.
	stepped bool
}

// SentStep is a step that was sent, and when it was due.
type SentStep[B any] struct {
	seq  uint32
	body B
	at   time.Duration
}

// NewPrediction has its first step due now.
func NewPrediction[T, B any](interval time.Duration, step func(*T, B, time.Duration), blend *Blend[T], now time.Duration) *Prediction[T, B] {
	p := &Prediction[T, B]{step: step, blend: blend, pace: newPace(interval, now)}
	for _, field := range fieldsOf(reflect.TypeFor[T]()) {
		m := member{number: number{index: field.Index}}
		if i := slices.IndexFunc(blend.numbers, func(n number) bool { return slices.Equal(n.index, field.Index) }); i >= 0 {
			m = member{blend.numbers[i], true}
		}
		p.members = append(p.members, m)
	}
	return p
}

// Pending counts the unconfirmed steps.
func (p *Prediction[T, B]) Pending() int { return len(p.pending) }

// Steps returns the unconfirmed steps, for another prediction's Adopt.
func (p *Prediction[T, B]) Steps() []SentStep[B] { return p.pending }

// maxPending is a second's worth.
func (p *Prediction[T, B]) maxPending() int {
	return max(8, int(math.Round(ratio(time.Second, p.pace.step))))
}

// Due reports whether to send a step now. With too many unconfirmed, its turn is skipped.
func (p *Prediction[T, B]) Due(now time.Duration) bool {
	return p.pace.take(now) && len(p.pending) < p.maxPending()
}

// Sent applies the step that was due.
func (p *Prediction[T, B]) Sent(seq uint32, body B) {
	p.pending = append(p.pending, SentStep[B]{seq, body, p.pace.last})
	if before := p.fields; before != nil {
		p.fields = p.apply(before, body)
		p.stride, _ = p.blend.Between(before, p.fields)
		p.strideAt, p.strideUntil = p.pace.last, p.pace.next
	}
}

// Confirm forgets the steps that an update reflects. Call Rebase next.
func (p *Prediction[T, B]) Confirm(c Confirmation, now time.Duration) {
	// Inputs arrive in order, so once one has reached the new host, so will all that followed it.
	if c.LastInput > p.resumedAfter {
		p.pending, p.doubtful = slices.Insert(p.pending, 0, p.doubtful...), nil
	}
	before := len(p.pending)
	p.pending = slices.DeleteFunc(p.pending, func(s SentStep[B]) bool { return s.seq <= c.LastInput })
	// Until the first step has reached the room, an empty buffer says nothing of the pace.
	if taken := before - len(p.pending); taken > 0 {
		p.takenSince += uint64(taken)
		p.pace.observe(feedback{waiting: c.Waiting, starved: c.Tick > p.tick+p.takenSince, pending: len(p.pending)}, now)
		if c.Tick != p.tick {
			p.tick, p.takenSince = c.Tick, 0
		}
	}
}

// Adopt takes steps after lastInput as unconfirmed. All may be lost, so it leaves room for one that would show that.
func (p *Prediction[T, B]) Adopt(steps []SentStep[B], lastInput uint32) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s SentStep[B]) bool { return s.seq <= lastInput })
	p.pending = steps[max(0, len(steps)+1-p.maxPending()):]
}

// Restart keeps, at a resume, the steps since a moment: those of the last round trip reach
// the router when it has a host again. What is drawn stays until Rebase.
func (p *Prediction[T, B]) Restart(lastInput uint32, since time.Duration) {
	steps := p.pending
	p.Adopt(slices.DeleteFunc(slices.Clone(steps), func(s SentStep[B]) bool { return s.at < since }), lastInput)
	p.doubtful, p.resumedAfter = steps[:len(steps)-len(p.pending)], lastInput
	p.tick, p.takenSince, p.pace = 0, 0, newPace(p.pace.step, p.pace.next)
}

// Rebase replays the unconfirmed steps over the room's fields, which are nil if the entity is not in view.
// If fresh is true, they are not those of the same entity.
func (p *Prediction[T, B]) Rebase(confirmed *T, fresh bool, now time.Duration) {
	before, after := p.fields, confirmed
	if after != nil {
		for _, s := range p.pending {
			after = p.apply(after, s.body)
		}
	}
	p.fields = after
	var miss Shift
	var wrong, glides bool
	if before != nil && after != nil && !fresh {
		wrong = slices.ContainsFunc(p.members, func(m member) bool { return m.stepped && !agree(m, before, after) })
		miss, glides = p.blend.Between(after, before)
	}
	if wrong {
		p.Corrections++
	}
	if glides {
		p.offset, p.offsetAt = miss.plus(p.offset, p.unfaded(now)), now
		return
	}
	if wrong {
		p.Snaps++
	}
	p.stride, p.offset = nil, nil
}

// Draw returns what to draw. A step starts to show at once, and is spread over the time until the next.
func (p *Prediction[T, B]) Draw(now time.Duration) (fields T, inView bool) {
	if p.fields == nil {
		return fields, false
	}
	shift := Shift(nil).plus(p.offset, p.unfaded(now))
	if now < p.strideUntil {
		shift = shift.plus(p.stride, -ratio(p.strideUntil-now, p.strideUntil-p.strideAt))
	}
	fields = clone(*p.fields)
	p.blend.Move(&fields, shift, 1)
	return fields, true
}

func (p *Prediction[T, B]) unfaded(now time.Duration) float64 {
	return math.Exp(ratio(p.offsetAt-now, fade))
}

func (p *Prediction[T, B]) apply(before *T, body B) *T {
	after := clone(*before)
	p.step(&after, clone(body), p.pace.step)
	for i, m := range p.members {
		p.members[i].stepped = m.stepped || !near(fieldAt(before, m.index), fieldAt(&after, m.index))
	}
	return &after
}

func agree[T any](m member, before, after *T) bool {
	a, b := fieldAt(before, m.index), fieldAt(after, m.index)
	return near(a, b) || m.angle && math.Abs(shortWay(floatOf(b)-floatOf(a))) <= tolerance
}
