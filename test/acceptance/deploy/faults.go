package deploy

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestALeasedHostThatIsUnreachableIsDrained(t *testing.T) {
	r := start(t, 1)
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	link := cluster.NewProxy(t, addr)
	r.addHost("a", "old", "--link="+addr, "--advertise="+link.Addr())
	ann := r.play(probe.CloseOnLoss)
	r.addHost("b", "old")

	link.BlackHole()
	checkTransferred(t, ann)
	r.awaitHost("b", ready, ann)
	link.Heal()
	r.awaitHost("a", ready)
}

func (suite) TestALeasedHostThatAloneCannotWriteIsDrained(t *testing.T) {
	r := start(t, 1)
	nats := cluster.NewProxy(t, r.NATS.Addr())
	r.addHost("a", "old", "--nats="+nats.Addr())
	ann := r.play(probe.MaxUnprotected(time.Hour))
	r.addHost("b", "old")

	nats.BlackHole()
	probe.Await(ann, func(n client.Notice) bool { return n.Reason == "host_failing" })
	probe.Await(ann, func(e client.Resumed) bool { return e.Cause == client.CauseFailover })
	checkPlaying(t, ann)
	r.awaitHost("b", ready, ann)
	nats.Heal()
	r.awaitHost("a", ready)
	checkStays(t, ann, 2)
}

func (suite) TestATargetThatDiesBeforeItsClaimCostsNothing(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"replace", "wait", "close"} {
		t.Run(name, func(t *testing.T) {
			r := start(t, 1)
			r.addHost("a", "old")
			ann := r.play(lossPolicies[i])
			target := r.addHost("b", "dies-before-its-claim")

			r.drain("a", time.Hour)
			awaitDeath(t, target)
			checkTransferred(t, ann)
			r.awaitHost("a", draining, ann)

			back := ann.View().Epoch
			r.addHost("c", "old")
			awaitEpoch(ann, back+1)
			checkTransferred(t, ann)
			r.awaitHost("c", ready, ann)
		})
	}
}

func (suite) TestATargetThatDiesAfterItsClaimIsALostHost(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	ann := r.play()
	target := r.addHost("b", "dies-after-its-claim")

	r.drain("a", time.Hour)
	awaitDeath(t, target)
	r.addHost("c", "old")
	awaitEpoch(ann, 3)
	checkPlaying(t, ann)
	// The claim stored all that was released, so not even this failover goes back.
	if c := epochChanges(ann)[0]; c.cause != client.CauseFailover || c.after.clock.ResumedAt < c.before.tick {
		t.Errorf("the move was %+v, want a failover from the released tick", c)
	}
}

func awaitDeath(t *testing.T, p *cluster.Process) {
	t.Helper()
	select {
	case <-p.Done():
	case <-probe.Context(t).Done():
		t.Fatalf("%s was never given the room", p.Name)
	}
}

func (suite) TestEveryoneReachesTheNewOwnerWhileTheOldOneLingers(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	ann := r.play()
	id, etcd := ann.RoomID(), cluster.NewProxy(t, r.Etcd.Addr())
	stale := r.addRouter("stale", "--etcd="+etcd.Addr())
	next := r.addHost("b", "old")
	players := []*probe.Player{ann, join(t, r, id, "bob", stale.GRPC)}

	// After a transfer, one router still routes to the old owner.
	etcd.BlackHole()
	r.drain("a", time.Hour)
	checkTransferred(t, ann)
	cat, ctx, joined := probe.DialAs(t, r, "cat", stale.GRPC), probe.Context(t), make(chan error, 1)
	var session *client.Session
	go func() {
		var err error
		session, err = cat.Join(ctx, id, client.JoinOptions{})
		joined <- err
	}()
	players = append(players, join(t, r, id, "dan"))
	etcd.Heal()
	cluster.Check(t, <-joined)
	players = append(players, probe.Record(t, session))

	// An old owner still acts as the owner.
	cluster.Check(t, r.Undrain(t.Context(), "a"))
	next.MustFreeze(t)
	awaitEpoch(ann, 3)
	players = append(players, join(t, r, id, "eve", stale.GRPC))
	cluster.Check(t, next.Thaw())
	players = append(players, join(t, r, id, "fay"))

	r.awaitHost("b", ready)
	for _, p := range players {
		checkPlaying(t, p)
		if p.View().Epoch != 3 {
			t.Errorf("%s is at epoch %d, want 3\n%s", p.Actor(), p.View().Epoch, p.EventLog())
		}
	}
}
