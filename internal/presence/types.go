package presence

import (
	"context"
	"fmt"
	"maps"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ApplyTypes stores all of the declarations or none, and returns the revision that shows them.
func (s *Store) ApplyTypes(ctx context.Context, types []*roomdv1.RoomType) (int64, error) {
	resp, err := s.txn(ctx, nil, putTypes(typesDir, types))
	if err != nil {
		return 0, fmt.Errorf("store room types: %w", err)
	}
	return resp.Header.Revision, nil
}

func putTypes(dir string, types []*roomdv1.RoomType) []clientv3.Op {
	ops := make([]clientv3.Op, len(types))
	for i, t := range types {
		ops[i] = clientv3.OpPut(key(dir, t.GetName()), encode(t))
	}
	return ops
}

// FindType returns the declaration now in force under a name, or nil.
func (c *Cache) FindType(ctx context.Context, name string) (*roomdv1.RoomType, error) {
	if err := c.catchUp(ctx, key(typesDir, name), key(gameTypesDir, name), key(deploymentsDir, "")); err != nil {
		return nil, fmt.Errorf("look for room type %q: %w", name, err)
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.declared(name).GetType(), c.index.unreadable[key(typesDir, name)]
}

// Types lists the declarations in force, by name.
func (c *Cache) Types() []*roomdv1.DeclaredRoomType {
	c.mu.RLock()
	defer c.mu.RUnlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.index.types)), maps.Keys(c.index.gameTypes))
	names = slices.AppendSeq(names, maps.Keys(c.index.deployedTypes))
	slices.Sort(names)
	var types []*roomdv1.DeclaredRoomType
	for _, name := range slices.Compact(names) {
		types = append(types, c.index.declared(name))
	}
	return types
}
