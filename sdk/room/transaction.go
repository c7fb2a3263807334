package room

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// values is the part of a room that a plain copy saves: nothing in it is changed in place.
type values struct {
	properties  map[string]string
	blob        []byte
	viewerBytes int
	locked      bool
	ending      *roomdv1.Ending
	emitted     uint64 // the counter of the last event
	requested   uint64 // and of the last request

	// Of the current turn.
	messages                               []*roomdv1.OutgoingMessage
	events                                 []*roomdv1.Emit
	requests                               []*roomdv1.Request
	kicks                                  []*roomdv1.Kick
	spent                                  output
	propertiesSet, blobSet, lockSet, saved bool
}

// size is what the blob and the viewers count toward the limit on declared state.
func (v *values) size() int { return len(v.blob) + v.viewerBytes }

// onUndo notes how to take back a change to what values and the world do not cover.
func (r *Room) onUndo(undo func()) { r.journal = append(r.journal, undo) }

// limit is how much of something declared the running hook may bring the room to.
// Commands, joins and inputs stop at the stated limit, and leave the margin to the game itself.
func (r *Room) limit(stated int) int {
	if r.inRequest || r.reading.Load() != nil {
		return stated
	}
	return limits.WithMargin(stated)
}

// enter notes that a hook is about to run, which may change any entity through a pointer that the game holds.
func (i *instance) enter(hook string) { i.hook, i.unsaved = hook, true }

func (i *instance) saveEntities() {
	if i.unsaved {
		i.room.world.save(i.room.world.stage())
		i.unsaved = false
	}
}

// attempt runs hooks as one transaction. If run returns an error, panics or
// passes a limit, the room is left as it was.
func (i *instance) attempt(run func() error) (failure *engine.PanicError) {
	i.saveEntities()
	r := &i.room
	before := r.values
	var rejection error
	r.journal, i.overfull = emptied(r.journal), false
	defer func() {
		if value := recover(); value != nil {
			failure = i.panicked(value)
		}
		if r.inRequest = false; failure == nil && rejection == nil {
			return
		}
		for _, undo := range slices.Backward(r.journal) {
			undo()
		}
		if r.values, r.kicked = before, nil; i.unsaved {
			r.world.undo()
			i.unsaved = false
		}
	}()
	if rejection = run(); rejection != nil {
		return nil
	}
	if i.runLeftForKicked(); i.unsaved {
		size := r.world.stage()
		total := size + r.size()
		if i.overfull = total > r.world.saved.bytes+before.size() && total > r.limit(limits.State); i.overfull {
			must(limits.CheckSize("the room's declared state", total, limits.State))
		}
		r.world.save(size)
		i.unsaved = false
	}
	return nil
}

// contain is attempt for hooks that one actor has set off. A failure is reported as that actor's.
func (i *instance) contain(who Actor, run func() error) *engine.PanicError {
	failure := i.attempt(run)
	if failure != nil {
		i.reportFault(who, "", failure)
	}
	return failure
}

// reportFault reports a failure that has been undone, and resets the hooks.
func (i *instance) reportFault(who Actor, input string, failure *engine.PanicError) {
	i.faults = append(i.faults, &roomdv1.Fault{Actor: string(who), Input: input, Cause: failure.Cause, Stack: failure.Stack})
	i.reset()
}

// reset makes the hooks anew after a failure: what they hold outside declared state may be half changed.
func (i *instance) reset() {
	i.room.beginHook(0)
	i.renew()
	i.runLeftForKicked()
}

// failedOften reports whether this turn alone will get an actor kicked, so that no more of its frames need run.
func (i *instance) failedOften(who Actor) bool {
	n := 0
	for _, fault := range i.faults {
		if who != "" && fault.GetActor() == string(who) {
			n++
		}
	}
	return n >= limits.Faults
}

func (i *instance) panicked(value any) *engine.PanicError {
	cause := strings.Join(strings.Fields(fmt.Sprint(value)), " ")
	stack := debug.Stack()
	return &engine.PanicError{
		Cause: limits.CutReason("game panicked in " + i.hook + ": " + cause),
		Stack: validText(string(stack[:min(len(stack), maxStack)])),
	}
}

const maxStack = 8 << 10
