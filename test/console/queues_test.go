//go:build tools

package console_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/queue"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestQueuesAndBackendsShowHowTheyAreDoing(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/calls" {
			http.NotFound(w, req)
		}
	}))
	defer server.Close()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	ctx, operator := t.Context(), probe.Dial(t, c.AdminToken, c.Addrs()...)
	cluster.Check(t, c.Apply(ctx, probe.Type("arena")))
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/", c.AdminToken)
	p.goTo("#/queues")
	p.shows("#queues .empty", "roomd queues apply")
	p.screenshotBothWidths("queues-empty")

	for _, d := range []queue.Declaration{
		{Name: "duel", Type: "arena", Teams: 2, TeamSize: 1},
		{Name: "squads", Type: "arena", Teams: 2, TeamSize: 3},
		{Name: "raid", Type: "arena", Teams: 1, TeamSize: 2, Params: cluster.Must(json.Marshal(probe.Params{Refuse: markup}))(t)},
	} {
		cluster.Must(operator.Create(ctx, queue.Name, client.CreateOptions{Key: queue.Key(d.Name), Params: d}))(t)
	}
	enqueue := func(name, actor string) *client.QueueTicket {
		return cluster.Must(probe.DialAs(t, c, actor).Queue(probe.Context(t), name, client.QueueOptions{}))(t)
	}
	for _, ticket := range []*client.QueueTicket{enqueue("duel", "ann"), enqueue("duel", "bob")} {
		cluster.Must(ticket.Match(probe.Context(t), client.JoinOptions{}))(t)
	}
	for actor, name := range map[string]string{"cy": "squads", "dee": "raid", "eve": "raid"} {
		enqueue(name, actor)
	}
	p.shows("#queues tbody", "duel\trunning\t0\t–\t")
	p.shows("#queues tbody", "squads\trunning\t1\t")
	p.shows("#queues tbody", "2 teams of 3 in arena")
	p.shows("#queues tbody", "raid\tfailing")
	p.shows("#match-count", "1")
	p.showsMarkupAsText("#queues .plan")
	p.screenshotBothWidths("queues")

	backends, room := roomdv1.NewBackendServiceClient(c.Conn), create(t, c.API, &roomdv1.CreateRoomRequest{Type: "arena"})
	for name, path := range map[string]string{"bank": "/calls", "profiles": "/wrong?key=hunter2"} {
		cluster.Must(backends.AddBackend(ctx, &roomdv1.AddBackendRequest{Name: name, Url: server.URL + path}))(t)
		call := probe.Call{Backend: name}
		cluster.Must(operator.SendCommand(ctx, room, probe.NameOf(call), call, client.SendOptions{RequestID: name}))(t)
	}
	p.goTo("#/")
	p.shows("main", "Backend profiles is failing")
	p.shows("main", "Queue raid has a problem")
	p.shows("#backends .plan", "404 Not Found")
	p.shows("#backends tbody", "bank\tactive\t")
	if strings.Contains(p.text("body"), "hunter2") {
		t.Error("the page shows a URL's query")
	}
	p.screenshotBothWidths("backends")
}
