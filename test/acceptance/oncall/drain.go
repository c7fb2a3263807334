package oncall

import (
	"os"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type drainView struct {
	Outcome, Error string
	Rooms          []struct{ ID, State, Detail string }
}

func (v drainView) check(t *testing.T, outcome string, states map[*probe.Player]string) {
	t.Helper()
	got := map[string]string{}
	for _, room := range v.Rooms {
		got[room.ID] = room.State
	}
	for p, state := range states {
		if got[p.RoomID()] != state {
			t.Errorf("want room %s %s in %+v", p.RoomID(), state, v)
		}
	}
	if v.Outcome != outcome || len(got) != len(states) {
		t.Errorf("want the outcome %s and %d rooms in %+v", outcome, len(states), v)
	}
}

var shortNotice = probe.Notice(100 * time.Millisecond)

func (suite) TestADrainMovesSomeRoomsAndCutsOthersShort(t *testing.T) {
	r := start(t)
	moves := r.play(shortNotice)
	closes := r.play(probe.FinishOnDrain, probe.CloseOnLoss)
	waits := r.play(probe.FinishOnDrain, probe.WaitOnLoss(time.Minute))
	contains(t, r.run("drain", "host-1", "--dry-run"), "block - no host that runs", "0 would move, 2 finish and 1 block",
		"also past the deadline", "at the deadline the match is ended for good (on_loss: close)", "unless this host restarts within 1m",
		"The deadline ends 1 room for good, if still there: "+closes.RoomID(), "on_loss: wait runs out, if still there: "+waits.RoomID())
	r.addHost("host-2")
	decode[drainView](t, r.run("drain", "host-1", "--dry-run", "--json")).
		check(t, "planned", map[*probe.Player]string{moves: "moving", closes: "finishing", waits: "finishing"})
	contains(t, r.run("hosts", "list"), "host-1 ready platform 3", "BUILD")

	decode[drainView](t, r.run("drain", "host-1", "--deadline=1s", "--json")).
		check(t, "empty", map[*probe.Player]string{moves: "moved", closes: "cut_short", waits: "cut_short"})
	if resumed := moves.AwaitMove(); resumed.Cause != client.CauseTransfer {
		t.Errorf("the room resumed with %+v", resumed)
	}
	moves.CheckLedger()
	contains(t, r.run("hosts", "list"), "host-1 draining platform 0", "host-2 ready platform 1")
	contains(t, r.run("drain", "host-1"), "host-1 is empty")
	r.run("undrain", "host-1")
	contains(t, r.run("hosts", "list"), "host-1 ready")
}

func (suite) TestABlockedDrainFailsAndSaysWhy(t *testing.T) {
	r := start(t)
	ann := r.play(shortNotice)
	out, err := r.try("drain", "host-1", "--deadline=0s", "--json")
	contains(t, err, "exit status 1", "not empty in time", "room "+ann.RoomID(), "is blocked: no host that runs")
	decode[drainView](t, out).check(t, "timed_out", map[*probe.Player]string{ann: "blocked"})
	ann.CheckLedger()

	out, err = r.try("drain", "host-9", "--json")
	contains(t, err, `there is no host "host-9"`)
	decode[drainView](t, out).check(t, "failed", nil)
	_, err = r.try("drain", "host-1", "--deadline=-1s")
	contains(t, err, "it must be from 0s")
}

func (suite) TestTheCommandOutlivesItsRoutersAndItsTimeout(t *testing.T) {
	r := start(t)
	r.addRouter("router-2")
	ann := r.play(shortNotice)
	drain := r.begin("drain", "host-1", "--timeout=2s")
	drain.await("1 blocked: no host that runs")
	r.Routers[0].Kill()
	r.Routers[1].Kill()
	drain.await("still trying")
	r.addRouter("router-2") // it is supervisor only once router-1's lease has run out
	r.addHost("host-2")
	drain.end(0, "1 moved, 0 moving", "host-1 is empty")
	ann.CheckLedger()
}

func (suite) TestADrainOutlivesAnInterruptAndEndsWhenUndrained(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt")
	}
	r := start(t)
	ann := r.play(probe.FinishOnDrain)
	first := r.begin("drain", "host-1", "--deadline=2h")
	first.await("1 finishing")
	first.await("The deadline interrupts 1 room, if still there: " + ann.RoomID())
	cluster.Check(t, first.Process.Signal(os.Interrupt))
	first.end(1, "the drain goes on")

	second := r.begin("drain", "host-1")
	second.await("1 finishing")
	r.run("undrain", "host-1")
	second.end(1, "was undrained")
	if left := second.printed(); !regexp.MustCompile(`; (2h|1h5.*) left`).MatchString(left) {
		t.Errorf("following the drain changed its deadline:\n%s", left)
	}
	ann.CheckLedger()
}

func (suite) TestADrainEndsWellWhenItsHostIsReplaced(t *testing.T) {
	r := start(t)
	ann := r.play(shortNotice)
	drain := r.begin("drain", "host-1")
	drain.await("1 blocked")
	r.Host("host-1").Kill()
	drain.await("1 recovering")
	r.addHost("host-1")
	drain.end(0, "1 moved", "has stopped or restarted")
	ann.CheckLedger()
}
