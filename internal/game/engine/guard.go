package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// hangStep is the unit in which a call's time is counted, so that a pause of
// the whole process does not count against the game. After one, a turn is interrupted, so
// that many slow commands do not add up to a hang.
const hangStep = 100 * time.Millisecond

// workerIdle is how long the goroutine of one call waits for the next.
const workerIdle = 150 * time.Millisecond

var (
	errExited = errors.New("the game ended its goroutine")
	errHung   = errors.New("the game hung")
)

// Guard is a room's game in this process, on a host or an external authority. Calls run on
// another goroutine, so that one which hangs can be left behind. After an error
// only Handling and Close may be called.
type Guard struct {
	// HangAfter is how long one call may last, and OnHang is called for one that lasts longer.
	HangAfter time.Duration
	OnHang    func()

	instance Instance
	isolated bool
	calls    chan func(*answer)
	answers  chan answer
	timer    *time.Timer
}

type answer struct {
	instance Instance
	changes  *roomdv1.Changes
	err      error
}

// Start is Game.Start.
func (g *Guard) Start(game Game, start *roomdv1.Start) (*roomdv1.Changes, error) {
	if _, g.isolated = game.(Isolated); !g.isolated {
		g.calls, g.answers, g.timer = make(chan func(*answer)), make(chan answer, 1), time.NewTimer(hangStep)
	}
	a := g.call(func(a *answer) { a.instance, a.changes, a.err = game.Start(start) })
	g.instance = a.instance
	return a.changes, a.err
}

// Turn is Instance.Turn.
func (g *Guard) Turn(turn *roomdv1.Turn) (*roomdv1.Changes, error) {
	instance := g.instance
	a := g.call(func(a *answer) { a.changes, a.err = instance.Turn(turn) })
	return a.changes, a.err
}

// Resync is Instance.Resync.
func (g *Guard) Resync(seats []*roomdv1.Seat) (*roomdv1.Changes, error) {
	instance := g.instance
	a := g.call(func(a *answer) { a.changes, a.err = instance.Resync(seats) })
	return a.changes, a.err
}

// Handling is the event or the input at which the game failed, if it was at either.
func (g *Guard) Handling() (event uint64, input *roomdv1.TurnInput) {
	if g.instance == nil {
		return 0, nil
	}
	return g.instance.Handling()
}

// Close closes the instance, if there is one. A nil Guard has none.
func (g *Guard) Close() {
	if g != nil && g.instance != nil {
		g.instance.Close()
		g.instance = nil
	}
}

func (g *Guard) call(f func(*answer)) answer {
	if g.isolated {
		var a answer
		f(&a)
		return a
	}
	select {
	case g.calls <- f:
	default:
		go g.work(f)
	}
	defer g.timer.Stop()
	for range g.HangAfter / hangStep {
		g.timer.Reset(hangStep)
		select {
		case a := <-g.answers:
			return a
		case <-g.timer.C:
			if g.instance != nil {
				g.instance.Interrupt()
			}
		}
	}
	go func() {
		if late := <-g.answers; late.instance != nil {
			late.instance.Close() // a Start that ended after all
		}
	}()
	g.OnHang()
	return answer{err: fmt.Errorf("%w: one turn took more than %s", errHung, g.HangAfter)}
}

// work stays a while for further calls: a new goroutine would grow its stack again at every tick.
func (g *Guard) work(f func(*answer)) {
	idle := time.NewTimer(workerIdle)
	defer idle.Stop()
	for {
		func() {
			a := answer{err: errExited}
			defer func() { g.answers <- a }()
			f(&a)
		}()
		idle.Reset(workerIdle)
		select {
		case f = <-g.calls:
		case <-idle.C:
			return
		}
	}
}

// Crashed reports whether a game panicked or hung, as against refusing a room's state.
func Crashed(err error) bool { return errors.Is(err, errHung) || StackOf(err) != nil }

// StackOf gives the log attributes that show where a game panicked.
func StackOf(err error) []any {
	if panicked, ok := errors.AsType[*PanicError](err); ok {
		return []any{"stack", panicked.Stack}
	}
	return nil
}

// LogFault logs a frame that a room skipped.
func LogFault(log *slog.Logger, fault *roomdv1.Fault) {
	log = log.With("actor", fault.GetActor(), "error", fault.GetCause())
	if fault.GetInput() != "" {
		log = log.With("input", fault.GetInput())
	}
	if fault.GetUnreadable() {
		log.Warn("dropped an input that the game cannot read; more of this name are only counted")
	} else {
		log.Error("the game failed on one sender's frame, which is undone; the room plays on", "stack", fault.GetStack())
	}
}
