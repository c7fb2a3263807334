package presence

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ErrNameTaken means that a host started later has registered under the same name.
var ErrNameTaken = errors.New("another host has started under this name: give each host its own")

// Host is what presence knows of a host.
type Host struct {
	Record   *clusterpb.HostRecord
	Revision int64
	Leased   bool
	// Drain is this incarnation's, or nil. The supervisor's drain takes precedence over an operator's.
	Drain *clusterpb.DrainRecord
	// Rooms counts the open rooms assigned to this incarnation, and Ticks adds up their tick rates.
	Rooms, Ticks int
	// Deployed is the cluster's TypeScript games.
	Deployed deployment.All
}

// HostSession keeps one incarnation of a host registered.
type HostSession struct {
	lease
	ref        *clusterpb.HostRef
	record     *clusterpb.HostRecord
	types      []*roomdv1.RoomType
	registered bool
}

// NewHostSession prepares to register a host and the room types that its games declare.
func (s *Store) NewHostSession(record *clusterpb.HostRecord, types []*roomdv1.RoomType) *HostSession {
	return &HostSession{lease: lease{store: s}, ref: record.GetRef(), record: record, types: types}
}

// Run registers the host, displacing any earlier one of its name, and again
// whenever its lease is lost, until ctx ends. Its only error is ErrNameTaken.
func (h *HostSession) Run(ctx context.Context) error { return h.keep(ctx, h.register) }

// Leased reports whether the host surely holds its lease.
func (h *HostSession) Leased() bool { return h.renewedWithin(leaseTTL) }

// Failing reports whether the supervisor has drained this incarnation as
// failing. The host reads that here, since its links may be what fails.
func (h *HostSession) Failing(ctx context.Context) bool {
	ref := h.ref
	resp, err := h.store.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(key(failingDir, ref.GetName()))})
	if err != nil {
		return false
	}
	kvs, drain := resp.Responses[0].GetResponseRange().GetKvs(), new(clusterpb.DrainRecord)
	return len(kvs) == 1 && decode(kvs[0].Value, drain) == nil && drain.GetIncarnation() == ref.GetIncarnation()
}

func (h *HostSession) register(ctx context.Context, id clientv3.LeaseID) error {
	ref := h.ref
	hostKey, leaseKey := key(hostsDir, ref.GetName()), key(leasesDir, ref.GetName())
	put := []clientv3.Op{
		clientv3.OpPut(hostKey, encode(h.record)),
		clientv3.OpPut(leaseKey, encode(&clusterpb.Pointer{To: ref.GetIncarnation()}), clientv3.WithLease(id), clientv3.WithPrevKV()),
	}
	if !h.registered {
		resp, err := h.store.txn(ctx, nil, append(put, putTypes(gameTypesDir, h.types)...))
		if err != nil {
			return err
		}
		h.registered = true
		// Losing its lease is how a displaced host that still runs finds out.
		if old := resp.Responses[1].GetResponsePut().GetPrevKv(); old != nil {
			_, _ = h.store.etcd.Revoke(ctx, clientv3.LeaseID(old.Lease))
		}
		return nil
	}
	// With another record or none, etcd may have lost the types as well.
	resp, err := h.store.txn(ctx,
		[]clientv3.Cmp{holds(hostKey, h.record)}, put,
		clientv3.OpTxn([]clientv3.Cmp{absent(leaseKey)}, append(put, putTypes(gameTypesDir, h.types)...), []clientv3.Op{clientv3.OpGet(hostKey)}))
	if err != nil || resp.Succeeded || resp.Responses[0].GetResponseTxn().GetSucceeded() {
		return err
	}
	holder, kvs := new(clusterpb.HostRecord), resp.Responses[0].GetResponseTxn().GetResponses()[0].GetResponseRange().GetKvs()
	if len(kvs) == 0 || decode(kvs[0].Value, holder) == nil && holder.GetStartedAt().AsTime().Before(h.record.GetStartedAt().AsTime()) {
		return errors.New("a restored etcd holds a predecessor's lease, which has yet to expire")
	}
	return fmt.Errorf("register host %s: %w", ref.GetName(), ErrNameTaken)
}

// RemoveHost forgets a host, unless it has registered again.
func (s *Store) RemoveHost(ctx context.Context, host Host) error {
	name := host.Record.GetRef().GetName()
	_, err := s.txn(ctx,
		[]clientv3.Cmp{unchanged(key(hostsDir, name), host.Revision), absent(key(leasesDir, name))},
		[]clientv3.Op{clientv3.OpDelete(key(hostsDir, name)), clientv3.OpDelete(key(drainsDir, name)), clientv3.OpDelete(key(failingDir, name))})
	if err != nil {
		return fmt.Errorf("forget host %s: %w", name, err)
	}
	return nil
}

// Hosts lists the hosts, by name.
func (c *Cache) Hosts() []Host {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.list(c.index.hosts)
}

// CatchUpOn waits until the cache shows what etcd now holds on the named host or dedicated server.
func (c *Cache) CatchUpOn(ctx context.Context, name string) error {
	if err := c.catchUp(ctx, key(hostsDir, name), key(serversDir, name), key(drainsDir, name)); err != nil {
		return fmt.Errorf("look for host %q: %w", name, err)
	}
	return nil
}
