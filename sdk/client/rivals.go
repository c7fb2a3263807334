package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// rivals are a client's earlier sessions that have, or have asked for, the seat
// that a new join asks for. The new one takes it over, so the game sees one
// player join and none leave.
type rivals []rival

type rival struct {
	*Session
	joining bool // its call had not returned
}

// challenge finds the rivals of a join, and holds back any Leave of theirs that
// has yet to be asked for. The caller has the client's lock.
func (c *Client) challenge(wish *roomdv1.Hello) (found rivals) {
	for s := range c.open {
		s.change(func(c *core) {
			same := proto.Equal(s.wish, wish) || c.roomID != "" && c.roomID == wish.GetRoomId()
			if same && c.err == nil && !c.leaving {
				c.heirs++
				found = append(found, rival{s, c.view == nil})
			}
		})
	}
	return found
}

// await returns once each rival has entered its room or failed. If one was
// still joining, it gives that room: a second search may not know of the seat so soon.
func (r rivals) await(ctx context.Context) (roomID string) {
	for _, s := range r {
		_ = s.wait(ctx, func() bool { // the session notices for itself that ctx has ended
			if s.joining && s.core.roomID != "" {
				roomID = s.core.roomID
			}
			return s.core.roomID != "" || s.core.err != nil
		})
	}
	return roomID
}

// release lets those leave that the join has not replaced.
func (r rivals) release() {
	for _, s := range r {
		s.change(func(c *core) { c.heirs-- })
	}
}
