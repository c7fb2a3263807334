package backends

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// patient is a time-out that no call which should be answered reaches, and hasty one that the others soon do.
const patient, hasty = 30 * time.Second, time.Second

func bank(do script, timeout time.Duration) probe.Call {
	return probe.Call{Backend: "bank", Body: do, Timeout: timeout}
}

func (suite) TestCallsAndHeldJoinsEndAsTheirBackendSays(t *testing.T) {
	r := start(t, 1)
	s := r.listen()
	gone := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer gone.Close()
	s.expect(r.run("add", "bank", s.URL))
	r.run("add", "dead", gone.URL)

	const unanswered = "its backend did not answer"
	cases := []struct {
		call           probe.Call
		reply, refusal string // a pattern, and words of the join's error
	}{
		{bank(script{Text: `{"coins": 3}`}, patient), `^{"coins":3}$`, ""},
		{bank(script{Text: `"third"`, Flaky: 2}, patient), `^"third"$`, ""},
		{bank(script{Status: 403, Text: `{"error":"you are banned"}`}, patient), `^refused you are banned$`, "you are banned"},
		{bank(script{Status: 404, Text: "<html>"}, patient), `^refused backend bank: it answered 404 Not Found$`, "404"},
		{bank(script{Text: "OK"}, patient), `^timed_out .*it is not JSON$`, unanswered},
		{bank(script{Held: true}, hasty), `^timed_out `, unanswered},
		{probe.Call{Backend: "dead", Timeout: hasty}, `^timed_out `, unanswered},
		{probe.Call{Backend: "bnak", Timeout: patient}, `^not_found .*roomd backends add bnak URL$`, unanswered},
	}
	ids, joins := make([]string, len(cases)), make([]chan error, len(cases))
	for i, c := range cases {
		ids[i], joins[i] = r.call(c.call), make(chan error, 1)
		go func() { joins[i] <- r.join(fmt.Sprint("actor", i), c.call) }()
	}
	for i, c := range cases {
		reply, err := r.reply(ids[i]), <-joins[i]
		if !regexp.MustCompile(c.reply).MatchString(reply) || strings.Contains(reply, "127.0.0.1") {
			t.Errorf("%+v: the reply is %q, want %s", c.call, reply, c.reply)
		}
		if c.refusal == "" {
			cluster.Check(t, err)
			r.ann.AwaitHook(fmt.Sprint("profile actor", i, " ", reply))
		} else if !errors.Is(err, client.ErrRefused) || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: the join got %v, want %q", c.call, err, c.refusal)
		}
	}
	got := s.calls(func(c client.BackendCall) bool { return c.ID == ids[0] })
	if len(got) != 1 || got[0].RoomID != r.room || got[0].RoomType != "calling" || got[0].Name != probe.CallName {
		t.Errorf("the first call came as %+v", got)
	}
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_router_backend_calls_total{backend="bank",outcome="refused"} 4`)
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_router_unknown_backend_calls_total 2`)
}

func (suite) TestACallAndAHeldJoinComeAgainUnderTheirIdsAfterAHostIsKilled(t *testing.T) {
	r := start(t, 2)
	s := r.listen()
	s.expect(r.run("add", "bank", s.URL))
	id, joined := r.call(bank(script{Held: true, Text: `"paid"`}, patient)), make(chan error, 1)
	go func() { joined <- r.join("bob", bank(script{Held: true, Text: `"known"`}, patient)) }()
	s.await(1, "paid")
	s.await(1, "known")
	r.ann.AwaitTicks(2) // the room plays on meanwhile

	cluster.Must(r.HostOf(t.Context(), r.room))(t).Kill()
	paid, known := s.await(2, "paid"), s.await(2, "known")
	if paid[0].ID != id || paid[1].ID != id || known[0].ID != known[1].ID {
		t.Errorf("the call %s came as %+v, and the join's as %+v", id, paid, known)
	}
	close(s.released)
	cluster.Check(t, <-joined)
	r.ann.AwaitHook(`profile bob "known"`)
	r.ann.AwaitHook("called " + id + ` "paid"`)
	if hooks := probe.Hooks(r.ann.AwaitTicks(5)); probe.Runs(hooks, "called") != 1 {
		t.Errorf("the hooks were %q", hooks)
	}
}

func (suite) TestAnOperatorRepairsABackendWhileACallWaits(t *testing.T) {
	r := start(t, 1)
	lists := func(pattern string) {
		t.Helper()
		cluster.Await(t, func() error {
			if list := r.run("list"); !regexp.MustCompile(pattern).MatchString(list) {
				return fmt.Errorf("want %s in:\n%s", pattern, list)
			}
			return nil
		})
	}
	old, moved := r.listen(), r.listen()
	url := strings.Replace(old.URL, "//", "//ann:hunter2@", 1) + "/in?key=hunter2"
	first := r.run("add", "bank", url)
	if again := r.run("add", "bank", url); again != "" {
		t.Errorf("adding it again printed %q", again)
	}
	r.refuses("set-url", "add", "bank", moved.URL)
	r.refuses("a backend's name must be", "add", "no/name", moved.URL)
	r.refuses("--private-network", "add", "shop", "http://shop.example")

	id := r.call(bank(script{Text: "1"}, time.Hour)) // the old server knows no secret
	lists(`(?s)bank +failing .*/in\n.*500 Internal Server Error`)
	hooks := cluster.Must(cluster.Run(t.Context(), "webhooks", "list", "--json", "--addr", r.Addrs()[0], "--token", r.AdminToken))(t)
	if shown := r.run("list", "--json") + r.Logs(); strings.Contains(shown, "hunter2") || strings.Contains(shown, first) || strings.Contains(hooks, "bank") {
		t.Errorf("the webhooks are %s, and the listing and logs:\n%s", hooks, shown)
	}

	r.run("pause", "bank")
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, `roomd_cluster_backend_state{backend="bank",state="paused"} 1`)
	moved.expect(first, r.run("rotate", "bank"))
	r.run("set-url", "bank", moved.URL)
	if reply := r.reply(r.call(bank(script{}, hasty))); !strings.HasPrefix(reply, "timed_out") || len(moved.await(0, "")) > 0 {
		t.Errorf("a call to a paused backend got %q", reply)
	}
	r.run("resume", "bank")
	r.ann.AwaitHook("called " + id + " 1")
	lists(`(?s)bank +active .*an old secret signs too`)

	r.run("remove", "bank")
	r.refuses("there is no backend bank", "rotate", "bank")
	cluster.Await(t, func() error { // a router learns of it a moment later
		if reply := r.reply(r.call(bank(script{}, patient))); !strings.HasPrefix(reply, "not_found") {
			return fmt.Errorf("a call to a backend that was removed got %q", reply)
		}
		return nil
	})
}
