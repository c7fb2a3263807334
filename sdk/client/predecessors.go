package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// departureTimeout is how long a join waits for the room to hear that the client's earlier session there has moved.
const departureTimeout = 5 * time.Second

// predecessors are a client's earlier sessions that have, or have asked for, the seat
// that a new join asks for. The new one takes it over, so the game sees one
// player join and none leave.
type predecessors []predecessor

type predecessor struct {
	*Session
	joining bool // its call had not returned
}

// findPredecessors finds the predecessors of a join. A Leave that they are asked for from now on
// waits for release. The caller has the client's lock.
func (c *Client) findPredecessors(request *roomdv1.Hello) (found predecessors) {
	if request.GetFilter().GetCode() {
		return nil // it asks for a new room
	}
	for s := range c.open {
		s.change(func(c *core) {
			same := proto.Equal(s.request, request) || c.roomID != "" && c.roomID == request.GetRoomId()
			if same && c.err == nil && !c.leaving {
				c.successors++
				found = append(found, predecessor{s, c.view == nil})
			}
		})
	}
	return found
}

// await returns once each predecessor has entered its room or failed. If one was
// still joining, it gives that room: a second search may not know of the seat so soon.
func (r predecessors) await(ctx context.Context) (roomID string) {
	for _, s := range r {
		if read(s.Session, (*core).departed) {
			// Taking over a seat that is about to end would bring its move again.
			select {
			case <-s.done:
			case <-time.After(departureTimeout):
			case <-ctx.Done():
			}
		}
		_ = s.wait(ctx, func() bool { // the session notices for itself that ctx has ended
			if s.joining && s.core.roomID != "" {
				roomID = s.core.roomID
			}
			return s.core.roomID != "" || s.core.err != nil
		})
	}
	return roomID
}

// release lets the predecessors that the join did not replace send their Leave.
func (r predecessors) release() {
	for _, s := range r {
		s.change(func(c *core) { c.successors-- })
	}
}
