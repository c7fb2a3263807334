package stores

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is a cluster with one router and one probe host.
type rig struct {
	*cluster.Cluster
	t            *testing.T
	router, host *cluster.Process
}

func start(t *testing.T) *rig {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	return &rig{c, t, c.Routers[0], c.Hosts[0]}
}

// restart starts the router and the host again, and does not wait for the host.
func (r *rig) restart() {
	host := probe.Host(r.t)
	host.Name, host.NoWait = r.host.Name, true
	r.host = cluster.Must(r.AddHost(r.t.Context(), host))(r.t)
	r.router = cluster.Must(r.AddRouter(r.t.Context(), cluster.Spec{Name: r.router.Name}))(r.t)
}

func (r *rig) admin() *client.Client { return probe.Dial(r.t, r.AdminToken, r.Addrs()...) }

// play makes a room and seats ann in it, with a command that is durable.
func (r *rig) play(options ...probe.Option) *probe.Player {
	r.t.Helper()
	name := probe.Declare(r.t, r.API, options...)
	room := cluster.Must(r.admin().Create(probe.Context(r.t), name, client.CreateOptions{Reserved: []string{"ann"}}))(r.t)
	ann := probe.Join(r.t, r.Cluster, room.ID, "ann")
	ann.CheckLedger()
	return ann
}

// shows waits until a problem is in the router's log, its metrics and `roomd hosts list`.
func (r *rig) shows(store, code, words string) {
	r.t.Helper()
	r.router.AwaitLog(r.t, "code="+code, words)
	awaitMetric(r.t, r.router.HTTP, fmt.Sprintf(`roomd_router_store_problem{code=%q,store=%q} 1`, code, store))
	var hosts, problems bytes.Buffer
	list := cluster.Must(cluster.Command(r.t.Context(), "hosts", "list", "--json", "--addr", r.router.GRPC, "--token", r.AdminToken))(r.t)
	list.Stdout, list.Stderr = &hosts, &problems
	if err := list.Run(); err != nil || !strings.HasPrefix(hosts.String(), "[") || !strings.Contains(problems.String(), words) {
		r.t.Errorf("hosts list gave %v, %q and %q, want an array and %q", err, &hosts, &problems, words)
	}
}

func awaitMetric(t *testing.T, addr, line string) {
	t.Helper()
	cluster.Await(t, func() error {
		resp, err := http.DefaultClient.Do(cluster.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+"/metrics", nil))(t))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); !bytes.Contains(body, []byte(line+"\n")) {
			return fmt.Errorf("the metrics lack %s", line)
		}
		return nil
	})
}

// blocks is where a NATS keeps the rooms' logs.
func blocks(dir string) string {
	return filepath.Join(dir, "jetstream", "$G", "streams", "ROOMD_ROOMS", "msgs")
}
