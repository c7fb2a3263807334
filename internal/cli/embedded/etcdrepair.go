package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/etcdserver/txn"
	"go.etcd.io/etcd/server/v3/storage"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// etcd's database has two to three steps of disk set aside beyond its end.
	reserveStep = 4 << 20
	// diskAlarm stands for a member's id. Routers lift only the alarms of real members.
	diskAlarm = 1

	// A defragmentation must free leastWaste. It stops etcd while it copies what is in use,
	// and mostCopied keeps that well within a lease.
	leastWaste, mostCopied = 8 << 20, 16 << 20
	defragmentEvery        = time.Minute
)

// ErrDiskFull means that a replica must stop until its disk has space. The others go on without it.
var ErrDiskFull = errors.New("disk full")

// Repair keeps disk set aside for etcd, which exits if a write fails. While the disk is nearly full, etcd refuses
// writes as if it had outgrown its quota. Repair also gives back the space that compaction has freed.
// It returns nil when ctx ends, and Close must wait for that. An error means that etcd has stopped,
// or is ErrDiskFull.
func (e *Etcd) Repair(ctx context.Context, logf func(format string, args ...any)) error {
	return e.repair(ctx, logf, e.reserve)
}

func (e *Etcd) repair(ctx context.Context, logf func(format string, args ...any), reserve func() error) error {
	var defragmented time.Time
	for ok := true; ok; ok = task.Sleep(ctx, repairInterval/5) {
		select {
		case <-e.server.Server.StopNotify():
			return errors.New("etcd has stopped")
		case err := <-e.server.Err():
			return fmt.Errorf("etcd has stopped serving: %w", err)
		default:
		}
		if time.Since(defragmented) > defragmentEvery && e.worthDefragmenting() {
			defragmented = time.Now()
			if err := e.defragment(); err != nil {
				logf("defragment etcd: %v", err)
			}
		}
		err := reserve()
		if err != nil && e.replicated {
			// An alarm would stop the writes of every replica.
			return fmt.Errorf("%w: %w", ErrDiskFull, err)
		}
		if was := e.full.Swap(err != nil); err != nil && !was {
			logf("disk full: etcd takes no writes until there is space: %v", err)
		} else if err == nil && was {
			logf("the disk has space, and etcd takes writes again")
		}
		e.setAlarm(ctx, err != nil)
	}
	return nil
}

// reserve sets disk aside for the database to grow into, and checks that there is more.
func (e *Etcd) reserve() error {
	needed := int64(leastFree)
	if e.full.Load() {
		needed += reserveStep // so that a disk at the limit does not flap
	}
	if err := needFree(e.dir, needed); err != nil {
		return err
	}
	wanted := (e.server.Server.Backend().Size()/reserveStep + 3) * reserveStep
	if wanted <= e.reserved {
		return nil
	}
	db, err := os.OpenFile(databasePath(e.dir), os.O_WRONLY, 0)
	if err != nil {
		return nil // no sign of a full disk
	}
	defer db.Close()
	if err = fileutil.Preallocate(db, wanted, false); err == nil {
		e.reserved = wanted
	}
	return err
}

// setAlarm is how routers learn of the disk.
func (e *Etcd) setAlarm(ctx context.Context, raised bool) {
	server := e.server.Server
	if raised == slices.ContainsFunc(server.Alarms(), func(alarm *pb.AlarmMember) bool { return alarm.GetMemberID() == diskAlarm }) {
		return
	}
	request := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: diskAlarm, Alarm: pb.AlarmType_NOSPACE}
	if raised {
		request.Action = pb.AlarmRequest_ACTIVATE
	}
	_, _ = server.Alarm(ctx, request) // the next round tries again
}

// refuseWhileFull keeps writes from the WAL. Under an alarm alone etcd logs each write before
// it refuses it, and so in time needs a snapshot or a new file, and exits.
func (e *Etcd) refuseWhileFull(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if !e.full.Load() {
		return handle(ctx, request)
	}
	switch request := request.(type) {
	case *pb.PutRequest, *pb.DeleteRangeRequest, *pb.LeaseGrantRequest:
		return nil, rpctypes.ErrGRPCNoSpace
	case *pb.TxnRequest:
		if !txn.IsTxnReadonly(request) {
			return nil, rpctypes.ErrGRPCNoSpace
		}
	case *pb.AlarmRequest:
		// A router tries again and again to lift the alarm of the quota.
		return &pb.AlarmResponse{Header: new(pb.ResponseHeader), Alarms: e.server.Server.Alarms()}, nil
	}
	return handle(ctx, request)
}

func (e *Etcd) worthDefragmenting() bool {
	db := e.server.Server.Backend()
	size, used := db.Size(), db.SizeInUse()
	// Near its quota etcd refuses writes until the file shrinks, which is worse than any pause.
	return size-used >= max(leastWaste, used) && (used <= mostCopied || size > storage.DefaultQuotaBytes/10*9) &&
		needFree(e.dir, leastFree+2*used+3*reserveStep) == nil
}

// defragment replaces the database with a compact copy. If the copy fails, the old one stays in use.
func (e *Etcd) defragment() error {
	if err := e.server.Server.Defragment(); err != nil {
		return err
	}
	e.reserved = 0
	return secure.SyncDir(filepath.Dir(databasePath(e.dir)))
}
