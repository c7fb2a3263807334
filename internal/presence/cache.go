package presence

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// Change lists what an update of the cache touched.
type Change struct {
	Rooms []string
	// Fleet is whether any host, a deployment or the supervisor changed.
	Fleet bool
	// Webhooks is whether any endpoint changed.
	Webhooks bool
	// Revision is the cache's after the update, or 0 for a change that is not etcd's.
	Revision int64
}

// Cache is a router's copy of presence. While etcd is out of reach it keeps
// what it last knew.
type Cache struct {
	store   *Store
	log     *slog.Logger
	changed func(Change)
	prefix  string // of the keys that it follows

	mu       sync.RWMutex
	index    *index
	revision int64
	advanced chan struct{} // closed when the revision moves
}

// NewCache makes an empty cache. Run calls changed after each update, with no lock held.
func (s *Store) NewCache(log *slog.Logger, changed func(Change)) *Cache {
	return &Cache{store: s, log: log, changed: changed, prefix: root, index: newIndex(), advanced: make(chan struct{})}
}

// Run follows etcd until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	for {
		err := c.list(ctx)
		if err == nil {
			err = c.watch(ctx)
		}
		if !task.Sleep(ctx, renewEvery) {
			return
		}
		c.log.Warn("presence is out of date; reading it again", "error", err)
	}
}

func (c *Cache) list(ctx context.Context) error {
	const page = 2000
	fresh, from, revision := newIndex(), c.prefix, int64(0)
	var change Change
	for more := true; more; {
		pageCtx, cancel := context.WithTimeout(ctx, 5*callTimeout)
		resp, err := c.store.etcd.Get(pageCtx, from,
			clientv3.WithRange(clientv3.GetPrefixRangeEnd(c.prefix)), clientv3.WithLimit(page), clientv3.WithRev(revision))
		cancel()
		if err != nil {
			return err
		}
		if revision == 0 {
			revision = resp.Header.Revision
		}
		for _, kv := range resp.Kvs {
			c.note(fresh.apply(kv, false, &change))
			from = string(kv.Key) + "\x00"
		}
		more = resp.More
	}
	c.mu.Lock()
	change.Rooms = append(change.Rooms, slices.Sorted(maps.Keys(c.index.rooms))...)
	change.Fleet, change.Revision = true, revision
	c.index = fresh
	c.advance(revision)
	c.mu.Unlock()
	c.changed(change)
	return nil
}

func (c *Cache) watch(ctx context.Context) error {
	// Without this, a watch on a member that has lost its quorum just falls silent.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for watch := c.store.etcd.Watch(ctx, c.prefix, clientv3.WithPrefix(), clientv3.WithRev(c.Revision()+1)); ; {
		resp, _ := task.Receive(ctx, watch, task.Forever)
		if err := resp.Err(); err != nil {
			return err
		}
		if resp.Header == nil {
			return errors.New("the watch ended")
		}
		if len(resp.Events) == 0 {
			continue
		}
		var change Change
		c.mu.Lock()
		for _, event := range resp.Events {
			c.note(c.index.apply(event.Kv, event.Type == clientv3.EventTypeDelete, &change))
		}
		change.Revision = resp.Events[len(resp.Events)-1].Kv.ModRevision
		c.advance(change.Revision)
		c.mu.Unlock()
		c.changed(change)
	}
}

func (c *Cache) note(err error) {
	if err != nil {
		c.log.Error("leaving alone a record that cannot be read", "error", err)
	}
}

func (c *Cache) advance(revision int64) {
	c.revision = revision
	close(c.advanced)
	c.advanced = make(chan struct{})
}

// Revision is the etcd revision that the cache shows, or 0 before it is first filled.
func (c *Cache) Revision() int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.revision
}

// Reach waits until the cache shows the revision, which must be that of a write to presence.
func (c *Cache) Reach(ctx context.Context, revision int64) error {
	for deadline := time.Now().Add(callTimeout); ; {
		c.mu.RLock()
		reached, advanced := c.revision >= revision, c.advanced
		c.mu.RUnlock()
		if reached {
			return nil
		}
		if _, ok := task.Receive(ctx, advanced, time.Until(deadline)); !ok {
			return cmp.Or(ctx.Err(), errors.New("the watch on etcd is behind"))
		}
	}
}

// catchUp waits until the cache shows what etcd now holds under the keys, of which the
// deployments' folder stands for all in it. A miss in the cache proves nothing before this:
// another router may just have made the write.
func (c *Cache) catchUp(ctx context.Context, keys ...string) error {
	var gets []clientv3.Op
	for _, key := range keys {
		options := []clientv3.OpOption{clientv3.WithKeysOnly()}
		if key == root+deploymentsDir+"/" {
			options = append(options, clientv3.WithPrefix())
		}
		gets = append(gets, clientv3.OpGet(key, options...))
	}
	resp, err := c.store.txn(ctx, nil, gets) // not batched: etcd takes a nested transaction for a write
	if err != nil {
		return err
	}
	revision := int64(0)
	for _, got := range resp.Responses {
		for _, kv := range got.GetResponseRange().GetKvs() {
			revision = max(revision, kv.ModRevision)
		}
	}
	return c.Reach(ctx, revision)
}
