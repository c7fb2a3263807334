package presence

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// SetDrain stores a host's drain for a cause, or with nil removes it. It
// returns the revision that shows the change, or 0 if there was none.
func (s *Store) SetDrain(ctx context.Context, name string, cause clusterpb.DrainCause, drain *clusterpb.DrainRecord) (int64, error) {
	k := key(drainsDir, name)
	if cause == clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING {
		k = key(failingDir, name)
	}
	op := clientv3.OpDelete(k)
	if drain != nil {
		op = clientv3.OpPut(k, encode(drain))
	}
	resp, err := s.txn(ctx, nil, []clientv3.Op{op})
	switch {
	case err != nil:
		return 0, fmt.Errorf("record the drain of host %s: %w", name, err)
	case drain == nil && resp.Responses[0].GetResponseDeleteRange().GetDeleted() == 0:
		return 0, nil
	}
	return resp.Header.Revision, nil
}

// SweepDrains removes the drains whose deadline came before a time, and whose
// incarnation is no longer listed. A dedicated server leaves one behind: its
// record goes with its connection, and its drain must outlast a reconnect.
func (c *Cache) SweepDrains(ctx context.Context, before time.Time) error {
	for k, drain := range c.abandonedDrains(before) {
		if _, err := c.store.txn(ctx, []clientv3.Cmp{holds(k, drain)}, []clientv3.Op{clientv3.OpDelete(k)}); err != nil {
			return fmt.Errorf("forget the drain %s: %w", k, err)
		}
	}
	return nil
}

func (c *Cache) abandonedDrains(before time.Time) map[string]*clusterpb.DrainRecord {
	c.mu.RLock()
	defer c.mu.RUnlock()
	listed := map[string]bool{}
	for _, fleet := range []map[string]Host{c.index.hosts, c.index.servers} {
		for _, host := range fleet {
			listed[host.Record.GetRef().GetIncarnation()] = true
		}
	}
	abandoned := map[string]*clusterpb.DrainRecord{}
	for k, drain := range c.index.drains {
		if !listed[drain.GetIncarnation()] && drain.GetDeadline().AsTime().Before(before) {
			abandoned[k] = drain
		}
	}
	return abandoned
}
