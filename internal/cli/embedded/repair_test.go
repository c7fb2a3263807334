package embedded

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"

	"github.com/roomd-dev/roomd/internal/base/task"
)

func TestEtcdRefusesWritesWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	etcd, err := StartEtcd(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Close()
	var repairing sync.WaitGroup
	defer repairing.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var freed atomic.Bool
	repairing.Go(func() {
		etcd.repair(ctx, t.Logf, func(int64) error {
			if freed.Load() {
				return nil
			}
			return syscall.ENOSPC
		})
	})
	for _, want := range []error{etcderrors.ErrNoSpace, nil} {
		for {
			_, err := etcd.server.Server.Put(ctx, &etcdserverpb.PutRequest{Key: []byte("key")})
			if errors.Is(err, want) {
				break
			}
			if !task.Sleep(ctx, 10*time.Millisecond) {
				t.Fatalf("a write gives %v, want %v", err, want)
			}
		}
		freed.Store(true)
	}
}
