package failover

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestEachLossPolicyApplies(t *testing.T) {
	forEachFault(t, func(r *rig, f fault) {
		t := r.t
		replaced, closed := r.play(), r.play(probe.CloseOnLoss)
		longWait, shortWait := r.play(probe.WaitOnLoss(time.Hour)), r.play(probe.WaitOnLoss(time.Second))
		r.addHost("host-2")
		f.inject(t, r.Host("host-1"))
		pending := closed.Send(probe.Put{ID: "too late"})

		replaced.AwaitResume(client.CauseFailover)
		replaced.CheckLedger()
		for _, p := range []*probe.Player{closed, shortWait} {
			p.AwaitEnding(client.CloseAuthorityLost)
			checkTombstone(r, p.RoomID(), client.CloseAuthorityLost)
		}
		if err := pending.Durable(probe.Context(t)); !errors.Is(err, client.ErrUnknown) {
			t.Errorf("a command that was pending at the close: %v, want its outcome unknown", err)
		}

		// All this while host-2 could have taken the room that waits.
		probe.AwaitRecovering(t, r.admin, longWait.RoomID(), "waiting for its host")
		r.AwaitHost(t, "host-2", ready, replaced.RoomID())
		cluster.Check(t, longWait.Count(3))
		if f.thaws {
			cluster.Check(t, r.Host("host-1").Thaw())
		} else {
			r.addHost("host-1")
		}
		longWait.AwaitResume(client.CauseFailover)
		longWait.CheckLedger()
		r.AwaitHost(t, "host-1", ready, longWait.RoomID())
		for _, p := range []*probe.Player{closed, shortWait} {
			checkTombstone(r, p.RoomID(), client.CloseAuthorityLost)
		}
	})
}

// checkTombstone checks a room from rig.play that closed with no owner: it takes
// nobody, and its last snapshot is still there.
func checkTombstone(r *rig, id string, reason client.CloseReason) {
	t := r.t
	t.Helper()
	room, last := r.awaitClosed(id, reason), r.stored(id)
	if kind := last.Entry.GetKind(); kind != clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE || last.Epoch <= 1 || last.Epoch > room.Epoch {
		t.Errorf("the log ends in %s at epoch %d, want a tombstone above the host's epoch and at most %d", kind, last.Epoch, room.Epoch)
	}
	if got := last.number(t, probe.LedgerID("ann"), "Applied"); got != 3 {
		t.Errorf("the last snapshot has %d commands, want the 3 that were durable", got)
	}
	cluster.Await(t, func() error {
		if got := r.get(id).Progress; got == nil || got.Tick != last.GetTick() {
			return fmt.Errorf("the API shows the progress %+v, want tick %d", got, last.GetTick())
		}
		return nil
	})
	if _, err := probe.DialAs(t, r, "bob").Join(probe.Context(t), id, client.JoinOptions{}); !errors.Is(err, client.ErrRoomClosed) {
		t.Errorf("join the closed room: %v", err)
	}
}

func (suite) TestWithNoHostARoomWaitsAsLongAsAPlayerDoes(t *testing.T) {
	r := start(t, small)
	timeout := probe.EmptyTimeout(3 * time.Second)
	awaited, abandoned, unwanted := r.play(timeout), r.play(timeout), r.play()
	r.Host("host-1").Kill()
	const reason = `game "probe"`
	probe.AwaitRecovering(t, r.admin, awaited.RoomID(), reason)
	probe.Await[client.Recovering](awaited)

	room := cluster.Must(r.admin.CloseRoom(probe.Context(t), unwanted.RoomID(), "called off"))(t)
	if ending := unwanted.AwaitEnding(client.CloseRequested); ending.Detail != "called off" || room.Ending.Detail != ending.Detail {
		t.Errorf("the player got the ending %+v and the caller %+v", ending, room.Ending)
	}
	checkTombstone(r, unwanted.RoomID(), client.CloseRequested)

	abandoned.Close()
	checkTombstone(r, abandoned.RoomID(), client.CloseEmpty)
	probe.AwaitRecovering(t, r.admin, awaited.RoomID(), reason)
	cluster.Check(t, awaited.Count(3))
	r.addHost("host-2")
	awaited.AwaitResume(client.CauseFailover)
	awaited.CheckLedger()
	r.AwaitHost(t, "host-2", ready, awaited.RoomID())
}

// corrupt appends to a room's log a message that no host wrote.
func (r *rig) corrupt(id string) { r.appendToLog(id, []byte("this is no snapshot")) }

func (r *rig) appendToLog(id string, message []byte) {
	r.t.Helper()
	cluster.Must(r.ConnectJetStream(r.t).Publish(r.t.Context(), "roomd.room."+id, message))(r.t)
}

func (suite) TestAPlayerIsToldWhyItsRoomIsRecovering(t *testing.T) {
	r := start(t, small)
	ann := r.play()
	r.Host("host-1").Kill()
	probe.Await(ann, func(e client.Recovering) bool { return strings.Contains(e.Detail, `no host runs the game "probe"`) })
}
