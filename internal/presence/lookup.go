package presence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// Room returns a room as cached, or nil.
func (c *Cache) Room(id string) *Room {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.rooms[id]
}

// Gone reports whether a room that had a record at the revision has none now.
func (c *Cache) Gone(id string, revision int64) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.revision >= revision && c.index.rooms[id] == nil && c.index.unreadable[key(roomsDir, id)] == nil
}

// FindRoom returns a room, or nil if etcd confirms that there is none.
func (c *Cache) FindRoom(ctx context.Context, id string) (*Room, error) {
	if room := c.Room(id); room != nil {
		return room, nil
	}
	if err := c.catchUp(ctx, key(roomsDir, id)); err != nil {
		return nil, fmt.Errorf("look for room %q: %w", id, err)
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.rooms[id], c.index.unreadable[key(roomsDir, id)]
}

// Latest returns a room as etcd has it now, or as it was if etcd does not answer.
func (c *Cache) Latest(ctx context.Context, room *Room) *Room {
	_ = c.catchUp(ctx, key(roomsDir, room.ID()))
	return cmp.Or(c.Room(room.ID()), room)
}

// Requested returns the id of the room that a request created, as cached, or "".
func (c *Cache) Requested(creator, requestID string) string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.byRequest[[2]string{creator, requestID}]
}

// Created counts the open rooms of a creator, as cached.
func (c *Cache) Created(creator string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.created[creator]
}

// Rooms returns the rooms that match, in no order, and the revision that they are of.
// The match must not call the cache.
func (c *Cache) Rooms(match func(*Room) bool) ([]*Room, int64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var rooms []*Room
	for _, room := range c.index.rooms {
		if match(room) {
			rooms = append(rooms, room)
		}
	}
	return rooms, c.revision
}

// ActorRooms returns the open rooms where an actor has a seat, by id.
func (c *Cache) ActorRooms(actor string) []*Room {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var rooms []*Room
	for _, id := range slices.Sorted(slices.Values(c.index.byActor[actor])) {
		if room := c.index.rooms[id]; room != nil {
			rooms = append(rooms, room)
		}
	}
	return rooms
}
