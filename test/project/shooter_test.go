//go:build tools

package project_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestTheShooterPlaysOnThroughItsSwitchesAndAKill(t *testing.T) {
	t.Parallel()
	p := &project{t: t, dir: cluster.Must(cluster.Root())(t) + "/examples/shooter"}
	if _, err := os.Stat(p.path("node_modules")); err != nil {
		p.run(nil, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	}
	address := "http://" + p.start().Routers[0].HTTP + "/"
	room := cluster.Must(p.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "shooter"}))(t).GetRoom().GetId()
	// Slots alternate between the teams, so the page gets slot 2, and this player gets its beacon.
	mate := probe.Join(t, p.Dev, room, "mate")
	probe.Join(t, p.Dev, room, "enemy")
	kills := func(v *client.View) float64 {
		match := probe.Get[map[string]float64](v, "match")
		return match["blue"] + match["red"]
	}

	tab := browser.Open(t, address+"console/")
	// Frames are drawn in software, so a larger window costs much CPU.
	tab.Resize(400, 300)
	mate.AwaitView("a bot's kill", func(v *client.View) bool { return kills(v) > 0 })
	tab.Do(chromedp.Navigate(address + "?name=<b>ann</b>"))
	reads := func(selector, pattern string) {
		t.Helper()
		tab.Wait(selector+" to match "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(tab.Text(selector)) })
	}
	number := func(selector string) float64 {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(tab.Text(selector), " ms"), 64)
		return n
	}
	plays := func() {
		t.Helper()
		for _, key := range []string{"KeyD", "KeyS", "Space"} {
			defer tab.Hold(key)()
		}
		last := probe.Get[map[string]float64](mate.View(), "beacon/2")
		mate.AwaitView("the ship to fly", func(v *client.View) bool {
			now := probe.Get[map[string]float64](v, "beacon/2")
			moved := math.Hypot(now["x"]-last["x"], now["y"]-last["y"])
			last = now
			return moved > 0 && moved < 170 // further is a respawn
		})
		reads("#hits", `of [1-9]`)
	}
	reads("#scores", `<b>ann</b>`)
	reads("#in-view", `^[12]?\d\d of [5-8]\d\d$`)
	tab.Wait("the added latency", func() bool { return number("#round-trip") >= 120 })
	plays()

	flip := func() {
		for _, id := range []string{"#prediction", "#interpolation", "#compensation"} {
			tab.Click(id)
		}
	}
	flip()
	reads("#corrections", `^off$`)
	reads("#delay", `^off$`)
	plays()

	reads("#kill-note", `open the Console link`)
	link := strings.TrimSpace(cluster.Must(p.Run(t.Context(), "console"))(t))
	browser.Eval[bool](tab, fmt.Sprintf("!!(window.other = open(%q))", link))
	reads("#kill-note", `^$`)
	browser.Eval[bool](tab, "!other.close()")
	// A tab that another has covered draws no frames.
	tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, page.BringToFront, cdp.Empty{})
		return err
	}))

	before := kills(mate.View())
	// A join is stored, and with it the score.
	if view := p.firstViewWithDeltas(room, "late"); len(view.GetPacked()) == 0 {
		t.Error("a client that asked for deltas got no packed entities")
	}
	tab.Click("#kill")
	reads("#banner", `Another resumed the match in \d+ ms`)
	if after := kills(mate.AwaitResume(client.CauseFailover)); after < before {
		t.Errorf("the teams had %v kills before the host was killed, and have %v", before, after)
	}
	flip()
	reads("#delay", `^\d+ ms$`)
	plays()
	if shown := number("#blue") + number("#red"); shown < before {
		t.Errorf("the page shows %v kills, of %v", shown, before)
	}
}

// firstViewWithDeltas joins with no SDK, and returns the view as it comes.
func (p *project) firstViewWithDeltas(room, actor string) *roomdv1.Update {
	ctx := auth.WithToken(probe.Context(p.t), cluster.Must(p.PlayerToken(actor))(p.t))
	conn := cluster.Connect(p.t, cluster.Must(p.File())(p.t).Routers[0].GRPC)
	stream, hello := cluster.Must(roomdv1.NewPlayServiceClient(conn).Play(ctx))(p.t), probe.Hello(room)
	hello.GetHello().Capabilities = []string{limits.DeltasCapability}
	cluster.Check(p.t, stream.Send(hello))
	for {
		if update := cluster.Must(stream.Recv())(p.t).GetUpdate(); update != nil {
			return update
		}
	}
}
