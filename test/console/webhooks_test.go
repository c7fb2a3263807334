//go:build tools

package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestAFailingWebhookShowsItsCause(t *testing.T) {
	t.Parallel()
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/events" {
			http.NotFound(w, req)
		}
	}))
	defer backend.Close()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	hooks := roomdv1.NewWebhookServiceClient(c.Conn)
	for _, hook := range []*roomdv1.AddWebhookRequest{
		{Name: "ledger", Url: backend.URL + "/events"},
		{Name: "shop", Url: backend.URL + "/wrong?key=hunter2"},
		{Name: "stats", Url: backend.URL + "/events", Type: "tally"},
	} {
		cluster.Must(hooks.AddWebhook(t.Context(), hook))(t)
	}
	cluster.Must(hooks.PauseWebhook(t.Context(), &roomdv1.PauseWebhookRequest{Name: "stats"}))(t)
	room := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "tally"})
	cluster.Must(c.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: room}))(t)

	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/", c.AdminToken)
	p.shows("main > [role=alert]", "Webhook shop is failing")
	p.shows("#webhooks .plan", room+"/1 has failed")
	p.shows("#webhooks .plan", "404 Not Found")
	p.shows("#webhooks tbody", "ledger\tactive\tall\t0\t")
	if strings.Contains(p.text("body"), "hunter2") {
		t.Error("the page shows a URL's query")
	}
	p.screenshotBothWidths("webhooks")
}
