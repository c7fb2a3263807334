package selfhost

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var shortGrace = probe.AuthorityGrace(time.Second)

func (suite) TestReplaceGivesOneSuccessorTheLastSnapshot(t *testing.T) {
	const blob = 2 << 20
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace, probe.SnapshotInterval(500*time.Millisecond))
		second, third := r.addAuthority("second"), r.addAuthority("third")
		ann.Do(probe.Pad{Bytes: blob})
		stop := ann.KeepCounting(20 * time.Millisecond)

		first.Kill()
		ann.AwaitAuthorityGrace()
		joined := r.joinLater("bob")
		ann.AwaitAuthorityGraceEnd(false)
		ann.AwaitResume(client.CauseFailover)

		stop()
		ann.CheckLedger()
		probe.Record(t, cluster.Must(joined())(t)).CheckLedger()
		r.awaitOneOf(second, third)
		// What is stored now came from the successor.
		r.checkBlob(blob)
	})
}

func (suite) TestCloseEndsTheRoomAndKeepsItsSnapshot(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace, probe.CloseOnLoss)
		r.addAuthority("second")
		ann.Do(probe.Pad{Bytes: 1000})

		first.Kill()
		ann.AwaitAuthorityGrace()
		joined := r.joinLater("bob")
		ann.AwaitAuthorityGraceEnd(false)
		ann.AwaitEnding(client.CloseAuthorityLost)

		if _, err := joined(); !errors.Is(err, client.ErrRoomClosed) {
			t.Errorf("a join in the gap gave %v, want the room closed", err)
		}
		r.checkBlob(1000)
	})
}

func (suite) TestWaitResumesOnlyUnderTheSameName(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace, probe.WaitOnLoss(time.Hour))
		second := r.addAuthority("second")

		first.Kill()
		ann.AwaitAuthorityGraceEnd(false)
		probe.AwaitRecovering(t, r.admin, r.room, "")
		joined := r.joinLater("bob")
		cluster.Check(t, ann.Count(3))
		again := r.addAuthority("first")

		ann.AwaitResume(client.CauseFailover)
		ann.CheckLedger()
		probe.Record(t, cluster.Must(joined())(t)).CheckLedger()
		if r.awaitOneOf(again); r.runs(second) {
			t.Error("another authority took the room")
		}
	})
}

func (suite) TestWaitClosesWhenItRunsOut(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace, probe.WaitOnLoss(500*time.Millisecond))
		r.addAuthority("second")
		first.Kill()
		ann.AwaitEnding(client.CloseAuthorityLost)
	})
}

func (suite) TestAThawedAuthorityIsRefusedAndTold(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		first, ann := r.play(shortGrace)
		second := r.addAuthority("second")
		stop := ann.KeepCounting(20 * time.Millisecond)

		first.MustFreeze(t)
		ann.AwaitResume(client.CauseFailover)
		epoch := ann.View().Epoch
		cluster.Check(t, first.Thaw())

		first.AwaitLog(t, "a room is revoked")
		stop()
		ann.CheckLedger()
		if r.awaitOneOf(second); ann.View().Epoch != epoch {
			t.Errorf("the thaw disturbed the room\n%s", ann.EventLog())
		}
		if r.kind == master {
			first.AwaitLog(t, "Master:false")
		}
	})
}

func (suite) TestAnAuthorityThatReturnsInItsGraceKeepsTheRoom(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(probe.AuthorityGrace(time.Minute), probe.CloseOnLoss)
	stop := ann.KeepCounting(20 * time.Millisecond)
	first.MustFreeze(t)
	ann.AwaitAuthorityGrace()
	cluster.Check(t, first.Thaw())
	ann.AwaitAuthorityGraceEnd(true)
	stop()
	checkLossless(t, ann)
}

func (suite) TestAFailingGameResumesFromItsSnapshotWhateverThePolicy(t *testing.T) {
	forEachKind(t, small, func(t *testing.T, r *rig) {
		_, ann := r.play(probe.CloseOnLoss)
		rejected := func(command *client.Command) {
			if err := command.Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) {
				t.Fatalf("a command that made the game fail gave %v, want a rejection", err)
			}
			ann.CheckLedger()
		}
		epoch := ann.View().Epoch
		if rejected(ann.Send(probe.Spoil{How: probe.Panic})); ann.View().Epoch != epoch {
			t.Error("a panic in a command moved the room")
		}
		ann.Trip(probe.Panic)
		ann.AwaitResume(client.CauseFailover)
		hung := ann.Send(probe.Fail{How: probe.Hang})
		ann.AwaitResume(client.CauseFailover)
		rejected(hung)
	})
}

func (suite) TestLosingThePlatformUnderALiveAuthorityLosesNothing(t *testing.T) {
	forEachKind(t, cluster.Options{Routers: 2, Hosts: 1}, func(t *testing.T, r *rig) {
		// Snapshots lag far behind the commands, so only the authority knows which it has applied.
		_, ann := r.play(probe.CloseOnLoss, probe.SnapshotInterval(time.Second), probe.Notice(100*time.Millisecond), probe.AuthorityGrace(10*time.Second))
		ann.Do(probe.Scratch{Add: 7})
		stop := ann.KeepCounting(5 * time.Millisecond)

		cluster.Must(r.AddHost(t.Context(), cluster.Spec{Name: "host-b"}))(t)
		r.Host("host-1").Kill()
		probe.Await[client.Resumed](ann)
		ann.AwaitTicks(5)

		cluster.Must(r.AddHost(t.Context(), cluster.Spec{Name: "host-c"}))(t)
		r.drain("host-b", time.Minute)
		ann.AwaitResume(client.CauseTransfer)
		ann.AwaitTicks(5)

		r.Routers[0].Kill()
		probe.Await[client.Resumed](ann)
		ann.AwaitTicks(5)

		stop()
		checkLossless(t, ann)
		if got := probe.Ask[uint64](ann, probe.Scratch{}); got != 7 {
			t.Errorf("the game's undeclared counter is %d, want 7: it was restarted", got)
		}
		if hooks := probe.Hooks(ann.View()); slices.ContainsFunc(hooks, func(line string) bool { return line == "resumed" || strings.HasPrefix(line, "left") }) {
			t.Errorf("the game's hooks were %q", hooks)
		}
	})
}

func (suite) TestAnExpiredTokenEndsAServerWithTheCause(t *testing.T) {
	r := start(t, server, cluster.Options{Routers: 1})
	p := r.launch("late", "--token", r.token(-time.Hour))
	if err := p.Wait(); err == nil || !strings.Contains(p.Log(), "expired") {
		t.Errorf("it ended with %v, and printed %q", err, p.Log())
	}
}
