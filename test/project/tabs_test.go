//go:build tools

package project_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// shows waits for text on a page that may be reloading.
func shows(tab *browser.Page, text string) {
	tab.Wait(fmt.Sprintf("%q", text), func() bool { return strings.Contains(tab.TextAcrossLoads(), text) })
}

func TestTwoTabsPlayThroughAKillAndSaves(t *testing.T) {
	p := newProject(t)
	address := "http://" + p.start().Routers[0].HTTP + "/"
	p.prints("Play, in two tabs:  %s", address)
	first := browser.Open(t, address)
	shows(first, " is in room ")
	actor, room, _ := strings.Cut(first.Text("#status"), " is in room ")
	second := browser.Open(t, address)
	shows(second, " is in room "+room)
	shows(second, actor[:len("guest-abcd")]+": ")
	tabs, watcher := []*browser.Page{first, second}, probe.Join(t, p.Dev, room, "watcher")
	seats := watcher.Seats()
	steers := func(key string, dx float64) {
		t.Helper()
		defer first.Hold(key)()
		watcher.AwaitView("the key's effect", func(v *client.View) bool { return probe.Get[map[string]float64](v, actor)["dx"] == dx })
	}
	steers("ArrowRight", 1)

	host := cluster.Must(p.HostOf(t.Context(), room))(t)
	p.prints("kill -9 %d", host.GetPid())
	cluster.Check(t, cluster.Signal(int(host.GetPid()), os.Kill))
	for _, tab := range tabs {
		shows(tab, room+", after a failover")
	}
	watcher.AwaitResume(client.CauseFailover)
	steers("KeyA", -1)

	dashAt := func(v *client.View) float64 { return probe.Get[map[string]float64](v, actor)["dashAt"] }
	first.Press("Space")
	dashed := dashAt(watcher.AwaitView("the dash", func(v *client.View) bool { return dashAt(v) > 0 }))
	p.edit("game.ts", "for (const [, other]", "p.score = 777;\nfor (const [, other]")
	for _, tab := range tabs {
		shows(tab, "you: 777")
		shows(tab, room+", after a transfer")
	}
	if now := dashAt(watcher.AwaitResume(client.CauseTransfer)); now != dashed {
		t.Errorf("dashAt was %v before the save, and is %v", dashed, now)
	}
	first.Screenshot("playing")

	line := p.edit("client.ts", "is in room", "plays in` + ; `")
	p.prints("client.ts:%d:", line)
	p.edit("client.ts", "plays in` + ; `", "plays in")
	shows(first, actor+" plays in "+room)
	shows(second, " plays in "+room)
	p.edit("index.html", "Grab the coins", "Grab the gold")
	for _, tab := range tabs {
		shows(tab, "Grab the gold")
		shows(tab, "you: 777")
	}
	steers("KeyD", 1)
	if now := watcher.Seats(); !slices.EqualFunc(now, seats, func(a, b client.Seat) bool { return a.Actor == b.Actor }) {
		t.Errorf("the seats were %v, and are %v", seats, now)
	}
	second.Resize(390, 700)
	second.Screenshot("phone")

	for _, c := range []struct {
		path, origin string
		status       int
	}{
		{"game.ts", "http://localhost", http.StatusNotFound},
		{"console/", "http://localhost", http.StatusOK},
		{"client.ts", "https://elsewhere.example", http.StatusForbidden},
	} {
		request := cluster.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, address+c.path, nil))(t)
		request.Header.Set("Origin", c.origin)
		resp, err := http.DefaultClient.Do(request)
		cluster.Check(t, err)
		if _ = resp.Body.Close(); resp.StatusCode != c.status {
			t.Errorf("GET /%s from %q: got %s, want %d", c.path, c.origin, resp.Status, c.status)
		}
	}
}
