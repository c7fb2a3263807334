//go:build tools

package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

// behindPrefix serves a router under /game, as a proxy that rewrites Host does. A request outside that fails the test.
func behindPrefix(t *testing.T, router string) (base string) {
	t.Helper()
	const prefix = "/game"
	forward := http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: router}) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, prefix) {
			t.Errorf("the browser asked for %s, outside %s", r.URL, prefix)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + prefix
}

func TestEveryPageOfDevWorksUnderAPrefix(t *testing.T) {
	t.Parallel()
	d, s := startDev(t)
	base := behindPrefix(t, s.addr)
	p := open(t, strings.TrimSpace(cluster.Must(d.Run(t.Context(), "console", "--base-url", base))(t)))
	p.shows("#rooms", "No open rooms")
	p.Follow("#rooms a")
	p.Click("#play")
	p.shows("#scores", "bot-3")
	p.press("#failover", "kill")
	p.shows("#gaps", "failover")
	invitation := browser.Eval[string](p.Page, `document.querySelector("#invite input").value`)
	if !strings.HasPrefix(invitation, base+"/arena/?room=") {
		t.Errorf("the invitation %s is not under %s", invitation, base)
	}
	guest := open(t, strings.Replace(invitation, "/arena/", "/arena", 1))
	guest.shows("#overlay", "You are invited")

	p.Follow("#failover footer a")
	p.shows("#moves", "failover")
	p.Click(`nav a[href$="timeline"]`)
	p.shows("h1", "Timeline")
}

func TestAnOrdinaryConsoleWorksUnderAPrefix(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	base := behindPrefix(t, c.Routers[0].HTTP)
	for _, path := range []string{"", "/", "/console"} {
		t.Run("from /game"+path, func(t *testing.T) {
			room := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "tally"})
			p := signIn(t, base+path+"#/rooms/"+room, c.AdminToken)
			p.press("main", "close")
			p.press("dialog", "confirm")
			p.shows("#phase", "closed")
		})
	}
}
