package router

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// progressTimeout is how long GetRoom waits for a host, and then for the log.
const progressTimeout = 500 * time.Millisecond

func (s roomService) GetSnapshot(ctx context.Context, req *roomdv1.GetSnapshotRequest) (*roomdv1.GetSnapshotResponse, error) {
	room, err := s.findRoom(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	stored, err := s.readSnapshot(ctx, room.ID())
	return &roomdv1.GetSnapshotResponse{Snapshot: stored}, err
}

func (r *Router) readSnapshot(ctx context.Context, id string) (*roomdv1.Snapshot, error) {
	head, err := r.logs.Read(ctx, id)
	switch {
	case errors.Is(err, snapshot.ErrUnreadable), errors.Is(err, snapshot.ErrNewerFormat):
		return nil, apierr.New(apierr.Refused, "%v", err)
	case err != nil:
		return nil, unavailable(err)
	}
	stored, err := rooms.Export(head.Entry, head.Epoch)
	if err != nil {
		return nil, apierr.New(apierr.Refused, "%v", err)
	}
	return stored, nil
}

// progress asks the room's host, or failing that its log. It returns nil if neither answers.
func (r *Router) progress(ctx context.Context, room *presence.Room) *roomdv1.Progress {
	if owner := r.links.Owner(room.Record); owner.GetState() == clusterpb.ReportState_REPORT_STATE_RUNNING {
		ctx, cancel := context.WithTimeout(ctx, progressTimeout)
		defer cancel()
		if progress, err := owner.Stream.Probe(ctx, room.ID()); err == nil {
			return progress
		}
	}
	ctx, cancel := context.WithTimeout(ctx, progressTimeout)
	defer cancel()
	stored, err := r.readSnapshot(ctx, room.ID())
	if err != nil {
		return nil
	}
	return &roomdv1.Progress{Tick: stored.GetTick(), SnapshotAge: durationpb.New(time.Since(stored.GetWrittenAt().AsTime()))}
}
