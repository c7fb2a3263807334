package binding

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) drain(name string, deadline time.Duration) *roomdv1.Drain {
	r.t.Helper()
	return cluster.Must(r.Drain(r.t.Context(), name, deadline))(r.t)
}

func (suite) TestADrainedServerHandsOverWithNoLoss(t *testing.T) {
	r := start(t, probe.CloseOnLoss)
	old := r.serve("a", script{savesWhenDue: true})
	id, ann := r.play()
	listed := r.AwaitListing(t, old.name(), func(h *roomdv1.Host) bool { return slices.Equal(h.GetRooms(), []string{id}) })
	if !listed.GetExternal() || listed.GetState() != roomdv1.HostState_HOST_STATE_READY || listed.GetMaxRooms() != 10 {
		t.Fatalf("the server is listed as %v", listed)
	}
	spare := r.serve("b", script{})
	stop := ann.KeepCounting(5 * time.Millisecond)

	plan := r.drain(old.name(), time.Hour).GetRooms()
	if len(plan) != 1 || plan[0].GetAction() != roomdv1.DrainAction_DRAIN_ACTION_TRANSFER || plan[0].GetTarget() != spare.name() {
		t.Fatalf("the drain's plan is %v", plan)
	}
	equal(t, "the server's notice", next(t, &old.events, (*roomdv1.TurnEvent).GetNotice).GetAction(), roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER)
	equal(t, "the player's notice", probe.Await[client.Notice](ann).Action, client.NoticeTransfer)
	old.revoked(released)
	ann.AwaitResume(client.CauseTransfer)
	stop()
	ann.CheckLedger()
	spare.grant(id)
	r.AwaitListing(t, old.name(), func(h *roomdv1.Host) bool {
		return h.GetState() == roomdv1.HostState_HOST_STATE_DRAINING && len(h.GetRooms()) == 0
	})
}

func (suite) TestAServerThatIgnoresItsDrainMeetsThePolicyAtTheDeadline(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]probe.Option{"replace": func(*roomdv1.RoomType) {}, "close": probe.CloseOnLoss} {
		t.Run(name, func(t *testing.T) {
			r := start(t, policy)
			server := r.serve("a", script{ignoresDrain: true})
			_, ann := r.play()
			r.serve("b", script{})
			deadline := r.drain(server.name(), time.Second).GetDeadline().AsTime()
			contains(t, server.revoked(lost).GetDetail(), "drained")
			if early := time.Until(deadline); early > 0 {
				t.Fatalf("the room was taken %s before the deadline", early)
			}
			if name == "close" {
				probe.Await(ann, func(e client.Notice) bool { return e.Action == client.NoticeClose })
				ann.AwaitEnding(client.CloseAuthorityLost)
			} else {
				ann.CheckLedger()
			}
		})
	}
}

func (suite) TestADrainOutlivesAReconnectAndEndsWithUndrain(t *testing.T) {
	r := start(t, probe.FinishOnDrain, probe.CloseOnLoss)
	server := r.serve("a", script{})
	_, ann := r.play()
	equal(t, "the plan", r.drain(server.name(), time.Hour).GetRooms()[0].GetAction(), roomdv1.DrainAction_DRAIN_ACTION_FINISH)
	equal(t, "the reason", next(t, &server.received, (*response).GetDraining).GetReason(), "drain")
	equal(t, "the notice", probe.Await[client.Notice](ann).Action, client.NoticeClose)

	server.hangUp()
	r.AwaitListing(t, server.name(), unlisted)
	server.register()
	equal(t, "the reason", next(t, &server.received, (*response).GetDraining).GetReason(), "drain")
	_, err := r.tryCreate()
	refused(t, err, apierr.NoHost, "ready for rooms")

	cluster.Check(t, r.Undrain(t.Context(), server.name()))
	equal(t, "the reason", next(t, &server.received, (*response).GetDraining).GetReason(), "")
	equal(t, "the notice", probe.Await[client.Notice](ann).Action, client.NoticeCancel)
	r.create()
	ann.CheckLedger()
}

func (suite) TestAShutdownIsADrainThatCannotBeUndone(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{})
	id, ann := r.play()
	server.send(&request{Frame: &roomdv1.BindRequest_Shutdown{Shutdown: &roomdv1.Shutdown{Left: durationpb.New(time.Hour)}}})
	equal(t, "the notice's reason", probe.Await[client.Notice](ann).Reason, "shutdown")
	refused(t, r.Undrain(t.Context(), server.name()), apierr.Refused, "shutting down")
	ann.CheckLedger()

	r.serve("b", script{}).grant(id)
	server.revoked(released)
	ann.CheckLedger()
}
