package presence

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

const (
	restoreLock = root + "locks/restore"
	// restoreTTL is how many seconds the lock outlasts a process that dies holding it.
	restoreTTL = 10
)

var (
	// ErrRestoring is the refusal to create a room in a cluster that is half restored.
	ErrRestoring = errors.New("a restore of this cluster has not finished: wait for it, or run `roomd restore` again if it was interrupted")
	// ErrHasRooms is the refusal to begin a restore.
	ErrHasRooms = errors.New("the cluster has rooms")
	// ErrRestoreRunning is the refusal to run two restores at once.
	ErrRestoreRunning = errors.New("another restore of this cluster is running")
)

// Restoring reports whether the cluster is half restored, as cached. No room may then run.
func (c *Cache) Restoring() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.restore != nil
}

// WithRestoreLock runs a restore while no other does. Its context ends if the lock is lost.
func (s *Store) WithRestoreLock(ctx context.Context, restore func(context.Context) error) error {
	waiting, cancel := context.WithTimeout(ctx, restoreTTL*time.Second+2*callTimeout)
	defer cancel()
	lease, err := s.etcd.Grant(waiting, restoreTTL)
	if err != nil {
		return fmt.Errorf("lock the cluster for a restore: %w", err)
	}
	session, err := concurrency.NewSession(s.etcd, concurrency.WithLease(lease.ID), concurrency.WithTTL(restoreTTL))
	if err != nil {
		return fmt.Errorf("lock the cluster for a restore: %w", err)
	}
	defer session.Close()
	if err := concurrency.NewMutex(session, restoreLock).Lock(waiting); errors.Is(err, context.DeadlineExceeded) {
		return ErrRestoreRunning
	} else if err != nil {
		return fmt.Errorf("lock the cluster for a restore: %w", err)
	}
	ctx, lose := context.WithCancel(ctx)
	defer lose()
	defer context.AfterFunc(session.Ctx(), lose)()
	return restore(ctx)
}

// BeginRestore marks the cluster as half restored, unless it has rooms. If it was
// so marked already, it removes the rooms that the interrupted restore left.
func (s *Store) BeginRestore(ctx context.Context) error {
	mark := clientv3.OpPut(restoreKey, encode(&clusterpb.Pointer{}))
	again := []clientv3.Op{mark}
	for _, dir := range []string{roomsDir, rostersDir, keysDir, requestsDir} {
		again = append(again, clientv3.OpDelete(key(dir, ""), clientv3.WithPrefix()))
	}
	first := clientv3.OpTxn([]clientv3.Cmp{absent(key(roomsDir, "")).WithPrefix()}, []clientv3.Op{mark}, nil)
	resp, err := s.txn(ctx, []clientv3.Cmp{absent(restoreKey)}, []clientv3.Op{first}, again...)
	switch {
	case err != nil:
		return fmt.Errorf("begin the restore: %w", err)
	case resp.Succeeded && !resp.Responses[0].GetResponseTxn().GetSucceeded():
		return ErrHasRooms
	}
	return nil
}

// NoteLoaded records that all of a file, named by its checksum, is in the stores.
func (s *Store) NoteLoaded(ctx context.Context, checksum string) error {
	return s.do(ctx, "note that the backup is loaded", clientv3.OpPut(restoreKey, encode(&clusterpb.Pointer{To: checksum})))
}

// EndRestore lets the restored rooms run.
func (s *Store) EndRestore(ctx context.Context) error {
	return s.do(ctx, "end the restore", clientv3.OpDelete(restoreKey))
}

// PutDeployment stores a game's builds, in place of any that it has.
func (s *Store) PutDeployment(ctx context.Context, game string, d *clusterpb.Deployment) error {
	return s.do(ctx, "record the builds of "+game, clientv3.OpPut(key(deploymentsDir, game), encode(d)))
}

// NoteBackup records when a backup finished.
func (s *Store) NoteBackup(ctx context.Context, at time.Time) error {
	return s.do(ctx, "note the time of the backup", clientv3.OpPut(key(backupsDir, "last"), encode(timestamppb.New(at))))
}

// LastBackup is when the latest backup finished, as cached, or nil.
func (c *Cache) LastBackup() *timestamppb.Timestamp {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.lastBackup
}

func (s *Store) do(ctx context.Context, action string, op clientv3.Op) error {
	if _, err := s.txn(ctx, nil, []clientv3.Op{op}); err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}
