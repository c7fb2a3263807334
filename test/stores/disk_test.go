package stores

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	embedded "github.com/roomd-dev/roomd/internal/stores"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// fill gives a NATS a full disk with no privileges: its next block, and the file
// with which it tries the disk, lead to a device that has no space.
func fill(t *testing.T, dir, addr string) (free func()) {
	const full = "/dev/full"
	if _, err := os.Stat(full); err != nil {
		t.Skip("this system has no " + full)
	}
	next, check := filepath.Join(blocks(dir), "2.blk"), filepath.Join(dir, embedded.SpaceCheck)
	cluster.Check(t, errors.Join(os.Symlink(full, next), os.Symlink(full, check)))
	conn := cluster.Must(nats.Connect(addr))(t)
	defer conn.Close()
	for range 2 {
		cluster.Check(t, errors.Join(conn.Publish("roomd.room.filler", make([]byte, 5<<20)), conn.FlushTimeout(cluster.Patience)))
	}
	return func() { cluster.Check(t, errors.Join(os.Remove(next), os.Remove(check))) }
}

func TestAFullDiskUnderNATSIsNamed(t *testing.T) {
	r := start(t)
	ann := r.play()
	free := fill(t, r.NATS.Dir(), r.NATS.Addr())
	r.shows("nats", "disk_full", "disk full")
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 0`)
	r.host.AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "disk full")
	free()
	r.NATS.Stop()
	cluster.Check(t, r.NATS.Start())
	ann.CheckLedger()
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 1`)
}

func TestADevClusterHealsAloneAfterAFullDisk(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}})
	file := cluster.Must(d.File())(t)
	id := strings.Split(cluster.Must(d.Run(t.Context(), "rooms", "create", "tally", "--json"))(t), `"`)[3]
	free := fill(t, filepath.Join(d.Dir, "nats"), file.NATS[0])
	awaitMetric(t, file.Routers[0].HTTP, `roomd_router_store_problem{code="disk_full",store="nats"} 1`)
	free()
	awaitMetric(t, file.Routers[0].HTTP, `roomd_router_store_up{store="nats"} 1`)
	probe.Join(t, d, id, "ann").AwaitTicks(1)
	if logs := d.Logs(); !strings.Contains(logs, "disk full") || strings.Contains(logs, "sync_unverified") || strings.Contains(logs, "lost_writes") {
		t.Error("want the log to name the full disk, and no other problem")
	}
}

func TestEtcdsAlarmIsShownAndLiftedOnceThereIsSpace(t *testing.T) {
	r := start(t)
	etcd := r.ConnectEtcd(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// This is what etcd does at its quota, which its database is now well under.
	member := cluster.Must(etcd.Status(ctx, r.Etcd.Addr()))(t).Header.MemberId
	cluster.Must(pb.NewMaintenanceClient(etcd.ActiveConnection()).Alarm(ctx,
		&pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: member, Alarm: pb.AlarmType_NOSPACE}))(t)
	r.router.AwaitLog(t, "disk full", "store=etcd")
	r.router.AwaitLog(t, "a problem with etcd is over")
	r.play()
}
