package webhooks

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func (suite) TestAnOperatorRepairsAFailingEndpoint(t *testing.T) {
	r := start(t, 1)
	room, other := r.create("paying"), r.create("other")
	r.pay(1, room, other)
	old := r.listen(func(event) int { return http.StatusNotFound })
	url := strings.Replace(old.URL, "//", "//ann:hunter2@", 1) + "/in?key=hunter2"
	secret := r.run("add", "shop", url, "--type=paying", "--from-oldest")
	old.expect(secret)
	r.await("shop", func(hook *roomdv1.Webhook) bool { return strings.Contains(hook.GetStatus().String(), "404") })
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_cluster_webhook_state{state="failing",webhook="shop"} 1`)
	r.Routers[0].AwaitLog(t, "a webhook is failing", room+"/1")
	shown := r.run("list") + r.run("list", "--json") + r.Logs()
	if !strings.Contains(shown, "event "+room+"/1 has failed") || !strings.Contains(shown, old.URL+"/in") || strings.Contains(shown, "hunter2") || strings.Contains(shown, secret) {
		t.Errorf("the listings and logs are:\n%s", shown)
	}

	if again := r.run("add", "shop", url, "--type=paying"); again != "" {
		t.Errorf("adding it again printed %q", again)
	}
	e := r.listen(func(e event) int {
		return map[bool]int{true: http.StatusBadRequest, false: http.StatusOK}[e.Counter == 2]
	})
	e.expect(secret)
	r.refuses("set-url", "add", "shop", e.URL, "--type=paying")
	r.refuses("another type", "add", "shop", url)
	r.run("set-url", "shop", e.URL)
	e.await(1, room)

	r.pay(2, room)
	r.await("shop", func(hook *roomdv1.Webhook) bool {
		return failing(hook) && hook.GetStatus().GetFailures()[0].GetEventId() == room+"/2"
	})
	r.refuses("not among the failures", "skip", "shop", room+"/3")
	e.excuse(room, 2)
	r.run("skip", "shop", room+"/2")
	e.await(3, room)
	r.await("shop", func(hook *roomdv1.Webhook) bool { return !failing(hook) && waiting(0)(hook) })
	if n := old.tries(other, 1) + e.tries(other, 1); n > 0 {
		t.Errorf("an event of another type came %d times", n)
	}
	r.run("remove", "shop")
	r.refuses("there is no webhook shop", "pause", "shop")
}

func (suite) TestSecretsRotateAndARestoredEndpointGetsANewOne(t *testing.T) {
	r := start(t, 1)
	room, etcd := r.create("paying"), r.ConnectEtcd(t)
	r.pay(1, room)
	witness := r.add("witness", accept, "--from-oldest")
	witness.await(1, room)
	e := r.add("shop", accept)
	e.excuse(room, 1)
	written := func() int64 { return cluster.Must(etcd.Get(t.Context(), "/roomd/webhooks/shop"))(t).Kvs[0].Version }

	first := e.secrets[0]
	r.run("pause", "shop")
	second := r.run("rotate", "shop")
	r.pay(1, room)
	r.await("shop", func(hook *roomdv1.Webhook) bool { return hook.GetStatus().GetWaitingSince() != nil })
	if e.tries(room, 2) > 0 {
		t.Error("a paused endpoint got an event")
	}
	e.expect(first, second)
	r.run("resume", "shop")
	e.await(2, room)

	cluster.Must(presence.NewStore(etcd).Webhooks().Change(t.Context(), "shop", func(hook *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		hook.Paused, hook.Secret, hook.RetiredSecrets, hook.UrlRedacted = true, "", nil, true
		return hook, nil
	}))(t)
	r.pay(1, room)
	e.expect()
	r.refuses("set-url shop", "resume", "shop")
	r.run("set-url", "shop", e.URL)
	e.expect(r.run("resume", "shop"))
	e.await(3, room)
	if e.tries(room, 1) > 0 {
		t.Error("an endpoint got an event from before it was added")
	}

	// An idle endpoint writes nothing in the time that another takes to record three tries.
	r.await("shop", waiting(0))
	before := written()
	r.add("clock", func(event) int { return http.StatusConflict }, "--from-oldest")
	r.await("clock", func(hook *roomdv1.Webhook) bool {
		return failing(hook) && hook.GetStatus().GetFailures()[0].GetTries() >= 3
	})
	if after := written(); after != before {
		t.Errorf("an idle endpoint was written %d times", after-before)
	}
}

func (suite) TestEventsThatCannotBeReadHoldDeliveryUntilTheyAreSkipped(t *testing.T) {
	r := start(t, 1)
	room, js := r.create("paying"), r.ConnectJetStream(t)
	stream := cluster.Must(js.Stream(t.Context(), "ROOMD_EVENTS"))(t)
	payUpTo := func(times int, seq uint64) {
		r.pay(times, room)
		cluster.Await(t, func() error {
			_, err := stream.GetMsg(t.Context(), seq)
			return err
		})
	}
	payUpTo(1, 1)
	cluster.Must(js.Publish(t.Context(), "roomd.events", []byte{1, 0xff}))(t)
	payUpTo(4, 6)
	cluster.Check(t, errors.Join(stream.DeleteMsg(t.Context(), 4), stream.DeleteMsg(t.Context(), 5)))

	e := r.add("shop", accept, "--from-oldest")
	for counter, cause := range []string{"unreadable", "has lost 2"} {
		e.await(counter+1, room)
		stuck := r.await("shop", func(hook *roomdv1.Webhook) bool { return failing(hook) && strings.Contains(hook.String(), cause) })
		e.excuse(room, 3*counter+1)
		r.run("skip", "shop", stuck.GetStatus().GetFailures()[len(stuck.GetStatus().GetFailures())-1].GetEventId())
	}
	e.await(5, room)
	r.await("shop", func(hook *roomdv1.Webhook) bool { return !failing(hook) && waiting(0)(hook) })
}

func (suite) TestBadEndpointsAreRefused(t *testing.T) {
	r := start(t, 1)
	url := r.listen(accept).URL
	r.refuses("name must be", "add", "a/b", url)
	r.refuses(`unknown room type "payng"`, "add", "shop", url, "--type=payng")
	r.refuses("malformed", "add", "shop", strings.TrimPrefix(url, "http://"))
	for i := range limits.Webhooks + 1 {
		_, err := r.hooks.AddWebhook(t.Context(), &roomdv1.AddWebhookRequest{Name: fmt.Sprint("hook-", i), Url: url})
		if (i == limits.Webhooks) != (err != nil) || err != nil && !apierr.Is(err, apierr.Refused) {
			t.Errorf("endpoint %d: %v", i, err)
		}
	}
}
