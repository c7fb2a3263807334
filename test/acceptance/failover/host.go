package failover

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

// poke changes declared state by an input, which unlike a command is never sent again.
func poke(t *testing.T, p *probe.Player) {
	t.Helper()
	seq := cluster.Must(p.Input(probe.InputName, 1))(t)
	p.AwaitView("the input", func(v *client.View) bool { return v.LastInput >= seq })
}

func (suite) TestARoomResumesExactlyFromItsLastSnapshot(t *testing.T) {
	forEachFault(t, func(r *rig, f fault) {
		t := r.t
		// With this interval, only a join makes the room write.
		id := create(t, r.API, r.admin, probe.SnapshotInterval(time.Hour))
		ann := r.join(id, "ann")
		ann.Send(probe.Scratch{Add: 7})
		ann.Send(probe.Put{ID: "kept", Text: "public"})
		ann.Send(probe.SetProperty{Name: "map", Value: "dunes"})
		cluster.Check(t, ann.Send(probe.Pad{Bytes: 100_000}).Answer(probe.Context(t), nil))
		poke(t, ann)
		bare := r.tap(id, "bob")
		last := r.stored(id)

		poke(t, ann)
		cluster.Check(t, ann.Count(3))
		before := ann.AwaitView("commands that are not yet durable", func(v *client.View) bool {
			return probe.Get[probe.Ledger](v, probe.LedgerID("ann")) == probe.Ledger{Applied: 3, Last: 3, Inputs: 2}
		})
		r.addHost("host-2")
		f.inject(t, r.Host("host-1"))

		probe.Await[client.Recovering](ann)
		after := ann.AwaitResume(client.CauseFailover)
		if after.Epoch <= before.Epoch {
			t.Errorf("the epoch went from %d to %d", before.Epoch, after.Epoch)
		}
		if got, want := probe.Get[probe.Clock](after, probe.ClockID).ResumedAt, last.number(t, probe.ClockID, "Ticks"); got != want {
			t.Errorf("the game resumed at tick %d, and its last snapshot is of tick %d", got, want)
		}
		if got := probe.Get[probe.Ledger](after, probe.LedgerID("ann")).Inputs; got != 1 {
			t.Errorf("%d inputs survived, want the one before the snapshot", got)
		}
		checkDeclared(t, ann, after)
		bare.awaitUpdates(after.Epoch, 3)
		checkSeats(t, ann, "ann", "bob")

		if f.thaws {
			cluster.Check(t, r.Host("host-1").Thaw())
			r.AwaitHost(t, "host-1", ready)
			bare.awaitUpdates(after.Epoch, 10)
		}
		var scratch, padding int
		cluster.Check(t, ann.Send(probe.Scratch{}).Answer(probe.Context(t), &scratch))
		cluster.Check(t, ann.Send(probe.Pad{}).Answer(probe.Context(t), &padding))
		if scratch != 0 || padding != 100_000 {
			t.Errorf("the undeclared counter is %d and the blob has %d bytes, want 0 and 100000", scratch, padding)
		}
		r.join(id, "cat")
		if got := r.stored(id).number(t, probe.LedgerID("ann"), "Applied"); got != 3 {
			t.Errorf("%d commands were applied, want the 3 that were pending", got)
		}
	})
}

func checkDeclared(t *testing.T, ann *probe.Player, view *client.View) {
	t.Helper()
	for id, want := range map[string]string{
		"kept": "public", probe.SecretID("ann"): probe.SecretText("ann"), probe.SecretID("bob"): "", probe.VaultID: "",
	} {
		if got := probe.Get[probe.Item](view, id).Text; got != want {
			t.Errorf("ann sees %q in %s, want %q", got, id, want)
		}
	}
	if got := ann.Properties()["map"]; got != "dunes" {
		t.Errorf("the property is %q", got)
	}
}

func (suite) TestBusyRoomsCountEveryCommandOnce(t *testing.T) {
	forEachFault(t, func(r *rig, f fault) {
		t := r.t
		var players []*probe.Player
		var ids []string
		for _, rate := range []uint32{20, 20, 60, 0} {
			id := create(t, r.API, r.admin, probe.TickRate(rate))
			ids, players = append(ids, id), append(players, r.join(id, "ann"), r.join(id, "bob"))
		}
		r.addHost("host-2")
		for _, p := range players {
			p.KeepCounting(20 * time.Millisecond)
		}
		// Nothing but the interval makes these rooms write now.
		floor := map[string]uint64{}
		for _, p := range players {
			probe.Await(p, func(e client.Durable) bool { return e.Seq >= 20 })
			floor[p.RoomID()] = r.stored(p.RoomID()).number(t, probe.ClockID, "Ticks")
		}
		f.inject(t, r.Host("host-1"))

		for _, p := range players {
			view := p.AwaitResume(client.CauseFailover)
			if got := probe.Get[probe.Clock](view, probe.ClockID).ResumedAt; got < floor[p.RoomID()] {
				t.Errorf("room %s resumed at tick %d, though tick %d was stored", p.RoomID(), got, floor[p.RoomID()])
			}
			if got, durable := probe.Get[probe.Ledger](view, probe.LedgerID(p.Actor())).Applied, durableBefore(p, view.Epoch); got < durable {
				t.Errorf("room %s resumed with %d commands of %s, though %d were durable", p.RoomID(), got, p.Actor(), durable)
			}
		}
		if f.thaws {
			cluster.Check(t, r.Host("host-1").Thaw())
			r.AwaitHost(t, "host-1", ready)
		}
		r.AwaitHost(t, "host-2", ready, ids...)
		for _, p := range players {
			p.CheckLedger()
			checkSeats(t, p, "ann", "bob")
		}
	})
}

// durableBefore is the highest command that the player knew to be durable before an epoch began.
func durableBefore(p *probe.Player, epoch uint32) (seq uint64) {
	for _, event := range p.History() {
		switch e := event.(type) {
		case client.Durable:
			seq = e.Seq
		case client.Resumed:
			if e.Epoch >= epoch {
				return seq
			}
		}
	}
	return seq
}

func (suite) TestTheLogAloneStopsAThawedHost(t *testing.T) {
	r := start(t, small)
	ann := r.play()
	id, router, old := ann.RoomID(), r.Routers[0], r.Host("host-1")
	successor := r.addHost("host-2")
	old.MustFreeze(t)
	epoch := ann.AwaitResume(client.CauseFailover).Epoch
	ann.Do(probe.Put{ID: "later", Text: "only the successor knows this"})

	// Nobody is left to order the old host off the room, or to write over what it stores.
	router.MustFreeze(t)
	successor.Kill()
	cluster.Check(t, old.Thaw())
	old.AwaitLog(t, "giving up a room", id)
	if got := r.stored(id).Epoch; got != epoch {
		t.Fatalf("the log is at epoch %d, want the successor's %d", got, epoch)
	}

	cluster.Check(t, router.Thaw())
	if view := ann.AwaitResume(client.CauseFailover); probe.Get[probe.Item](view, "later").Text == "" {
		t.Error("the old host went on from its own state, not from the log")
	}
	ann.CheckLedger()
}

func (suite) TestASecondHostUnderOneNameEndsTheFirst(t *testing.T) {
	r := start(t, small)
	ann, first := r.play(), r.Host("host-1")
	ann.KeepCounting(20 * time.Millisecond)
	second := r.addHost("host-1")
	if err := first.Wait(); err == nil || !strings.Contains(first.Log(), "another host has started under this name") {
		t.Errorf("the first host ended with %v, and should log why", err)
	}
	ann.AwaitMove()
	ann.CheckLedger()
	if got := cluster.Must(r.HostOf(t.Context(), ann.RoomID()))(t); got != second {
		t.Errorf("the room is on process %d, want %d", got.PID, second.PID)
	}
}

func (suite) TestLosingHostsNeverCountsAgainstARoom(t *testing.T) {
	r := start(t, small)
	ann := r.play()
	ann.KeepCounting(20 * time.Millisecond)
	// The last of these deaths is the one from which resumes back off.
	const deaths = 5
	for i := range deaths {
		r.addHost(fmt.Sprintf("host-%d", i+2))
		r.Hosts[i].Kill()
		ann.AwaitResume(client.CauseFailover)
	}
	ann.CheckLedger()
	checkSeats(t, ann, "ann")
	if hooks := probe.Hooks(ann.View()); probe.Runs(hooks, "resumed") < deaths {
		t.Errorf("the hooks were %q, want a resume for each of %d deaths", hooks, deaths)
	}
}

func (suite) TestTimersAndGraceStandStillWithNoHost(t *testing.T) {
	r := start(t, small)
	const window = 3 * time.Second
	// This room's ending shows that the outage has lasted longer than the window.
	timerRoom := r.play(probe.WaitOnLoss(window + time.Second))
	ann := r.play(probe.Grace(window))
	id := ann.RoomID()
	bob := r.join(id, "bob")
	set := probe.Ask[time.Duration](ann, probe.Timer{Name: "bell", After: window})
	bob.Close()
	ann.AwaitHook("grace_started bob")
	ann.CheckLedger()
	r.Host("host-1").Kill()
	timerRoom.AwaitEnding(client.CloseAuthorityLost)

	stopped, restarted := time.Duration(r.stored(id).GetTimeUs())*time.Microsecond, time.Now()
	r.addHost("host-2")
	if view := ann.AwaitResume(client.CauseFailover); view.Time > stopped+time.Since(restarted) {
		t.Errorf("the room's clock ran from %s to %s with no host", stopped, view.Time)
	}
	for _, hook := range []string{"timer bell", "grace_ended bob expired", "left bob expired"} {
		ann.AwaitHook(hook)
		updates := probe.Seen[client.Updated](ann)
		first := slices.IndexFunc(updates, func(u client.Updated) bool { return slices.Contains(probe.Hooks(u.View), hook) })
		if at, due := updates[first].View.Time, (set + window).Truncate(time.Millisecond); at < due {
			t.Errorf("%q ran at %s, before %s", hook, at, due)
		}
	}
	ann.CheckLedger()
	if hooks := probe.Hooks(ann.View()); probe.Runs(hooks, "timer") != 1 || probe.Runs(hooks, "left") != 1 || probe.Runs(hooks, "grace_started bob") != 1 {
		t.Errorf("the hooks were %q, want one timer, and one grace window and one leave for bob", hooks)
	}
}

func (suite) TestAThawedHostDoesNotRunTheFrozenTime(t *testing.T) {
	r := start(t, small)
	// This room's ending shows that the freeze has lasted a lease and four seconds more.
	timerRoom := r.play(probe.WaitOnLoss(4 * time.Second))
	ann := r.play(probe.WaitOnLoss(time.Hour))
	r.Host("host-1").MustFreeze(t)
	timerRoom.AwaitEnding(client.CloseAuthorityLost)

	// Nobody has claimed the log, so the host may write to it until it is ordered off.
	router, stopped, thawed := r.Routers[0], ann.View().Time, time.Now()
	router.MustFreeze(t)
	cluster.Check(t, r.Host("host-1").Thaw())
	r.Host("host-1").AwaitLog(t, "giving up a room", timerRoom.RoomID())
	cluster.Check(t, router.Thaw())
	const unnoticed = 3 * time.Second // a host may take a short pause for a slow tick
	if view := ann.AwaitResume(client.CauseFailover); view.Time > stopped+unnoticed+time.Since(thawed) {
		t.Errorf("the room's clock ran from %s to %s while its host was frozen", stopped, view.Time)
	}
}
