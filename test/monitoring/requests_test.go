package monitoring_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/roomd-dev/roomd/games/queue"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// addBackend adds "bank", which fails every call.
func addBackend(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(failing.Close)
	cluster.Must(roomdv1.NewBackendServiceClient(c.Conn).AddBackend(t.Context(), &roomdv1.AddBackendRequest{Name: "bank", Url: failing.URL}))(t)
	awaitSeries(t, c.Routers[0], `roomd_cluster_backend_state{backend="bank",state="active"}`, is(1))
}

// addQueue adds a queue that pairs two players into a room of a type.
func addQueue(t *testing.T, c *cluster.Cluster, name, roomType string) {
	t.Helper()
	params := json.RawMessage(cluster.Must(json.Marshal(queue.Declaration{Name: name, Type: roomType, Teams: 2, TeamSize: 1}))(t))
	cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(probe.Context(t), queue.Name, client.CreateOptions{Key: queue.Key(name), Params: params}))(t)
	awaitSeries(t, c.Routers[0], `roomd_cluster_queue_tickets{queue="`+name+`"}`, is(0))
}

func enqueue(t *testing.T, c *cluster.Cluster, name string, actors ...string) (tickets []*client.QueueTicket) {
	t.Helper()
	for _, actor := range actors {
		tickets = append(tickets, cluster.Must(probe.DialAs(t, c, actor).Queue(probe.Context(t), name, client.QueueOptions{}))(t))
	}
	return tickets
}

func TestEveryRouterGivesAQueuesFigures(t *testing.T) {
	c, _ := match(t, 2, 1)
	addQueue(t, c, "duel", "watched")
	cluster.Must(enqueue(t, c, "duel", "ann")[0].Cancel(probe.Context(t)))(t)
	tickets := enqueue(t, c, "duel", "bob")
	awaitSeries(t, c.Routers[0], `roomd_cluster_queue_longest_wait_seconds{queue="duel"}`, above(0))
	for _, ticket := range append(tickets, enqueue(t, c, "duel", "cy")...) {
		cluster.Must(ticket.Match(probe.Context(t), client.JoinOptions{}))(t)
	}
	enqueue(t, c, "duel", "dee")
	for _, router := range c.Routers {
		for name, want := range map[string]float64{
			"tickets": 1, "players": 1, "matches_total": 1, "matched_tickets_total": 2, "cancelled_tickets_total": 1, "problem": 0,
		} {
			awaitSeries(t, router, "roomd_cluster_queue_"+name+`{queue="duel"}`, is(want))
		}
		for _, name := range []string{"typical_wait_seconds", "waited_seconds_total"} {
			awaitSeries(t, router, "roomd_cluster_queue_"+name+`{queue="duel"}`, above(0))
		}
	}
}
