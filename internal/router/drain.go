package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	defaultDeadline = 10 * time.Minute
	maxDeadline     = 30 * 24 * time.Hour

	byOperator = clusterpb.DrainCause_DRAIN_CAUSE_DRAIN
)

func (s operatorService) DrainHost(ctx context.Context, req *roomdv1.DrainHostRequest) (*roomdv1.DrainHostResponse, error) {
	deadline := defaultDeadline
	if req.GetDeadline() != nil {
		deadline = req.GetDeadline().AsDuration()
	}
	if deadline < 0 || deadline > maxDeadline {
		return nil, apierr.New(apierr.Invalid, "the deadline is %s: it must be from 0s to %s", deadline, maxDeadline)
	}
	fleet, host, err := s.findHost(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	host.Drained = &clusterpb.DrainRecord{
		Incarnation: host.Record.GetRef().GetIncarnation(), Cause: byOperator, Deadline: timestamppb.New(time.Now().Add(deadline)),
	}
	resp := &roomdv1.DrainHostResponse{Drain: s.describeDrain(fleet, host)}
	if req.GetDryRun() {
		return resp, nil
	}
	return resp, s.setDrain(ctx, host.Name(), host.Drained)
}

func (s operatorService) GetDrain(ctx context.Context, req *roomdv1.GetDrainRequest) (*roomdv1.GetDrainResponse, error) {
	fleet, host, err := s.findHost(ctx, req.GetName())
	if err != nil || host.Drain() == nil {
		return &roomdv1.GetDrainResponse{}, err
	}
	return &roomdv1.GetDrainResponse{Drain: s.describeDrain(fleet, host)}, nil
}

func (s operatorService) UndrainHost(ctx context.Context, req *roomdv1.UndrainHostRequest) (*roomdv1.UndrainHostResponse, error) {
	_, host, err := s.findHost(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	if host.Status.GetShutdown() != nil {
		return nil, apierr.New(apierr.Refused, "host %s is shutting down, which cannot be undone", host.Name())
	}
	if host.Drained.GetCause() == clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING {
		return nil, apierr.New(apierr.Refused, "host %s does not answer or cannot write: that drain ends when it recovers", host.Name())
	}
	return &roomdv1.UndrainHostResponse{}, s.setDrain(ctx, host.Name(), nil)
}

func (r *Router) setDrain(ctx context.Context, name string, record *clusterpb.DrainRecord) error {
	revision, err := r.store.SetDrain(ctx, name, byOperator, record)
	if err == nil {
		err = r.cache.Reach(ctx, revision)
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}

// describeDrain counts a room as the host's until another has claimed it, since it may yet come back.
func (r *Router) describeDrain(fleet drain.Fleet, host *drain.Host) *roomdv1.Drain {
	incarnation, current := host.Record.GetRef().GetIncarnation(), host.Drain()
	var staying []*clusterpb.RoomRecord
	var leaving []*roomdv1.DrainRoom
	players := map[string]uint32{}
	found, _ := r.cache.Rooms(func(room *presence.Room) bool { return !room.Closed() })
	for _, room := range found {
		record := room.Record
		from, to := record.GetReleasedBy(), record.GetHost()
		if host.Record.GetBinding() != nil {
			from, to = record.GetReleasedByAuthority(), record.GetAuthority()
		}
		switch {
		case holds(host, record):
			staying = append(staying, record)
		case from == host.Name() && to != nil && !record.GetClaimed():
			leaving = append(leaving, &roomdv1.DrainRoom{
				Id: room.ID(), Type: record.GetSpec().GetType().GetName(),
				Action: roomdv1.DrainAction_DRAIN_ACTION_TRANSFER, Detail: "it is on its way", Target: to.GetName(),
			})
		default:
			continue
		}
		players[room.ID()] = rooms.Counts(r.roster(room)).GetPlayers()
	}
	slices.SortFunc(staying, func(a, b *clusterpb.RoomRecord) int { return cmp.Compare(a.GetSpec().GetId(), b.GetSpec().GetId()) })
	listed := append(fleet.Preview(host, staying), leaving...)
	slices.SortFunc(listed, func(a, b *roomdv1.DrainRoom) int { return cmp.Compare(a.GetId(), b.GetId()) })
	for _, room := range listed {
		room.Players = players[room.GetId()]
	}
	return &roomdv1.Drain{
		Host: host.Name(), Incarnation: incarnation, Reason: words.Of(current.GetCause()), Deadline: current.GetDeadline(),
		Rooms: listed, Exits: host.Exits(),
	}
}
