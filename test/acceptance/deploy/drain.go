package deploy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestADrainWithNoTargetPlaysOnUntilOneAppears(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	ann := r.play(probe.CloseOnLoss)

	// Not even the deadline stops a room that transfers.
	cluster.Check(t, plans(r.drain("a", 0), ann, blocked, "is ready for rooms"))
	awaitNotice(t, ann, client.NoticeTransfer, "drain")
	checkStays(t, ann, 1)
	cluster.Check(t, plans(r.getDrain("a"), ann, blocked, "is ready for rooms"))
	bob := join(t, r, ann.RoomID(), "bob")
	awaitNotice(t, bob, client.NoticeTransfer, "drain")

	r.addHost("b", "old")
	checkTransferred(t, ann)
	checkTransferred(t, bob)
	r.awaitHost("a", draining)
	r.awaitHost("b", ready, ann, r.play())
}

func (suite) TestNoticeComesBeforeATransfer(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	const notice = time.Second
	players := []*probe.Player{r.play(probe.Notice(notice)), r.play(probe.Notice(notice), probe.TickRate(0))}
	r.addHost("b", "old")

	var began []time.Duration
	for _, p := range players {
		began = append(began, p.View().Time)
	}
	r.drain("a", time.Hour)
	for i, p := range players {
		awaitNotice(t, p, client.NoticeTransfer, "drain")
		probe.Await[client.Resumed](p)
		if waited := probe.Await[client.Updated](p).View.Time - began[i]; waited < notice {
			t.Errorf("room %s moved after %s on its clock, with a notice of %s", p.RoomID(), waited, notice)
		}
		checkTransferred(t, p)
	}
}

func (suite) TestNoticeComesEvenWithNoTimeToDrain(t *testing.T) {
	r := start(t, 1)
	host := r.addHost("a", "old", "--drain-deadline=0s")
	// At this rate, a final snapshot that did not wait for the next tick would come before it.
	moving, closing := r.play(probe.TickRate(1)), r.play(probe.TickRate(1), probe.FinishOnDrain, probe.CloseOnLoss)
	r.addHost("b", "old")
	stop(t, host)
	awaitNotice(t, closing, client.NoticeClose, "shutdown")
	closing.AwaitEnding(client.CloseAuthorityLost)
	awaitNotice(t, moving, client.NoticeTransfer, "shutdown")
	checkTransferred(t, moving)
}

func (suite) TestAtTheDeadlineEachLossPolicyApplies(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	replace := r.play(probe.FinishOnDrain)
	wait := r.play(probe.FinishOnDrain, probe.WaitOnLoss(time.Hour))
	closing := r.play(probe.FinishOnDrain, probe.CloseOnLoss)
	finishing := r.play(probe.FinishOnDrain, probe.CloseOnLoss)
	r.addHost("b", "old")

	plan := r.drain("a", time.Hour)
	for p, action := range map[*probe.Player]client.NoticeAction{replace: client.NoticeTransfer, wait: client.NoticeWait, closing: client.NoticeClose} {
		cluster.Check(t, plans(plan, p, finish, "on_loss"))
		if left := time.Until(awaitNotice(t, p, action, "drain").Deadline); left < 50*time.Minute || left > 70*time.Minute {
			t.Errorf("the %s notice gives %s, want the drain's hour", action, left)
		}
	}
	checkStays(t, closing, 1)
	finishing.Send(probe.Close{Result: "won"})
	finishing.AwaitEnding(client.CloseFinished)

	deadline := r.drain("a", time.Second).GetDeadline().AsTime()
	probe.Await(closing, func(n client.Notice) bool { return n.Deadline.Before(deadline.Add(30 * time.Minute)) })
	closing.AwaitEnding(client.CloseAuthorityLost)
	if early := time.Until(deadline); early > 0 {
		t.Errorf("the room closed %s before the deadline", early)
	}
	checkTransferred(t, replace)
	probe.Await(wait, func(e client.Recovering) bool { return strings.Contains(e.Detail, "waiting for its host") })
	r.awaitHost("a", draining)
	r.awaitHost("b", ready, replace)

	stop(t, r.Host("a"))
	r.addHost("a", "old")
	checkTransferred(t, wait)
	r.awaitHost("a", ready, wait)
}

func (suite) TestNoticeComesBeforeTheEndOfALifetime(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	ann := r.play(probe.MaxLifetime(10*time.Second), probe.Notice(2*time.Second))
	awaitNotice(t, ann, client.NoticeClose, "max_lifetime")
	ann.AwaitEnding(client.CloseMaxLifetime)
	hooks := probe.Hooks(ann.View())
	if slices.Index(hooks, "closing max_lifetime") < slices.Index(hooks, "notice close max_lifetime") {
		t.Errorf("the hooks were %q, want the notice and then the close", hooks)
	}
}

func (suite) TestUndrainWithdrawsTheNotices(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	moving, closing := r.play(probe.Notice(10*time.Minute)), r.play(probe.FinishOnDrain, probe.CloseOnLoss)
	r.addHost("b", "old")
	r.drain("a", time.Hour)
	awaitNotice(t, moving, client.NoticeTransfer, "drain")
	awaitNotice(t, closing, client.NoticeClose, "drain")

	cluster.Check(t, r.Undrain(t.Context(), "a"))
	if left := r.getDrain("a"); left != nil {
		t.Errorf("the drain is still %v", left)
	}
	for _, p := range []*probe.Player{moving, closing} {
		awaitNotice(t, p, client.NoticeCancel, "")
		checkStays(t, p, 1)
	}
	r.drain("b", time.Hour)
	r.awaitHost("a", ready, moving, closing, r.play())
}

func (suite) TestADrainOutlivesTheSupervisorAndEndsWithTheIncarnation(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	id := create(t, r.API) // which shows that the only router is the supervisor
	second := r.addRouter("second")
	ann := join(t, r, id, "ann", second.GRPC)
	r.drain("a", time.Hour)
	awaitNotice(t, ann, client.NoticeTransfer, "drain")

	r.Routers[0].Kill()
	r.addHost("b", "old")
	checkTransferred(t, ann)
	r.awaitHost("a", draining)

	r.Host("a").Kill()
	r.addHost("a", "old")
	if left := r.getDrain("a"); left != nil {
		t.Errorf("the new incarnation has the drain %v", left)
	}
	r.awaitHost("a", ready, r.play())
}

func (suite) TestABadDrainIsRefused(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	for _, c := range []struct {
		host     string
		deadline time.Duration
		code     codes.Code
		words    string
	}{
		{"nobody", time.Minute, codes.NotFound, "nobody"},
		{"", time.Minute, codes.InvalidArgument, "name"},
		{"a", -time.Second, codes.InvalidArgument, "deadline"},
		{"a", 31 * 24 * time.Hour, codes.InvalidArgument, "deadline"},
	} {
		_, err := r.Drain(t.Context(), c.host, c.deadline)
		if status.Code(err) != c.code || !strings.Contains(err.Error(), c.words) {
			t.Errorf("drain %q within %s: %v, want %s with %q", c.host, c.deadline, err, c.code, c.words)
		}
	}
	r.awaitHost("a", ready)
}
