package presence

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// PlayerKeyMark begins every key that a player chose, and no other. So a player
// can neither take a backend's key, nor be joined by those who ask for it.
const PlayerKeyMark = "~"

// PlayerMade reports whether a player created the room, by join-or-create or at will.
func PlayerMade(spec *clusterpb.Spec) bool { return strings.HasPrefix(spec.GetCreator(), "player/") }

// KeyOf is the key by which a room is joined, or "". A stored player's key may lack its mark.
func KeyOf(spec *clusterpb.Spec) string {
	key := spec.GetKey()
	if key != "" && PlayerMade(spec) && !strings.HasPrefix(key, PlayerKeyMark) {
		return PlayerKeyMark + key
	}
	return key
}

// Listed reports whether players' listings and join-or-create may find a room.
func Listed(spec *clusterpb.Spec) bool {
	return spec.GetListed() && (spec.GetKey() == "" || spec.GetListedWithKey())
}

// Keyed returns the open room with a key, as cached, or nil.
func (c *Cache) Keyed(roomKey string) *Room {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, stored := range []string{roomKey, strings.TrimPrefix(roomKey, PlayerKeyMark)} {
		if room := c.index.rooms[c.index.byKey[stored]]; room != nil && KeyOf(room.Record.GetSpec()) == roomKey {
			return room
		}
	}
	return nil
}

// FindKey returns the open room with a key, or nil if etcd confirms that there is none.
func (c *Cache) FindKey(ctx context.Context, roomKey string) (*Room, error) {
	if room := c.Keyed(roomKey); room != nil {
		return room, nil
	}
	if err := c.catchUp(ctx, key(keysDir, hashed(roomKey))); err != nil {
		return nil, fmt.Errorf("look for key %q: %w", roomKey, err)
	}
	return c.Keyed(roomKey), nil
}

// MarkKey stores the mark of any player's key that lacks it, and so is in the way of a room with roomKey.
func (c *Cache) MarkKey(ctx context.Context, roomKey string) error {
	c.mu.RLock()
	old := c.index.rooms[c.index.byKey[strings.TrimPrefix(roomKey, PlayerKeyMark)]]
	c.mu.RUnlock()
	if old == nil || KeyOf(old.Record.GetSpec()) == old.Record.GetSpec().GetKey() {
		return nil
	}
	next := &Room{Record: proto.CloneOf(old.Record), Roster: old.Roster}
	spec := next.Record.GetSpec()
	spec.Key = KeyOf(spec)
	if holder := c.Keyed(spec.GetKey()); holder != nil && holder.ID() != old.ID() {
		spec.Key, spec.Listed = "", false
	}
	return c.store.Replace(ctx, old.ID(), old, next)
}
