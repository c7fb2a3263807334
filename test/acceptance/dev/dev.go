//go:build unix

package dev

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func pids(file devfile.File) (all []int) {
	for _, router := range file.Routers {
		all = append(all, router.PID)
	}
	for _, host := range file.Hosts {
		all = append(all, host.PID)
	}
	return all
}

func awaitFile(t *testing.T, d *cluster.Dev, wanted func(devfile.File) bool) (file devfile.File) {
	t.Helper()
	cluster.Await(t, func() (err error) {
		if file, err = d.File(); err == nil && !wanted(file) {
			err = fmt.Errorf("dev.json has routers %v and hosts %v", file.Routers, file.Hosts)
		}
		return err
	})
	return file
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// wrapped runs the stock host two processes down, as a script that calls `go run` does.
func wrapped(t *testing.T) []string {
	hostagent := cluster.Must(cluster.Build("./cmd/hostagent"))(t)
	return []string{"sh", "-c", `trap '' HUP; echo from the wrapper; sh -c '"$0"; exit' "$0"; exit`, hostagent}
}

func (suite) TestDevIsUsableOnceReadyAndStopsCleanly(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{
		Flags: []string{"--routers=2"},
		Env:   []string{"ROOMD_NAME=same", "ROOMD_ADVERTISE=nonsense", "ROOMD_REPLICAS=3", "ROOMD_METRICS=nonsense"},
	})
	file := cluster.Must(d.File())(t)
	if len(file.Routers) != 2 || len(file.Hosts) != 2 || file.Hosts[0].Name != "host-1" || file.Hosts[1].Name != "host-2" {
		t.Fatalf("dev.json has routers %v and hosts %v", file.Routers, file.Hosts)
	}
	for _, router := range file.Routers {
		cluster.Must(d.Run(t.Context(), "--addr", router.GRPC, "rooms", "create", "tally"))(t)
		response, err := http.Get("http://" + router.HTTP + "/readyz")
		cluster.Check(t, err)
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("/readyz: %s", response.Status)
		}
	}
	for _, path := range []string{devfile.Path(d.Dir), file.KeyFile} {
		if mode := cluster.Must(os.Stat(path))(t).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %s", path, mode)
		}
	}
	d.AwaitLog(t, "play --type tally --actor alice --data-dir "+d.Dir)
	d.AwaitLog(t, fmt.Sprint("kill -9 ", file.Hosts[0].PID))

	_, err := d.Run(t.Context(), "dev")
	wantError(t, err, fmt.Sprintf("is locked by another cluster (pid %d)", d.PID))
	cluster.Must(d.File())(t)

	cluster.Check(t, cluster.Freeze(file.Routers[1].PID))
	cluster.Check(t, d.Stop())
	if slices.ContainsFunc(pids(file), cluster.Alive) || strings.Contains(d.Log(), "was killed") {
		t.Error("a child did not stop cleanly")
	}
	if _, err := d.File(); !errors.Is(err, devfile.ErrNoCluster) {
		t.Errorf("dev.json after a stop: %v", err)
	}

	cluster.Check(t, d.Restart(t.Context()))
	cluster.Must(d.Run(t.Context(), "--token", file.AdminToken, "hosts", "list"))(t)
	if again := cluster.Must(d.File())(t); !slices.Equal(again.Etcd, file.Etcd) || !slices.Equal(again.NATS, file.NATS) {
		t.Errorf("the stores moved from %v %v to %v %v", file.Etcd, file.NATS, again.Etcd, again.NATS)
	}
	if strings.Contains(d.Log(), "the host refused the connection") {
		t.Errorf("a router dialed a host of the last run:\n%s", d.Log())
	}
}

func (suite) TestDevSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	taken := cluster.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	for words, flags := range map[string][]string{
		"already in use: stop what holds it, or choose another with --http": {"--http", taken.Addr().String()},
		`--grpc "0.0.0.0:0" is not a loopback address`:                      {"--grpc=0.0.0.0:0"},
		`--http ":0" is not a loopback address`:                             {"--http=:0"},
		"--watch needs a host command":                                      {"--watch"},
		"--routers is 0":                                                    {"--routers=0"},
	} {
		dir := t.TempDir()
		_, err := cluster.Run(t.Context(), append([]string{"dev", "--data-dir", dir, "--grpc=127.0.0.1:0", "--http=127.0.0.1:0"}, flags...)...)
		wantError(t, err, words)
		if _, err := os.Stat(filepath.Join(dir, "etcd")); err == nil {
			t.Errorf("%v: etcd was started first", flags)
		}
	}
}

func (suite) TestDevFailsWithTheHostCommandsOutput(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "main.go")
	cluster.Check(t, os.WriteFile(source, []byte("package main\nfunc main() { typo() }\n"), 0o600))
	_, err := cluster.StartDev(t.Context(), cluster.DevOptions{HostCommand: []string{"go", "run", source}})
	wantError(t, err, "undefined: typo")
	_, err = cluster.StartDev(t.Context(), cluster.DevOptions{HostCommand: []string{"./no-such-game"}})
	wantError(t, err, "no such file")
}

func (suite) TestDevRestartsDeadChildrenUnderTheirNames(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}, HostCommand: wrapped(t)})
	before := cluster.Must(d.File())(t)
	d.AwaitLog(t, "[host-1] from the wrapper")
	for _, pid := range pids(before) {
		cluster.Check(t, cluster.Signal(pid, os.Kill))
	}
	after := awaitFile(t, d, func(file devfile.File) bool {
		return len(pids(file)) == 2 && file.Routers[0].PID != before.Routers[0].PID && file.Hosts[0].PID != before.Hosts[0].PID
	})
	if after.Hosts[0].Name != "host-1" || after.Routers[0].GRPC != before.Routers[0].GRPC || after.Routers[0].HTTP != before.Routers[0].HTTP {
		t.Errorf("%v %v came back as %v %v", before.Routers, before.Hosts, after.Routers, after.Hosts)
	}
	cluster.Await(t, func() error {
		listed, err := d.Operator.ListHosts(t.Context(), &roomdv1.ListHostsRequest{})
		if hosts := listed.GetHosts(); err == nil && (len(hosts) != 1 || int(hosts[0].GetPid()) != after.Hosts[0].PID) {
			return fmt.Errorf("the hosts are %v, and dev.json says %v", hosts, after.Hosts)
		}
		return err
	})
}

func (suite) TestSIGTERMDrainsAStockHostOfDev(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--no-respawn"}})
	id := cluster.Must(d.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "tally"}))(t).GetRoom().GetId()
	ann, began := probe.Join(t, d, id, "ann"), time.Now()
	for _, host := range cluster.Must(d.Operator.ListHosts(t.Context(), &roomdv1.ListHostsRequest{}))(t).GetHosts() {
		if slices.Contains(host.GetRooms(), id) {
			cluster.Check(t, cluster.Signal(int(host.GetPid()), syscall.SIGTERM))
		}
	}
	probe.Await[client.Resumed](ann)
	if took := time.Since(began); took < time.Second {
		t.Errorf("the room moved after %s, before its type's notice had passed\n%s", took, ann.EventLog())
	}
}

func (suite) TestDevLeavesADeadChildDeadIfAsked(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--no-respawn"}})
	before := cluster.Must(d.File())(t)
	cluster.Check(t, cluster.Signal(before.Hosts[0].PID, os.Kill))
	d.AwaitLog(t, "host-1 died (signal: killed); it stays down")
	// The cluster forgets a host only when its lease ends, long after a respawn would have come.
	awaitHostCount(t, d, 1)
	if hosts := cluster.Must(d.File())(t).Hosts; !slices.Equal(hosts, before.Hosts[1:]) {
		t.Errorf("dev.json has hosts %v", hosts)
	}
}

func (suite) TestDevRunsWithNoHosts(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=0"}})
	if hosts := cluster.Must(d.File())(t).Hosts; hosts == nil || len(hosts) > 0 {
		t.Errorf("dev.json has hosts %#v, want an empty list", hosts)
	}
}

func (suite) TestAKilledDevLeavesNoChild(t *testing.T) {
	t.Parallel()
	// The sleep stands for a game's own subprocess, which knows nothing of the lifeline.
	pidFile := filepath.Join(t.TempDir(), "subprocess")
	script := `trap '' HUP; sleep 600 & printf %s $! >"$0"; "$@"; exit`
	d := cluster.NewDev(t, cluster.DevOptions{HostCommand: append([]string{"sh", "-c", script, pidFile}, wrapped(t)...)})
	file := cluster.Must(d.File())(t)
	subprocess := cluster.Must(strconv.Atoi(string(cluster.Must(os.ReadFile(pidFile))(t))))(t)
	cluster.Check(t, cluster.Freeze(file.Routers[0].PID))
	cluster.Check(t, cluster.Freeze(file.Hosts[0].PID))
	cluster.Check(t, d.Signal(os.Kill))
	cluster.AwaitGone(t, append(pids(file), subprocess)...)

	cluster.Check(t, d.Restart(t.Context()))
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)
}
