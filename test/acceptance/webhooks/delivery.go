package webhooks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) supervisor() (elected *cluster.Process) {
	r.t.Helper()
	etcd := r.ConnectEtcd(r.t)
	cluster.Await(r.t, func() error {
		resp, err := etcd.Get(r.t.Context(), "/roomd/elected/supervisor")
		for _, elected = range r.Routers {
			if err == nil && len(resp.Kvs) > 0 && strings.HasSuffix(string(resp.Kvs[0].Value), elected.Name) {
				return nil
			}
		}
		return fmt.Errorf("no router is elected: %w", err)
	})
	return elected
}

func (suite) TestDeliverySurvivesItsRouterAndAHangingNeighbour(t *testing.T) {
	r := start(t, 2)
	rooms := []string{r.create("paying"), r.create("paying"), r.create("paying")}
	stuck, others := rooms[0], rooms[1:]
	hanging := r.add("hanging", func(event) int { return hang })
	good := r.add("good", func(e event) int {
		if e.RoomID == stuck && e.Counter == 3 {
			return hang
		}
		return http.StatusOK
	})
	r.pay(10, rooms...)
	good.await(10, others...)
	good.awaitTries(1, stuck, 3)
	hanging.awaitTries(1, stuck, 1)
	r.await("good", waiting(8))

	r.supervisor().Kill()
	good.answerWith(accept)
	r.pay(5, rooms...)
	good.await(15, rooms...)
	if cut, saved := good.tries(stuck, 3), good.tries(others[0], 10); cut < 2 || saved != 1 {
		t.Errorf("the event in flight came %d times, and one that was saved as delivered %d times", cut, saved)
	}
	r.await("hanging", waiting(45))
}

func (suite) TestTwoRoutersThatBothDeliverKeepEachRoomsOrder(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{})
	etcd := cluster.NewProxy(t, c.Etcd.Addr())
	cutOff := cluster.Must(c.AddRouter(t.Context(), cluster.Spec{Flags: []string{"--etcd=" + etcd.Addr()}}))(t)
	cutOff.AwaitLog(t, "elected supervisor")
	cluster.Must(c.AddHost(t.Context(), probe.Host(t)))(t)
	r := newRig(t, c)
	rooms := []string{r.create("paying"), r.create("paying")}
	e := r.add("shop", accept)
	r.pay(1, rooms...)
	r.await("shop", waiting(0))

	second := cluster.Must(r.AddRouter(t.Context(), cluster.Spec{}))(t)
	etcd.Cut()
	second.AwaitLog(t, "elected supervisor")
	r.pay(20, rooms...)
	e.awaitTries(2, rooms[0], 21)
	etcd.Heal()
	r.pay(1, rooms...)
	e.await(22, rooms...)
	r.await("shop", waiting(0))
}

func (suite) TestLostEventsAreShownAndDeliveryGoesOn(t *testing.T) {
	r := start(t, 1)
	room, js := r.create("paying"), r.ConnectJetStream(t)
	e := r.add("shop", accept)
	r.run("pause", "shop")
	r.pay(5, room)
	r.await("shop", waiting(5))
	events := cluster.Must(js.Stream(t.Context(), "ROOMD_EVENTS"))(t)
	cluster.Check(t, events.Purge(t.Context(), jetstream.WithPurgeKeep(2)))
	r.await("shop", func(hook *roomdv1.Webhook) bool { return hook.GetStatus().GetLost() == 3 })
	if listing := r.run("list"); !strings.Contains(listing, "LOST EVENTS") || !strings.Contains(listing, "up to 3 events") {
		t.Errorf("the listing is:\n%s", listing)
	}
	r.Routers[0].AwaitLog(t, "ERROR", "lost events", "shop")
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_cluster_webhook_lost_events{webhook="shop"} 3`)
	e.excuse(room, 3)
	r.run("resume", "shop")
	e.await(5, room)

	// However slowly NATS deletes the stream, the router must not make it anew meanwhile.
	r.Routers[0].MustFreeze(t)
	cluster.Check(t, js.DeleteStream(t.Context(), "ROOMD_EVENTS"))
	cluster.Check(t, r.Routers[0].Thaw())
	r.pay(1, room)
	e.await(6, room)
	r.await("shop", func(hook *roomdv1.Webhook) bool {
		return strings.Contains(hook.GetStatus().GetLostDetail(), "replaced") && hook.GetStatus().GetLost() == 3
	})
}
