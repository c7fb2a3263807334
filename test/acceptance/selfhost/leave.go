package selfhost

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestALeaveThatALostHostNeverStoredIsNoKick(t *testing.T) {
	r := start(t, server, cluster.Options{Routers: 1})
	toNATS := cluster.NewProxy(t, r.NATS.Addr())
	first := cluster.Must(r.AddHost(t.Context(), cluster.Spec{Flags: []string{"--nats", toNATS.Addr()}}))(t)
	_, ann := r.play()
	bob := probe.Join(t, r, r.room, "bob")
	cluster.Must(r.AddHost(t.Context(), cluster.Spec{}))(t)

	toNATS.Cut()
	left := make(chan error, 1)
	go func() { left <- bob.Leave(probe.Context(t)) }()
	ann.AwaitHook("left bob left")
	first.Kill()

	if ended := probe.Await[client.Ended](bob); ended.Reason != client.LeaveLeft {
		t.Errorf("bob left, and was told %+v\n%s", ended, bob.EventLog())
	}
	cluster.Check(t, <-left)
}
