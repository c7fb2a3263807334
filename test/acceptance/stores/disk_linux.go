package stores

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	embedded "github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// fill gives a NATS in this process a full disk, with no privileges. Its open
// block, and the file with which it tries the disk, become a device that has no space.
func fill(t *testing.T, dir string) (free func()) {
	full := cluster.Must(os.OpenFile("/dev/full", os.O_RDWR, 0))(t)
	defer full.Close()
	check, swapped := filepath.Join(dir, embedded.SpaceCheck), 0
	cluster.Check(t, os.Symlink(full.Name(), check))
	for _, fd := range cluster.Must(os.ReadDir("/proc/self/fd"))(t) {
		if target, _ := os.Readlink("/proc/self/fd/" + fd.Name()); target == filepath.Join(blocks(dir), "1.blk") {
			cluster.Check(t, syscall.Dup3(int(full.Fd()), cluster.Must(strconv.Atoi(fd.Name()))(t), syscall.O_CLOEXEC))
			swapped++
		}
	}
	if swapped == 0 {
		t.Fatal("NATS has no block open")
	}
	return func() { cluster.Check(t, os.Remove(check)) }
}

func (suite) TestAFullDiskIsNamedAndAnEmbeddedNATSRepairsItself(t *testing.T) {
	t.Parallel()
	dir := cluster.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	nats := cluster.Must(embedded.StartSyncedNATS(dir, ""))(t)
	var repairing sync.WaitGroup
	repairing.Go(func() { _ = nats.Repair(t.Context(), t.Logf) })
	t.Cleanup(func() { repairing.Wait(); nats.Close() })
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t), EtcdAddr: storetest.Etcd(t).Addr(), NATSAddr: nats.Addr()})
	r := &rig{c, t, c.Routers[0], c.Hosts[0]}
	ann := r.play()

	free := fill(t, dir)
	r.shows("nats", "disk_full", "disk full")
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 0`)
	r.host.AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "disk full")
	free()
	ann.CheckLedger()
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 1`)
	r.host.AwaitAnswer(t, "/readyz", http.StatusOK, "ok")
	if logs := c.Logs(); strings.Contains(logs, "sync_unverified") || strings.Contains(logs, "lost_writes") {
		t.Error("want no problem in the logs but the full disk")
	}
}
