package embedded

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	repairInterval = 500 * time.Millisecond
	// SpaceCheck is the file in NATS's folder with which Repair tests the disk.
	SpaceCheck = "space-check"
	// etcd's database has two to three steps of disk set aside beyond its end.
	reserveStep = 4 << 20
	// diskAlarm stands for a member's id. Routers lift only the alarms of real members.
	diskAlarm = 1
)

// Repair restarts NATS after its disk has refused a write, once the disk has
// space: until a restart NATS takes no more writes. Meanwhile it stays up, so that its
// clients get the cause. Repair returns when ctx ends, and Close must wait for that.
func (n *NATS) Repair(ctx context.Context, logf func(format string, args ...any)) {
	for {
		cause, ok := task.Receive(ctx, n.log.broken, task.Forever)
		if !ok {
			return
		}
		logf("NATS cannot write, and restarts when its disk has space: %s", cause)
		for repaired := false; !repaired; repaired = hasSpace(n.options.StoreDir) && n.restart() == nil {
			if !task.Sleep(ctx, repairInterval) {
				return
			}
		}
		logf("NATS has restarted")
	}
}

func (n *NATS) restart() error {
	n.Close()
	return n.start()
}

// hasSpace reports whether the disk takes the largest message.
func hasSpace(dir string) bool {
	path := filepath.Join(dir, SpaceCheck)
	return errors.Join(os.WriteFile(path, make([]byte, maxPayload), 0o600), os.Truncate(path, 0)) == nil
}

// Repair keeps disk set aside for etcd, which exits if a write fails. While no more
// can be had, etcd refuses writes as if it had outgrown its quota. Repair returns when ctx
// ends, and Close must wait for that.
func (e *Etcd) Repair(ctx context.Context, logf func(format string, args ...any)) {
	e.repair(ctx, logf, func(bytes int64) error {
		db, err := os.OpenFile(filepath.Join(e.server.Config().Dir, "member", "snap", "db"), os.O_WRONLY, 0)
		if err != nil {
			return nil // no sign of a full disk
		}
		defer db.Close()
		return fileutil.Preallocate(db, bytes, false)
	})
}

func (e *Etcd) repair(ctx context.Context, logf func(format string, args ...any), reserve func(bytes int64) error) {
	server, reserved := e.server.Server, int64(0)
	for ok := true; ok; ok = task.Sleep(ctx, repairInterval/5) {
		var err error
		if wanted := (server.Backend().Size()/reserveStep + 3) * reserveStep; wanted > reserved {
			if err = reserve(wanted); err == nil {
				reserved = wanted
			}
		}
		raised := slices.ContainsFunc(server.Alarms(), func(alarm *pb.AlarmMember) bool { return alarm.GetMemberID() == diskAlarm })
		if raised == (err != nil) {
			continue
		}
		request := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: diskAlarm, Alarm: pb.AlarmType_NOSPACE}
		if err != nil {
			request.Action = pb.AlarmRequest_ACTIVATE
			logf("disk full: etcd takes no writes until there is space: %v", err)
		}
		_, _ = server.Alarm(ctx, request) // the next round tries again
	}
}
