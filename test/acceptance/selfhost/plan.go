package selfhost

import (
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestThePlanForALoneServerSaysWhatThenHappens(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(probe.CloseOnLoss)
	planOf := func(name string) *roomdv1.Drain {
		return cluster.Must(r.Operator.DrainHost(t.Context(), &roomdv1.DrainHostRequest{Name: name, DryRun: true}))(t).GetDrain()
	}
	if plan := planOf("host-1"); plan.GetExits() || plan.GetRooms()[0].GetAtDeadline() != roomdv1.LossPolicy_LOSS_POLICY_UNSPECIFIED {
		t.Errorf("the plan for the room's platform host is %v, want it to end nothing", plan)
	}
	plan := planOf("first")
	if room := plan.GetRooms()[0]; !plan.GetExits() || room.GetAtDeadline() != roomdv1.LossPolicy_LOSS_POLICY_CLOSE || room.GetPlayers() != 1 {
		t.Errorf("the plan is %v, want an exit, and the end of one player's match", plan)
	}
	printed := cluster.Must(cluster.Run(t.Context(), "--addr", r.Addrs()[0], "--token", r.AdminToken, "drain", "first", "--dry-run"))(t)
	for _, want := range []string{"ends 1 room for good, if still there: " + r.room, "first is told to exit once it is empty"} {
		if !strings.Contains(printed, want) {
			t.Errorf("the dry run does not say %q:\n%s", want, printed)
		}
	}

	r.drain("first", 100*time.Millisecond)
	ann.AwaitEnding(client.CloseAuthorityLost)
	cluster.Check(t, first.Wait())
}
