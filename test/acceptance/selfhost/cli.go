package selfhost

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) run(pkg, name string, args ...string) *cluster.Process {
	r.t.Helper()
	spec := cluster.Spec{Name: name, Binary: cluster.Must(cluster.Build(pkg))(r.t), Flags: args, NoWait: true}
	return cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

func (r *rig) roomd(args ...string) *cluster.Process {
	return r.run("./cmd/roomd", "roomd", append(args, "--addr", r.Addrs()[0], "--token", r.AdminToken)...)
}

func (suite) TestPlayBecomesTheMasterOfAStockGame(t *testing.T) {
	r := start(t, master, small)
	declared := probe.Type(typeName)
	declared.Game, declared.Authority = "tally", master
	cluster.Check(t, r.Apply(t.Context(), declared))
	play := r.roomd("play", "--type", typeName, "--actor", "ann")
	play.AwaitLog(t, `{"event":"master_changed","master":true}`)
	play.AwaitLog(t, `"ticks":3`)
}

func (suite) TestBindFindsADevClusterAndIsListedAsExternal(t *testing.T) {
	r, dir := start(t, server, cluster.Options{Routers: 1}), t.TempDir()
	cluster.Check(t, devfile.Write(dir, devfile.File{Routers: []devfile.Router{{GRPC: r.Addrs()[0]}}, AdminToken: r.AdminToken}))
	r.run("./cmd/hostagent", "mine", "bind", "--data-dir", dir)
	cluster.Await(t, func() error {
		list := r.roomd("hosts", "list")
		if err := list.Wait(); err != nil || !strings.Contains(list.Log(), "external") {
			return fmt.Errorf("hosts list printed %q", list.Log())
		}
		return nil
	})
}

func (suite) TestAServerLeavesASilentRouterWithATokenReadAnew(t *testing.T) {
	r, file := start(t, server, cluster.Options{Routers: 2}), filepath.Join(t.TempDir(), "token")
	cluster.Check(t, os.WriteFile(file, []byte(r.token(time.Hour)+"\n"), 0o600))
	p := r.run("./cmd/hostagent", "mine", "bind", "--addr", strings.Join(r.Addrs(), ","), "--token-file", file)
	p.AwaitLog(t, "msg=attached router="+r.Routers[0].GRPC)

	cluster.Check(t, os.WriteFile(file, []byte(r.token(-time.Hour)), 0o600))
	r.Routers[0].MustFreeze(t)
	if err := p.Wait(); err == nil || !strings.Contains(p.Log(), "attach through "+r.Routers[1].GRPC) || !strings.Contains(p.Log(), "expired") {
		t.Errorf("it ended with %v, and printed %q", err, p.Log())
	}
}

func (suite) TestBindNamesABadFlag(t *testing.T) {
	r := start(t, server, cluster.Options{Routers: 1})
	addr := r.Addrs()[0]
	for want, flags := range map[string][]string{
		"--addr needs --token":  {"--addr", addr},
		"is not a router's":     {"--addr", "http://" + addr, "--token", "t"},
		"only one of":           {"--addr", addr, "--token", "t", "--token-file", "f"},
		"--token-file: ":        {"--addr", addr, "--token-file", filepath.Join(t.TempDir(), "none")},
		"--name: ":              {"--addr", addr, "--token", "t", "--name", "a b"},
		"no cluster is running": {"--data-dir", t.TempDir()},
		"scope":                 {"--addr", addr, "--token", cluster.Must(r.PlayerToken("ann"))(t)},
	} {
		p := r.run("./cmd/hostagent", "mine", append([]string{"bind"}, flags...)...)
		if err := p.Wait(); err == nil || !strings.Contains(p.Log(), want) {
			t.Errorf("%q ended with %v and printed %q, want %q", flags, err, p.Log(), want)
		}
	}
}
