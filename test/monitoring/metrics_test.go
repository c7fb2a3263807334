package monitoring_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// match starts a cluster that logs in JSON, with a room of the probe game in which one actor plays.
func match(t *testing.T, routers, hosts int) (*cluster.Cluster, *client.Session) {
	t.Parallel()
	host, inJSON := probe.Host(t), []string{"--log-json"}
	host.Flags = inJSON
	c := cluster.New(t, cluster.Options{Routers: routers, Hosts: hosts, Router: cluster.Spec{Flags: inJSON}, Host: host})
	ctx := probe.Context(t)
	cluster.Check(t, c.Apply(ctx, probe.Type("watched", probe.Notice(10*time.Millisecond))))
	return c, cluster.Must(probe.DialAs(t, c, "some-actor").JoinOrCreate(ctx, client.RoomFilter{Type: "watched"}, client.JoinOptions{}))(t)
}

// awaitLog waits for a line with the message that names the room and the epoch.
func awaitLog(t *testing.T, c *cluster.Cluster, message, room string, epoch uint32) {
	t.Helper()
	cluster.Await(t, func() error {
		for line := range strings.Lines(c.Logs()) {
			var entry struct {
				Msg, Room string
				Epoch     uint32
			}
			if json.Unmarshal([]byte(line), &entry) == nil && strings.HasPrefix(entry.Msg, message) && entry.Room == room && entry.Epoch == epoch {
				return nil
			}
		}
		return fmt.Errorf("nobody logged %q for room %s at epoch %d", message, room, epoch)
	})
}

func TestMetricsAndLogsFollowAFailoverAndATransfer(t *testing.T) {
	c, session := match(t, 2, 3)
	ctx, room := probe.Context(t), session.RoomID()
	owner := func(epoch uint32, failovers, transfers float64) *cluster.Process {
		t.Helper()
		for _, router := range c.Routers {
			awaitSeries(t, router, `roomd_cluster_move_pause_seconds_count{cause="failover"}`, is(failovers))
			awaitSeries(t, router, `roomd_cluster_move_pause_seconds_count{cause="transfer"}`, is(transfers))
			awaitSeries(t, router, `roomd_cluster_rooms{phase="running"}`, is(1))
		}
		host := cluster.Must(c.HostOf(ctx, room))(t)
		awaitSeries(t, host, "roomd_host_rooms", is(1))
		awaitSeries(t, host, "roomd_host_players", is(1))
		for _, series := range []string{"roomd_host_tick_seconds_sum", "roomd_host_snapshot_bytes_sum", "roomd_host_snapshot_write_seconds_sum"} {
			awaitSeries(t, host, series, above(0))
		}
		awaitLog(t, c, "running a room", room, epoch)
		return host
	}
	router := c.Routers[0]
	awaitSeries(t, router, `roomd_router_players{transport="grpc"}`, is(1))
	awaitSeries(t, router, `roomd_cluster_hosts{kind="platform",state="ready"}`, is(3))

	owner(1, 0, 0).Kill()
	second := owner(2, 1, 0)
	awaitLog(t, c, "moving a room", room, 2)
	awaitSeries(t, router, `roomd_cluster_move_pause_seconds_sum{cause="failover"}`, above(0))

	cluster.Must(c.Operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: second.Name}))(t)
	third := owner(3, 1, 1)
	awaitSeries(t, second, "roomd_host_rooms", is(0))
	awaitSeries(t, second, "roomd_host_players", is(0))
	awaitSeries(t, router, `roomd_cluster_hosts{kind="platform",state="draining"}`, is(1))

	for series := range scrape(t, router, third) {
		if strings.Contains(series, room) || strings.Contains(series, session.Actor()) {
			t.Errorf("%s names a room or an actor", series)
		}
	}
	session.Close()
	awaitSeries(t, router, `roomd_router_players{transport="grpc"}`, is(0))
	awaitSeries(t, router, `roomd_router_dropped_clients_total{reason="disconnected"}`, is(1))
}

func TestMetricsShowTrouble(t *testing.T) {
	c, session := match(t, 1, 1)
	ctx, router, host := probe.Context(t), c.Routers[0], c.Hosts[0]

	socket, _, err := websocket.Dial(ctx, "ws://"+router.HTTP+"/v1/play", nil) //nolint:bodyclose // Dial closes it
	cluster.Check(t, err)
	defer func() { _ = socket.CloseNow() }()
	awaitSeries(t, router, `roomd_router_players{transport="websocket"}`, is(1))
	cluster.Check(t, socket.Write(ctx, websocket.MessageText, []byte("garbage")))
	awaitSeries(t, router, `roomd_router_dropped_clients_total{reason="invalid"}`, is(1))

	c.NATS.Stop()
	awaitSeries(t, router, `roomd_router_store_up{store="nats"}`, is(0))
	awaitSeries(t, host, "roomd_host_snapshot_failures_total", above(0))
	awaitSeries(t, host, "roomd_host_snapshot_age_seconds", above(1))
	awaitLog(t, c, "a room's state is not reaching the store", session.RoomID(), 1)
	awaitSeries(t, host, "roomd_host_snapshot_age_seconds", above(3))
	if lines := strings.Count(c.Logs(), "is not reaching the store"); lines != 1 {
		t.Errorf("one entry's retries were logged %d times", lines)
	}
	awaitSeries(t, host, "roomd_host_snapshot_failures_total", is(1))
	cluster.Check(t, c.NATS.Start())
	awaitSeries(t, router, `roomd_router_store_up{store="nats"}`, is(1))
	awaitSeries(t, host, "roomd_host_snapshot_age_seconds", is(0))

	// The hook takes four of the room's ticks.
	backend := probe.Dial(t, c.AdminToken, c.Addrs()...)
	slow := cluster.Must(backend.Create(ctx, "watched", client.CreateOptions{Params: probe.Params{SlowLeft: 200 * time.Millisecond}}))(t)
	leaver := cluster.Must(probe.DialAs(t, c, "leaver").Join(ctx, slow.ID, client.JoinOptions{}))(t)
	before := scrape(t, host)["roomd_host_tick_overruns_total"]
	cluster.Check(t, leaver.Leave(ctx))
	awaitSeries(t, host, "roomd_host_tick_overruns_total", above(before))

	awaitSeries(t, host, "roomd_host_game_failures_total", is(0))
	failing := cluster.Must(backend.Create(ctx, "watched", client.CreateOptions{Params: probe.Params{EveryTick: probe.Panic}}))(t)
	awaitSeries(t, host, "roomd_host_game_failures_total", above(0))
	awaitSeries(t, router, `roomd_cluster_rooms{phase="recovering"}`, is(1))
	awaitLog(t, c, "the game failed", failing.ID, 1)
}

func TestRulesDashboardAndManualNameWhatIsExported(t *testing.T) {
	t.Parallel()
	apart := cluster.Spec{Flags: []string{"--metrics=127.0.0.1:0"}}
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Router: apart})
	if _, err := get("http://" + c.Routers[0].HTTP + "/metrics"); err == nil {
		t.Error("with --metrics, the API's port still serves them")
	}
	plantBuilds(t, c, "planted")
	plantWebhook(t, c)
	addBackend(t, c)
	addQueue(t, c, "duel", "tally")
	exported := slices.Collect(maps.Keys(scrape(t, c.Routers[0], c.Hosts[0])))
	doc := func(name string) string { return string(cluster.Must(os.ReadFile("../../docs/" + name))(t)) }

	queries, runbook := panelQueries(t), doc("operating.md")
	for _, rule := range alerts(t) {
		queries = append(queries, rule.Expr)
		if !strings.Contains(runbook, "`"+rule.Alert+"`") {
			t.Errorf("the runbook lacks %s", rule.Alert)
		}
	}
	selector, matcher := regexp.MustCompile(`(roomd_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	for _, named := range selector.FindAllStringSubmatch(strings.Join(queries, "\n"), -1) {
		patterns := []string{"^" + named[1] + `(\{|$)`}
		for _, label := range matcher.FindAllStringSubmatch(named[2], -1) {
			for value := range strings.SplitSeq(label[2], "|") {
				patterns = append(patterns, fmt.Sprintf(`^%s\{(.*,)?%s=%q`, named[1], label[1], value))
			}
		}
		for _, pattern := range patterns {
			if !slices.ContainsFunc(exported, regexp.MustCompile(pattern).MatchString) {
				t.Errorf("%s: no series matches %s", named[0], pattern)
			}
		}
	}
	manual, suffix := doc("operating.md"), regexp.MustCompile(`(_bucket|_sum|_count)?(\{.*)?$`)
	for _, series := range exported {
		if name := suffix.ReplaceAllString(series, ""); !strings.Contains(manual, "`"+name+"`") {
			t.Fatalf("the manual lacks %s", name)
		}
	}
}
