package presence

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// The client's own KeepAlive waits so long on a frozen etcd member that
// healthy leases expire. Short attempts, often, move on to another member in time.
const (
	leaseTTL     = 3 * time.Second
	renewEvery   = 250 * time.Millisecond
	renewTimeout = 300 * time.Millisecond
)

// lease is the etcd lease that shows that a process is alive.
type lease struct {
	store   *Store
	id      atomic.Int64 // 0 while there is none
	renewed atomic.Pointer[time.Time]
	misses  int // renewals in a row that failed
}

// keep holds a lease until ctx ends, and then gives it up. It calls register
// with each new lease, and returns early only if that gives ErrNameTaken.
func (l *lease) keep(ctx context.Context, register func(context.Context, clientv3.LeaseID) error) error {
	defer l.revoke(ctx)
	for {
		if l.id.Load() != 0 {
			l.renew(ctx)
		}
		if l.id.Load() == 0 {
			if err := l.grant(ctx, register); errors.Is(err, ErrNameTaken) {
				return err
			}
		}
		if !task.Sleep(ctx, renewEvery) {
			return nil
		}
	}
}

func (l *lease) grant(ctx context.Context, register func(context.Context, clientv3.LeaseID) error) error {
	sent := time.Now()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	granted, err := l.store.etcd.Grant(ctx, int64(leaseTTL/time.Second))
	if err != nil {
		return err
	}
	if err := register(ctx, granted.ID); err != nil {
		return err
	}
	l.renewed.Store(&sent)
	l.id.Store(int64(granted.ID))
	return nil
}

func (l *lease) renew(ctx context.Context) {
	sent := time.Now()
	// An etcd that is slow, not frozen, needs a longer attempt now and then.
	ctx, cancel := context.WithTimeout(ctx, renewTimeout<<(l.misses%3))
	defer cancel()
	l.misses++
	switch _, err := l.store.etcd.KeepAliveOnce(ctx, clientv3.LeaseID(l.id.Load())); {
	case err == nil:
		l.renewed.Store(&sent)
		l.misses = 0
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		l.id.Store(0)
	}
}

func (l *lease) revoke(ctx context.Context) {
	if id := l.id.Swap(0); id != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*renewTimeout)
		defer cancel()
		_, _ = l.store.etcd.Revoke(ctx, clientv3.LeaseID(id)) // it expires by itself otherwise
	}
}

func (l *lease) renewedWithin(d time.Duration) bool {
	renewed := l.renewed.Load()
	return l.id.Load() != 0 && renewed != nil && time.Since(*renewed) < d
}
