package harness

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestCheckerFindsEachBrokenPromise(t *testing.T) {
	t.Parallel()
	at := func(epoch uint32, tick uint64) client.Event {
		return client.Updated{View: &client.View{Epoch: epoch, Tick: tick}}
	}
	valid := []client.Event{client.Joined{Epoch: 1}, at(1, 9), client.Durable{Seq: 2}, client.Resumed{Epoch: 2}, at(2, 5)}
	for want, events := range map[string][]client.Event{
		"epoch 1 came after 2":   {at(1, 10)},
		"epoch 0 came after 2":   {client.Resumed{}},
		"tick 4 came after 5":    {at(2, 4)},
		"durable 1 came after 2": {client.Durable{Seq: 1}},
		"command 2 changed":      {client.Result{Seq: 3, Revised: true}, client.Result{Seq: 2, Revised: true}},
		"dropped":                {client.Lagged{}},
		"after Ended":            {client.Ended{}, at(2, 6)},
	} {
		var checker probe.Checker
		last := len(events) - 1
		for _, event := range slices.Concat(valid, events[:last]) {
			cluster.Check(t, checker.Check(event))
		}
		if err := checker.Check(events[last]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func (suite) TestTheGameObeys(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	ctx := probe.Context(t)
	cluster.Check(t, c.Apply(ctx, probe.Type("plain")))
	admin := probe.Dial(t, c.AdminToken, c.Addrs()...)
	if _, err := admin.Create(ctx, "plain", client.CreateOptions{Params: probe.Params{Refuse: "no"}}); !errors.Is(err, client.ErrRefused) {
		t.Errorf("create with Refuse: %v", err)
	}
	id := cluster.Must(admin.Create(ctx, "plain", client.CreateOptions{Params: probe.Params{PadBytes: 1000}}))(t).ID
	if _, err := probe.DialAs(t, c, "eve").Join(ctx, id, client.JoinOptions{Payload: probe.Payload{Refuse: "no"}}); !errors.Is(err, client.ErrRefused) {
		t.Errorf("join with Refuse: %v", err)
	}
	ann, bob := probe.Join(t, c, id, "ann"), probe.Join(t, c, id, "bob")

	cluster.Check(t, ann.Count(5))
	ann.CheckLedger()
	if got := probe.Ask[probe.Ledger](ann, probe.Count{N: 6}); got != (probe.Ledger{Applied: 7, Last: 6, Faults: 1}) {
		t.Errorf("a repeated number left the ledger at %+v", got)
	}
	if got := probe.Ask[int](ann, probe.Pad{}); got != 1000 {
		t.Errorf("the padding was %d bytes", got)
	}
	ann.Do(probe.Show{ID: probe.SecretID("ann"), To: []room.Actor{"bob"}})
	bob.AwaitView("ann's secret", func(v *client.View) bool {
		return probe.Get[probe.Item](v, probe.SecretID("ann")).Text == probe.SecretText("ann")
	})
	ann.Send(probe.Say{N: 2})
	probe.Await[client.Message](bob)
	probe.Await[client.Message](bob)
	ann.Send(probe.Timer{Name: "bell", After: time.Millisecond})
	ann.AwaitHook("timer bell")
	ann.Send(probe.Kick{Actor: "bob"})
	want := []string{"created", "joined ann", "joined bob", "timer bell", "left bob kicked"}
	if got := probe.Hooks(ann.AwaitHook("left bob kicked")); !slices.Equal(got, want) {
		t.Errorf("the hooks were %q, want %q", got, want)
	}
	ann.Send(probe.Close{Result: "won"})
	var result string
	cluster.Check(t, probe.Await[client.Ended](ann).Ending.Result.Decode(&result))
	if result != "won" {
		t.Errorf("the result is %q", result)
	}
}
