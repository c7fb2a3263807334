package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// bench is a supervisor that does not run, over real stores.
type bench struct {
	*testing.T
	*Supervisor
	etcd *clientv3.Client
}

func newBench(t *testing.T) bench {
	t.Parallel()
	addr := []string{storetest.Etcd(t).Addr()}
	store, err := presence.Connect(t.Context(), addr, secure.Access{})
	cluster.Check(t, err)
	t.Cleanup(store.Close)
	etcd, err := clientv3.New(clientv3.Config{Endpoints: addr})
	cluster.Check(t, err)
	t.Cleanup(func() { _ = etcd.Close() })
	logs, err := snapshot.Connect(t.Context(), []string{storetest.NATS(t).Addr()}, secure.Access{}, 1)
	cluster.Check(t, err)
	t.Cleanup(logs.Close)

	cache := store.NewCache(slog.New(slog.DiscardHandler), func(presence.Change) {})
	session := store.NewRouterSession("router", cache)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context){cache.Run, session.Run} {
		running.Go(func() { run(t.Context()) })
	}
	cluster.Await(t, func() error {
		if !session.Connected() || cache.Revision() == 0 {
			return errors.New("the router has not reached etcd")
		}
		return nil
	})
	return bench{t, New(Config{Store: store, Cache: cache, Session: session, Logs: logs.Logs}), etcd}
}

func (b bench) reach(revision int64, err error) {
	b.Helper()
	cluster.Check(b.T, err)
	cluster.Await(b.T, func() error { return b.Cache.Reach(b.Context(), revision) })
}

// leaves sweeps as if it were later, and compares what list then gives.
func (b bench) leaves(later time.Duration, list func(context.Context) ([]string, error), want ...string) {
	b.Helper()
	cluster.Check(b.T, b.sweepOrphans(b.Context(), time.Now().Add(later)))
	got, err := list(b.Context())
	cluster.Check(b.T, err)
	if slices.Sort(got); !slices.Equal(got, want) {
		b.Fatalf("a sweep %s later left %q, want %q", later, got, want)
	}
}

func TestALogIsSweptOnlyIfOldUnclaimedAndWithoutARecord(t *testing.T) {
	b := newBench(t)
	for _, id := range []string{"abandoned", "claimed", "recorded"} {
		first, err := rooms.First(&clusterpb.Spec{Id: id, CreatedAt: timestamppb.Now()}, nil, nil, nil)
		cluster.Check(t, err)
		cluster.Check(t, b.Logs.Create(t.Context(), first))
	}
	_, err := b.Logs.Claim(t.Context(), "claimed", 1, func(last *clusterpb.Entry) (*clusterpb.Entry, error) { return last, nil })
	cluster.Check(t, err)
	record := &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: "recorded"}, Phase: roomdv1.Phase_PHASE_STARTING}
	_, revision, err := b.Store.Create(t.Context(), record, new(clusterpb.Roster), nil)
	b.reach(revision, err)

	b.leaves(orphanAge/2, b.Logs.Rooms, "abandoned", "claimed", "recorded")
	b.leaves(orphanAge+time.Minute, b.Logs.Rooms, "claimed", "recorded")
}

func TestADrainIsSweptOnlyLongAfterItsDeadlineWithItsServerGone(t *testing.T) {
	b := newBench(t)
	b.reach(b.Session.Announce(t.Context(), &clusterpb.HostRecord{Ref: &clusterpb.HostRef{Name: "listed", Incarnation: "listed"}}, 0))
	for name, deadline := range map[string]time.Duration{"gone": 0, "listed": 0, "not-due": time.Hour} {
		drain := &clusterpb.DrainRecord{Incarnation: name, Deadline: timestamppb.New(time.Now().Add(deadline))}
		b.reach(b.Store.SetDrain(t.Context(), name, clusterpb.DrainCause_DRAIN_CAUSE_DRAIN, drain))
	}
	const folder = "/roomd/drains/"
	put, err := b.etcd.Put(t.Context(), folder+"newer", "\x02")
	cluster.Check(t, err)
	b.reach(put.Header.Revision, nil)
	drains := func(ctx context.Context) (names []string, err error) {
		resp, err := b.etcd.Get(ctx, folder, clientv3.WithPrefix())
		if err != nil {
			return nil, err
		}
		for _, kv := range resp.Kvs {
			names = append(names, string(kv.Key[len(folder):]))
		}
		return names, nil
	}

	b.leaves(orphanAge/2, drains, "gone", "listed", "newer", "not-due")
	b.leaves(orphanAge+time.Minute, drains, "listed", "newer", "not-due")
}
