package security

import (
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// renewals counts those of every etcd in this process.
func renewals(t *testing.T) int {
	for _, family := range cluster.Must(prometheus.DefaultGatherer.Gather())(t) {
		if family.GetName() == "etcd_debugging_lease_renewed_total" {
			return int(family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	t.Fatal("etcd counts no renewals")
	return 0
}

// It is not parallel, so that the renewals are those of its own etcd. That checks passwords at its default cost.
func (suite) TestTwentyProcessesRenewTheirLeasesWithoutLoggingInAgain(t *testing.T) {
	const routers, hosts, rounds = 2, 18, 10
	r := newRig(t, routers, hosts)
	ctx := probe.Context(t)
	etcd := cluster.Must(clientv3.New(clientv3.Config{
		Endpoints: []string{r.Etcd.Addr()}, Username: "roomd", Password: r.TLS.EtcdPassword,
		TLS: cluster.Must(secure.Open(r.TLS.Stores.Dir, secure.Store))(t).Client(),
	}))(t)
	defer etcd.Close()
	// Each login is an entry in etcd's log, and a renewal is none.
	entries := func() uint64 { return cluster.Must(etcd.Status(ctx, r.Etcd.Addr()))(t).RaftIndex }

	entriesBefore, goal := entries(), renewals(t)+rounds*(routers+hosts)
	cluster.Await(t, func() error {
		if missing := goal - renewals(t); missing > 0 {
			return fmt.Errorf("%d renewals are missing", missing)
		}
		return nil
	})
	if written := entries() - entriesBefore; written >= routers+hosts {
		t.Errorf("etcd wrote %d entries during %d renewals", written, rounds*(routers+hosts))
	}
	cluster.Await(t, func() error {
		listed := cluster.Must(r.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{}))(t).GetHosts()
		if len(listed) != hosts || slices.ContainsFunc(listed, func(h *roomdv1.Host) bool { return h.GetState() != roomdv1.HostState_HOST_STATE_READY }) {
			return fmt.Errorf("the hosts are %v", listed)
		}
		return nil
	})
}
