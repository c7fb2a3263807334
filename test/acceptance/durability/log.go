package durability

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func protection(want client.Protection) func(client.ProtectionChanged) bool {
	return func(e client.ProtectionChanged) bool { return e.Protection == want }
}

func (suite) TestWithoutNATSASeenRoomHoldsStillInFlatMemoryAndThenGoesOn(t *testing.T) {
	t.Parallel()
	host, heap := probe.MeteredHost(t)
	r := startWith(t, host)
	ann := r.play(probe.DurabilitySeen, probe.TickRate(60))
	// A room that plays on through the outage is the test's clock.
	clock := r.play(probe.MaxUnprotected(5 * time.Minute))
	ann.CheckLedger()
	gameTick := func() uint64 {
		var progress *client.Progress
		cluster.Await(t, func() error {
			if progress = cluster.Must(r.backend.Get(probe.Context(t), ann.RoomID()))(t).Progress; progress == nil {
				return fmt.Errorf("room %s shows no progress", ann.RoomID())
			}
			return nil
		})
		return progress.Tick
	}

	r.NATS.Stop()
	probe.Await(ann, protection(client.Paused))
	received, shown, tick, before := len(ann.History()), ann.View(), gameTick(), heap()
	// Some 2.5 MiB of inputs, and commands that would have the game send 3.5 MiB.
	for range 60 {
		for range 45 {
			cluster.Must(ann.Input(probe.InputName, strings.Repeat("x", 1000)))(t)
		}
		ann.Send(probe.Say{N: 1, Bytes: 60 << 10})
		cluster.Check(t, ann.Count(1))
		clock.AwaitTicks(1)
	}
	if now := gameTick(); now != tick {
		t.Errorf("the game went from tick %d to %d", tick, now)
	}
	cluster.Await(t, func() error {
		gameTick() // makes the room read its inbox
		if grown := heap() - before; grown > 512<<10 {
			return fmt.Errorf("the host's heap grew by %d bytes", grown)
		}
		return nil
	})
	if since := ann.History()[received:]; slices.ContainsFunc(since, showsState) {
		t.Errorf("at tick %d the room stood still, and then sent %+v", shown.Tick, since)
	}

	cluster.Check(t, r.NATS.Start())
	probe.Await(ann, protection(client.Protected))
	ann.CheckLedger()
	if view := ann.AwaitTicks(5); view.Epoch != shown.Epoch {
		t.Errorf("the room moved from epoch %d to %d", shown.Epoch, view.Epoch)
	}
}

func showsState(event client.Event) bool {
	switch event.(type) {
	case client.Updated, client.Result, client.Durable, client.Message:
		return true
	}
	return false
}

func (suite) TestSaveNowStoresARoomAheadOfItsInterval(t *testing.T) {
	r := start(t)
	ann := r.play(probe.SnapshotInterval(10 * time.Minute))
	ann.Send(probe.Put{ID: "prize"})
	ann.AwaitTicks(10)
	if durable := probe.Seen[client.Durable](ann); len(durable) > 0 {
		t.Fatalf("%+v came before the game asked for a write", durable)
	}
	ann.Do(probe.Save{})
	r.addStandby()()
	probe.Await[client.Resumed](ann)
	if _, ok := probe.Await[client.Updated](ann).View.Get("prize"); !ok {
		t.Error("the failover lost what was saved")
	}
}

func (suite) TestTheLogOfABusyRoomStaysBounded(t *testing.T) {
	r := start(t)
	ann := r.play(probe.DurabilitySeen, probe.TickRate(0), probe.SnapshotInterval(10*time.Minute))
	log, longest := r.logOf(ann.RoomID()), uint64(0)
	for range 200 {
		ann.CheckLedger()
		entries, _ := log()
		longest = max(longest, entries)
	}
	// A snapshot, 64 entries of changes, and the next snapshot in the instant before it replaces them.
	if longest < 32 || longest > 66 {
		t.Errorf("over 200 writes the log grew to %d entries, want from 32 to 66", longest)
	}
	r.addStandby()()
	ann.CheckLedger()
}

func (suite) TestAnIdleRoomMakesNoWrite(t *testing.T) {
	r := start(t)
	ann, clock := r.play(probe.DurabilitySeen, probe.TickRate(0)), r.play()
	log := r.logOf(ann.RoomID())
	ann.Do(probe.Pay{})
	_, before := log()
	clock.AwaitTicks(30) // 15 of its snapshot intervals
	if _, after := log(); after != before {
		t.Errorf("the log went from sequence %d to %d", before, after)
	}
	ann.Do(probe.Pay{})
	if _, after := log(); after == before {
		t.Error("a command made no write")
	}
}
