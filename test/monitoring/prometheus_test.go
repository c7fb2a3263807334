//go:build tools

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// prometheus is the address of a real server, which refuses to start with a faulty rule.
type prometheus string

func startPrometheus(t *testing.T, router, host *cluster.Process) prometheus {
	dir, addr := t.TempDir(), cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	config := fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 200ms}
rule_files: [%q]
scrape_configs: [{job_name: roomd, static_configs: [{targets: [%q, %q]}]}]
`, cluster.Must(filepath.Abs(alertsFile))(t), router.HTTP, host.HTTP)
	cluster.Check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	server := cluster.Must(child.Start(child.Spec{
		Command: []string{"prometheus", "--web.listen-address=" + addr, "--log.level=warn"}, Dir: dir, Env: os.Environ(), Output: t.Output(),
	}))(t)
	t.Cleanup(server.Kill)
	cluster.Await(t, func() error {
		select {
		case <-server.Done():
			t.Fatalf("Prometheus did not start: %v", server.Wait())
		default:
		}
		_, err := get("http://" + addr + "/-/ready")
		return err
	})
	return prometheus(addr)
}

// query returns the labels of each series that an expression gives.
func (p prometheus) query(t *testing.T, expr string) (series []map[string]string) {
	t.Helper()
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	cluster.Check(t, json.Unmarshal(cluster.Must(get("http://"+string(p)+"/api/v1/query?query="+url.QueryEscape(expr)))(t), &answer))
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series
}

// awaitAlerts waits until all the named alerts are pending or firing, or until none is.
func (p prometheus) awaitAlerts(t *testing.T, active bool, names ...string) {
	t.Helper()
	cluster.Await(t, func() error {
		all := p.query(t, "ALERTS")
		for _, name := range names {
			if slices.ContainsFunc(all, func(labels map[string]string) bool { return labels["alertname"] == name }) != active {
				return fmt.Errorf("want %s active: %t; the alerts are %v", name, active, all)
			}
		}
		return nil
	})
}

const exitingGame = `import { defineGame } from "@roomd/game";
export default defineGame({
  name: "exits",
  version: 1,
  kinds: [],
  hooks: () => ({ commands: { exit: () => process.exit(1) } }),
});`

// deployGame deploys a TypeScript game, and joins a room of it.
func deployGame(t *testing.T, c *cluster.Cluster) *client.Session {
	ctx, router, file := probe.Context(t), c.Routers[0], filepath.Join(t.TempDir(), "game.ts")
	cluster.Check(t, os.WriteFile(file, []byte(exitingGame), 0o600))
	cluster.Must(cluster.Run(ctx, "deploy", file, "--addr", c.Addrs()[0], "--token", c.AdminToken))(t)
	cluster.Check(t, c.Apply(ctx, probe.Type("exits", probe.OfGame("exits"))))
	session := cluster.Must(probe.DialAs(t, c, "ann").JoinOrCreate(ctx, client.RoomFilter{Type: "exits"}, client.JoinOptions{}))(t)
	awaitSeries(t, router, `roomd_cluster_rollout_rooms{game="exits",state="moved"}`, is(1))
	awaitSeries(t, router, `roomd_cluster_build_hosts{game="exits",state="able"}`, is(1))
	awaitSeries(t, router, `roomd_cluster_build_stopped{game="exits"}`, is(0))
	awaitSeries(t, c.Hosts[0], "roomd_host_node_processes", above(0))
	return session
}

func TestPrometheusRunsTheRulesAndTheDashboard(t *testing.T) {
	c, session := match(t, 1, 1)
	addBackend(t, c)
	addQueue(t, c, "duel", "undeclared")
	p := startPrometheus(t, c.Routers[0], c.Hosts[0])
	deployed := deployGame(t, c)
	for _, expr := range panelQueries(t) {
		cluster.Await(t, func() error {
			if len(p.query(t, strings.ReplaceAll(expr, "$__rate_interval", "1m"))) == 0 {
				return fmt.Errorf("a panel is empty: %s", expr)
			}
			return nil
		})
	}
	outage := []string{"RoomdStoreDown", "RoomdSnapshotsStalled", "RoomdHostUnhealthy", "RoomdNoReadyHost"}
	p.awaitAlerts(t, false, append(outage, "RoomdNoRouter", "RoomdRoomsRecovering", "RoomdGameFailing", "RoomdSlowFailovers", "RoomdSlowClients", "RoomdCertificateExpiring")...)
	p.awaitAlerts(t, true, "RoomdNoRoomForFailover") // there is one host

	ofBuilds := []string{"RoomdBuildStopped", "RoomdRolloutStuck", "RoomdNoHostForBuild", "RoomdBuildFailsOnHost", "RoomdNodeCrashing"}
	p.awaitAlerts(t, false, ofBuilds...)
	plantBuilds(t, c, probe.Name)
	awaitSeries(t, c.Routers[0], `roomd_cluster_rollout_rooms{game="probe",state="blocked"}`, is(1))
	awaitSeries(t, c.Routers[0], `roomd_cluster_build_hosts{game="probe",state="failed"}`, is(1))
	cluster.Must(deployed.Command("exit", nil))(t)
	p.awaitAlerts(t, true, ofBuilds...)

	plantWebhook(t, c)
	p.awaitAlerts(t, true, "RoomdWebhookLostEvents")
	p.awaitAlerts(t, false, "RoomdWebhookFailing", "RoomdWebhookBehind")
	cluster.Must(c.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: deployed.RoomID()}))(t)
	p.awaitAlerts(t, true, "RoomdWebhookFailing")
	awaitSeries(t, c.Routers[0], `roomd_cluster_webhook_wait_seconds{webhook="shop"}`, above(0))
	awaitSeries(t, c.Routers[0], `roomd_router_webhook_tries_total{result="failed"}`, above(0))

	ofRequests := []string{"RoomdBackendFailing", "RoomdUnknownBackend", "RoomdRequestsTimingOut", "RoomdQueueFailing"}
	p.awaitAlerts(t, false, append(ofRequests, "RoomdQueueSlow")...)
	enqueue(t, c, "duel", "ann", "bob")
	for _, call := range []probe.Call{{Backend: "bank", Timeout: time.Hour}, {Backend: "bank", Timeout: time.Millisecond}, {Backend: "bnak"}} {
		cluster.Must(session.Command(probe.NameOf(call), call))(t)
	}
	p.awaitAlerts(t, true, ofRequests...)

	c.NATS.Stop()
	p.awaitAlerts(t, true, outage...)
	c.Hosts[0].Kill()
	p.awaitAlerts(t, true, "RoomdRoomsRecovering")
	c.Routers[0].Kill()
	p.awaitAlerts(t, true, "RoomdNoRouter")
}
