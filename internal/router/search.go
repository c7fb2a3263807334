package router

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// searchLocks lets one caller at a time create a room for a filter at this
// router. Between routers, presence's gates do the same.
type searchLocks struct {
	seed  maphash.Seed
	locks [64]chan struct{}
}

func newSearchLocks() searchLocks {
	m := searchLocks{seed: maphash.MakeSeed()}
	for i := range m.locks {
		m.locks[i] = make(chan struct{}, 1)
	}
	return m
}

func (m *searchLocks) lock(ctx context.Context, filter *roomdv1.RoomFilter) (unlock func(), err error) {
	sum := maphash.String(m.seed, filter.GetType())
	for name, value := range filter.GetProperties() {
		sum += maphash.Comparable(m.seed, [2]string{name, value})
	}
	lock := m.locks[sum%uint64(len(m.locks))]
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
}

// search is one join-or-create.
type search struct {
	*Router
	searcher
	filter  *roomdv1.RoomFilter
	refused map[string]bool // rooms that turned the actor away
	// done gives up the seat that was picked last.
	done func()
}

// next returns the room to try next, and whether it was created for this search.
func (s *search) next(ctx context.Context) (id string, created bool, err error) {
	for _, room := range s.cache.ActorRooms(s.actor) {
		if s.holdsSeat(room) {
			return room.ID(), false, nil
		}
	}
	if id, _, err := s.pick(ctx); id != "" || err != nil {
		return id, false, err
	}
	if s.spectator {
		if _, err := s.findType(ctx, s.filter.GetType()); err != nil {
			return "", false, err
		}
		return "", false, apierr.New(apierr.NotFound, "no room of type %q has a free seat for a spectator", s.filter.GetType())
	}
	unlock, err := s.searching.lock(ctx, s.filter)
	if err != nil {
		return "", false, err
	}
	defer unlock()
	for {
		id, revision, err := s.pick(ctx)
		if id != "" || err != nil {
			return id, false, err
		}
		id, err = s.create(ctx, creationFor(s.filter, s.actor), &presence.Gate{Filter: s.filter, Revision: revision})
		if !errors.Is(err, presence.ErrOvertaken) {
			return id, true, err
		}
	}
}

// creationFor reserves a seat, which keeps others from filling the room before its creator is in.
func creationFor(filter *roomdv1.RoomFilter, actor string) *roomdv1.CreateRoomRequest {
	return &roomdv1.CreateRoomRequest{Type: filter.GetType(), Params: filter.GetParams(), Properties: filter.GetProperties(), Reserved: []string{actor}}
}

// holdsSeat reports whether the actor already sits in a room that fits, listed or not.
func (s *search) holdsSeat(room *presence.Room) bool {
	roster := s.roster(room)
	return room.Record.GetSpec().GetType().GetName() == s.filter.GetType() && !s.refused[room.ID()] &&
		hasAll(roster.GetProperties(), s.filter.GetProperties()) &&
		slices.ContainsFunc(roster.GetSeats(), func(seat *roomdv1.Seat) bool { return searcher{seat.GetActor(), seat.GetSpectator()} == s.searcher })
}

// pick also returns the revision at which it looked.
func (s *search) pick(ctx context.Context) (id string, revision int64, err error) {
	if err := s.players.vacant.catchUp(ctx); err != nil {
		return "", 0, err
	}
	id, revision, s.done = s.players.vacant.pick(s.filter, s.searcher, s.refused, s.logs.InSickStream)
	return id, revision, nil
}

// leave frees the seat that the search was counted in.
func (s *search) leave() {
	if s.done != nil {
		s.done()
		s.done = nil
	}
}
