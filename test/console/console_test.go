//go:build tools

package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

// quietType is a type whose rooms write only when they must, and stay open.
func quietType(name, game string) *roomdv1.RoomType {
	hour := durationpb.New(time.Hour)
	return &roomdv1.RoomType{
		Name: name, Game: game, Capacity: 8, SnapshotInterval: durationpb.New(5 * time.Minute), Grace: durationpb.New(5 * time.Minute), EmptyTimeout: hour,
		OnGraceEnd: roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT, OnDrain: roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
		OnLoss: roomdv1.LossPolicy_LOSS_POLICY_REPLACE,
	}
}

func TestAnOperatorFollowsARoomDrainsItsHostAndClosesIt(t *testing.T) {
	t.Parallel()
	d, _ := startDev(t)
	p := open(t, freshLink(t, d))
	p.shows("#rooms", "No open rooms")
	p.Screenshot("cluster-empty")

	cluster.Check(t, d.Apply(t.Context(), quietType("quiet", "arena")))
	player := cluster.Must(client.Dial(client.Options{Addrs: d.Addrs(), Token: cluster.Must(d.PlayerToken(markup))(t)}))(t)
	defer player.Close()
	room := cluster.Must(player.Create(t.Context(), "quiet", client.CreateOptions{Key: markup, Properties: map[string]string{"map": markup}}))(t)
	session := cluster.Must(player.Join(t.Context(), room.ID, client.JoinOptions{}))(t)
	host := cluster.Must(d.HostOf(t.Context(), room.ID))(t).GetName()
	card := fmt.Sprintf("[data-host=%q]", host)
	p.showsMarkupAsText("#rooms")
	p.shows(card, "1 room")

	p.press(card, "drain")
	p.shows("dialog", "1 room will move")
	p.screenshotBothSchemes("drain")
	p.press("dialog", "confirm")
	p.shows(card, "draining")
	p.shows(card, "0 rooms")
	p.screenshotBothSchemes("cluster")
	p.press(card, "drain")
	p.shows(card, "ready")
	p.press(fmt.Sprintf(".host:not(%s)", card), "kill")
	p.shows(card, "1 room")
	p.Click(`nav a[href$="timeline"]`)
	p.shows("#moves tbody tr:first-child", "failover")
	p.shows("#moves tbody tr:last-child", "transfer\t"+room.ID+"\tquiet\t"+host+" → ")
	p.screenshotBothSchemes("timeline")

	// From here on, the keyboard alone.
	p.tabTo("#moves a")
	p.Press("Enter")
	for _, part := range []string{"#seats", "#details", "#state"} {
		p.showsMarkupAsText(part)
	}
	p.shows("#seats", "connected")
	p.number("#snapshot-age", `^(\d+)(\.\d)? m?s$`)
	session.Close()
	p.countsDown("#seats")
	p.screenshotBothSchemes("room")
	p.Resize(390, 800)
	p.Screenshot("room-narrow")
	if browser.Eval[bool](p.Page, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("the page is wider than a phone")
	}
	if browser.Eval[bool](p.Page, `document.querySelector("#seats .badge").getBoundingClientRect().right > seats.getBoundingClientRect().right`) {
		t.Error("on a phone, a seat's countdown is cut off")
	}

	p.tabTo(`[data-do="close"]`)
	p.Press("Enter", "Escape", "Enter", "KeyO", "KeyK", "Enter")
	p.shows("main", "Closed (requested): ok.")
	p.Screenshot("room-closed")
	p.Do(chromedp.Navigate(browser.Eval[string](p.Page, "location.href") + "x"))
	p.shows("h1", "No such room")
	p.Click(".back")
	p.shows("#rooms", "No open rooms")
	p.expectError("404")
	p.Click("#closed")
	p.shows("#rooms tbody", room.ID)
}

func TestAUsedLinkSaysHowToGetAnother(t *testing.T) {
	t.Parallel()
	d, s := startDev(t, "--hosts=0")
	link := freshLink(t, d)
	_, code, _ := strings.Cut(link, "#code=")
	s.send("POST /dev/session", `{"code":"`+code+`"}`)
	p := open(t, link)
	p.shows("[role=alert]", "has been used or has expired")
	p.expectError("401")
	p.screenshotBothSchemes("sign-in")
	browser.Eval[string](p.Page, fmt.Sprintf("location.href = %q", freshLink(t, d)))
	p.shows("#hosts", "No hosts")
}

func TestTheConsoleTakesOnlyAnOperatorAndCopesWith2000Rooms(t *testing.T) {
	t.Parallel()
	const rooms, mostElements = 2000, 600
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 2})
	cluster.Check(t, c.Apply(t.Context(), quietType("idle", "tally")))
	var creating errgroup.Group
	creating.SetLimit(32)
	for i := range rooms {
		creating.Go(func() error {
			_, err := c.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "idle", Properties: map[string]string{"table": fmt.Sprintf("%04d", i)}})
			return err
		})
	}
	cluster.Check(t, creating.Wait())

	p := open(t, "http://"+c.Routers[0].HTTP)
	p.fill("#token", cluster.Must(c.PlayerToken("ann"))(t))
	p.Press("Enter")
	p.shows("[role=alert]", "scope operator")
	p.expectError("403")
	if p.count("#token:focus") == 0 {
		t.Error("after a refusal, the token's field has lost the focus")
	}
	p.fill("#token", c.AdminToken)
	p.Press("Enter")
	p.shows("#room-count", "2,000")
	if n := p.count(`[data-do="kill"], a[href$="/arena/"]`); n > 0 {
		t.Errorf("an ordinary router's console has %d controls of roomd dev", n)
	}
	p.Screenshot("cluster-2000")

	first := p.text("#rooms tbody a")
	p.press("#rooms", "next")
	p.shows("#rooms .pager", "26–50 of 2,000")
	if second := p.text("#rooms tbody a"); strings.Contains(first, strings.Fields(second)[0]) {
		t.Errorf("the second page repeats the first:\n%s", second)
	}
	if n := p.count("*"); n > mostElements {
		t.Errorf("the page has %d elements, want at most %d", n, mostElements)
	}
	p.press(`[data-host="host-2"]`, "choose")
	p.shows("#rooms .pager", "1–25 of "+p.text(`[data-host="host-2"] strong`))
	p.press(`[data-host="host-2"]`, "choose")

	// A refresh takes neither the focus nor the text from the search box.
	p.fill("#search", "table=1999")
	p.Wait("one room to be left", func() bool { return p.count("#rooms tbody tr") == 1 })
	cluster.Must(c.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "idle", Properties: map[string]string{"table": "1999b"}}))(t)
	p.shows("#rooms tbody", "table=1999b")
	p.Press("KeyB")
	p.Wait("the new room alone", func() bool { return p.count("#rooms tbody tr") == 1 })
	p.Click("#rooms tbody a")
	p.shows("#details", "1999b")

	c.Routers[0].Kill()
	p.shows("[role=alert]", "the router does not answer")
	p.shows("#details", "1999b")
	p.Screenshot("offline")
	p.press("#masthead", "sign-out")
	p.shows("h1", "Sign in")
	p.Do(chromedp.Navigate("about:blank"))
	p.expectError("net::ERR_")
}
