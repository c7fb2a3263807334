package router

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// vacancies indexes the rooms that join-or-create may pick, so that a search
// does not grow with the cluster. It counts the players whom this router has
// sent to each, so that a crowd does not all try one seat. The room's host still decides who gets a seat.
type vacancies struct {
	cache *presence.Cache
	links *link.Pool

	mu       sync.Mutex
	byRoom   map[string]*vacancy
	buckets  map[bucket][]*vacancy // each in the order of byPrecedence
	revision int64                 // of the cache, up to which every change is in
	advanced chan struct{}         // closed when the revision moves
}

// bucket is a key of the index. It selects rooms of one type: those that hold a seat for
// an actor, or else those with a free seat and, if it is named, a property.
type bucket struct {
	roomType, heldFor string
	spectator         bool
	property, value   string
}

// vacancy is a listed room that takes joins.
type vacancy struct {
	spec    *clusterpb.Spec
	roster  *clusterpb.Roster
	taken   *clusterpb.SeatCounts
	buckets map[bucket]bool
	// pending counts the searches that were sent here, and that the roster does not show yet.
	pending map[searcher]int
}

// searcher is who searches, and for what kind of seat.
type searcher struct {
	actor     string
	spectator bool
}

func newVacancies(cache *presence.Cache, links *link.Pool) *vacancies {
	return &vacancies{cache: cache, links: links, byRoom: map[string]*vacancy{}, buckets: map[bucket][]*vacancy{}, advanced: make(chan struct{})}
}

// byPrecedence puts the oldest first, so that rooms fill one by one. Players'
// rooms come last, so that none draws players from a backend's by copying its properties.
func byPrecedence(a, b *vacancy) int {
	if made := presence.PlayerMade(a.spec); made != presence.PlayerMade(b.spec) {
		if made {
			return 1
		}
		return -1
	}
	return cmp.Or(a.spec.GetCreatedAt().AsTime().Compare(b.spec.GetCreatedAt().AsTime()), cmp.Compare(a.spec.GetId(), b.spec.GetId()))
}

func (v *vacancies) changed(change presence.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range change.Rooms {
		v.refresh(id)
	}
	if change.Revision != 0 {
		v.revision = change.Revision
		close(v.advanced)
		v.advanced = make(chan struct{})
	}
}

func (v *vacancies) refresh(id string) {
	room, entry := v.cache.Room(id), v.byRoom[id]
	if room == nil || !takesSearches(room.Record) {
		if entry != nil {
			v.index(entry, nil)
			delete(v.byRoom, id)
		}
		return
	}
	if entry == nil {
		entry = &vacancy{spec: room.Record.GetSpec(), pending: map[searcher]int{}}
		v.byRoom[id] = entry
	}
	roster := cmp.Or(v.links.Owner(room.Record).GetRoster(), room.Roster)
	if roster != entry.roster && roster.GetCounts() != nil {
		clear(entry.pending) // counts do not say who has come, and too many tries do less harm than too few
	}
	entry.roster, entry.taken = roster, rooms.Counts(roster)
	for _, seat := range entry.roster.GetSeats() {
		delete(entry.pending, searcher{seat.GetActor(), seat.GetSpectator()})
	}
	v.index(entry, entry.wantedBuckets())
}

func takesSearches(record *clusterpb.RoomRecord) bool {
	live := record.GetPhase() == roomdv1.Phase_PHASE_RUNNING ||
		record.GetPhase() == roomdv1.Phase_PHASE_STARTING && (record.GetHost() != nil || record.GetDetail() == "" || roomtype.PlayerRun(record.GetSpec().GetType()))
	return live && record.GetClosing() == nil && presence.Listed(record.GetSpec())
}

func (e *vacancy) wantedBuckets() map[bucket]bool {
	buckets, roomType := map[bucket]bool{}, e.spec.GetType().GetName()
	for _, actor := range e.roster.GetReserved() {
		buckets[bucket{roomType: roomType, heldFor: actor}] = true
	}
	for _, spectator := range []bool{false, true} {
		if e.free(spectator) > 0 {
			buckets[bucket{roomType: roomType, spectator: spectator}] = true
			for property, value := range e.roster.GetProperties() {
				buckets[bucket{roomType: roomType, spectator: spectator, property: property, value: value}] = true
			}
		}
	}
	return buckets
}

// free counts the seats that the roster leaves to anybody.
func (e *vacancy) free(spectator bool) int {
	if e.roster.GetLocked() || e.spec.GetReservedOnly() && !spectator {
		return 0
	}
	if spectator {
		return int(e.spec.GetType().GetSpectators()) - int(e.taken.GetSpectators())
	}
	return int(e.spec.GetType().GetCapacity()) - int(e.taken.GetPlayers()+e.taken.GetReserved())
}

func (e *vacancy) hasSeat(who searcher) bool {
	free := e.free(who.spectator)
	if free > len(e.pending) {
		return true
	}
	for other := range e.pending {
		if other.spectator == who.spectator && other != who {
			free--
		}
	}
	return free > 0
}

// index puts a room in these buckets, and removes it from any others.
func (v *vacancies) index(entry *vacancy, buckets map[bucket]bool) {
	for name := range entry.buckets {
		if !buckets[name] {
			i, _ := slices.BinarySearchFunc(v.buckets[name], entry, byPrecedence)
			if v.buckets[name] = slices.Delete(v.buckets[name], i, i+1); len(v.buckets[name]) == 0 {
				delete(v.buckets, name)
			}
		}
	}
	for name := range buckets {
		if !entry.buckets[name] {
			i, _ := slices.BinarySearchFunc(v.buckets[name], entry, byPrecedence)
			v.buckets[name] = slices.Insert(v.buckets[name], i, entry)
		}
	}
	entry.buckets = buckets
}

// catchUp waits for the changes that the cache shows already.
func (v *vacancies) catchUp(ctx context.Context) error {
	for revision := v.cache.Revision(); ; {
		v.mu.Lock()
		reached, advanced := v.revision >= revision, v.advanced
		v.mu.Unlock()
		if reached {
			return nil
		}
		// The cache goes back when etcd is restored, so the goal is read again now and then.
		if _, ok := task.Receive(ctx, advanced, time.Second); ctx.Err() != nil {
			return unavailable(ctx.Err())
		} else if !ok {
			revision = v.cache.Revision()
		}
	}
}

// pick returns the first fitting room that has a seat, or "", and the revision
// at which it looked. The seat counts as taken until the roster shows it, or until done.
// A shunned room is picked only for a seat that it holds for the actor.
func (v *vacancies) pick(filter *roomdv1.RoomFilter, who searcher, refused map[string]bool, shunned func(id string) bool) (id string, revision int64, done func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	fits := func(e *vacancy) bool {
		return !refused[e.spec.GetId()] && hasAll(e.roster.GetProperties(), filter.GetProperties()) && openTo(who.actor, e.spec, e.roster)
	}
	name := bucket{roomType: filter.GetType(), spectator: who.spectator}
	shortest := v.buckets[name]
	for property, value := range filter.GetProperties() {
		if name.property, name.value = property, value; len(v.buckets[name]) < len(shortest) {
			shortest = v.buckets[name]
		}
	}
	open := first(shortest, func(e *vacancy) bool { return fits(e) && e.hasSeat(who) && !shunned(e.spec.GetId()) })
	held := first(v.buckets[bucket{roomType: filter.GetType(), heldFor: who.actor, spectator: who.spectator}], fits)
	switch {
	case held != nil && (open == nil || byPrecedence(held, open) <= 0):
		return held.spec.GetId(), v.revision, func() {}
	case open == nil:
		return "", v.revision, func() {}
	}
	open.pending[who]++
	return open.spec.GetId(), v.revision, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if open.pending[who]--; open.pending[who] <= 0 {
			delete(open.pending, who)
		}
	}
}

func first(rooms []*vacancy, passes func(*vacancy) bool) *vacancy {
	if i := slices.IndexFunc(rooms, passes); i >= 0 {
		return rooms[i]
	}
	return nil
}
