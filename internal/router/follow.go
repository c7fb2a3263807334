package router

import (
	"context"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/presence"
)

// watchers wakes the calls that wait for a room to change.
type watchers struct {
	mu     sync.Mutex
	byRoom map[string]map[task.Signal]bool
}

func (w *watchers) add(id string) (changed task.Signal, remove func()) {
	changed = task.NewSignal()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRoom == nil {
		w.byRoom = map[string]map[task.Signal]bool{}
	}
	if w.byRoom[id] == nil {
		w.byRoom[id] = map[task.Signal]bool{}
	}
	w.byRoom[id][changed] = true
	return changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byRoom[id], changed); len(w.byRoom[id]) == 0 {
			delete(w.byRoom, id)
		}
	}
}

func (w *watchers) notify(ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		for changed := range w.byRoom[id] {
			changed.Raise()
		}
	}
}

// follow calls visit with a room, now and after each change, until visit is done or fails.
func (r *Router) follow(ctx context.Context, id string, visit func(*presence.Room) (done bool, err error)) (*presence.Room, error) {
	changed, remove := r.watchers.add(id)
	defer remove()
	defer task.When(ctx, r.stopping, changed.Raise)()
	for {
		room, err := r.findRoom(ctx, id)
		if err != nil {
			return nil, err
		}
		if done, err := visit(room); done || err != nil {
			return room, err
		}
		if _, ok := task.Receive(ctx, changed, task.Forever); !ok {
			return nil, unavailable(ctx.Err())
		}
		if r.stopping.Err() != nil {
			return nil, errStopping
		}
	}
}

func (r *Router) findRoom(ctx context.Context, id string) (*presence.Room, error) {
	if err := limits.CheckText("the room's id", id); err != nil {
		return nil, invalid(err)
	}
	room, err := r.cache.FindRoom(ctx, id)
	switch {
	case err != nil:
		return nil, unavailable(err)
	case room == nil:
		return nil, noRoom(id)
	}
	return room, nil
}
