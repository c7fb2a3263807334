package serve

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// wantFailure checks that roomd serve ends by itself, says why, and leaves no child.
func wantFailure(t *testing.T, d *cluster.Dev, router int, words ...string) {
	t.Helper()
	cluster.AwaitGone(t, router)
	if exit, ok := errors.AsType[*exec.ExitError](d.Wait()); !ok || exit.ExitCode() != 1 {
		t.Errorf("it did not exit with status 1: %v", exit)
	}
	d.AwaitLog(t, words...)
}

func (suite) TestAStoreThatCannotGoOnEndsItWithTheCause(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, HostCommand: []string{probe.Host(t).Binary}})
	ann := probe.Join(t, d, create(t, d), "ann")
	ann.CheckLedger()

	// etcd finds no folder for its next snapshot.
	file, snap := cluster.Must(d.File())(t), filepath.Join(d.Dir, "etcd", "member", "snap")
	etcd := cluster.Must(clientv3.New(clientv3.Config{Endpoints: file.Etcd, Logger: zap.NewNop()}))(t)
	defer etcd.Close()
	cluster.Check(t, os.Rename(snap, snap+".away"))
	ctx, cancel := context.WithCancel(probe.Context(t))
	go func() { <-d.Done(); cancel() }()
	for ctx.Err() == nil {
		_, _ = etcd.Put(ctx, "filler", "")
	}
	wantFailure(t, d, file.Routers[0].PID, "etcd cannot go on", "no such file")
	cluster.Check(t, os.Rename(snap+".away", snap))
	d.Options.Flags = []string{"--grpc=" + file.Routers[0].GRPC} // where ann dials
	cluster.Check(t, d.Restart(t.Context()))
	ann.CheckLedger()

	// NATS can write neither its next block, nor the file with which it tries the disk.
	file, nats := cluster.Must(d.File())(t), filepath.Join(d.Dir, "nats")
	cluster.Check(t, errors.Join(os.Mkdir(filepath.Join(nats, embedded.SpaceCheck), 0o700),
		os.Symlink("/dev/full", filepath.Join(nats, "jetstream", "$G", "streams", "ROOMD_ROOMS", "msgs", "2.blk"))))
	ann.Send(probe.Pad{Bytes: 1 << 20}) // each snapshot has it
	wantFailure(t, d, file.Routers[0].PID, "restart NATS", "is a directory")
}

func (suite) TestNoFileOutlastsTheHostOrTheWriteThatMadeIt(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, HostCommand: []string{probe.Host(t).Binary}})
	d.CutPower(t)
	for _, left := range []string{".roomd-1", "serve/.roomd-1", "ready/host-1.7.json"} {
		cluster.Check(t, os.WriteFile(filepath.Join(d.Dir, left), nil, 0o600))
	}
	cluster.Check(t, d.Restart(t.Context()))
	cluster.Check(t, d.Signal(syscall.SIGHUP))
	awaitHosts(t, d, "host-1.2", "host-2.2")
	var names []string
	for _, pattern := range []string{".roomd-*", "serve/.roomd-*", "ready/host*", "run/host*"} {
		for _, path := range cluster.Must(filepath.Glob(filepath.Join(d.Dir, pattern)))(t) {
			names = append(names, filepath.Base(path))
		}
	}
	if got, want := strings.Join(names, " "), "host-1.2.json host-2.2.json host-1.2 host-2.2"; got != want {
		t.Errorf("the folder holds %s, want %s", got, want)
	}
}
