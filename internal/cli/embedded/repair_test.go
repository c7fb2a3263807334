package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/base/task"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); task.Sleep(t.Context(), 10*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func etcdIn(t *testing.T, dir string) (*Etcd, *clientv3.Client) {
	t.Helper()
	etcd, err := StartEtcd(dir, "")
	check(t, err)
	t.Cleanup(etcd.Close)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Addr()}, Logger: zap.NewNop()})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return etcd, client
}

// repairing runs a repair until the test ends, and returns a function that waits for its result.
func repairing(t *testing.T, repair func(context.Context, func(string, ...any)) error) (result func() error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = repair(ctx, t.Logf)
	}()
	t.Cleanup(func() { cancel(); <-done })
	return func() error { <-done; return err }
}

func TestEtcdLogsNoWriteWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	etcd, client := etcdIn(t, t.TempDir())
	ctx, server := t.Context(), etcd.server.Server
	lease, err := client.Grant(ctx, 600)
	check(t, err)
	var freed atomic.Bool
	repairing(t, func(ctx context.Context, logf func(string, ...any)) error {
		return etcd.repair(ctx, logf, func() error {
			if freed.Load() {
				return nil
			}
			return syscall.ENOSPC
		})
	})
	await(t, "the alarm is raised", func() bool { return len(server.Alarms()) > 0 })

	logged := server.CommittedIndex()
	_, putErr := client.Put(ctx, "key", "")
	_, txnErr := client.Txn(ctx).Then(clientv3.OpPut("key", "")).Commit()
	_, grantErr := client.Grant(ctx, 600)
	for _, err := range []error{putErr, txnErr, grantErr} {
		if !errors.Is(err, rpctypes.ErrNoSpace) {
			t.Errorf("a write gives %v, want %v", err, rpctypes.ErrNoSpace)
		}
	}
	_, readErr := client.Txn(ctx).Then(clientv3.OpGet("key")).Commit()
	_, renewErr := client.KeepAliveOnce(ctx, lease.ID)
	_, disarmErr := client.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: uint64(server.MemberID()), Alarm: pb.AlarmType_NOSPACE})
	check(t, errors.Join(readErr, renewErr, disarmErr))
	if added := server.CommittedIndex() - logged; added > 0 {
		t.Errorf("the WAL got %d entries", added)
	}

	freed.Store(true)
	await(t, "a write is taken", func() bool {
		_, err := client.Put(ctx, "key", "")
		return err == nil
	})
}

func TestEtcdShrinksAfterChurnAndKeepsItsKeysAndLeases(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	etcd, client := etcdIn(t, dir)
	lease, err := client.Grant(ctx, 600)
	check(t, err)
	_, err = client.Put(ctx, "host", "alive", clientv3.WithLease(lease.ID))
	check(t, err)
	for i := range 2 * leastWaste >> 20 {
		_, err = client.Put(ctx, fmt.Sprint("room/", i), strings.Repeat("x", 1<<20))
		check(t, err)
	}
	deleted, err := client.Delete(ctx, "room/", clientv3.WithPrefix())
	check(t, err)
	_, err = client.Compact(ctx, deleted.Header.Revision, clientv3.WithCompactPhysical())
	check(t, err)
	repairing(t, etcd.Repair)
	await(t, "the database has shrunk", func() bool {
		_, err := client.Put(ctx, "other", "") // a later commit frees the pages
		info, statErr := os.Stat(databasePath(dir))
		return err == nil && statErr == nil && etcd.server.Server.Backend().Size() < 1<<20 && info.Size() < 3*leastWaste
	})
	left, err := client.TimeToLive(ctx, lease.ID, clientv3.WithAttachedKeys())
	if check(t, err); left.TTL <= 0 || len(left.Keys) != 1 {
		t.Errorf("the lease is now %v", left)
	}
}

func TestRepairReportsAnEtcdThatHasStopped(t *testing.T) {
	t.Parallel()
	etcd, _ := etcdIn(t, t.TempDir())
	result := repairing(t, etcd.Repair)
	etcd.server.Server.HardStop()
	if err := result(); err == nil || !strings.Contains(err.Error(), "etcd has stopped") {
		t.Errorf("Repair returned %v", err)
	}
}

func TestRepairRestartsAJetStreamThatHasStoppedOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for _, blocked := range []bool{false, true} {
		dir := t.TempDir()
		nats, err := StartSyncedNATS(dir, "")
		check(t, err)
		t.Cleanup(nats.Close)
		check(t, nats.server.Load().ShutdownJetStream())
		if store := filepath.Join(dir, "jetstream"); blocked {
			check(t, errors.Join(os.RemoveAll(store), os.WriteFile(store, nil, 0o600)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err = nats.Repair(ctx, func(format string, _ ...any) {
			if format == "NATS has restarted" {
				cancel()
			}
		})
		cancel()
		if blocked && (err == nil || !strings.Contains(err.Error(), "not a directory")) || !blocked && (err != nil || !nats.server.Load().JetStreamEnabled()) {
			t.Errorf("with its folder blocked (%t), Repair returned %v", blocked, err)
		}
	}
}
