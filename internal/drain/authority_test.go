package drain

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	grantServing  = clusterpb.GrantState_GRANT_STATE_SERVING
	grantDeclined = clusterpb.GrantState_GRANT_STATE_DECLINED
	grantReleased = clusterpb.GrantState_GRANT_STATE_RELEASED
	grantLost     = clusterpb.GrantState_GRANT_STATE_LOST
	grantFailed   = clusterpb.GrantState_GRANT_STATE_FAILED

	seatGrace = 30 * time.Second
)

// delegated is a scene whose room has an external authority. Its hosts run no game.
type delegated struct {
	*scene
	masters Fleet
	roster  *clusterpb.Roster
}

func newAuthority(name string) *Host {
	record := newHost(name).Record
	record.Binding = &clusterpb.Binding{Types: []string{"duel"}}
	return Authority(record, nil, 0, 0)
}

func authorities(names ...string) (fleet Fleet) {
	for _, name := range names {
		fleet = append(fleet, newAuthority(name))
	}
	return fleet
}

func newDelegated(t *testing.T, by roomdv1.Authority, policy roomdv1.LossPolicy) *delegated {
	s := &scene{T: t, planner: NewPlanner("me"), World: &World{Now: time.Unix(1e9, 0), Steady: true, Fleet: Fleet{newHost("a")}}}
	s.Fleet[0].Record.Games = nil
	s.record = &clusterpb.RoomRecord{Phase: roomdv1.Phase_PHASE_STARTING, Spec: &clusterpb.Spec{
		Id: "room", CreatedAt: timestamppb.New(s.Now), Type: &roomdv1.RoomType{
			Name: "duel", Game: "game", Authority: by, OnLoss: policy, OnDrain: roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
			Wait: durationpb.New(2 * time.Minute), EmptyTimeout: durationpb.New(time.Hour), Notice: durationpb.New(time.Second),
			Grace: durationpb.New(seatGrace),
		},
	}}
	return &delegated{scene: s, roster: new(clusterpb.Roster)}
}

// onServer gives a room that the first of these dedicated servers runs.
func onServer(t *testing.T, policy roomdv1.LossPolicy, names ...string) *delegated {
	d := newDelegated(t, roomdv1.Authority_AUTHORITY_EXTERNAL, policy)
	d.Servers = authorities(names...)
	d.plan()
	d.accept(names[0])
	return d
}

// onMaster gives a room that zoe runs, and in which these players sat down after her.
func onMaster(t *testing.T, policy roomdv1.LossPolicy, others ...string) *delegated {
	d := newDelegated(t, roomdv1.Authority_AUTHORITY_PLAYER, policy)
	d.masters = authorities("zoe")
	d.plan()
	d.accept("zoe")
	for _, actor := range append([]string{"zoe"}, others...) {
		d.roster.Seats = append(d.roster.Seats, &roomdv1.Seat{Actor: actor})
	}
	return d
}

func (d *delegated) plan() Step {
	step := d.planner.Plan(d.World, Room{Record: d.record, Report: d.report, Awaited: func() bool { return true }, Masters: d.masters, Roster: d.roster})
	if step.Record != nil {
		if step.Record.GetEpoch() != d.record.GetEpoch() || step.Record.GetHost() == nil {
			d.report = nil
		}
		d.record = step.Record
	}
	return step
}

func (d *delegated) wantGranted(name string) {
	d.Helper()
	if d.record.GetAuthority().GetName() != name || d.record.GetHost().GetName() == "" || d.record.GetGrant() != d.record.GetEpoch() {
		d.Fatalf("want the room newly granted to %q, have %v", name, d.record)
	}
}

func (d *delegated) accept(name string) {
	d.Helper()
	d.wantGranted(name)
	if grant := d.plan().Order.GetGrant(); grant.GetId() != d.record.GetGrant() || grant.GetAuthority() != name {
		d.Fatalf("the order to claim holds the grant %v", grant)
	}
	d.report = &clusterpb.Report{State: running, Epoch: d.record.GetEpoch()}
	if d.plan(); d.record.GetClaimed() {
		d.Fatal("the room counts as claimed before its authority has accepted it")
	}
	d.report.GrantState = grantServing
	if d.plan(); d.record.GetPhase() != roomdv1.Phase_PHASE_RUNNING || d.record.GetSchema().GetVersion() != 1 || !d.plan().Settled {
		d.Fatalf("once it is accepted the record is %v", d.record)
	}
}

func (d *delegated) endGrant(state clusterpb.GrantState) {
	d.report = &clusterpb.Report{State: stopped, Epoch: d.record.GetEpoch(), GrantState: state, Cause: "the cause"}
	d.plan()
}

func (d *delegated) takeNotice(action roomdv1.NoticeAction) {
	d.Helper()
	order := d.plan().Order
	if order.GetNotice().GetAction() != action {
		d.Fatalf("want a notice of %s, have the order %v", action, order)
	}
	d.report.NoticeId, d.report.NoticeOver = order.GetNoticeId(), true
}

func (d *delegated) wantNoOrder() {
	d.Helper()
	if step := d.plan(); step.Order != nil || step.Record != nil {
		d.Fatalf("want nothing done, have %+v", step)
	}
}

func TestALostServerMeetsThePolicyThoughItIsStillListed(t *testing.T) {
	d := onServer(t, replace, "s1", "s2")
	d.Servers[1].Rooms = 50
	d.endGrant(grantLost)
	d.accept("s2")

	d = onServer(t, closeIt, "s1", "s2")
	d.endGrant(grantLost)
	d.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)

	d = onServer(t, wait, "s1", "s2")
	d.endGrant(grantLost)
	d.wantStuck("")
	d.Servers[0].Record.Ref.Incarnation = "s1#2"
	d.plan()
	d.accept("s1")
}

func TestADeclineDoesNotExtendAWait(t *testing.T) {
	d := onServer(t, wait, "s1", "s2")
	d.endGrant(grantLost)
	d.pass(time.Minute)
	d.plan()
	d.wantGranted("s1")
	d.endGrant(grantDeclined)
	d.wantStuck("the cause")
	d.pass(time.Minute)
	d.plan()
	d.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)
}

func TestLosingTheHostKeepsTheGrantWhateverThePolicy(t *testing.T) {
	for _, policy := range []roomdv1.LossPolicy{replace, closeIt, wait} {
		d := onServer(t, policy, "s1", "s2")
		d.kill("a")
		d.plan()
		d.wantStuck("no host is ready")
		d.Fleet, d.Servers = append(d.Fleet, newHost("b")), nil
		d.plan()
		d.wantOn("b", 2)
		if grant := d.plan().Order.GetGrant(); grant.GetId() != 1 || grant.GetAuthority() != "s1" {
			t.Errorf("under %s the new host is given the grant %v", policy, grant)
		}
	}
}

func TestAServerGetsOnlyWhatItMayRunAndCanRead(t *testing.T) {
	d := onServer(t, replace, "s1", "s2", "s3", "s4", "s5", "s6")
	d.Servers[1].Record.Binding.Types = []string{"other"}
	d.Servers[2].Record.Games[0] = &roomdv1.Game{Name: "game", Schema: &roomdv1.Schema{Version: 2}, OldestVersion: 2, NewestVersion: 2}
	d.Servers[3].Rooms = 100
	d.Servers[4].Drained = d.drainOf(byOperator, time.Hour)
	d.Servers[5].Record.Binding.Types, d.Servers[5].Rooms = []string{"*"}, 99
	d.endGrant(grantLost)
	d.wantGranted("s6")
}

func TestADeclineSparesTheRestOfTheBuildAndLapses(t *testing.T) {
	d := onServer(t, closeIt, "s1", "s2", "s3")
	d.Servers = d.Servers[1:]
	d.endGrant(grantReleased)
	for _, name := range []string{"s2", "s3"} {
		d.wantGranted(name)
		d.endGrant(grantDeclined)
	}
	d.wantStuck("the cause")
	d.pass(declineFor + time.Second)
	d.plan()
	d.accept("s2")
}

func TestAServerThatLeftAnOfferUnansweredComesLastForAWhile(t *testing.T) {
	d := newDelegated(t, roomdv1.Authority_AUTHORITY_EXTERNAL, replace)
	fresh := d.record
	nextRoomGoesTo := func(name string, servers ...string) {
		t.Helper()
		d.record, d.report, d.Servers = fresh, nil, authorities(servers...)
		d.plan()
		d.wantGranted(name)
	}
	nextRoomGoesTo("s1", "s1", "s2")
	d.endGrant(grantDeclined)
	nextRoomGoesTo("s1", "s1", "s2") // a refusal is about one room

	d.report = &clusterpb.Report{State: stopped, Epoch: d.record.GetEpoch(), GrantState: grantDeclined, Unanswered: true}
	d.plan()
	nextRoomGoesTo("s2", "s1", "s2")
	nextRoomGoesTo("s1", "s1")
	d.pass(unansweredFor)
	nextRoomGoesTo("s1", "s1", "s2")
}

func TestARoomThatEveryServerRefusesComesToRest(t *testing.T) {
	d := newDelegated(t, roomdv1.Authority_AUTHORITY_EXTERNAL, replace)
	for i := range 50 {
		d.Servers = append(d.Servers, newAuthority(fmt.Sprintf("s%02d", i)))
	}
	for d.plan(); d.record.GetHost() != nil; d.endGrant(grantDeclined) {
		if d.record.GetEpoch() > maxBarred {
			t.Fatalf("it is offered %d times in no time", d.record.GetEpoch())
		}
	}
	d.wantNoOrder()
}

func TestAFailingServerBuildIsBarredAndTheHostsIsNot(t *testing.T) {
	d := onServer(t, closeIt, "s1", "s2")
	for range maxFailures - 1 {
		d.endGrant(grantFailed)
		d.accept("s1")
	}
	d.endGrant(grantFailed)
	d.wantStuck("the cause")
	d.Servers[1].Record.Build = "two"
	d.plan()
	d.accept("s2")
}

func TestADrainedServerIsAskedToReleaseOnlyWithASuccessor(t *testing.T) {
	d := onServer(t, closeIt, "s1")
	d.Servers[0].Drained = d.drainOf(byOperator, time.Hour)
	d.takeNotice(roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER)
	d.wantNoOrder()
	d.Servers = append(d.Servers, newAuthority("s2"))
	if !d.plan().Order.GetAskRelease() {
		t.Fatal("the server is not asked to release the room")
	}
	d.endGrant(grantReleased)
	d.wantGranted("s2")
	d.endGrant(grantDeclined)
	d.wantGranted("s1")
}

func TestAtTheDeadlineTheRoomIsWarnedAndThenRevoked(t *testing.T) {
	d := onServer(t, closeIt, "s1")
	d.Servers[0].Drained = d.drainOf(byOperator, time.Minute)
	d.takeNotice(roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER)
	d.pass(time.Minute - lastWarning/2)
	d.takeNotice(roomdv1.NoticeAction_NOTICE_ACTION_CLOSE)
	d.wantNoOrder()
	d.pass(lastWarning)
	if !d.plan().Order.GetRevoke() {
		t.Fatal("the grant is not revoked")
	}
}

func TestANoticeStandsWhileItsServerReconnects(t *testing.T) {
	d := onServer(t, wait, "s1", "s2")
	d.finishes()
	d.Servers[0].Drained = d.drainOf(byOperator, time.Hour)
	d.takeNotice(roomdv1.NoticeAction_NOTICE_ACTION_WAIT)
	d.wantNoOrder()
	d.Servers = authorities("s2")
	d.wantNoOrder()
	d.Servers = authorities("s1", "s2")
	d.takeNotice(roomdv1.NoticeAction_NOTICE_ACTION_CANCEL)
}

func TestTheNextMasterIsThePlayerWhoHasSatLongest(t *testing.T) {
	d := onMaster(t, replace, "watcher", "unable", "yan", "bob")
	d.roster.Seats[1].Spectator = true
	d.masters = authorities("al", "bob", "watcher", "yan", "zoe")
	d.Servers = authorities("s1")
	d.endGrant(grantLost)
	d.accept("yan")
}

func TestANewcomerRunsARoomOnlyOnceItsPlayersHaveStayedAway(t *testing.T) {
	d := onMaster(t, replace)
	d.masters = authorities("bob")
	d.endGrant(grantLost)
	d.pass(seatGrace - time.Second)
	d.plan()
	d.wantStuck("waiting for a player")
	d.pass(time.Second)
	d.roster.Locked = true
	d.plan()
	d.wantStuck("waiting for a player")
	d.roster.Locked = false
	d.plan()
	d.accept("bob")
}

func TestANewcomerForWhomThereIsASeatDoesNotWaitOutAGraceWindow(t *testing.T) {
	d := onMaster(t, replace, "amy")
	d.record.Spec.Type.Capacity, d.masters = 3, authorities("bob")
	d.endGrant(grantLost)
	d.wantStuck("waiting for a player")
	d.pass(lingersFor + time.Millisecond)
	d.plan()
	d.accept("bob")
}

func TestAReservedActorStartsTheRoomUnlessItStaysAway(t *testing.T) {
	for _, comes := range []bool{true, false} {
		d := newDelegated(t, roomdv1.Authority_AUTHORITY_PLAYER, closeIt)
		d.roster.Reserved, d.masters = []string{"zoe"}, authorities("bob")
		if d.plan(); d.record.GetAuthority() != nil {
			t.Fatalf("the room is granted at once: %v", d.record)
		}
		want := "bob"
		if comes {
			want, d.masters = "zoe", slices.Concat(d.masters, authorities("zoe"))
		} else {
			d.pass(seatGrace)
		}
		d.plan()
		d.accept(want)
	}
}
