package room

import (
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// SetTimer has Hooks.Timer called once, when the room's clock has advanced by
// after. It replaces a timer of the same name. Timers survive a failover.
// It panics past 1000 timers, or on a name that is empty or over 1024 bytes.
func (r *Room) SetTimer(name string, after time.Duration) {
	name = validText(name)
	must(limits.CheckID("a timer's name", name))
	if _, ok := r.timers.dueUS[name]; !ok && len(r.timers.dueUS) >= r.limit(limits.Timers) {
		panic(fmt.Sprintf("set timer %.80q: the room has %d timers: the limit is %d", name, len(r.timers.dueUS), limits.Timers))
	}
	r.onUndo(r.timers.restorer(name))
	r.timers.set(name, r.nowUS+max(after, 0).Microseconds())
}

// CancelTimer stops a timer, and reports whether it was running.
func (r *Room) CancelTimer(name string) bool {
	name = validText(name)
	r.onUndo(r.timers.restorer(name))
	return r.timers.cancel(name)
}

// TimerLeft reports how long a timer has to run, and whether it is running.
func (r *Room) TimerLeft(name string) (time.Duration, bool) {
	due, ok := r.timers.dueUS[validText(name)]
	if !ok {
		return 0, false
	}
	return time.Duration(max(due-r.nowUS, 0)) * time.Microsecond, true
}

type timers struct {
	dueUS   map[string]int64
	touched []string // since the last report
}

func (t *timers) set(name string, dueUS int64) {
	t.dueUS[name] = dueUS
	t.touched = append(t.touched, name)
}

func (t *timers) cancel(name string) bool {
	_, ok := t.dueUS[name]
	if ok {
		delete(t.dueUS, name)
		t.touched = append(t.touched, name)
	}
	return ok
}

// restorer returns a func that puts a timer back as it is now.
func (t *timers) restorer(name string) func() {
	due, running := t.dueUS[name]
	touched := len(t.touched)
	return func() {
		if delete(t.dueUS, name); running {
			t.dueUS[name] = due
		}
		t.touched = t.touched[:touched]
	}
}

// fire removes a due timer, unless it was since cancelled or set anew.
func (t *timers) fire(timer *roomdv1.Timer) bool {
	return t.dueUS[timer.GetName()] == timer.GetDueUs() && t.cancel(timer.GetName())
}

// changes reports where each timer touched since the last call has ended up.
func (t *timers) changes() (set []*roomdv1.Timer, cancelled []string) {
	slices.Sort(t.touched)
	for _, name := range slices.Compact(t.touched) {
		if due, ok := t.dueUS[name]; ok {
			set = append(set, &roomdv1.Timer{Name: name, DueUs: due})
		} else {
			cancelled = append(cancelled, name)
		}
	}
	t.touched = nil
	return set, cancelled
}
