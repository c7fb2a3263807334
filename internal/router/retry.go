package router

import (
	"context"

	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// RetryRoom does nothing to a room that nothing holds back: it may just have been tried again by itself.
func (s operatorService) RetryRoom(ctx context.Context, req *roomdv1.RetryRoomRequest) (*roomdv1.RetryRoomResponse, error) {
	_, err := s.follow(ctx, req.GetId(), func(room *presence.Room) (bool, error) {
		if room.Closed() {
			return false, rooms.Closed(room.ID(), room.Record.GetEnding())
		}
		record := drain.Retried(room.Record)
		if record == nil {
			return true, nil
		}
		// If this swap loses, the record has changed, and follow comes back.
		revision, err := s.store.Commit(ctx, []presence.Write{{Room: room, Record: record}})
		if err != nil {
			return false, unavailable(err)
		}
		return revision != 0, nil
	})
	if err != nil {
		return nil, err
	}
	return &roomdv1.RetryRoomResponse{}, nil
}
