//go:build tools

package console_test

import (
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// watchRoom opens the console of a new cluster on a room that ticks.
func watchRoom(t *testing.T) (c *cluster.Cluster, p page, room string) {
	t.Helper()
	c = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	ticking := quietType("ticking", "tally")
	ticking.TickRate = 10
	cluster.Check(t, c.Apply(t.Context(), ticking))
	room = create(t, c.API, &roomdv1.CreateRoomRequest{Type: "ticking"})
	p = signIn(t, "http://"+c.Routers[0].HTTP+"/console/#/rooms/"+room, c.AdminToken)
	p.shows("#state", "total")
	return c, p, room
}

func (p page) keepsRefreshing() {
	p.t.Helper()
	for range 2 {
		tick := p.number("#tick", digits)
		p.Wait("the tick to rise", func() bool { return p.number("#tick", digits) > tick })
	}
	p.shows("#masthead", "live")
}

func TestAFrozenRouterShowsAsOfflineWhereverThePageIsScrolled(t *testing.T) {
	t.Parallel()
	c, p, _ := watchRoom(t)
	p.Resize(900, 300)
	browser.Eval[bool](p.Page, "scrollTo(0, document.body.scrollHeight), true")
	// Calls for data never give up, so the page cannot learn of the freeze from those.
	browser.Eval[bool](p.Page, `{
		const real = fetch;
		fetch = (address, options) => real(address, address.includes("/v1/") ? { ...options, signal: null } : options);
		true
	}`)
	c.Routers[0].MustFreeze(t)
	p.shows("#alerts", "the router does not answer")
	p.shows("#masthead", "offline")
	if p.inView("#masthead") || !p.inView("#alerts .banner") {
		t.Error("want the page scrolled down, and the banner in view")
	}
	p.Resize(1240, 780)
	p.Screenshot("frozen")
	cluster.Check(t, c.Routers[0].Thaw())
	p.keepsRefreshing()
	p.ignoreOutageErrors()
}

func TestTheConsoleWorksWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	c, p, room := watchRoom(t)
	c.NATS.Stop()
	p.shows("#alerts", "NATS: unreachable")
	p.shows("#state", "cannot be read now")
	p.keepsRefreshing()
	p.Screenshot("nats-down-room")
	p.press("main", "close")
	p.press("dialog", "confirm")
	p.shows("dialog[open]", "Waiting for the cluster")
	p.Screenshot("nats-down-close")
	p.goTo("#/")
	p.shows("#rooms", room)
	p.shows("#alerts", "NATS: unreachable")
	p.screenshotBothSchemes("nats-down")

	cluster.Check(t, c.NATS.Start())
	p.shows("#rooms", "No open rooms")
	p.Wait("the banner to go", func() bool { return p.text("#alerts") == "" })
	p.ignoreOutageErrors()
}

func TestTheConsoleWorksWhileEtcdIsDown(t *testing.T) {
	t.Parallel()
	c, p, room := watchRoom(t)
	c.Etcd.Stop()
	p.shows("#alerts", "etcd: unreachable")
	p.keepsRefreshing()
	p.goTo("#/")
	p.shows("#rooms", room)
	p.Screenshot("etcd-down")
	p.press("#hosts", "drain")
	p.shows("dialog[open]", "There is no plan to show")
	if p.count(`dialog [data-do="confirm"][aria-disabled]`) == 0 {
		t.Error("a drain with no plan can be confirmed")
	}
	p.Screenshot("etcd-down-drain")

	cluster.Check(t, c.Etcd.Start())
	p.shows("dialog[open]", "1 room cannot move")
	p.Wait("the banner to go", func() bool { return p.text("#alerts") == "" })
	p.ignoreOutageErrors()
}

func TestRetryResumesARoomThatItsGameStopped(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	room := create(t, c.API, &roomdv1.CreateRoomRequest{Type: probe.Declare(t, c.API)})
	ann := probe.Join(t, c, room, "ann")
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/#/rooms/"+room, c.AdminToken)
	p.shows("#phase", "running")
	if p.count(`[data-do="retry"]`) > 0 {
		t.Error("a running room can be retried")
	}
	ann.Do(probe.FailTicks{How: probe.Panic})
	ann.Send(probe.Fail{How: probe.Hang})
	p.shows("main", probe.PanicText)
	p.shows(`[data-do="retry"]`, "Retry")
	p.Screenshot("game-failed")
	epoch := p.number(".stats", `epoch (\d+)`)
	p.press("main", "retry")
	p.shows("#toast", "is being tried again")
	p.Wait("a new epoch", func() bool { return p.number(".stats", `epoch (\d+)`) > epoch })
}

func TestASickStreamShowsOnEveryPage(t *testing.T) {
	t.Parallel()
	c, p, room := watchRoom(t)
	p.shows("#details", "750 ms of silence")
	cluster.Must(roomdv1.NewStreamServiceClient(c.Conn).RaiseStreams(t.Context(), &roomdv1.RaiseStreamsRequest{Count: 2}))(t)
	cluster.Check(t, c.ConnectJetStream(t).DeleteStream(t.Context(), "ROOMD_ROOMS"))
	p.shows("#alerts", "NATS: sick stream. 1 of 2 streams")
	p.Screenshot("sick-stream-room")
	p.goTo("#/")
	p.shows("#rooms", room)
	p.shows("#alerts", "NATS: sick stream")
	p.screenshotBothSchemes("sick-stream")
	p.ignoreOutageErrors()
}
