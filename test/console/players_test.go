//go:build tools && unix

package console_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

func (p page) playAs(name string) {
	p.t.Helper()
	p.fill("#name", name)
	p.Press("Enter")
}

func TestACopiedAddressInvitesASecondPlayer(t *testing.T) {
	t.Parallel()
	d, s := startDev(t, "--hosts=1")
	// Join-or-create would choose the older room, so only the invitation leads to this one.
	create(t, d.API, &roomdv1.CreateRoomRequest{Type: "arena"})
	room := create(t, d.API, &roomdv1.CreateRoomRequest{Type: "arena"})
	ann := open(t, s.url("/arena/?room="+room))
	for _, blank := range []string{"   ", "\u200b\u3164"} {
		ann.playAs("bot-1")
		ann.shows("#overlay", "belong to the bots")
		ann.playAs(blank)
		ann.shows("#overlay", "Type a name")
	}
	ann.playAs("ann")
	ann.shows("#invite", "open this link in another window")
	address := browser.Eval[string](ann.Page, "location.href")
	if link := browser.Eval[string](ann.Page, `document.querySelector("#invite input").value`); link != address {
		t.Errorf("the invitation is %s, and the address %s", link, address)
	}

	bob := open(t, address)
	bob.shows("#overlay", "You are invited")
	bob.playAs("ann")
	bob.shows("#overlay", "Someone is playing under that name")
	bob.Screenshot("invited")
	bob.playAs("bob")
	ann.shows("#scores", "bob")
	ann.Screenshot("invitation")
	bob.Do(chromedp.Reload())
	bob.shows(`#scores li[data-actor="bob"]`, "you")

	cluster.Must(d.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: room, Detail: markup}))(t)
	ann.showsMarkupAsText("#overlay")
	bob.shows("#overlay", "That match is over")
	bob.Do(chromedp.Navigate(address))
	bob.playAs("bob")
	bob.shows("#overlay", "That match is over")
	bob.Click("#play")
	bob.shows(`#scores li[data-actor="bob"]`, "you")
}

func TestAPlayerSeesTheWholePauseAndCanLeaveOffline(t *testing.T) {
	t.Parallel()
	d, s := startDev(t, "--hosts=1")
	network := cluster.NewProxy(t, s.addr)
	p := open(t, "http://"+network.Addr()+"/arena/?name=ann")
	p.shows("#scores", "bot-3")
	file := cluster.Must(d.File())(t)

	// Each lasts until the page has seen it for some time, and the last until the session has given up its connection.
	for _, outage := range []struct {
		name, until string
		pid         int
		least       time.Duration
	}{
		{"host", "interrupted", file.Hosts[0].PID, time.Second},
		{"router", "Reconnecting", file.Routers[0].PID, 4 * time.Second},
	} {
		p.playsOn()
		cluster.Check(t, cluster.Signal(outage.pid, syscall.SIGSTOP))
		p.shows("#overlay", outage.until)
		p.Screenshot("frozen-" + outage.name)
		cluster.Check(t, cluster.Signal(outage.pid, syscall.SIGCONT))
		p.playsOn()
		if shown := p.text("#pause"); cluster.Must(time.ParseDuration(strings.ReplaceAll(shown, " ", "")))(t) < outage.least {
			t.Errorf("after the %s froze for over %s, the pause is %s:\n%s", outage.name, outage.least, shown, p.text("#gaps"))
		}
	}
	p.Screenshot("thawed")

	network.BlackHole()
	p.press("#scores", "leave")
	if p.count("#play") == 0 {
		t.Error("Leave waits for the network")
	}
	network.Cut()
	p.Click("#play")
	p.shows("#overlay [role=alert]", "The game cannot be reached just now")
	network.Heal()
	p.Click("#play")
	p.shows(`#scores li[data-actor="ann"]`, "you")

	cluster.Check(t, d.Stop())
	p.shows("#overlay", "Reconnecting")
	if shown := p.text("#overlay"); shown != "The match is interrupted. Reconnecting…" {
		t.Errorf("while the router shuts down, the player is told %q", shown)
	}
	p.ignoreOutageErrors()
}
