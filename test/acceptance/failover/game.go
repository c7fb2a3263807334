package failover

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAPlayerWhoMakesTheGamePanicCostsNobodyElse(t *testing.T) {
	r := start(t, small)
	eve := r.play()
	bob := r.join(eve.RoomID(), "bob")
	bob.KeepCounting(10 * time.Millisecond)
	probe.Ask[int](bob, probe.Scratch{Add: 7})

	cluster.Check(t, eve.Count(3))
	fatal := eve.Send(probe.Spoil{How: probe.Panic})
	cluster.Check(t, eve.Count(3))
	if err := fatal.Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) || strings.Contains(err.Error(), probe.PanicText) {
		t.Errorf("the command gave %v, want a rejection that does not give the cause", err)
	}
	if got := probe.Ask[int](bob, probe.Scratch{}); got != 0 {
		t.Errorf("the undeclared counter is %d after the panic", got)
	}
	eve.Send(probe.Spoil{How: probe.Overflow})
	cluster.Must(eve.Input(probe.SpoilName, nil))(t)
	if ended := probe.Await[client.Ended](eve); !errors.Is(ended.Err, client.ErrKicked) {
		t.Errorf("after three failures the session ended with %v", ended.Err)
	}
	bob.AwaitHook("left ann kicked")
	if hooks := probe.Hooks(bob.View()); probe.Runs(hooks, "resumed") != 3 || probe.Runs(hooks, probe.SpoiledText) != 0 {
		t.Errorf("the hooks were %q, want three resumes and nothing spoiled", hooks)
	}
	if moves := probe.Seen[client.Resumed](bob); len(moves) > 0 {
		t.Errorf("the other player was moved: %+v", moves)
	}
	r.Host("host-1").AwaitLog(t, eve.RoomID(), probe.PanicText, "spoil.go")
}

func (suite) TestAPanicInATickCostsOnlyItsRoom(t *testing.T) {
	r := start(t, small)
	// A panic is no loss of the authority, so on_loss does not apply.
	ann, bystander := r.play(probe.CloseOnLoss), r.play()
	bob := r.join(ann.RoomID(), "bob")
	bob.KeepCounting(10 * time.Millisecond)
	cluster.Check(t, ann.Count(3))
	ann.Trip(probe.Panic)
	for _, p := range []*probe.Player{ann, bob} {
		p.AwaitResume(client.CauseFailover)
		p.CheckLedger()
		checkSeats(t, p, "ann", "bob")
	}
	checkUnmoved(t, bystander)
	r.Host("host-1").AwaitLog(t, ann.RoomID(), probe.PanicText, "game.go")
}

// stop makes a room's game fail until the room is stopped for that.
func (r *rig) stop(p *probe.Player) client.Room {
	p.Do(probe.FailTicks{How: probe.Panic})
	p.Send(probe.Fail{How: probe.Panic})
	return probe.AwaitRecovering(r.t, r.admin, p.RoomID(), "another build")
}

func (suite) TestAGameThatKeepsPanickingIsTriedAgainUntilAFixedBuildComes(t *testing.T) {
	r := start(t, cluster.Options{Routers: 1, Hosts: 2})
	timeout := probe.EmptyTimeout(3 * time.Second)
	awaited, abandoned, bystander := r.play(timeout), r.play(timeout), r.play()
	stuck := r.stop(awaited)
	if stuck.Epoch < 3 || !strings.Contains(stuck.Detail, probe.PanicText) {
		t.Errorf("the room was stopped as %+v, want the cause, and an epoch for each of three panics", stuck)
	}
	r.stop(abandoned)
	abandoned.Close()
	if ending := r.awaitClosed(abandoned.RoomID(), client.CloseGameFailed).Ending; !strings.Contains(ending.Detail, probe.PanicText) {
		t.Errorf("the ending %+v does not give the cause", ending)
	}
	probe.AwaitRoom(t, r.admin, awaited.RoomID(), func(got client.Room) bool { return got.Epoch > stuck.Epoch })

	fixed := cluster.Must(r.AddHost(t.Context(), probe.FixedHost(t)))(t)
	awaited.CheckLedger()
	awaited.AwaitTicks(3)
	r.AwaitHost(t, fixed.Name, ready, awaited.RoomID())
	checkUnmoved(t, bystander)
}

func (suite) TestAnOperatorTriesAStoppedRoomAgain(t *testing.T) {
	r := start(t, small)
	ann := r.play()
	id := r.stop(ann).ID
	retry := func() error {
		_, err := cluster.Run(t.Context(), "--addr", r.Addrs()[0], "--token", r.AdminToken, "rooms", "retry", id)
		return err
	}
	// Its back-off doubles from 2 s, so this many tries would take over an hour without the command.
	cluster.Await(t, func() error {
		cluster.Check(t, retry())
		if epoch := r.get(id).Epoch; epoch < 30 {
			return fmt.Errorf("the room is at epoch %d", epoch)
		}
		return nil
	})
	cluster.Must(r.admin.CloseRoom(t.Context(), id, ""))(t)
	if err := retry(); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("retrying a closed room: %v", err)
	}
}

func (suite) TestAHangCostsOnlyItsSenderAndAFewEndTheHost(t *testing.T) {
	r := start(t, small)
	hung, bystander := []*probe.Player{r.play(), r.play(), r.play()}, r.play()
	bystander.KeepCounting(20 * time.Millisecond)

	hang := func(other *probe.Player) *probe.Player {
		eve := r.join(other.RoomID(), "eve")
		eve.Send(probe.Fail{How: probe.Hang})
		return eve
	}
	checkKicked := func(eve *probe.Player) {
		if ended := probe.Await[client.Ended](eve); !errors.Is(ended.Err, client.ErrKicked) {
			t.Errorf("after one hang the session ended with %v", ended.Err)
		}
	}
	checkKicked(hang(hung[0]))
	hung[0].CheckLedger()
	checkUnmoved(t, hung[0])
	checkUnmoved(t, bystander)

	r.addHost("host-2")
	for _, eve := range []*probe.Player{hang(hung[1]), hang(hung[2])} {
		checkKicked(eve)
	}
	if first := r.Host("host-1"); first.Wait() == nil || !strings.Contains(first.Log(), "hung 3 times") {
		t.Error("the host should exit with a failure, and log why")
	}
	bystander.AwaitResume(client.CauseTransfer)
	for _, p := range append(hung, bystander) {
		p.CheckLedger()
	}
}
