package client

import (
	"context"
	"time"
)

// leavePartiesWait bounds how long an old party, which may be recovering, holds up the entry to a new one.
const leavePartiesWait = 5 * time.Second

// parties gives the ids of the actor's parties: those among the rooms, and any that routers have not heard of yet.
func (c *Client) parties(seatedIn []Room) map[string]bool {
	ids := map[string]bool{}
	for _, room := range seatedIn {
		if room.Type == partyType {
			ids[room.ID] = true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.open {
		if read(s, func(c *core) bool { return c.roomType == partyType && c.mayAct() == nil }) {
			ids[s.RoomID()] = true
		}
	}
	return ids
}

// leaveParties gives up the actor's other seats, since an absent member keeps a party from queueing.
func (c *Client) leaveParties(ctx context.Context, ids map[string]bool, kept *Session) {
	ctx, cancel := context.WithTimeout(ctx, leavePartiesWait)
	defer cancel()
	delete(ids, kept.RoomID())
	for id := range ids {
		if s, err := c.reach(ctx, id, JoinOptions{}); err == nil {
			_ = s.Leave(ctx) // the seat then goes at the end of its grace
		}
	}
}
