package deploy

import (
	"maps"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type purse = map[string]int

func checkPurse(t *testing.T, p *probe.Player, want purse) {
	t.Helper()
	if got := probe.Get[purse](p.View(), "purse"); !maps.Equal(got, want) {
		t.Errorf("the purse is %v, want %v", got, want)
	}
}

func awaitEpoch(p *probe.Player, epoch uint32) {
	p.AwaitView("a later epoch", func(v *client.View) bool { return v.Epoch >= epoch })
}

func (suite) TestStateIsMigratedOrRefusedAndNeverReset(t *testing.T) {
	r := start(t, 1)
	owner, epoch := r.addHost("old", "old"), uint32(1)
	ann := r.play(probe.CloseOnLoss)
	has := purse{"Coins": 7}

	for _, deploy := range []struct {
		build   string
		refusal string
		purse   purse
	}{
		{build: "adds-a-field", purse: purse{"Coins": 7, "Gems": 0}},
		{build: "retypes-a-field", refusal: `changes field "Coins"`},
		{build: "reads-only-2", refusal: "reads versions 2 to 2"},
		{build: "old", refusal: `drops field "Gems"`},
		{build: "migrates-up", purse: purse{"Gold": 7, "Gems": 0}},
		{build: "adds-a-field", refusal: "has version 2"},
		{build: "migrates-down", purse: purse{"Coins": 7, "Gems": 0}},
	} {
		t.Log("deploying", deploy.build)
		next := r.addHost("", deploy.build)
		if deploy.refusal != "" {
			cluster.Check(t, plans(r.dryRun(owner.Name), ann, blocked, deploy.refusal))
			r.drain(owner.Name, time.Hour)
			checkStays(t, ann, epoch)
			stop(t, next)
		} else {
			r.drain(owner.Name, time.Hour)
			epoch, has = epoch+1, deploy.purse
			awaitEpoch(ann, epoch)
			r.awaitHost(next.Name, ready, ann)
			stop(t, owner)
			owner = next
		}
		checkPurse(t, ann, has)
	}
	checkTransferred(t, ann)
}

func (suite) TestADryRunChangesNothing(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	moving, crowdedOut, finishing := r.play(), r.play(), r.play(probe.FinishOnDrain, probe.CloseOnLoss)
	if crowdedOut.RoomID() < moving.RoomID() {
		moving, crowdedOut = crowdedOut, moving
	}
	r.addHost("b", "new", "--max-rooms=1")

	plan := r.dryRun("a")
	cluster.Check(t, plans(plan, moving, move, ""))
	cluster.Check(t, plans(plan, crowdedOut, blocked, "full"))
	cluster.Check(t, plans(plan, finishing, finish, "on_loss: close"))
	for _, room := range plan.GetRooms() {
		if (room.GetTarget() == "b") != (room.GetAction() == move) {
			t.Errorf("the plan %v has the wrong target", room)
		}
	}

	for _, p := range []*probe.Player{moving, crowdedOut, finishing} {
		checkStays(t, p, 1)
		if notices := probe.Seen[client.Notice](p); len(notices) > 0 {
			t.Errorf("a dry run gave the notices %+v", notices)
		}
	}
	if left := r.getDrain("a"); left != nil {
		t.Errorf("a dry run left the drain %v", left)
	}
	r.awaitHost("a", ready, moving, crowdedOut, finishing)
}

func (suite) TestAFailedMigrationSendsTheRoomBack(t *testing.T) {
	r := start(t, 1)
	r.addHost("a", "old")
	ann := r.play(probe.CloseOnLoss)
	r.addHost("b", "fails-to-migrate")

	r.drain("a", time.Hour)
	checkTransferred(t, ann)
	r.awaitHost("a", draining, ann)
	cluster.Check(t, plans(r.getDrain("a"), ann, blocked, "the purse has a hole"))
	checkStays(t, ann, 3) // one epoch to go, one to come back, and no second try
	checkPurse(t, ann, purse{"Coins": 7})

	r.addHost("c", "migrates-up")
	awaitEpoch(ann, 4)
	checkTransferred(t, ann)
	checkPurse(t, ann, purse{"Gold": 7, "Gems": 0})
}
