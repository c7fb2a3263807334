package embedded

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// sharedRoot is outside the keys that routers watch and backups hold.
	sharedRoot  = "/peers/"
	sharedFiles = sharedRoot + "files/"
	sharedLocks = sharedRoot + "locks/"
	// sharedTimeout is how long a call is tried again, which outlasts an election.
	sharedTimeout = 30 * time.Second
	// lockSeconds is how long a machine that has died keeps a lock.
	lockSeconds = 10
)

// Shared is a few small files and locks that the machines of a cluster keep in etcd.
type Shared struct{ etcd *clientv3.Client }

// Shared connects to this replica. The caller closes it.
func (e *Etcd) Shared() (*Shared, error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{e.Addr()}, Logger: zap.NewNop()})
	if err != nil {
		return nil, fmt.Errorf("reach etcd: %w", err)
	}
	return &Shared{client}, nil
}

// Close ends the connection.
func (s *Shared) Close() { _ = s.etcd.Close() }

func (s *Shared) do(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, proposalTimeout)
		resp, err := s.etcd.Do(try, op)
		if cancel(); err == nil {
			return resp, nil
		}
		if !task.Sleep(ctx, replicaPoll) {
			return resp, fmt.Errorf("reach %s in etcd: %w", op.KeyBytes(), err)
		}
	}
}

// Read returns a file, or fs.ErrNotExist.
func (s *Shared) Read(ctx context.Context, name string) ([]byte, error) {
	resp, err := s.do(ctx, clientv3.OpGet(sharedFiles+name))
	if err != nil {
		return nil, err
	}
	if len(resp.Get().Kvs) == 0 {
		return nil, fs.ErrNotExist
	}
	return resp.Get().Kvs[0].Value, nil
}

// Write replaces a file.
func (s *Shared) Write(ctx context.Context, name string, data []byte) error {
	_, err := s.do(ctx, clientv3.OpPut(sharedFiles+name, string(data)))
	return err
}

// Remove removes a file, if it exists.
func (s *Shared) Remove(ctx context.Context, name string) error {
	_, err := s.do(ctx, clientv3.OpDelete(sharedFiles+name))
	return err
}

// Names lists the files whose names begin with prefix, in order.
func (s *Shared) Names(ctx context.Context, prefix string) (names []string, _ error) {
	resp, err := s.do(ctx, clientv3.OpGet(sharedFiles+prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly()))
	if err != nil {
		return nil, err
	}
	for _, kv := range resp.Get().Kvs {
		names = append(names, strings.TrimPrefix(string(kv.Key), sharedFiles))
	}
	return names, nil
}

// Lock waits for a lock. A machine that is cut off loses it without being told, so it can only save work.
func (s *Shared) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		// An election can fail any step.
		if unlock, err = s.tryLock(ctx, name); err == nil {
			return unlock, nil
		} else if !task.Sleep(ctx, proposalTimeout) {
			return nil, fmt.Errorf("lock %s in etcd: %w", name, err)
		}
	}
}

func (s *Shared) tryLock(ctx context.Context, name string) (unlock func(), _ error) {
	// Closing the session frees the lock, also once ctx has ended.
	lease, err := s.etcd.Grant(ctx, lockSeconds)
	if err != nil {
		return nil, err
	}
	session, err := concurrency.NewSession(s.etcd, concurrency.WithLease(lease.ID), concurrency.WithTTL(lockSeconds))
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = session.Close() } // it expires otherwise
	if err := concurrency.NewMutex(session, sharedLocks+name).Lock(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
