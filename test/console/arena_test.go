//go:build tools

package console_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

const digits = `^([\d,]+)$`

// runs holds a key down, and waits for the room's stored state to show that the player has moved that way.
func runs(t *testing.T, d *cluster.Dev, p page, room, actor string) {
	t.Helper()
	x := func() (x int32) {
		stored := cluster.Must(d.Rooms.GetSnapshot(t.Context(), &roomdv1.GetSnapshotRequest{Id: room}))(t)
		for _, e := range stored.GetSnapshot().GetState().GetEntities() {
			for _, field := range e.GetFields() {
				if e.GetId() == "player/"+actor && field.GetName() == "x" {
					cluster.Check(t, value.Unmarshal(field.GetValue(), &x))
					return x
				}
			}
		}
		t.Fatalf("the snapshot has no position of %s", actor)
		return 0
	}
	from, key, sign := x(), "ArrowRight", int32(1)
	if from > 500 { // the middle of the field
		key, sign = "KeyA", -1
	}
	defer p.Hold(key)()
	p.Wait(actor+" to move", func() bool { return (x()-from)*sign > 100 })
}

// playsOn waits for enough play that the page counts the next interruption as a new one.
func (p page) playsOn() {
	p.t.Helper()
	from := p.number("#tick", digits)
	p.Wait("two seconds of play", func() bool { return p.number("#tick", digits) >= from+60 })
}

func TestTwoPagesPlayThroughAKilledHostAndAClosedPage(t *testing.T) {
	t.Parallel()
	d, s := startDev(t)
	ann := open(t, printedLink(t, d))
	ann.fill("#name", "ann")
	ann.screenshotBothSchemes("lobby")
	ann.Press("Enter")
	ann.shows("#scores", "bot-3")
	room := cluster.Must(d.Rooms.ListRooms(t.Context(), &roomdv1.ListRoomsRequest{}))(t).GetRooms()[0].GetId()
	if address := browser.Eval[string](ann.Page, "location.href"); address != s.url("/arena/?room="+room) {
		t.Errorf("the address is %s, want one with the room, and without the name or the code", address)
	}
	other := s.url("/arena/?name=" + url.QueryEscape(markup))

	// The second browser closes at the end of the subtest.
	played := t.Run("the host is killed", func(t *testing.T) {
		pages := map[string]page{"ann": ann, markup: open(t, other)}
		for actor, p := range pages {
			p.shows("#scores", "ann")
			p.showsMarkupAsText("#scores")
			browser.Eval[bool](p.Page, "window.sameLoad = true")
			runs(t, d, p, room, actor)
		}
		pages[markup].shows("#failover", "roomd console")
		victim := cluster.Must(d.HostOf(t.Context(), room))(t)
		ann.shows("#host", victim.GetName())
		epoch := ann.number("#epoch", digits)
		ann.press("#failover", "kill")
		for actor, p := range pages {
			p.shows("#gaps", "failover")
			if p.number("#epoch", digits) <= epoch || p.number("#pause", `^([1-9]\d*)(\.\d)? m?s$`) == 0 {
				t.Errorf("%s: the page shows no new epoch, or no pause", actor)
			}
			p.number("#ticks-lost", digits)
			runs(t, d, p, room, actor)
			if !browser.Eval[bool](p.Page, "window.sameLoad === true") {
				t.Errorf("%s: the page was loaded again", actor)
			}
		}
		if cluster.Alive(int(victim.GetPid())) {
			t.Errorf("%s still runs", victim.GetName())
		}
		ann.shows("#host", cluster.Must(d.HostOf(t.Context(), room))(t).GetName())
		pages[markup].Resize(390, 800)
		pages[markup].Screenshot("arena-narrow")
	})
	if !played {
		return
	}

	seat := fmt.Sprintf(`#scores li[data-actor^=%q]`, markup[:4])
	ann.countsDown(seat)
	ann.Screenshot("arena-grace")
	back := open(t, other)
	back.shows("#scores", "ann")
	ann.Wait("the seat to be taken again", func() bool { return ann.count(seat) == 1 && !strings.Contains(ann.text(seat), "away") })
	runs(t, d, back, room, markup)

	back.press("#scores", "leave")
	back.shows("#overlay", "You left")
	if back.count("#play:focus") == 0 {
		t.Error("after leaving, Play does not have the focus")
	}
	back.fill("#name", "bot-1")
	back.Press("Enter")
	back.shows("#overlay", "belong to the bots")
	back.Resize(320, 600)
	back.Screenshot("lobby-narrow")
	if browser.Eval[bool](back.Page, `document.querySelector(".gate").getBoundingClientRect().bottom > legend.getBoundingClientRect().top`) {
		t.Error("on a phone, the form covers what is below the field")
	}
	ann.Wait("the seat to go", func() bool { return ann.count(seat) == 0 })
	ann.screenshotBothSchemes("arena")
	ann.Follow("#failover footer a")
	ann.shows("#moves", "failover")
	ann.countsDown("#seats") // though the browser keeps the page that she left, for its Back button
	ann.Follow(`nav a[href$="/arena/"]`)
	ann.shows(`#scores li[data-actor="ann"]`, "you")
}

func TestThePageCountsLostTicksAndOutlivesItsRouter(t *testing.T) {
	t.Parallel()
	d, _ := startDev(t, "--hosts=1")
	arenaType := quietType("arena", "arena")
	arenaType.TickRate = 30
	cluster.Check(t, d.Apply(t.Context(), arenaType))
	p := open(t, printedLink(t, d))
	p.Click("#play")
	p.shows("#scores", "bot-3")

	// Nothing is stored after the last join, so all ticks from here on are lost.
	const unstored = 60
	joined := p.number("#tick", digits)
	p.Wait("more ticks", func() bool { return p.number("#tick", digits) >= joined+unstored })
	p.press("#failover", "kill")
	if lost := p.number("#gaps", `failover\s.* pause, (\d+) ticks? lost`); lost < unstored/2 {
		t.Errorf("the page counts %d ticks lost, of about %d", lost, unstored)
	}

	p.playsOn()
	cluster.Check(t, cluster.Signal(cluster.Must(d.File())(t).Routers[0].PID, os.Kill))
	p.shows("#gaps li:first-child", "reconnect")
	if lost := p.number("#ticks-lost", digits); lost != 0 {
		t.Errorf("the page counts %d ticks lost to a reconnect", lost)
	}
	scores := p.text("#scores strong")
	p.Wait("the bots to score again", func() bool { return p.text("#scores strong") != scores && !strings.Contains(p.text("#scores"), "away") })
	for _, text := range p.Errors() {
		if !strings.Contains(text, "net::ERR_") && !strings.Contains(text, "503") {
			t.Errorf("console: %s", text)
		}
	}
}
