package router

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/router/gateway"
	"github.com/roomd-dev/roomd/internal/router/listing"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// listPause is the least time between two responses to one watcher, and listHeartbeat the most.
	listPause     = 250 * time.Millisecond
	listHeartbeat = 5 * time.Second
)

func (s roomService) WatchRooms(req *roomdv1.WatchRoomsRequest, stream roomdv1.RoomService_WatchRoomsServer) error {
	return s.watchRooms(stream.Context(), req, stream.Send)
}

// serveRooms is WatchRooms as Server-Sent Events. It returns why the stream ends.
func (r *Router) serveRooms(stream *gateway.EventStream, httpReq *http.Request) error {
	ctx := metadata.NewIncomingContext(httpReq.Context(), metadata.MD{"authorization": httpReq.Header.Values("Authorization")})
	ctx, done, err := r.admitStream(ctx, roomdv1.RoomService_WatchRooms_FullMethodName)
	if err != nil {
		return err
	}
	defer done()
	req := new(roomdv1.WatchRoomsRequest)
	if err := gateway.ReadQuery(httpReq, req); err != nil {
		return err
	}
	return r.watchRooms(ctx, req, stream.SendRooms)
}

// watchRooms responds until it fails, or ctx ends.
func (r *Router) watchRooms(ctx context.Context, req *roomdv1.WatchRoomsRequest, respond func(*roomdv1.WatchRoomsResponse) error) error {
	if req.GetLimit() > maxPage {
		return apierr.New(apierr.Invalid, "the list is to hold %d rooms: the limit is %d", req.GetLimit(), maxPage)
	}
	if err := errors.Join(limits.CheckSize("the room type", len(req.GetType()), limits.Text), limits.CheckProperties(req.GetProperties())); err != nil {
		return invalid(err)
	}
	release, err := r.perAddress.connect(ctx, false)
	if err != nil {
		return err
	}
	defer release()
	who, changed := caller(ctx), task.NewSignal()
	defer task.When(ctx, r.stopping, changed.Raise)()
	take, stop := r.live.open(listing.Query[*liveRoom]{
		Type: req.GetType(), Limit: int(cmp.Or(req.GetLimit(), defaultPage)), Changed: changed.Raise,
		Wants: func(room *liveRoom) bool {
			return lists(who, room.record.GetSpec(), room.roster) && hasAll(room.roster.GetProperties(), req.GetProperties())
		},
	})
	defer stop()
	sent := map[string]*roomdv1.Room{}
	for sentAt := (time.Time{}); r.stopping.Err() == nil; {
		rooms, removed := take()
		resp, size := &roomdv1.WatchRoomsResponse{Removed: removed}, 0
		for _, id := range removed {
			delete(sent, id)
		}
		for _, entry := range rooms {
			room := entry.Room.seenBy(who)
			if proto.Equal(room, sent[entry.ID]) {
				continue
			}
			if size >= pageBytes {
				if err := respond(resp); err != nil {
					return err
				}
				resp, size = new(roomdv1.WatchRoomsResponse), 0
			}
			sent[entry.ID], resp.Rooms, size = room, append(resp.Rooms, room), size+proto.Size(room)
		}
		if len(resp.Rooms)+len(resp.Removed) > 0 || time.Since(sentAt) >= listHeartbeat {
			if err := respond(resp); err != nil {
				return err
			}
			sentAt = time.Now()
			task.Sleep(ctx, listPause)
		}
		if task.Receive(ctx, changed, listHeartbeat-time.Since(sentAt)); ctx.Err() != nil {
			return unavailable(ctx.Err())
		}
	}
	return errStopping
}
