package binding

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAServerThatReconnectsKeepsItsRooms(t *testing.T) {
	r := start(t, probe.CloseOnLoss)
	server := r.serve("a", script{})
	id, ann := r.play()
	grant, epoch := server.grant(id), ann.View().Epoch
	stop := ann.KeepCounting(5 * time.Millisecond)
	for range 5 {
		probe.Await[client.Durable](ann)
		server.hangUp()
		ann.AwaitAuthorityGrace()
		server.attach()
		equal(t, "whether it returned", probe.Await[client.GraceEnded](ann).Returned, true)
	}
	stop()
	ann.CheckLedger()
	equal(t, "the grant", server.grant(id), grant)
	equal(t, "the epoch", ann.View().Epoch, epoch)
}

func (suite) TestReplaceGivesTheRoomToASpareAndRefusesTheOldServer(t *testing.T) {
	r := start(t, briefGrace)
	old := r.serve("a", script{})
	id, ann := r.play()
	grant, spare := old.grant(id), r.serve("b", script{})
	old.hangUp()
	cluster.Check(t, ann.Count(3))
	ann.AwaitAuthorityGrace()
	ann.AwaitAuthorityGraceEnd(false)
	ann.AwaitResume(client.CauseFailover)
	if offer := spare.offer(); !offer.GetResumed() || len(offer.GetSeats()) != 1 || spare.grant(id) <= grant {
		t.Fatalf("after grant %d the spare has grant %d and the offer %v", grant, spare.grant(id), offer)
	}

	old.attach().revoked(lost)
	stale := changes(&roomdv1.Changes{Close: &roomdv1.Ending{}})
	for _, stale.Grant = range []uint32{grant, spare.grant(id)} {
		stale.RoomId = id
		old.send(stale)
		equal(t, "the refusal", next(t, &old.received, (*response).GetRefused).GetCode(), apierr.Forbidden)
	}
	ann.CheckLedger()
}

func (suite) TestAServerThatSendsGoodbyeIsReplacedAtOnce(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{})
	_, ann := r.play()
	for _, name := range []string{"b", "c", "d", "e"} {
		spare := r.serve(name, script{})
		server.goodbye()
		ann.AwaitResume(client.CauseFailover)
		ann.CheckLedger()
		server = spare
	}
}

func (suite) TestCloseEndsTheRoomAndKeepsItsLastSnapshot(t *testing.T) {
	r := start(t, briefGrace, probe.CloseOnLoss)
	server := r.serve("a", script{})
	id, ann := r.play()
	blob, spare := r.snapshot(id).GetState().GetBlob(), r.serve("b", script{})
	server.hangUp()
	ann.AwaitAuthorityGrace()
	ann.AwaitAuthorityGraceEnd(false)
	ann.AwaitEnding(client.CloseAuthorityLost)
	equal(t, "the blob", string(r.snapshot(id).GetState().GetBlob()), string(blob))
	equal(t, "the number of offers to the spare", spare.offers(), 0)
	server.attach().revoked(closed)
}

func (suite) TestWaitTakesOnlyTheSameNameAndHoldsTheSeats(t *testing.T) {
	const grace = time.Second
	r := start(t, probe.AuthorityGrace(2*grace), probe.WaitOnLoss(time.Hour), probe.Grace(grace))
	server := r.serve("a", script{})
	id, ann := r.play()
	bob, spare := r.join(id, "bob"), r.serve("b", script{})
	server.hangUp()
	ann.AwaitAuthorityGrace()
	bob.Close()
	r.awaitRoom(id, recovering, "waiting for its authority")

	restarted := r.serve("a", script{})
	offer := restarted.offer()
	equal(t, "the number of seats offered", len(offer.GetSeats()), 2)
	equal(t, "the number of offers to the spare", spare.offers(), 0)
	left := next(t, &restarted.events, (*roomdv1.TurnEvent).GetLeft)
	equal(t, "who ran out of grace", left.GetActor(), "bob")
	ann.CheckLedger()
	if ran := time.Duration(r.snapshot(id).GetTimeUs()-offer.GetTimeUs()) * time.Microsecond; ran < grace {
		t.Fatalf("bob's seat went after %s with an authority, and its grace is %s", ran, grace)
	}
}

func (suite) TestWaitClosesTheRoomWhenItRunsOut(t *testing.T) {
	r := start(t, probe.WaitOnLoss(200*time.Millisecond))
	server := r.serve("a", script{})
	_, ann := r.play()
	r.serve("b", script{})
	server.goodbye()
	ann.AwaitEnding(client.CloseAuthorityLost)
}

func (suite) TestASilentServerIsGivenUp(t *testing.T) {
	r := start(t, briefGrace, probe.CloseOnLoss)
	network := cluster.NewProxy(t, r.Addrs()[0])
	server := r.newServer("a", script{})
	server.dial(network.Addr())
	r.AwaitListing(t, server.name(), func(h *roomdv1.Host) bool { return h != nil })
	_, ann := r.play()
	network.BlackHole()
	ann.AwaitEnding(client.CloseAuthorityLost)
	r.AwaitListing(t, server.name(), unlisted)
}
