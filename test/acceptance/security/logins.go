package security

import (
	"fmt"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// etcd checks passwords at its default cost.
func (suite) TestTwentyProcessesRenewTheirLeasesWithoutLoggingInAgain(t *testing.T) {
	t.Parallel()
	const routers, hosts, leaseSeconds = 2, 18, 4
	r := newRig(t, routers, hosts)
	ctx := probe.Context(t)
	etcd := cluster.Must(clientv3.New(clientv3.Config{
		Endpoints: []string{r.Etcd.Addr()}, Username: "roomd", Password: r.TLS.EtcdPassword,
		TLS: cluster.Must(secure.Open(r.TLS.Stores.Dir, secure.Store))(t).Client(),
	}))(t)
	defer etcd.Close()
	// Each login is an entry in etcd's log, and a renewal is none.
	entries := func() uint64 { return cluster.Must(etcd.Status(ctx, r.Etcd.Addr()))(t).RaftIndex }

	// A lease that nobody renews is etcd's own clock. By its end, each process has renewed, or has lost its lease and written another.
	clock := cluster.Must(etcd.Grant(ctx, leaseSeconds))(t)
	entriesBefore := entries()
	cluster.Await(t, func() error {
		if left := cluster.Must(etcd.TimeToLive(ctx, clock.ID))(t).TTL; left >= 0 {
			return fmt.Errorf("the lease has %d s left", left)
		}
		return nil
	})
	if written := entries() - entriesBefore; written >= routers+hosts {
		t.Errorf("etcd wrote %d entries while %d processes renewed their leases", written, routers+hosts)
	}
	cluster.Await(t, func() error {
		listed := cluster.Must(r.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{}))(t).GetHosts()
		if len(listed) != hosts || slices.ContainsFunc(listed, func(h *roomdv1.Host) bool { return h.GetState() != roomdv1.HostState_HOST_STATE_READY }) {
			return fmt.Errorf("the hosts are %v", listed)
		}
		return nil
	})
}
