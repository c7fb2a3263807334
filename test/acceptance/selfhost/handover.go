//go:build unix

package selfhost

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// strict makes any loss close the room, and any step back to a snapshot show.
var strict = []probe.Option{probe.CloseOnLoss, probe.SnapshotInterval(time.Second), probe.Notice(100 * time.Millisecond)}

func checkHandover(t *testing.T, r *rig, ask func(first *cluster.Process)) *probe.Player {
	first, ann := r.play(strict...)
	second := r.addAuthority("second")
	stop := ann.KeepCounting(5 * time.Millisecond)
	ann.AwaitTicks(2)
	ask(first)
	ann.AwaitResume(client.CauseTransfer)
	stop()
	checkLossless(t, ann)
	r.awaitOneOf(second)
	cluster.Check(t, first.Wait())
	return ann
}

func (suite) TestSIGTERMHandsOverWithNoLoss(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		ann := checkHandover(t, r, func(first *cluster.Process) { cluster.Check(t, first.Signal(syscall.SIGTERM)) })
		if r.kind == server {
			ann.AwaitHook("notice transfer shutdown")
		} else {
			ann.AwaitHook("left first left")
		}
	})
}

func (suite) TestAnOperatorDrainsAServerWithNoLoss(t *testing.T) {
	r := start(t, server, small)
	checkHandover(t, r, func(*cluster.Process) {
		if !r.listed("first").GetExternal() || r.listed("host-1").GetExternal() {
			t.Error("the list of hosts does not tell the server from the platform's host")
		}
		r.drain("first", time.Minute)
	}).AwaitHook("notice transfer drain")
}

func (suite) TestAServerWithNoSuccessorParksItsRoomAtTheDeadline(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(strict...)
	second := r.addAuthority("second", "--drain-deadline", "2s")
	cluster.Check(t, first.Signal(syscall.SIGTERM))
	ann.AwaitResume(client.CauseTransfer)

	cluster.Check(t, second.Signal(syscall.SIGTERM))
	cluster.Check(t, second.Wait())
	cluster.Check(t, ann.Count(3))
	r.addAuthority("third")
	ann.AwaitResume(client.CauseTransfer)
	checkLossless(t, ann)
}

func (suite) TestASecondSignalParksARoomThatWouldFinish(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(probe.CloseOnLoss, probe.FinishOnDrain)
	cluster.Check(t, first.Signal(syscall.SIGTERM))
	ann.AwaitHook("notice close shutdown")
	cluster.Check(t, first.Signal(syscall.SIGTERM))
	cluster.Check(t, first.Wait())
	r.addAuthority("second")
	ann.AwaitResume(client.CauseTransfer)
	checkLossless(t, ann)
}

func (suite) TestThePolicyAppliesAtADrainsDeadline(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(probe.CloseOnLoss, probe.FinishOnDrain)
	r.drain("first", time.Second)
	probe.Await(ann, func(n client.Notice) bool { return n.Action == client.NoticeClose })
	ann.AwaitEnding(client.CloseAuthorityLost)
	cluster.Check(t, first.Wait())
}

func (suite) TestASessionKnowsWhenItIsTheMasterAndClosingItIsALoss(t *testing.T) {
	r := start(t, master, small)
	declared := probe.Type(typeName, probe.CloseOnLoss, probe.AuthorityGrace(time.Hour))
	declared.Authority = master
	cluster.Check(t, r.Apply(t.Context(), declared))
	join := func(actor string) *probe.Player {
		options := client.JoinOptions{Games: []room.Game{probe.Game(false)}}
		return probe.Record(t, cluster.Must(probe.DialAs(t, r, actor).JoinOrCreate(probe.Context(t), client.RoomFilter{Type: typeName}, options))(t))
	}
	ann, bob := join("ann"), join("bob")
	if !probe.Await[client.MasterChanged](ann).Master || !ann.IsMaster() || bob.IsMaster() {
		t.Fatalf("want only ann as the master\n%s\n%s", ann.EventLog(), bob.EventLog())
	}
	ann.Close()
	if bob.AwaitEnding(client.CloseAuthorityLost); ann.IsMaster() || !errors.Is(ann.Err(), client.ErrClosed) {
		t.Errorf("ann is not closed: %v", ann.Err())
	}
}
