package failover

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// checkRejected checks that a command which made the game fail is rejected for good.
func checkRejected(t *testing.T, fatal *client.Command) {
	t.Helper()
	cluster.Check(t, fatal.Durable(probe.Context(t)))
	if err := fatal.Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) {
		t.Errorf("the command that made the game fail: %v, want it rejected", err)
	}
}

func TestAPanicCostsOnlyItsRoomAndItsCommand(t *testing.T) {
	r := start(t, small)
	// A panic is no loss of the authority, so on_loss does not apply.
	ann, bystander := r.play(probe.CloseOnLoss), r.play()
	bob := r.join(ann.RoomID(), "bob")
	bob.KeepCounting(10 * time.Millisecond)
	ann.Do(probe.Scratch{Add: 7})

	cluster.Check(t, ann.Count(3))
	fatal := ann.Send(probe.Fail{How: probe.Panic})
	cluster.Check(t, ann.Count(3))
	checkRejected(t, fatal)
	for _, p := range []*probe.Player{ann, bob} {
		p.AwaitResume(client.CauseFailover)
		p.CheckLedger()
		checkSeats(t, p, "ann", "bob")
	}
	if got := probe.Ask[int](ann, probe.Scratch{}); got != 0 {
		t.Errorf("the undeclared counter is %d after the panic", got)
	}
	if hooks := probe.Hooks(ann.View()); probe.Runs(hooks, "resumed") != 1 {
		t.Errorf("the hooks were %q, want one resume", hooks)
	}
	checkUnmoved(t, bystander)
	r.Host("host-1").AwaitLog(t, ann.RoomID(), probe.PanicText, "game.go")
}

func TestAGameThatKeepsPanickingWaitsForAFixedBuild(t *testing.T) {
	r := start(t, cluster.Options{Routers: 1, Hosts: 2})
	timeout := probe.EmptyTimeout(3 * time.Second)
	awaited, abandoned, bystander := r.play(timeout), r.play(timeout), r.play()
	for _, p := range []*probe.Player{awaited, abandoned} {
		p.Do(probe.FailTicks{How: probe.Panic})
		p.Send(probe.Fail{How: probe.Panic})
		probe.AwaitRecovering(t, r.admin, p.RoomID(), "another build")
	}
	stuck := probe.AwaitRecovering(t, r.admin, awaited.RoomID(), probe.PanicText)
	if stuck.Epoch != 3 {
		t.Errorf("the room was given up at epoch %d, want one epoch for each of three panics", stuck.Epoch)
	}

	abandoned.Close()
	if ending := r.awaitClosed(abandoned.RoomID(), client.CloseGameFailed).Ending; !strings.Contains(ending.Detail, probe.PanicText) {
		t.Errorf("the ending %+v does not give the cause", ending)
	}
	if got := probe.AwaitRecovering(t, r.admin, awaited.RoomID(), probe.PanicText); got.Epoch != stuck.Epoch {
		t.Errorf("the room was tried again, at epoch %d, with no new build", got.Epoch)
	}

	fixed := cluster.Must(r.AddHost(t.Context(), probe.FixedHost(t)))(t)
	awaited.CheckLedger()
	awaited.AwaitTicks(3)
	r.AwaitHost(t, fixed.Name, ready, awaited.RoomID())
	checkUnmoved(t, bystander)
}

func TestAHangCostsItsRoomAndAFewEndTheHost(t *testing.T) {
	r := start(t, small)
	hung, bystander := []*probe.Player{r.play(), r.play(), r.play()}, r.play()
	bystander.KeepCounting(20 * time.Millisecond)

	checkRejected(t, hung[0].Send(probe.Fail{How: probe.Hang}))
	hung[0].AwaitResume(client.CauseFailover)
	checkUnmoved(t, bystander)

	r.addHost("host-2")
	for _, fatal := range []*client.Command{hung[1].Send(probe.Fail{How: probe.Hang}), hung[2].Send(probe.Fail{How: probe.Hang})} {
		checkRejected(t, fatal)
	}
	if first := r.Host("host-1"); first.Wait() == nil || !strings.Contains(first.Log(), "hung 3 times") {
		t.Error("the host should exit with a failure, and say why")
	}
	bystander.AwaitResume(client.CauseTransfer)
	for _, p := range append(hung, bystander) {
		p.CheckLedger()
	}
}
