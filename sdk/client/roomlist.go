package client

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// WatchRoomsOptions filter a live list.
type WatchRoomsOptions struct {
	Type string
	// Properties must all be among a room's own.
	Properties map[string]string
	// Limit is how many rooms the list holds, up to 1000. It defaults to 100.
	Limit uint32
}

// WatchRooms yields the open rooms that [Client.List] would, the oldest first, and again whenever
// they change. It goes on through another router if one is lost, and stops after an error.
func (c *Client) WatchRooms(ctx context.Context, opts WatchRoomsOptions) iter.Seq2[[]Room, error] {
	return func(yield func([]Room, error) bool) {
		req := &roomdv1.WatchRoomsRequest{Type: opts.Type, Properties: opts.Properties, Limit: opts.Limit}
		if err := checkRequest(req); err != nil {
			yield(nil, err)
			return
		}
		var told roomList
		retry := retrier{client: c}
		err := retry.call(ctx, func(ctx context.Context, conn *conn) error {
			stream, err := roomdv1.NewRoomServiceClient(conn).WatchRooms(ctx, req)
			if err != nil {
				return err
			}
			for listed, lasting := (roomList{}), false; ; lasting = true {
				resp, err := stream.Recv()
				if err != nil {
					return cutShort(err)
				}
				retry.progressed(lasting)
				if listed.apply(resp); told != nil && maps.EqualFunc(told, listed, sameRoom) {
					continue
				}
				if told = maps.Clone(listed); !yield(listed.rooms(), nil) {
					return nil
				}
			}
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// roomList holds rooms by id.
type roomList map[string]*roomdv1.Room

func (l roomList) apply(resp *roomdv1.WatchRoomsResponse) {
	for _, id := range resp.GetRemoved() {
		delete(l, id)
	}
	for _, room := range resp.GetRooms() {
		l[room.GetId()] = room
	}
}

// rooms returns copies, which the caller may change.
func (l roomList) rooms() []Room {
	rooms := make([]Room, 0, len(l))
	for _, room := range l {
		rooms = append(rooms, roomOf(proto.CloneOf(room)))
	}
	slices.SortFunc(rooms, oldestFirst)
	return rooms
}

func sameRoom(a, b *roomdv1.Room) bool { return a == b || proto.Equal(a, b) }

func oldestFirst(a, b Room) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}
