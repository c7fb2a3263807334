package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

var devRoutes = []string{
	"POST /dev/guest", "OPTIONS /dev/guest", "POST /dev/codes", "POST /dev/session", "POST /dev/bots", "POST /dev/kill",
	"GET /arena/", "GET /arena/arena.js",
}

func TestDevRefusesForeignHostsAndOriginsOnEveryRoute(t *testing.T) {
	d, router := startDev(t, "--hosts=1")
	var info process.Info
	cluster.Check(t, json.Unmarshal(cluster.Must(os.ReadFile(filepath.Join(d.Dir, "ready", "host-1.json")))(t), &info))
	everywhere := []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /no-such-route"}
	for s, routes := range map[site][]string{
		router:         slices.Concat(everywhere, devRoutes, []string{"GET /", "GET /console/", "GET /v1/hosts", "OPTIONS /v1/rooms", "GET /v1/play"}),
		{t, info.HTTP}: everywhere,
	} {
		for _, route := range routes {
			s.expect(http.StatusForbidden, `host "game.test"`, route, "", append(bearer(d.AdminToken), "Host", "game.test")...)
			s.expect(http.StatusForbidden, `origin "https://game.test"`, route, "", append(bearer(d.AdminToken), "Origin", "https://game.test")...)
		}
		s.expect(http.StatusOK, "ok", "GET /healthz", "", "Host", "localhost")
	}
}

func TestAGuestSignsInFromAnotherLoopbackOrigin(t *testing.T) {
	d, s := startDev(t, "--hosts=1")
	const vite = "http://localhost:5173"
	guest := s.expect(http.StatusOK, "", "POST /dev/guest", `{"actor":"<ann>"}`, "Origin", vite)
	claims := cluster.Must(d.Key.Verify(guest.field(t, "token")))(t)
	if claims.Scope != auth.Player || claims.Subject != "<ann>" || guest.field(t, "actor") != "<ann>" {
		t.Errorf("got %s with claims %+v, want a player's token for <ann>", guest.body, claims)
	}
	asGuest := append(bearer(guest.field(t, "token")), "Origin", vite)
	for _, got := range []answer{
		guest,
		s.expect(http.StatusNoContent, "", "OPTIONS /dev/guest", "", "Origin", vite),
		s.expect(http.StatusOK, "", "GET /v1/rooms", "", asGuest...),
		s.expect(http.StatusForbidden, "grant", "POST /v1/rooms", `{"type":"arena"}`, asGuest...),
	} {
		if allowed := got.header.Get("Access-Control-Allow-Origin"); allowed != vite {
			t.Errorf("the answer %.80q allows the origin %q", got.body, allowed)
		}
	}
	s.expect(http.StatusOK, `"actor":"guest-`, "POST /dev/guest", "")
	for body, words := range map[string]string{
		`{"actor":7}`:      "actor",
		`{"actor":" "}`:    "blank",
		`{"name":"ann"}`:   "unknown field",
		`{"actor":"a"} {}`: "more follows",
		"\xff":             "UTF-8",
		`{"actor":"` + strings.Repeat("a", 300) + `"}`: "256",
		strings.Repeat(" ", 5000):                      "4096",
	} {
		s.expect(http.StatusBadRequest, words, "POST /dev/guest", body)
	}
}

func TestALinkSignsOneOperatorInWhoMayKillAHost(t *testing.T) {
	d, s := startDev(t, "--no-respawn")
	var token string
	for page, link := range map[string]string{"/arena/": printedLink(t, d), "/console/": freshLink(t, d)} {
		code, ok := strings.CutPrefix(link, s.url(page+"#code="))
		if !ok {
			t.Fatalf("the link %s does not lead to %s", link, page)
		}
		s.expect(http.StatusUnauthorized, "bad_token", "GET /v1/hosts", "", bearer(code)...)
		token = s.expect(http.StatusOK, "", "POST /dev/session", `{"code":"`+code+`"}`).field(t, "token")
		s.expect(http.StatusUnauthorized, "roomd console", "POST /dev/session", `{"code":"`+code+`"}`)
	}

	const first = `{"host":"host-1"}`
	player := bearer(cluster.Must(d.PlayerToken("ann"))(t))
	s.expect(http.StatusUnauthorized, "bad_token", "POST /dev/codes", "")
	s.expect(http.StatusForbidden, "operator", "POST /dev/codes", "", player...)
	s.expect(http.StatusUnauthorized, "bad_token", "POST /dev/kill", first)
	s.expect(http.StatusForbidden, "operator", "POST /dev/kill", first, player...)
	s.expect(http.StatusNotFound, "no host named", "POST /dev/kill", `{"host":"router-1"}`, bearer(token)...)
	s.expect(http.StatusOK, "host-2", "POST /dev/kill", `{"host":"host-2"}`, bearer(token)...)
	cluster.Await(t, func() error {
		if hosts := cluster.Must(d.File())(t).Hosts; len(hosts) != 1 || hosts[0].Name != "host-1" {
			return fmt.Errorf("the hosts are %v", hosts)
		}
		return nil
	})
	s.expect(http.StatusNotFound, "it is down", "POST /dev/kill", `{"host":"host-2"}`, bearer(token)...)
}

func TestBotsStayOnlyAsLongAsAPerson(t *testing.T) {
	d, s := startDev(t, "--hosts=1")
	token := cluster.Must(d.PlayerToken("ann"))(t)
	ann := cluster.Must(client.Dial(client.Options{Addrs: d.Addrs(), Token: token}))(t)
	defer ann.Close()
	tally := cluster.Must(ann.Create(t.Context(), "tally", client.CreateOptions{}))(t)
	s.expect(http.StatusBadRequest, "only arena", "POST /dev/bots", `{"room":"`+tally.ID+`"}`, bearer(token)...)
	s.expect(http.StatusNotFound, "not_found", "POST /dev/bots", `{"room":"gone"}`, bearer(token)...)
	// A page's request for bots may cross the end of its match.
	over := cluster.Must(ann.Create(t.Context(), "arena", client.CreateOptions{}))(t)
	cluster.Must(d.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: over.ID}))(t)
	s.expect(http.StatusOK, "", "POST /dev/bots", `{"room":"`+over.ID+`"}`, bearer(token)...)

	for range 2 {
		session := cluster.Must(ann.JoinOrCreate(t.Context(), client.RoomFilter{Type: "arena"}, client.JoinOptions{}))(t)
		seats := func(want int) {
			t.Helper()
			cluster.Await(t, func() error {
				resp, err := d.Rooms.GetRoom(t.Context(), &roomdv1.GetRoomRequest{Id: session.RoomID()})
				if got := resp.GetRoom().GetSeats(); err == nil && len(got) != want {
					err = fmt.Errorf("the seats are %v, want %d", got, want)
				}
				return err
			})
		}
		body := `{"room":"` + session.RoomID() + `"}`
		s.expect(http.StatusUnauthorized, "bad_token", "POST /dev/bots", body)
		s.expect(http.StatusOK, "", "POST /dev/bots", body, bearer(token)...)
		s.expect(http.StatusOK, "", "POST /dev/bots", body, bearer(token)...)
		seats(4)
		cluster.Check(t, session.Leave(t.Context()))
		seats(0)
	}
}

func TestAnOrdinaryRouterHasTheConsoleAndNothingOfDev(t *testing.T) {
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	s := site{t, c.Routers[0].HTTP}
	for _, route := range devRoutes {
		s.expect(http.StatusNotFound, "", route, "", bearer(c.AdminToken)...)
	}
	s.expect(http.StatusOK, `href="./console/"`, "GET /", "")
	s.expect(http.StatusOK, `{"dev":false}`, "GET /console/mode.json", "")
	policy := s.expect(http.StatusOK, "console.js", "GET /console/", "", "Host", "game.test").header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || strings.ContainsAny(policy, "*:") {
		t.Errorf("the policy %q allows more than the router's own files", policy)
	}
}

func TestARedirectAndALinkKeepAProxysPrefix(t *testing.T) {
	d, s := startDev(t, "--hosts=0")
	for path, want := range map[string]string{"/console": "console/", "/arena?room=a%20b": "arena/?room=a%20b"} {
		if got := s.expect(http.StatusFound, "", "GET "+path, "").header.Get("Location"); got != want {
			t.Errorf("%s leads to %q, want %q", path, got, want)
		}
	}
	const base = "http://localhost:8080/game"
	link := cluster.Must(d.Run(t.Context(), "console", "--base-url", base+"/"))(t)
	code, ok := strings.CutPrefix(strings.TrimSpace(link), base+"/console/#code=")
	if !ok {
		t.Fatalf("the link %s is not under %s", link, base)
	}
	s.expect(http.StatusOK, "token", "POST /dev/session", `{"code":"`+code+`"}`)
	if _, err := d.Run(t.Context(), "console", "--base-url", "/game"); err == nil || !strings.Contains(err.Error(), "--base-url") {
		t.Errorf("a base with no host gave %v", err)
	}
}
