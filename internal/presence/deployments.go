package presence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Deployments returns every deployed game, as cached.
func (c *Cache) Deployments() deployment.All {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.deployments
}

// FindDeployments is Deployments, once the cache shows every deploy that etcd has.
func (c *Cache) FindDeployments(ctx context.Context) (deployment.All, error) {
	if err := c.catchUp(ctx, key(deploymentsDir, "")); err != nil {
		return nil, fmt.Errorf("look for deployed games: %w", err)
	}
	return c.Deployments(), nil
}

// UnreadableDeployment reports whether some game's builds are recorded in a format that this release cannot read.
func (c *Cache) UnreadableDeployment() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for k := range c.index.unreadable {
		if strings.HasPrefix(k, key(deploymentsDir, "")) {
			return true
		}
	}
	return false
}

// ErrRedeployed means that a game's builds have changed since they were read.
var ErrRedeployed = errors.New("another deploy of the game came first")

// SwapDeployment puts next in the place of old, and waits until the cache shows that.
// Nil is a game that is not deployed.
func (c *Cache) SwapDeployment(ctx context.Context, game string, old, next *clusterpb.Deployment) error {
	k := key(deploymentsDir, game)
	when, op := absent(k), clientv3.OpDelete(k)
	if old != nil {
		when = holds(k, old)
	}
	if next != nil {
		op = clientv3.OpPut(k, encode(next))
	}
	resp, err := c.store.txn(ctx, []clientv3.Cmp{when}, []clientv3.Op{op})
	if err == nil && !resp.Succeeded {
		err = ErrRedeployed
	} else if err == nil {
		err = c.Reach(ctx, resp.Header.Revision)
	}
	if err != nil {
		return fmt.Errorf("record the builds of %s: %w", game, err)
	}
	return nil
}

// FollowDeployments calls changed with every deployed game, at first and after each change, until ctx ends.
func (s *Store) FollowDeployments(ctx context.Context, log *slog.Logger, changed func(deployment.All)) {
	var cache *Cache
	cache = s.NewCache(log, func(Change) { changed(cache.Deployments()) })
	cache.prefix = key(deploymentsDir, "")
	cache.Run(ctx)
}

// RoomsOf lists the open rooms in which hosts run a game.
func (c *Cache) RoomsOf(game string) []*clusterpb.RoomRecord {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var records []*clusterpb.RoomRecord
	for _, room := range c.index.rooms {
		if declared := room.Record.GetSpec().GetType(); declared.GetGame() == game && !room.Closed() && !roomtype.Delegated(declared) {
			records = append(records, room.Record)
		}
	}
	return records
}

func (x *index) setDeployment(game string, d *clusterpb.Deployment, present bool) {
	all := deployment.All{}
	maps.Copy(all, x.deployments)
	set(all, game, d, present)
	x.deployments, x.deployedTypes = all, map[string]*roomdv1.RoomType{}
	for _, d := range all {
		for _, t := range deployment.Current(d).GetTypes() {
			x.deployedTypes[t.GetName()] = t
		}
	}
}
