//go:build tools

package console_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// counterGame takes the fields of its kind, and the body of its tick.
const counterGame = `import { defineGame, kind } from "@roomd/game";
const counters = kind("counter", { %s });
export default defineGame({
  name: "count",
  version: 1,
  kinds: [counters],
  hooks: () => {
    let ticks = 0;
    return { created(room) { counters.spawn(room, "total", {}); }, tick() { %s } };
  },
});`

// deployCounter returns once the build is current, and does not wait for its rooms as `roomd deploy` would.
func deployCounter(t *testing.T, c *cluster.Cluster, fields, tick string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "game.ts")
	cluster.Check(t, os.WriteFile(file, fmt.Appendf(nil, counterGame, fields, tick), 0o600))
	token := cluster.Must(c.Token(auth.Claims{Scope: auth.Deploy, Subject: markup, Expires: time.Now().Add(time.Hour)}))(t)
	var tried struct{ Build string }
	out := cluster.Must(cluster.Run(t.Context(), "deploy", file, "--dry-run", "--json", "--addr", c.Addrs()[0], "--token", token))(t)
	cluster.Check(t, json.Unmarshal([]byte(out), &tried))
	site{t, c.Routers[0].HTTP}.expect(200, tried.Build, "POST /v1/builds/"+tried.Build+"/deploy", "{}", bearer(token)...)
	return tried.Build
}

func (p page) screenshotBothWidths(name string) {
	p.t.Helper()
	p.Resize(390, 800)
	p.Screenshot(name + "-narrow")
	if browser.Eval[bool](p.Page, "document.documentElement.scrollWidth > innerWidth") {
		p.t.Errorf("%s is wider than a phone", name)
	}
	p.Resize(1240, 780)
	p.screenshotBothSchemes(name)
}

func TestARolloutShowsItsProgressAndARollbackItsRefusal(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	cluster.Must(c.AddHost(t.Context(), cluster.Spec{Name: "go-only", Flags: []string{"--node=none"}}))(t)
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/", c.AdminToken)
	p.shows(`[data-host="host-1"]`, "Node ")
	if text := p.text("body"); strings.Contains(text, "Builds") || strings.Contains(text, "TypeScript") {
		t.Errorf("with no game deployed, the page speaks of builds:\n%s", text)
	}
	p.goTo("#/builds")
	p.shows("main", "No game is deployed")
	p.Screenshot("builds-empty")

	first := deployCounter(t, c, "value: 0", "")
	prompt, slow, finishing := quietType("prompt", "count"), quietType("slow", "count"), quietType("finishing", "count")
	prompt.Notice, slow.Notice, finishing.OnDrain = durationpb.New(time.Millisecond), durationpb.New(time.Minute), roomdv1.DrainPolicy_DRAIN_POLICY_FINISH
	cluster.Check(t, c.Apply(t.Context(), prompt, slow, finishing))
	create(t, c.API, &roomdv1.CreateRoomRequest{Type: "prompt"})
	create(t, c.API, &roomdv1.CreateRoomRequest{Type: "finishing"})
	waiting := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "slow"})
	probe.Join(t, c, waiting, "ann")
	second := deployCounter(t, c, "value: 0, added: 0", "")
	p.shows(".rollout", "1 of 3 rooms moved\n1 moving\n1 finishing")
	p.shows("tbody", second+"\tcurrent\t1\t1\t")
	p.shows("tbody", first+"\tprevious\t2\t1\t")
	p.shows(".plan", "go-only: it was started with --node none")
	p.showsMarkupAsText("tbody")
	p.screenshotBothWidths("builds-rollout")

	p.press("#game-count", "rollback")
	p.shows("dialog[open]", "to "+first)
	p.press("dialog", "confirm")
	p.shows("dialog[open] [role=alert]", "added")
	p.expectError("Failed to load resource")
	p.screenshotBothWidths("rollback-refused")
	p.press("dialog", "cancel")

	cluster.Must(c.Drain(t.Context(), "host-1", time.Hour))(t)
	p.shows(".plan", "1 room cannot move to the current build\n"+waiting+` no host that runs the game "count" is ready`)
	p.screenshotBothWidths("builds-blocked")
	p.Click(".plan a")
	p.shows("#details", first+" previous")
	p.Screenshot("room-build")
	p.goTo("#/")
	p.shows("main", "count: 1 room cannot move")
	p.shows(`[data-host="go-only"]`, "Runs no TypeScript games: it was started with --node none")
	p.screenshotBothWidths("cluster-builds")
}

func TestAStoppedBuildSaysWhyAndAnOperatorRollsBack(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	first := deployCounter(t, c, "value: 0", "")
	ticking := quietType("ticking", "count")
	ticking.TickRate, ticking.Notice = 30, durationpb.New(time.Millisecond)
	cluster.Check(t, c.Apply(t.Context(), ticking))
	create(t, c.API, &roomdv1.CreateRoomRequest{Type: "ticking"})
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/", c.AdminToken)

	// It fails later than a trial looks.
	deployCounter(t, c, "value: 0", fmt.Sprintf("if (++ticks > 10) throw new Error(%q);", markup))
	p.shows("main", "count: its newest build failed rooms")
	p.Click(`nav a[href$="builds"]`)
	p.showsMarkupAsText(".plan")
	if p.count(`[data-do="rollback"][aria-disabled]`) == 0 {
		t.Error("a game with no previous build can be rolled back")
	}
	p.screenshotBothWidths("builds-stopped")

	second := deployCounter(t, c, "value: 0", "ticks += 2;")
	p.press("#game-count", "rollback")
	p.shows("dialog[open]", "to "+first)
	third := deployCounter(t, c, "value: 0", "ticks += 3;")
	p.shows("dialog[open]", "builds have changed")
	if p.count(`dialog [data-do="confirm"][aria-disabled]`) == 0 {
		t.Error("a rollback can undo a deploy that came after the question")
	}
	p.Screenshot("rollback-outdated")
	p.press("dialog", "cancel")
	p.press("#game-count", "rollback")
	p.press("dialog", "confirm")
	p.shows("#toast", "going back to build "+second)
	p.shows("tbody", third+"\twithdrawn")
	p.shows("tbody", second+"\tcurrent\t1\t")
	p.Screenshot("builds-rolled-back")
}
