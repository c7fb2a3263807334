package oncall

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is a cluster with one router and one probe host, whose etcd's folder the test may replace.
type rig struct {
	*cluster.Cluster
	t       *testing.T
	etcdDir string
}

func start(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, etcdDir: filepath.Join(t.TempDir(), "etcd")}
	r.Cluster = cluster.New(t, cluster.Options{})
	r.Etcd.Stop()
	r.Etcd = cluster.Must(embedded.RestartableEtcd(r.etcdDir, nil))(t)
	r.addRouter("router-1")
	r.addHost("host-1")
	return r
}

func (r *rig) addRouter(name string) {
	r.t.Helper()
	cluster.Must(r.AddRouter(r.t.Context(), cluster.Spec{Name: name}))(r.t)
}

func (r *rig) addHost(name string) {
	r.t.Helper()
	spec := probe.Host(r.t)
	spec.Name = name
	cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

// play makes a room and seats ann in it, with a command that is durable.
func (r *rig) play(options ...probe.Option) *probe.Player {
	r.t.Helper()
	return r.seat(r.room("create", probe.Declare(r.t, r.API, options...)).ID)
}

func (r *rig) seat(id string) *probe.Player {
	r.t.Helper()
	ann := probe.Join(r.t, r.Cluster, id, "ann")
	ann.CheckLedger()
	return ann
}

func (r *rig) via(args ...string) []string {
	return append([]string{"--addr", strings.Join(r.Addrs(), ","), "--token", r.AdminToken}, args...)
}

func (r *rig) try(args ...string) (string, error) {
	return cluster.Run(r.t.Context(), r.via(args...)...)
}

func (r *rig) run(args ...string) string {
	r.t.Helper()
	return cluster.Must(r.try(args...))(r.t)
}

type roomView struct {
	ID, Phase, Detail, CloseReason, Key string
	Epoch                               uint32
	Tick, SnapshotAgeMs                 *uint64
	Properties                          map[string]string
}

func (r *rig) room(args ...string) roomView {
	r.t.Helper()
	return decode[roomView](r.t, r.run(append([]string{"rooms", "--json"}, args...)...))
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func contains(t *testing.T, got any, parts ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(fmt.Sprint(got)), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%v", part, got)
		}
	}
}

// job is a roomd command that runs beside the test.
type job struct {
	*exec.Cmd
	t      *testing.T
	output string // a file, with both of its streams
}

func (r *rig) begin(args ...string) *job {
	r.t.Helper()
	j := &job{cluster.Must(cluster.Command(probe.Context(r.t), r.via(args...)...))(r.t), r.t, filepath.Join(r.t.TempDir(), "output")}
	file := cluster.Must(os.Create(j.output))(r.t)
	defer file.Close()
	j.Stdout, j.Stderr = file, file
	cluster.Check(r.t, j.Start())
	return j
}

func (j *job) printed() string { return string(cluster.Must(os.ReadFile(j.output))(j.t)) }

func (j *job) await(text string) {
	j.t.Helper()
	cluster.Await(j.t, func() error {
		if !strings.Contains(j.printed(), text) {
			return fmt.Errorf("want %q in:\n%s", text, j.printed())
		}
		return nil
	})
}

func (j *job) end(status int, parts ...string) {
	j.t.Helper()
	if err := j.Wait(); j.ProcessState.ExitCode() != status {
		j.t.Errorf("the command ended with %v, want status %d:\n%s", err, status, j.printed())
	}
	contains(j.t, j.printed(), parts...)
}
