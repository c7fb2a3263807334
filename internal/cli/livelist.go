package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// liveList is `roomd rooms list --watch`.
type liveList struct {
	req   *roomdv1.WatchRoomsRequest
	shown map[string]*roomdv1.Room
}

// listChange is a line of it, as --json prints it.
type listChange struct {
	Change string    `json:"change"` // "added", "changed" or "removed"
	ID     string    `json:"id"`
	Room   *roomView `json:"room,omitempty"`
}

// follow prints one stream until it fails.
func (l *liveList) follow(ctx context.Context, env *Env, conn *Conn) (received bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	firstAnswer := time.AfterFunc(env.Timeout, func() { cancel(conn.noAnswer()) })
	defer firstAnswer.Stop()

	stream, err := roomdv1.NewRoomServiceClient(conn).WatchRooms(ctx, l.req)
	for err == nil {
		var resp *roomdv1.WatchRoomsResponse
		if resp, err = stream.Recv(); err != nil {
			break
		}
		firstAnswer.Stop()
		for _, change := range l.apply(resp, !received) {
			line := []string{time.Now().Format(time.TimeOnly), change.Change, change.ID}
			if room := change.Room; room != nil {
				line = slices.Concat(line, []string{room.Type}, room.change(time.Now())[1:])
			}
			if err := env.print(change, [][]string{line}); err != nil {
				return true, err
			}
		}
		received = true
	}
	return received, cmp.Or(context.Cause(ctx), conn.explain(err))
}

// apply takes in a response. A stream's first holds the whole list, of which an earlier stream may have shown some.
func (l *liveList) apply(resp *roomdv1.WatchRoomsResponse, first bool) (changes []listChange) {
	if l.shown == nil {
		l.shown = map[string]*roomdv1.Room{}
	}
	removed := resp.GetRemoved()
	if first {
		removed = slices.DeleteFunc(slices.Sorted(maps.Keys(l.shown)), func(id string) bool {
			return slices.ContainsFunc(resp.GetRooms(), func(room *roomdv1.Room) bool { return room.GetId() == id })
		})
	}
	for _, id := range removed {
		delete(l.shown, id)
		changes = append(changes, listChange{Change: "removed", ID: id})
	}
	for _, room := range resp.GetRooms() {
		change := listChange{Change: "changed", ID: room.GetId(), Room: new(viewRoom(room, nil))}
		if last := l.shown[room.GetId()]; last == nil {
			change.Change = "added"
		} else if proto.Equal(last, room) {
			continue
		}
		l.shown[room.GetId()], changes = room, append(changes, change)
	}
	return changes
}
