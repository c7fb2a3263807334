package presence

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// RouterSession is a router's lease, with the keys attached to it: its candidacy for
// supervisor, and the rooms for which its players wait.
type RouterSession struct {
	lease
	name      string
	cache     *Cache
	displaced bool  // it has had its one chance to displace its own predecessor
	held      bool  // it was the last supervisor that it knows of
	rival     int64 // the lease of the router that last took its place
	seen      elected
	usurper   bool // it took the place from the one seen before
	seenAt    time.Time

	awaited      string
	awaitedUnder int64
}

// NewRouterSession prepares a session for the named router.
func (s *Store) NewRouterSession(name string, cache *Cache) *RouterSession {
	return &RouterSession{lease: lease{store: s}, name: name, cache: cache}
}

// Run holds the lease until ctx ends.
func (r *RouterSession) Run(ctx context.Context) {
	_ = r.keep(ctx, func(context.Context, clientv3.LeaseID) error { return nil })
}

// Connected reports whether etcd answered lately.
func (r *RouterSession) Connected() bool { return r.renewedWithin(leaseTTL * 2 / 3) }

// Elected reports whether this router is the supervisor, and campaigns if there
// is none. A restarted router takes over from its own predecessor without
// waiting for that one's lease. Two routers may briefly both be elected.
func (r *RouterSession) Elected(ctx context.Context) bool {
	id := r.id.Load()
	if id == 0 {
		return false
	}
	holder := r.cache.supervisor()
	if holder.lease == id {
		r.displaced, r.held = true, true
		return true
	}
	if r.held && holder.lease != 0 {
		r.held, r.rival = false, holder.lease
	}
	if holder.revision != r.seen.revision {
		r.usurper = r.seen.lease != 0 && r.seen.name != holder.name
		r.seen, r.seenAt = holder, time.Now()
	}
	return (holder.lease == 0 || holder.name == r.name && !r.displaced) && r.replace(ctx, holder)
}

// Holder describes the supervisor that the last call of Elected found: its name, for how
// long this router has known of it, and whether it took the place from this router, or lately from any.
func (r *RouterSession) Holder() (name string, known time.Duration, rival bool) {
	return r.seen.name, time.Since(r.seenAt), r.seen.lease == r.rival || r.usurper && time.Since(r.seenAt) < time.Minute
}

// Depose takes the place of the Holder, without waiting for its lease, and reports whether it has.
func (r *RouterSession) Depose(ctx context.Context) bool { return r.replace(ctx, r.seen) }

func (r *RouterSession) replace(ctx context.Context, holder elected) bool {
	if !r.Connected() {
		return false
	}
	resp, err := r.store.swap(ctx, []clientv3.Cmp{unchanged(supervisorKey, holder.revision)}, []clientv3.Op{
		clientv3.OpPut(supervisorKey, encode(&clusterpb.Pointer{To: r.name}), clientv3.WithLease(clientv3.LeaseID(r.id.Load()))),
	})
	return err == nil && resp.Succeeded && r.cache.Reach(ctx, resp.Header.Revision) == nil
}

// maxAwaited keeps a router's record within what etcd takes in one request.
const maxAwaited = 50_000

// Await records, for the supervisor, the recovering rooms that players
// wait for at this router. The ids must be sorted. Calls must not overlap.
func (r *RouterSession) Await(ctx context.Context, ids []string) error {
	value, id := encode(&clusterpb.RouterRecord{Awaited: ids[:min(len(ids), maxAwaited)], ManyStreams: true}), r.id.Load()
	if id == 0 || value == r.awaited && id == r.awaitedUnder {
		return nil
	}
	_, err := r.store.txn(ctx, nil, []clientv3.Op{
		clientv3.OpPut(key(routersDir, strconv.FormatInt(id, 16)), value, clientv3.WithLease(clientv3.LeaseID(id))),
	})
	if err != nil {
		return fmt.Errorf("record awaited rooms: %w", err)
	}
	r.awaited, r.awaitedUnder = value, id
	return nil
}

// Awaited reports whether a player waits for the room at any router.
func (c *Cache) Awaited(id string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, ids := range c.index.awaited {
		if _, found := slices.BinarySearch(ids, id); found {
			return true
		}
	}
	return false
}

func (c *Cache) supervisor() elected {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.supervisor
}
