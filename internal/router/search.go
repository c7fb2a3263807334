package router

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/roomtype"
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
	filter    *roomdv1.RoomFilter
	actor     string
	spectator bool
	refused   map[string]bool // rooms that turned the actor away
}

// next returns the room to try next, and whether it was created for this search.
func (s *search) next(ctx context.Context) (id string, created bool, err error) {
	for _, room := range s.cache.ActorRooms(s.actor) {
		if roster := s.roster(room); s.fits(room, roster) && slices.ContainsFunc(roster.GetSeats(), s.own) {
			return room.ID(), false, nil
		}
	}
	if id, _ := s.oldestOpen(); id != "" {
		return id, false, nil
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
		id, revision := s.oldestOpen()
		if id != "" {
			return id, false, nil
		}
		// The reserved seat keeps others from filling the room before its creator is in.
		id, err := s.create(ctx, &roomdv1.CreateRoomRequest{
			Type: s.filter.GetType(), Params: s.filter.GetParams(), Properties: s.filter.GetProperties(), Reserved: []string{s.actor},
		}, &presence.Gate{Filter: s.filter, Revision: revision})
		if !errors.Is(err, presence.ErrOvertaken) {
			return id, true, err
		}
	}
}

func (s *search) own(seat *roomdv1.Seat) bool {
	return seat.GetActor() == s.actor && seat.GetSpectator() == s.spectator
}

func (s *search) fits(room *presence.Room, roster *clusterpb.Roster) bool {
	return room.Record.GetSpec().GetType().GetName() == s.filter.GetType() && !s.refused[room.ID()] &&
		hasAll(roster.GetProperties(), s.filter.GetProperties())
}

// oldestOpen sends everyone to the same room, so that rooms fill one by one.
// It also returns the revision at which it looked.
func (s *search) oldestOpen() (id string, revision int64) {
	candidates, revision := s.cache.Rooms(func(room *presence.Room) bool {
		record := room.Record
		live := record.GetPhase() == roomdv1.Phase_PHASE_RUNNING ||
			record.GetPhase() == roomdv1.Phase_PHASE_STARTING && (record.GetHost() != nil || record.GetDetail() == "" || roomtype.PlayerRun(record.GetSpec().GetType()))
		return live && record.GetClosing() == nil && record.GetSpec().GetListed() && record.GetSpec().GetType().GetName() == s.filter.GetType()
	})
	var oldest *clusterpb.Spec
	for _, room := range candidates {
		spec, roster := room.Record.GetSpec(), s.roster(room)
		older := oldest == nil || spec.GetCreatedAt().AsTime().Before(oldest.GetCreatedAt().AsTime())
		if older && s.fits(room, roster) && s.hasSeat(spec.GetType(), roster) {
			oldest = spec
		}
	}
	return oldest.GetId(), revision
}

// hasSeat goes by the stored roster. The room's host has the last word.
func (s *search) hasSeat(declared *roomdv1.RoomType, roster *clusterpb.Roster) bool {
	free := int(declared.GetSpectators())
	if !s.spectator {
		if slices.Contains(roster.GetReserved(), s.actor) {
			return true
		}
		free = int(declared.GetCapacity()) - len(roster.GetReserved())
	}
	for _, seat := range roster.GetSeats() {
		if seat.GetSpectator() == s.spectator {
			free--
		}
	}
	return free > 0 && !roster.GetLocked()
}
