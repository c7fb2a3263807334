package sim

import (
	"container/heap"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// scheduler runs events in order of time, and the tasks that they wake. It is
// the only thing that lets the clock of its synctest bubble move.
type scheduler struct {
	random *rand.Rand
	now    time.Duration
	steps  time.Duration
	events events
	serial uint64
	// atOnce counts the events since the clock last moved.
	atOnce    int
	running   *routine
	processes []*process
}

type event struct {
	at     time.Duration
	serial uint64
	wakes  *process // its ready tasks run afterwards
	run    func()
	// An event for a routine ends the wait of that number, and is void once it is over.
	routine *routine
	wait    int
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

// Push and Pop only satisfy heap.Interface: going through them would allocate.
func (*events) Push(any) {}
func (*events) Pop() any { return nil }

func (s *scheduler) add(e event) {
	s.serial++
	e.serial = s.serial
	s.events = append(s.events, e)
	heap.Fix(&s.events, len(s.events)-1)
}

func (s *scheduler) take() event {
	first, n := s.events[0], len(s.events)-1
	if s.events[0], s.events = s.events[n], s.events[:n]; n > 0 {
		heap.Fix(&s.events, 0)
	}
	return first
}

// at runs something at a time, and then the tasks of a process that it may have woken.
func (s *scheduler) at(at time.Duration, wakes *process, run func()) {
	s.add(event{at: at, wakes: wakes, run: run})
}

// runUntil runs events until done returns true.
func (s *scheduler) runUntil(done func() bool) {
	for !done() {
		e := s.take()
		if e.routine != nil && e.routine.wait != e.wait {
			continue
		}
		s.advance(e.at)
		if e.routine != nil {
			e.routine.late = true
		} else {
			e.run()
		}
		if e.wakes != nil {
			e.wakes.runReady()
		}
	}
}

// advance lands a nanosecond further past the millisecond each time. A context
// made earlier then expires strictly before the landing, never in a race with it.
func (s *scheduler) advance(to time.Duration) {
	if s.atOnce++; to <= s.now {
		return
	}
	s.steps, s.atOnce = s.steps+1, 0
	landing := to.Truncate(time.Millisecond) + s.steps
	if landing < to {
		landing += time.Millisecond
	}
	time.Sleep(landing - s.now)
	s.now = landing
}

// process is one run of a program, whose tasks stop and die together.
type process struct {
	*scheduler
	name        string
	ctx         context.Context
	routines    []*routine
	frozenUntil time.Duration
	dead        bool
}

// routine is a task, as a coroutine.
type routine struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	ready  func() bool // nil if it has yet to begin
	wait   int
	late   bool
}

// killed is the panic that unwinds the tasks of a dead process.
type killed struct{}

func (s *scheduler) newProcess(name string) *process {
	p := &process{scheduler: s, name: name}
	p.ctx = task.Under(context.Background(), p)
	s.processes = append(s.processes, p)
	return p
}

// Go implements task.Scheduler.
func (p *process) Go(run func()) {
	if p.dead {
		return
	}
	r := new(routine)
	r.resume, r.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if p.dead {
				if cause := recover(); cause != nil && cause != (killed{}) {
					panic(cause)
				}
			}
		}()
		r.yield = yield
		run()
	})
	p.routines = append(p.routines, r)
}

// spawn is Go for those outside the process.
func (p *process) spawn(run func()) { p.at(p.now, p, func() { p.Go(run) }) }

// Await implements task.Scheduler.
func (p *process) Await(ready func() bool, timeout time.Duration) {
	if p.dead {
		panic(killed{})
	}
	r := p.running
	r.ready, r.late = ready, false
	if timeout != task.Forever {
		p.add(event{at: p.now + timeout, wakes: p, routine: r, wait: r.wait})
	}
	alive := r.yield(struct{}{})
	if r.wait++; !alive {
		panic(killed{})
	}
}

// runReady runs the process's tasks, from a random one on, until all of them wait.
func (p *process) runReady() {
	if p.dead || p.now < p.frozenUntil || len(p.routines) == 0 {
		return
	}
	for i, idle := p.random.IntN(len(p.routines)), 0; idle < len(p.routines); i++ {
		i %= len(p.routines)
		r := p.routines[i]
		if idle++; r.ready != nil && !r.ready() && !r.late {
			continue
		}
		idle, p.running = 0, r
		if _, waits := r.resume(); !waits {
			p.routines = slices.Delete(p.routines, i, i+1)
		}
	}
}

func (p *process) freeze(d time.Duration) {
	p.frozenUntil = max(p.frozenUntil, p.now+d)
	p.at(p.frozenUntil, p, func() {})
}

// kill must not be called by a task.
func (p *process) kill() {
	p.dead = true
	for _, r := range p.routines {
		r.stop()
	}
	p.routines = nil
}
