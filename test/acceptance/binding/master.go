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

var playerRun = probe.Authority(roomdv1.Authority_AUTHORITY_PLAYER)

// table is a room that ann runs, and in which bob has played and is a candidate to run it too.
type table struct {
	*rig
	id            string
	ann, bob      *probe.Player
	master, spare *authority
}

func startTable(t *testing.T, options ...probe.Option) *table {
	r := start(t, append(options, playerRun)...)
	g := &table{rig: r, id: r.create()}
	g.master, g.ann = r.attachMaster(g.id, "ann"), r.join(g.id, "ann")
	g.spare, g.bob = r.attachMaster(g.id, "bob"), r.join(g.id, "bob")
	g.bob.CheckLedger()
	return g
}

func (suite) TestALostMasterHasOneSuccessorAndIsRefused(t *testing.T) {
	g := startTable(t, briefGrace)
	third := g.attachMaster(g.id, "cy")
	g.join(g.id, "cy")
	g.master.hangUp()
	cluster.Check(t, g.bob.Count(3))
	g.bob.AwaitAuthorityGrace()
	g.bob.AwaitAuthorityGraceEnd(false)
	g.join(g.id, "dee")
	g.bob.CheckLedger()
	g.spare.grant(g.id)
	g.master.attach().revoked(lost)
	equal(t, "the number of offers to cy", third.offers(), 0)
}

func (suite) TestAMasterThatLeavesHandsOverWhateverThePolicy(t *testing.T) {
	g := startTable(t, probe.CloseOnLoss)
	stop := g.bob.KeepCounting(5 * time.Millisecond)
	cluster.Check(t, g.ann.Leave(probe.Context(t)))
	g.master.revoked(released)
	g.bob.AwaitResume(client.CauseTransfer)
	stop()
	g.bob.CheckLedger()
}

func (suite) TestALostMasterClosesTheRoomUnderClose(t *testing.T) {
	g := startTable(t, briefGrace, probe.CloseOnLoss)
	g.master.hangUp()
	g.bob.AwaitEnding(client.CloseAuthorityLost)
	equal(t, "the number of offers to bob", g.spare.offers(), 0)
}

func (suite) TestOnlyTheSameActorResumesUnderWait(t *testing.T) {
	g := startTable(t, briefGrace, probe.WaitOnLoss(time.Hour))
	g.master.hangUp()
	g.awaitRoom(g.id, recovering, "waiting for its master client")
	g.attachMaster(g.id, "ann").grant(g.id)
	g.bob.CheckLedger()
	equal(t, "the number of offers to bob", g.spare.offers(), 0)
}

func (suite) TestAPlayerWithNoSeatNeitherRunsNorWritesTheRoom(t *testing.T) {
	g := startTable(t, briefGrace)
	outsider := g.attachMaster(g.id, "al")
	req := changes(&roomdv1.Changes{Close: &roomdv1.Ending{}})
	req.RoomId, req.Grant = g.id, g.master.grant(g.id)
	outsider.send(req)
	equal(t, "the refusal", next(t, &outsider.received, (*response).GetRefused).GetCode(), apierr.Forbidden)

	g.spare.goodbye()
	_ = g.spare.ended()
	g.master.goodbye()
	g.awaitRoom(g.id, recovering, "")
	g.attachMaster(g.id, "bob")
	g.bob.CheckLedger()
	equal(t, "the number of offers to the outsider", outsider.offers(), 0)
}

func (suite) TestAPlayerWhoJoinsARoomWithNoMasterRunsIt(t *testing.T) {
	r := start(t, playerRun, probe.Grace(time.Second))
	id := r.create()
	master, ann := r.attachMaster(id, "ann"), r.join(id, "ann")
	ann.CheckLedger()
	master.goodbye()
	r.awaitRoom(id, recovering, "")
	ann.Close()

	newcomer := r.attachMaster(id, "bob")
	r.join(id, "bob").CheckLedger()
	equal(t, "whether the room was resumed", newcomer.offer().GetResumed(), true)
}
