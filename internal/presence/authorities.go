package presence

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

func authorityKey(record *clusterpb.HostRecord) string {
	if id := record.GetBinding().GetMasterOf(); id != "" {
		return key(mastersDir, id+"/"+hashed(record.GetRef().GetName()))
	}
	return key(serversDir, record.GetRef().GetName())
}

// Announce makes an external authority known for as long as this router's
// lease lasts, in place of the record at a revision, or of none for 0. It
// returns the new revision, or 0 if the record was another.
func (r *RouterSession) Announce(ctx context.Context, record *clusterpb.HostRecord, replaces int64) (int64, error) {
	id, k := r.id.Load(), authorityKey(record)
	if id == 0 {
		return 0, errors.New("the router holds no lease")
	}
	resp, err := r.store.txn(ctx, []clientv3.Cmp{unchanged(k, replaces)},
		[]clientv3.Op{clientv3.OpPut(k, encode(record), clientv3.WithLease(clientv3.LeaseID(id)))})
	switch {
	case err != nil:
		return 0, fmt.Errorf("record authority %q: %w", record.GetRef().GetName(), err)
	case !resp.Succeeded:
		return 0, nil
	}
	return resp.Header.Revision, nil
}

// Withdraw removes an external authority's record, if it is still that one.
func (r *RouterSession) Withdraw(ctx context.Context, record *clusterpb.HostRecord) error {
	k := authorityKey(record)
	if _, err := r.store.txn(ctx, []clientv3.Cmp{holds(k, record)}, []clientv3.Op{clientv3.OpDelete(k)}); err != nil {
		return fmt.Errorf("forget authority %q: %w", record.GetRef().GetName(), err)
	}
	return nil
}

// Servers lists the dedicated servers, by name.
func (c *Cache) Servers() []Host {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.list(c.index.servers)
}

// Masters lists the players who are candidates to run a room, by name.
func (c *Cache) Masters(id string) []Host {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.list(c.index.masters[id])
}

// Announced returns what is recorded in the place of an external authority.
// Its Record is nil if nothing is.
func (c *Cache) Announced(record *clusterpb.HostRecord) Host {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if id := record.GetBinding().GetMasterOf(); id != "" {
		return c.index.masters[id][hashed(record.GetRef().GetName())]
	}
	return c.index.describe(c.index.servers[record.GetRef().GetName()])
}
