//go:build tools

package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func create(t *testing.T, api *cluster.API, req *roomdv1.CreateRoomRequest) string {
	t.Helper()
	return cluster.Must(api.Rooms.CreateRoom(t.Context(), req))(t).GetRoom().GetId()
}

func (p page) awaitNoDialog() {
	p.t.Helper()
	p.Wait("the dialog to go", func() bool { return p.count("dialog[open]") == 0 })
}

func TestADialogNamesItsRoomAndGoesWithIt(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	cluster.Check(t, c.Apply(t.Context(), quietType("quiet", "tally")))
	x, y := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "quiet"}), create(t, c.API, &roomdv1.CreateRoomRequest{Type: "quiet"})
	closeRoom := func(id string) *roomdv1.CloseRoomResponse {
		return cluster.Must(c.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: id, Detail: "by a script"}))(t)
	}
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/#/rooms/"+y, c.AdminToken)
	askAbout := func(id string) {
		p.goTo("#/rooms/" + id)
		p.shows("h1", id)
		p.press("main", "close")
		p.shows("dialog[open] h2", id)
	}

	askAbout(x)
	p.screenshotBothSchemes("close")
	browser.Eval[bool](p.Page, "history.back(), true")
	p.shows("h1", y)
	p.awaitNoDialog()

	askAbout(x)
	if closeRoom(x).GetAlreadyClosed() || !closeRoom(x).GetAlreadyClosed() {
		t.Error("want the first close to close the room, and the second to say that it was closed")
	}
	p.shows("dialog[open]", "already closed")
	p.Screenshot("close-closed")
	p.press("dialog", "cancel")

	// A hidden page does not refresh, so only the router's answer can show that this room is closed.
	askAbout(y)
	browser.Eval[bool](p.Page, `Object.defineProperty(document, "hidden", { value: true, configurable: true }), document.dispatchEvent(new Event("visibilitychange"))`)
	closeRoom(y)
	p.press("dialog", "confirm")
	p.shows("#toast", y+" was already closed")
	browser.Eval[bool](p.Page, `delete document.hidden, document.dispatchEvent(new Event("visibilitychange"))`)
	p.shows("main", "by a script")

	p.goTo("#/")
	p.press("#hosts", "drain")
	p.shows("dialog[open]", "It has no rooms")
	browser.Eval[bool](p.Page, `sessionStorage.clear(), dispatchEvent(new Event("storage"))`) // as another tab's sign-out does
	p.shows("h1", "Sign in")
	p.awaitNoDialog()
}

func TestQuickClicksKillOneHost(t *testing.T) {
	t.Parallel()
	d, _ := startDev(t, "--no-respawn")
	cluster.Check(t, d.Apply(t.Context(), quietType("quiet", "tally")))
	room := create(t, d.API, &roomdv1.CreateRoomRequest{Type: "quiet"})
	p := open(t, freshLink(t, d))
	p.Click("#rooms tbody a")
	p.shows("h1", room)
	// The page's clock stands still, so that the second click is a quick one however slow this machine is.
	browser.Eval[bool](p.Page, `{ const now = performance.now(); performance.now = () => now; true }`)
	victim := cluster.Must(d.HostOf(t.Context(), room))(t).GetName()
	p.shows(`[data-do="kill"]`, victim)
	p.press("main", "kill")
	p.shows("#moves", "failover")
	survivor := cluster.Must(d.HostOf(t.Context(), room))(t).GetName()
	p.shows(`[data-do="kill"]`, survivor)
	p.Click(`[data-do="kill"]`)
	if toast := p.text("#toast"); strings.Contains(toast, survivor) {
		t.Errorf("after the second click the page says %q", toast)
	}
	browser.Eval[bool](p.Page, `delete performance.now`)
	p.press("main", "kill")
	p.shows("#toast", "Killed "+survivor)
}

func TestTheDrainDialogSaysWhatEndsAndChecksAgain(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	final, own := quietType("final", "tally"), quietType("own", "tally")
	final.OnDrain, final.OnLoss = roomdv1.DrainPolicy_DRAIN_POLICY_FINISH, roomdv1.LossPolicy_LOSS_POLICY_CLOSE
	own.Authority, own.AuthorityGrace = roomdv1.Authority_AUTHORITY_EXTERNAL, durationpb.New(time.Minute)
	cluster.Check(t, c.Apply(t.Context(), final, own))
	token := cluster.Must(c.Token(auth.Claims{Scope: auth.Authority, Subject: "studio", Types: []string{"own"}}))(t)
	server := cluster.Must(c.AddHost(t.Context(), cluster.Spec{Name: "server-1", NoWait: true, Flags: []string{"bind", "--addr", c.Addrs()[0], "--token", token}}))(t)
	c.AwaitHost(t, "server-1", roomdv1.HostState_HOST_STATE_READY)
	first, served := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "final"}), create(t, c.API, &roomdv1.CreateRoomRequest{Type: "own"})
	cluster.Must(probe.DialAs(t, c, "ann").Join(t.Context(), first, client.JoinOptions{}))(t)
	p := signIn(t, "http://"+c.Routers[0].HTTP, c.AdminToken)

	p.press(`[data-host="server-1"]`, "drain")
	p.shows("dialog[open]", "told to exit once it is empty")
	p.shows("dialog .plan", served)
	p.Screenshot("drain-server")
	p.press("dialog", "cancel")

	const card = `[data-host="host-1"]`
	p.press(card, "drain")
	p.shows("dialog .plan .bad", "1 room will be ended at the deadline")
	p.shows("dialog .plan .bad", first+" final, 1 player")
	second := create(t, c.API, &roomdv1.CreateRoomRequest{Type: "final"})
	p.fill("dialog input", "90")
	p.press("dialog", "confirm")
	p.shows("dialog[open]", "The plan has changed")
	p.shows("dialog .plan .bad", second)
	if drain := cluster.Must(c.DrainOf(t.Context(), "host-1"))(t); drain != nil {
		t.Errorf("a plan that was never shown is in force: %v", drain)
	}
	p.screenshotBothSchemes("drain-changed")
	p.press("dialog", "confirm")
	p.shows(card, "2 rooms will be ended at the deadline")
	p.shows(card, "Deadline in 1 h 29 min")
	p.Screenshot("draining")

	server.Kill()
	p.goTo("#/rooms/" + served)
	p.shows("#phase", "recovering")
	p.shows("main", "waiting for its authority")
	p.Screenshot("authority-missing")
}

func TestReservationsLongTimesAndASearchOfSeveralWords(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Router: cluster.Spec{Flags: []string{"--guests"}}})
	slow := quietType("slow", "tally")
	slow.Capacity, slow.Grace = 4, durationpb.New(72*time.Hour)
	cluster.Check(t, c.Apply(t.Context(), slow))
	room := func(region, mode string, reserved ...string) string {
		return create(t, c.API, &roomdv1.CreateRoomRequest{Type: "slow", Properties: map[string]string{"region": region, "mode": mode}, Reserved: reserved})
	}
	held := room("eu", "duel", "ann", "bob", "cat", markup)
	room("eu", "ranked")
	room("us", "duel")
	p := signIn(t, "http://"+c.Routers[0].HTTP, c.AdminToken)
	p.shows("#rooms", "4 reserved")
	for search, want := range map[string]int{"region=eu  mode=DUEL": 1, "duel slow": 2, "host-1 bob": 1, "region=us ranked": 0} {
		p.fill("#search", search)
		if got := p.count("#rooms tbody tr"); got != want {
			t.Errorf("%q finds %d rooms, want %d", search, got, want)
		}
	}
	p.fill("#search", "slow")
	p.Screenshot("reserved-list")

	p.Do(chromedp.Navigate(fmt.Sprintf("http://%s/console/#/rooms/%s", c.Routers[0].HTTP, held)))
	p.shows("#seats", "4 of 4 taken, 4 by reservation")
	p.showsMarkupAsText("#seats")
	p.shows("#details", "3 days")
	cluster.Must(probe.DialAs(t, c, "ann").Join(t.Context(), held, client.JoinOptions{}))(t).Close()
	p.shows("#seats", "4 of 4 taken, 3 by reservation")
	p.shows("#seats", "in grace, 2 days 23 h left")
	p.Screenshot("reserved")

	p.shows("#details", "only in reserved seats")
	guest := probe.Dial(t, cluster.Must(c.Key.NewGuest(time.Now()))(t).Token, c.Addrs()...)
	open := probe.Declare(t, c.API, probe.OfGame("tally"), func(declared *roomdv1.RoomType) { declared.Guests = true })
	cluster.Must(guest.JoinOrCreate(probe.Context(t), client.RoomFilter{Type: open}, client.JoinOptions{}))(t)
	p.goTo("#/")
	p.shows(".stats", "1 in grace, 1 as guests")
}
