package node

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
)

const (
	// TurnLimit is how long one room's turn may last.
	TurnLimit = time.Second
	// loadLimit is how long a build may take to load.
	loadLimit = 30 * time.Second
	// watchStep is the unit in which that time is counted, so that a pause of the host does not count against the game.
	watchStep = 100 * time.Millisecond
	// spareAfter is when a successor is started for a process that may be hanging, so that its other rooms need not wait for that too.
	spareAfter = 400 * time.Millisecond

	// unsettledAwait is the status with which Node exits when its main module can never finish loading.
	unsettledAwait = 13
)

var (
	errHung     = fmt.Errorf("the game hung: one turn took more than %s", TurnLimit)
	errMemory   = errors.New("out of memory")
	errSlowLoad = fmt.Errorf("the game did not finish loading within %s", loadLimit)
)

// watch kills a process that does not load, or that has requests and answers none.
func (p *process) watch() {
	steps := time.NewTicker(watchStep)
	defer steps.Stop()
	meter := meter{pid: p.child.PID()}
	for loading := time.Duration(0); !p.hasLoaded() && !p.ended(); {
		select {
		case <-p.loaded:
		case <-p.done:
		case <-steps.C:
			if loading += meter.charge(watchStep); loading > loadLimit {
				p.kill(errSlowLoad)
			}
		}
	}
	if p.build.debugging {
		return
	}
	var replies uint32
	var stalled time.Duration
	for {
		select {
		case <-steps.C:
		case <-p.done:
			return
		}
		if p.pending.Load() == 0 {
			// A callback may be looping while no room has a turn to take. Any process that is not held up answers this.
			if stalled = 0; p.folder.mark().slot != 0 {
				p.ping()
			}
			if p.build.runtime.IdleLife > 0 && !p.build.trial {
				p.build.retireIfIdle(p)
			}
			continue
		}
		if now := p.replies.Load(); now != replies {
			replies, stalled = now, 0
		}
		step := watchStep
		if p.alone || p.build.trial {
			// No live room waits for this one, whose blame is final. So it is not charged for a busy machine.
			step = meter.charge(watchStep)
		}
		switch stalled += step; {
		case stalled > watchStep && residentBytes(p.child.PID()) > p.build.runtime.maxRSS()*9/8:
			// The runner looks only between hooks, but knows which room holds the most. The margin lets it be first.
			p.kill(errMemory)
		case stalled > TurnLimit:
			p.kill(errHung)
		case stalled == spareAfter && !p.alone && !p.build.trial:
			p.build.prepareSpare()
		}
	}
}

// end finds out why the process has ended, or ends it for an error in what it wrote.
func (p *process) end(err error) {
	if err != nil {
		p.kill(err)
	}
	select {
	case <-p.child.Done():
	case <-time.After(TurnLimit):
		p.kill(errors.New("the game closed its standard output"))
	}
	exit, last := p.child.Wait(), p.folder.mark()
	p.folder.close()
	p.mu.Lock()
	why, culprit := p.killedFor, p.instances[last.slot]
	p.mu.Unlock()
	p.cause, p.culprit = p.explain(why, exit), last.slot
	p.cause.place = last.place
	p.build.runtime.processes.Add(-1)
	if p.hasLoaded() && !errors.Is(why, errUnneeded) {
		p.build.crashed(p, culprit)
	}
	close(p.done)
}

func (p *process) explain(killedFor, exit error) failure {
	output := p.folder.tidy(string(p.stderr))
	status, _ := errors.AsType[*exec.ExitError](exit)
	if thrown, ok := errors.AsType[*engine.PanicError](killedFor); ok {
		return failure{Cause: thrown.Cause, Stack: thrown.Stack}
	}
	switch {
	case errors.Is(killedFor, errMemory) || strings.Contains(output, errMemory.Error()):
		return failure{Cause: fmt.Sprintf("the game ran out of memory: its heap may have %d MiB, and its process twice that", p.build.runtime.HeapMiB)}
	case killedFor != nil:
		return failure{Cause: killedFor.Error()}
	case !p.hasLoaded() && status != nil && status.ExitCode() == unsettledAwait:
		return failure{Cause: "the game's top level awaits a promise that nothing will settle"}
	case !p.hasLoaded() && strings.TrimSpace(output) != "":
		return failure{Cause: "Node ended before the game had loaded: " + strings.Join(strings.Fields(output), " ")}
	}
	return failure{Cause: fmt.Sprintf("the game's process ended (%v)", cmp.Or(exit, errors.New("exit status 0"))), Stack: output}
}

func (f failure) err() error {
	cause := limits.CutReason(f.Cause)
	if f.Refused {
		return errors.New(cause)
	}
	return &engine.PanicError{Cause: cause, Stack: f.Stack}
}

// tail keeps the end of a process's standard error, which only Node itself writes to.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	const most = 8 << 10
	*t = append(*t, text...)
	*t = (*t)[max(0, len(*t)-most):]
	return len(text), nil
}
