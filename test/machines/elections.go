package machines

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// Elections notes when one machine's stores learn of a new leader.
type Elections struct {
	// Stop ends the watch.
	Stop func()

	mu sync.Mutex
	at map[string]time.Time // by store
}

// WatchElections begins to note them.
func (m *Machine) WatchElections(ctx context.Context) (*Elections, error) {
	etcd, err := m.Etcd()
	if err != nil {
		return nil, err
	}
	conn, err := m.NATS()
	if err != nil {
		return nil, errors.Join(err, etcd.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var polling sync.WaitGroup
	e := &Elections{at: map[string]time.Time{}, Stop: func() {
		cancel()
		polling.Wait()
		conn.Close()
		_ = etcd.Close()
	}}
	// Only the streams of logs hold up a failover.
	_, err = conn.Subscribe("$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.*", func(msg *nats.Msg) {
		if strings.Contains(msg.Subject, ".ROOMD_ROOMS") {
			e.note("streams")
		}
	})
	first, statusErr := etcd.Status(ctx, etcd.Endpoints()[0])
	if err = errors.Join(err, statusErr, conn.Flush()); err != nil {
		e.Stop()
		return nil, err
	}
	polling.Go(func() {
		for leader := first.Leader; task.Sleep(ctx, 20*time.Millisecond); {
			if status, err := etcd.Status(ctx, etcd.Endpoints()[0]); err == nil && status.Leader != 0 && status.Leader != leader {
				leader = status.Leader
				e.note("etcd")
			}
		}
	})
	return e, nil
}

func (e *Elections) note(store string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.at[store] = time.Now()
}

// Last is when "etcd" or "streams" last had a new leader, or zero.
func (e *Elections) Last(store string) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.at[store]
}
