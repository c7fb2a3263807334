package binding

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestLosingTheHostOrTheRouterClosesNothing(t *testing.T) {
	r := startAlone(t, probe.CloseOnLoss, probe.SnapshotInterval(500*time.Millisecond))
	server := r.serve("a", script{})
	id, ann := r.play()
	grant := server.grant(id)
	stop := ann.KeepCounting(10 * time.Millisecond)
	awaitUnstored := func() {
		durable := probe.Await[client.Durable](ann).Seq
		probe.Await(ann, func(e client.Result) bool { return e.Seq > durable+5 })
	}

	r.addHost()
	awaitUnstored()
	r.Hosts[0].Kill()
	next(t, &server.received, (*response).GetInterrupted)
	ann.AwaitResume(client.CauseFailover)

	awaitUnstored()
	r.Routers[0].Kill()
	cluster.Must(r.AddRouter(t.Context(), cluster.Spec{Name: r.Routers[0].Name}))(t)
	server.attach()
	probe.Await[client.Resumed](ann)
	stop()
	ann.CheckLedger()
	equal(t, "the grant", server.grant(id), grant)
}

func (suite) TestDrainingTheHostLeavesTheRoomWithItsServer(t *testing.T) {
	r := startAlone(t, probe.CloseOnLoss, probe.FinishOnDrain)
	server := r.serve("a", script{savesWhenDue: true})
	id, ann := r.play()
	grant := server.grant(id)
	stop := ann.KeepCounting(10 * time.Millisecond)
	r.addHost()
	r.drain(r.Hosts[0].Name, time.Hour)
	ann.AwaitResume(client.CauseTransfer)
	stop()
	ann.CheckLedger()
	equal(t, "the grant", server.grant(id), grant)
}

func (suite) TestThePolicyAppliesWhenTheHostAndTheServerAreLostTogether(t *testing.T) {
	replacing := startAlone(t, briefGrace)
	closing := declare(t, replacing.Cluster, briefGrace, probe.CloseOnLoss)
	servers := []*authority{replacing.serve("a", script{}), closing.serve("a", script{})}
	_, replaced := replacing.play()
	_, doomed := closing.play()
	replacing.serve("b", script{})
	closing.serve("b", script{})
	replacing.addHost()

	replacing.Hosts[0].Kill()
	for _, server := range servers {
		server.hangUp()
	}
	cluster.Check(t, replaced.Count(3))
	replaced.AwaitResume(client.CauseFailover)
	replaced.CheckLedger()
	doomed.AwaitEnding(client.CloseAuthorityLost)
}

func (suite) TestWithoutEtcdAServerKeepsItsRoomsAndFailoverWaits(t *testing.T) {
	r := startAlone(t)
	server := r.serve("a", script{})
	id, ann := r.play()
	grant, spare := server.grant(id), r.serve("b", script{})
	r.Etcd.Stop()
	ann.CheckLedger()

	server.hangUp()
	cluster.Check(t, ann.Count(3))
	server.attach()
	ann.CheckLedger()
	equal(t, "the grant", server.grant(id), grant)

	server.goodbye()
	probe.Await(ann, func(e client.GraceEnded) bool { return e.Authority && !e.Returned })
	_ = server.ended()
	equal(t, "the number of offers to the spare", spare.offers(), 0)
	cluster.Check(t, r.Etcd.Start())
	r.AwaitListing(t, server.name(), unlisted)
	ann.CheckLedger()
	r.AwaitListing(t, spare.name(), func(h *roomdv1.Host) bool { return len(h.GetRooms()) == 1 })
}

func (suite) TestAFrozenRouterIsNotHeldAgainstItsServer(t *testing.T) {
	r := startAlone(t, probe.CloseOnLoss)
	server := r.serve("a", script{})
	id, ann := r.play()
	grant := server.grant(id)
	clock := r.hostClock()
	r.Routers[0].MustFreeze(t)
	cluster.Check(t, ann.Count(3))
	// The outage lasts longer than a host waits for any answer.
	end := clock() + 8*time.Second
	cluster.Await(t, func() error {
		if left := end - clock(); left > 0 {
			return fmt.Errorf("the host has %s of the outage to go", left)
		}
		return nil
	})
	server.hangUp()
	cluster.Check(t, r.Routers[0].Thaw())
	server.attach()
	ann.CheckLedger()
	equal(t, "the grant", server.grant(id), grant)
}

// hostClock starts a room on the host, and returns a function that reads that room's time with no router's help.
func (r *rig) hostClock() func() time.Duration {
	t := r.t
	name := probe.Declare(t, r.API, probe.OfGame("tally"))
	id := cluster.Must(r.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: name}))(t).GetRoom().GetId()
	logs := cluster.Must(snapshot.Connect(probe.Context(t), []string{r.NATS.Addr()}, secure.Access{}, 1))(t)
	t.Cleanup(logs.Close)
	return func() time.Duration {
		var head snapshot.Head
		cluster.Await(t, func() (err error) {
			head, err = logs.Read(t.Context(), id)
			return err
		})
		return time.Duration(cluster.Must(rooms.Decode(head.Entry))(t).GetTimeUs()) * time.Microsecond
	}
}
