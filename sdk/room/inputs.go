package room

import (
	"iter"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// input is one of the turn's inputs, and whether the game could read it.
type input struct {
	*roomdv1.TurnInput
	read, dropped bool
	unreadable    error
}

// Inputs yields this tick's inputs of one name: in seat order, and for each seat
// in the order sent. One whose body does not decode as a T is skipped, and reported
// in the host's log. If the loop panics in Hooks.Tick, the tick is undone and run
// again without the input that it was at. Of Game.SteppedInput, each seat has at most one.
func Inputs[T any](r *Room, name string) iter.Seq2[Actor, T] {
	return func(yield func(Actor, T) bool) {
		var decoded *T
		outer, size := r.reading.Load(), r.measure()
		for i := range r.inputs {
			in := &r.inputs[i]
			who := Actor(in.GetActor())
			if in.GetName() != name || in.dropped || r.seatOf[who] == nil {
				continue
			}
			if decoded == nil {
				decoded = new(T)
			}
			var zero T
			*decoded = zero
			r.reading.Store(in.TurnInput)
			if in.unreadable = value.UnmarshalFinite(in.GetBody(), decoded); in.unreadable != nil {
				continue
			}
			in.read = true
			more := yield(who, *decoded)
			if size = r.checkGrowth(size); !more {
				break
			}
		}
		r.reading.Store(outer) // not deferred: after a panic it names the input
	}
}

// slightGrowth is what an input may add by only changing numbers, whose encodings vary in length.
const slightGrowth = 64

// measure is the size of the declared state as it is now, or 0 in a room that is far from full.
func (r *Room) measure() int {
	if !r.measuring {
		return 0
	}
	return r.world.measure() + r.size()
}

// checkGrowth panics if the input just handled has added to a full room. Slight
// growth may use half of the margin, so that the other players can still move.
func (r *Room) checkGrowth(before int) (after int) {
	after = r.measure()
	if growth := after - before; growth > slightGrowth || growth > 0 && after > (limits.State+limits.WithMargin(limits.State))/2 {
		must(limits.CheckSize("the room's declared state", after, limits.State))
	}
	return after
}

// tick runs Hooks.Tick until it gets through the inputs that are left.
func (i *instance) tick() error {
	r := &i.room
	i.saveEntities()
	r.measuring = len(r.inputs) > 0 && r.world.saved.bytes+r.size() > limits.State
	for r.ending == nil && i.hooks.Tick != nil {
		r.beginHook(0)
		failure := i.attempt(func() error {
			i.enter("Tick")
			i.hooks.Tick(r)
			return nil
		})
		if failure == nil {
			break
		}
		culprit := r.reading.Load()
		if culprit == nil {
			if !i.overfull || r.measuring || len(r.inputs) == 0 {
				return failure
			}
			r.measuring = true // to find whether an input did it
			i.reset()
			continue
		}
		who := Actor(culprit.GetActor())
		i.reportFault(who, culprit.GetName(), failure)
		often := i.failedOften(who)
		for n := range r.inputs {
			in := &r.inputs[n]
			in.dropped = in.dropped || in.TurnInput == culprit || often && in.GetActor() == culprit.GetActor()
		}
	}
	return nil
}

// unreadableInputs lists those that the game asked for, and could not decode as any type.
func (r *Room) unreadableInputs() (faults []*roomdv1.Fault) {
	for _, in := range r.inputs {
		if in.unreadable != nil && !in.read {
			faults = append(faults, &roomdv1.Fault{Actor: in.GetActor(), Input: in.GetName(), Unreadable: true, Cause: rejection(in.unreadable)})
		}
	}
	return faults
}
