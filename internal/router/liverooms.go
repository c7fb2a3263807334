package router

import (
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/router/listing"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// liveMerge is how long changes gather before the lists get them.
const liveMerge = 100 * time.Millisecond

// liveRooms feeds the lists of WatchRooms. It holds nothing while nobody watches.
type liveRooms struct {
	router *Router

	mu    sync.Mutex
	index *listing.Index[*liveRoom]

	// dirtyMu is a lock of its own, so that links and the cache never wait for the lists.
	dirtyMu sync.Mutex
	dirty   map[string]bool // nil while there is no index
}

// liveRoom is one version of a room. Watchers who may know the same share a description.
type liveRoom struct {
	record *clusterpb.RoomRecord
	roster *clusterpb.Roster

	forBackends, forStrangers func() *roomdv1.Room
}

func (l *liveRoom) seenBy(who auth.Claims) *roomdv1.Room {
	switch {
	case who.Scope != auth.Player:
		return l.forBackends()
	case seated(l.roster, who.Subject) || creator(who) == l.record.GetSpec().GetCreator() ||
		slices.Contains(l.roster.GetReserved(), who.Subject) || slices.Contains(l.roster.GetHeld(), who.Subject):
		return description(who, l.record, l.roster)
	}
	return l.forStrangers()
}

func (l *liveRooms) entry(room *presence.Room) *listing.Entry[*liveRoom] {
	live := &liveRoom{record: l.router.effectiveRecord(room), roster: l.router.roster(room)}
	describeFor := func(scope auth.Scope) func() *roomdv1.Room {
		return sync.OnceValue(func() *roomdv1.Room { return description(auth.Claims{Scope: scope}, live.record, live.roster) })
	}
	live.forBackends, live.forStrangers = describeFor(auth.Backend), describeFor(auth.Player)
	spec := live.record.GetSpec()
	return &listing.Entry[*liveRoom]{ID: spec.GetId(), Type: spec.GetType().GetName(), Created: spec.GetCreatedAt().AsTime(), Room: live}
}

func (l *liveRooms) changed(ids []string) {
	l.dirtyMu.Lock()
	defer l.dirtyMu.Unlock()
	if l.dirty == nil || len(ids) == 0 {
		return
	}
	if len(l.dirty) == 0 {
		time.AfterFunc(liveMerge, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.refresh()
		})
	}
	for _, id := range ids {
		l.dirty[id] = true
	}
}

func (l *liveRooms) swapDirty(next map[string]bool) (last map[string]bool) {
	l.dirtyMu.Lock()
	defer l.dirtyMu.Unlock()
	last, l.dirty = l.dirty, next
	return last
}

// refresh needs the lock.
func (l *liveRooms) refresh() {
	if l.index == nil {
		return
	}
	for id := range l.swapDirty(map[string]bool{}) {
		if room := l.router.cache.Room(id); room == nil || room.Closed() {
			l.index.Remove(id)
		} else {
			l.index.Put(l.entry(room))
		}
	}
}

// open begins a list of the rooms as they are now.
func (l *liveRooms) open(query listing.Query[*liveRoom]) (take func() ([]*listing.Entry[*liveRoom], []string), stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refresh(); l.index == nil {
		l.swapDirty(map[string]bool{})
		rooms, _ := l.router.cache.Rooms(func(room *presence.Room) bool { return !room.Closed() })
		entries := make([]*listing.Entry[*liveRoom], len(rooms))
		for i, room := range rooms {
			entries[i] = l.entry(room)
		}
		l.index = listing.NewIndex(entries)
	}
	list := l.index.Open(query)
	take = func() ([]*listing.Entry[*liveRoom], []string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return list.Take()
	}
	return take, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if list.Close() {
			l.index = nil
			l.swapDirty(nil)
		}
	}
}
