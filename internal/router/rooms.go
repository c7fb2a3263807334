package router

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	defaultPage = 100
	maxPage     = 1000
	// pageBytes keeps a page under the 4 MiB that gRPC clients take by default.
	pageBytes = 3 << 20
)

type roomService struct {
	roomdv1.UnimplementedRoomServiceServer
	*Router
}

func (s roomService) GetRoom(ctx context.Context, req *roomdv1.GetRoomRequest) (*roomdv1.GetRoomResponse, error) {
	room, err := s.findOpenRoom(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	return &roomdv1.GetRoomResponse{Room: s.describe(caller(ctx), room), Progress: s.progress(ctx, room)}, nil
}

func (s roomService) ListRooms(ctx context.Context, req *roomdv1.ListRoomsRequest) (*roomdv1.ListRoomsResponse, error) {
	if req.GetPageSize() > maxPage {
		return nil, apierr.New(apierr.Invalid, "the page size is %d: the limit is %d", req.GetPageSize(), maxPage)
	}
	who := caller(ctx)
	found, _ := s.cache.Rooms(func(room *presence.Room) bool {
		spec := room.Record.GetSpec()
		hidden := room.Closed() && (!req.GetIncludeClosed() || who.Scope == auth.Player)
		return !hidden && room.ID() > req.GetPageToken() && (req.GetType() == "" || spec.GetType().GetName() == req.GetType()) &&
			lists(who, spec, s.roster(room))
	})
	slices.SortFunc(found, func(a, b *presence.Room) int { return cmp.Compare(a.ID(), b.ID()) })
	resp, size := new(roomdv1.ListRoomsResponse), 0
	for _, room := range found {
		if !hasAll(s.roster(room).GetProperties(), req.GetProperties()) {
			continue
		}
		if n := len(resp.Rooms); n == int(cmp.Or(req.GetPageSize(), defaultPage)) || size >= pageBytes {
			resp.NextPageToken = resp.Rooms[n-1].GetId()
			break
		}
		described := s.describe(who, room)
		resp.Rooms, size = append(resp.Rooms, described), size+proto.Size(described)
	}
	return resp, nil
}

// lists reports whether a caller's listings show an open room.
func lists(who auth.Claims, spec *clusterpb.Spec, roster *clusterpb.Roster) bool {
	return who.Scope != auth.Player || presence.Listed(spec) && (!who.Guest || openTo(who.Subject, spec, roster))
}

func hasAll(properties, wanted map[string]string) bool {
	for name, want := range wanted {
		if value, ok := properties[name]; !ok || value != want {
			return false
		}
	}
	return true
}

func (s roomService) WatchRoom(req *roomdv1.WatchRoomRequest, stream roomdv1.RoomService_WatchRoomServer) error {
	release, err := s.perAddress.connect(stream.Context(), false)
	if err != nil {
		return err
	}
	defer release()
	if _, err := s.findOpenRoom(stream.Context(), req.GetId()); err != nil {
		return err
	}
	var last *roomdv1.Room
	_, err = s.follow(stream.Context(), req.GetId(), func(room *presence.Room) (bool, error) {
		described := s.describe(caller(stream.Context()), room)
		if proto.Equal(described, last) {
			return false, nil
		}
		last = described
		return room.Closed(), stream.Send(&roomdv1.WatchRoomResponse{Room: described})
	})
	return err
}

// CloseRoom stores the request in the record, so that it outlives this call and this router.
func (s roomService) CloseRoom(ctx context.Context, req *roomdv1.CloseRoomRequest) (*roomdv1.CloseRoomResponse, error) {
	asked := false
	room, err := s.follow(ctx, req.GetId(), func(room *presence.Room) (bool, error) {
		// A room whose state is missing closes only on request.
		closing := room.Record.GetClosing()
		stuck := room.Record.GetDetail() == drain.StateMissing && closing.GetReason() != roomdv1.CloseReason_CLOSE_REASON_REQUESTED
		if room.Closed() || closing != nil && !stuck {
			return room.Closed(), nil
		}
		asked = true
		record := proto.CloneOf(room.Record)
		record.Closing = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REQUESTED, Detail: limits.CutReason(req.GetDetail())}
		// Whether this swap wins or loses, the record has changed, and follow comes back.
		if _, err := s.store.Commit(ctx, []presence.Write{{Room: room, Record: record}}); err != nil {
			return false, unavailable(err)
		}
		return false, nil
	})
	if err != nil {
		return nil, err
	}
	return &roomdv1.CloseRoomResponse{Room: s.describe(caller(ctx), room), AlreadyClosed: !asked}, nil
}

func (s roomService) ListActorRooms(ctx context.Context, req *roomdv1.ListActorRoomsRequest) (*roomdv1.ListActorRoomsResponse, error) {
	who, actor := caller(ctx), req.GetActor()
	if who.Scope == auth.Player {
		if actor = cmp.Or(actor, who.Subject); actor != who.Subject {
			return nil, apierr.New(apierr.Forbidden, "a player may look up only their own rooms")
		}
	}
	if err := limits.CheckText("the actor", actor); err != nil {
		return nil, invalid(err)
	}
	resp := new(roomdv1.ListActorRoomsResponse)
	for _, room := range s.cache.ActorRooms(actor) {
		if seated(s.roster(room), actor) {
			resp.Rooms = append(resp.Rooms, s.describe(who, room))
		}
	}
	return resp, nil
}

// roster prefers the owner's report, which etcd follows a moment later.
func (r *Router) roster(room *presence.Room) *clusterpb.Roster {
	return cmp.Or(r.links.Owner(room.Record).GetRoster(), room.Roster)
}

func seated(roster *clusterpb.Roster, actor string) bool {
	return slices.ContainsFunc(roster.GetSeats(), func(seat *roomdv1.Seat) bool { return seat.GetActor() == actor })
}
