package drain

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	replace = roomdv1.LossPolicy_LOSS_POLICY_REPLACE
	closeIt = roomdv1.LossPolicy_LOSS_POLICY_CLOSE
	wait    = roomdv1.LossPolicy_LOSS_POLICY_WAIT

	running  = clusterpb.ReportState_REPORT_STATE_RUNNING
	released = clusterpb.ReportState_REPORT_STATE_RELEASED
	stopped  = clusterpb.ReportState_REPORT_STATE_STOPPED
	failed   = clusterpb.ReportState_REPORT_STATE_FAILED
	refused  = clusterpb.ReportState_REPORT_STATE_REFUSED
)

// scene is one room and a fleet, with the planner's writes applied.
type scene struct {
	*testing.T
	*World
	planner *Planner
	record  *clusterpb.RoomRecord
	report  *clusterpb.Report
	awaited bool
}

func newHost(name string) *Host {
	return &Host{Leased: true, Contact: Up, Record: &clusterpb.HostRecord{
		Ref: &clusterpb.HostRef{Name: name, Incarnation: name + "#1"}, Build: "one", MaxRooms: 100,
		Games: []*roomdv1.Game{{Name: "game", Schema: &roomdv1.Schema{Version: 1}, OldestVersion: 1, NewestVersion: 1}},
	}}
}

// playing gives a room that has run on host a for a minute, beside hosts of the other names.
func playing(t *testing.T, policy roomdv1.LossPolicy, others ...string) *scene {
	s := &scene{T: t, planner: NewPlanner("me"), World: &World{Now: time.Unix(1e9, 0), Steady: true, Fleet: Fleet{newHost("a")}}}
	s.record = &clusterpb.RoomRecord{Phase: roomdv1.Phase_PHASE_STARTING, Spec: &clusterpb.Spec{
		Id: "room", CreatedAt: timestamppb.New(s.Now), Type: &roomdv1.RoomType{
			Game: "game", OnLoss: policy, OnDrain: roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
			Wait: durationpb.New(2 * time.Minute), EmptyTimeout: durationpb.New(time.Minute), Notice: durationpb.New(time.Second),
		},
	}}
	s.plan()
	s.claim("a", 1)
	s.pass(time.Minute)
	for _, name := range others {
		s.Fleet = append(s.Fleet, newHost(name))
	}
	return s
}

func (s *scene) plan() Step {
	step := s.planner.Plan(s.World, Room{Record: s.record, Report: s.report, Awaited: func() bool { return s.awaited }})
	if step.Record != nil {
		if step.Record.GetEpoch() != s.record.GetEpoch() || step.Record.GetHost() == nil {
			s.report = nil
		}
		s.record = step.Record
	}
	return step
}

func (s *scene) pass(d time.Duration) { s.Now, s.Uptime = s.Now.Add(d), s.Uptime+d }

func (s *scene) reports(state clusterpb.ReportState) Step {
	s.report = &clusterpb.Report{State: state, Epoch: s.record.GetEpoch(), Cause: "the cause"}
	return s.plan()
}

func (s *scene) wantOn(host string, epoch uint32) {
	s.Helper()
	if s.record.GetHost().GetName() != host || s.record.GetEpoch() != epoch {
		s.Fatalf("want the room on %q at epoch %d, have %v", host, epoch, s.record)
	}
}

func (s *scene) claim(host string, epoch uint32) {
	s.Helper()
	s.wantOn(host, epoch)
	if s.plan().Order.GetClaim() == nil {
		s.Fatal("the host is not ordered to claim")
	}
	s.reports(running)
	if s.record.GetPhase() != roomdv1.Phase_PHASE_RUNNING || s.record.GetDetail() != "" {
		s.Fatalf("after the claim the record is %v", s.record)
	}
	s.plan()
}

func (s *scene) kill(name string) {
	host := s.Fleet.Host(name)
	host.Leased, host.Contact, s.report = false, Refused, nil
}

func (s *scene) restart(name string) {
	host := s.Fleet.Host(name)
	incarnation := host.Record.GetRef().GetIncarnation() + "+"
	*host = *newHost(name)
	host.Record.Ref.Incarnation, s.report = incarnation, nil
}

func (s *scene) wantStuck(detail string) {
	s.Helper()
	if s.record.GetHost() != nil || s.record.GetPhase() != roomdv1.Phase_PHASE_RECOVERING || !strings.Contains(s.record.GetDetail(), detail) {
		s.Fatalf("want the room recovering because %q, have %v", detail, s.record)
	}
}

func (s *scene) wantTombstone(reason roomdv1.CloseReason) {
	s.Helper()
	if s.record.GetHost().GetIncarnation() != "me" || s.record.GetClosing().GetReason() != reason || s.plan().Job != WriteTombstone {
		s.Fatalf("want the supervisor to close the room as %v, have %v", reason, s.record)
	}
}

func TestWhenAHostCountsAsLost(t *testing.T) {
	for name, c := range map[string]struct {
		leased, cannotWrite, unsteady bool
		contact                       Contact
		replaced, closed              bool
	}{
		"healthy":                        {leased: true, contact: Up},
		"refused, with its lease":        {leased: true, contact: Refused, replaced: true},
		"refused, with no lease":         {contact: Refused, replaced: true, closed: true},
		"silent, with its lease":         {leased: true, contact: Silent},
		"silent, with no lease":          {contact: Silent, replaced: true, closed: true},
		"silent after an outage":         {contact: Silent, unsteady: true},
		"not dialled yet":                {contact: Dialing},
		"only its lease is gone":         {contact: Up},
		"cannot write, with its lease":   {leased: true, contact: Up, cannotWrite: true},
		"cannot write, and has no lease": {contact: Up, cannotWrite: true, replaced: true, closed: true},
	} {
		for policy, want := range map[roomdv1.LossPolicy]bool{replace: c.replaced, closeIt: c.closed} {
			s := playing(t, policy, "b")
			a := s.Fleet.Host("a")
			a.Leased, a.Contact, a.Status, s.Steady = c.leased, c.contact, &clusterpb.HostStatus{CannotWrite: c.cannotWrite}, !c.unsteady
			if c.contact != Up {
				s.report = nil
			}
			if lost := s.plan().Record != nil; lost != want {
				t.Errorf("%s, %v: lost is %t, want %t", name, policy, lost, want)
			}
		}
	}
}

func TestReplaceWaitsForAHostWhileAPlayerDoes(t *testing.T) {
	s := playing(t, replace)
	s.kill("a")
	s.plan()
	s.wantStuck("is ready for rooms")
	s.awaited = true
	s.pass(time.Hour)
	s.plan()
	s.awaited = false
	s.pass(time.Minute - time.Second)
	s.plan()
	s.wantStuck("is ready for rooms")
	s.pass(5 * time.Second)
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_EMPTY)
}

func TestWaitTakesOnlyTheSameName(t *testing.T) {
	s := playing(t, wait, "b")
	s.kill("a")
	s.plan()
	s.wantStuck("waiting for its host")
	if s.plan().Job != ReadLog {
		t.Fatal("the log is not examined for a parked room")
	}
	s.reports(stopped)
	s.wantStuck("waiting for its host")
	s.restart("a")
	s.plan()
	s.claim("a", 2)
}

func TestWaitCountsOnlyTheSupervisorsUptime(t *testing.T) {
	s := playing(t, wait, "b")
	s.kill("a")
	s.plan()
	s.Now = s.Now.Add(time.Hour)
	s.plan()
	s.wantStuck("waiting for its host")
	s.pass(2 * time.Minute)
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)
}

func TestAParkedRoomResumesWhateverItsPolicy(t *testing.T) {
	for policy, epoch := range map[roomdv1.LossPolicy]uint32{wait: 2, closeIt: 3} {
		s := playing(t, policy, "b")
		s.kill("a")
		s.plan()
		s.reports(released)
		s.claim("b", epoch)
	}
}

func TestATombstoneBeatsTheSupervisorsEnding(t *testing.T) {
	s := playing(t, closeIt)
	s.kill("a")
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)
	finished := &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_FINISHED}
	s.report = &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLOSED, Ending: finished}
	s.plan()
	if s.record.GetPhase() != roomdv1.Phase_PHASE_CLOSED || s.record.GetEnding() != finished || s.plan().Job != Publish {
		t.Fatalf("the record is %v", s.record)
	}
	s.reports(clusterpb.ReportState_REPORT_STATE_GONE)
	if !s.record.GetPublished() || !s.plan().Settled {
		t.Fatalf("once its ending is published the record is %v", s.record)
	}
}

func TestANewSupervisorFinishesClosingARoom(t *testing.T) {
	s := playing(t, closeIt)
	s.kill("a")
	s.planner = NewPlanner("the last one")
	s.plan()
	s.planner = NewPlanner("me")
	if step := s.plan(); step.Record != nil || step.Job != NoJob {
		t.Fatalf("the other supervisor got no time: %+v", step)
	}
	s.pass(tombstoneTimeout)
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)
}

func TestAFencedRoomIsAssignedAboveItsLog(t *testing.T) {
	s := playing(t, replace)
	s.report = &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_FENCED, Epoch: 1, LogEpoch: 7}
	s.plan()
	s.claim("a", 8)
}

func TestThreeFailuresInAMinuteWaitForAnotherBuild(t *testing.T) {
	s := playing(t, closeIt)
	for epoch := uint32(2); epoch < 6; epoch++ {
		s.reports(failed)
		s.claim("a", epoch)
		s.pass(31 * time.Second)
	}
	s.pass(time.Minute)
	for range maxFailures {
		s.reports(failed)
	}
	s.wantStuck("the cause")

	fixed := *s
	fixed.World = &World{Now: s.Now, Fleet: Fleet{newHost("b")}}
	fixed.planner, fixed.Fleet[0].Record.Build = NewPlanner("me"), "two"
	fixed.plan()
	fixed.claim("b", 8)

	s.pass(2 * time.Minute)
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED)
}

// stop has the room's game fail until no host may have it.
func (s *scene) stop() {
	s.Helper()
	for range maxFailures {
		s.reports(failed)
	}
	s.wantStuck("the cause")
}

// awaitRetry lets time pass until the room has an owner, and returns how long that took.
func (s *scene) awaitRetry() (waited time.Duration) {
	for ; s.record.GetHost() == nil && waited < time.Hour; waited += time.Second {
		s.pass(time.Second)
		s.plan()
	}
	return waited
}

func TestAStoppedRoomIsTriedAgainWithBackOff(t *testing.T) {
	s := playing(t, closeIt)
	s.awaited = true
	s.stop()
	for _, seconds := range []int{2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		if got := s.awaitRetry(); got != time.Duration(seconds)*time.Second {
			t.Fatalf("tried again after %s, want %d s", got, seconds)
		}
		s.claim("a", s.record.GetEpoch())
		s.reports(failed)
		s.wantStuck("the cause")
	}

	s.record = Retried(s.record)
	s.plan()
	s.claim("a", s.record.GetEpoch())
	if Retried(s.record) != nil {
		t.Error("a running room has something to retry")
	}
	s.stop()
	s.awaitRetry()
	s.claim("a", s.record.GetEpoch())
	if s.plan().Settled {
		t.Error("a retry counts as good at once")
	}
	s.pass(failureWindow)
	s.plan()
	if s.reports(failed); s.record.GetHost() == nil {
		t.Error("after a minute of play, one failure stops the room")
	}
}

func TestRetriesDoNotKeepOpenARoomThatNobodyWaitsFor(t *testing.T) {
	s := playing(t, closeIt)
	s.stop()
	var waited time.Duration
	for waited += s.awaitRetry(); s.record.GetClosing() == nil && waited < time.Hour; waited += s.awaitRetry() {
		s.claim("a", s.record.GetEpoch())
		s.reports(failed)
	}
	if s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED); waited != time.Minute+awaitedLag {
		t.Errorf("it closed after %s", waited)
	}
}

func TestResumesBackOffFromTheFifthQuickDeath(t *testing.T) {
	s := playing(t, replace)
	s.awaited = true
	for _, want := range []float64{0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 30, 30} {
		s.restart("a")
		began := s.Uptime
		for s.plan(); s.record.GetHost() == nil; s.plan() {
			s.pass(time.Second / 2)
		}
		if waited := s.Uptime - began; waited.Seconds() != want {
			t.Fatalf("after %d quick deaths it waited %s, want %gs", s.record.GetQuickDeaths(), waited, want)
		}
		s.reports(running)
	}
	s.pass(quickDeath)
	s.restart("a")
	if s.plan(); s.record.GetHost() == nil {
		t.Fatal("a host that lived long did not end the back-off")
	}
}

func TestPlacement(t *testing.T) {
	s := playing(t, replace, "b", "c", "d", "e")
	s.Fleet.Host("a").Ticks = 30
	s.Fleet.Host("b").Record.Games[0].Name = "other"
	newer := s.Fleet.Host("c").Record.Games[0]
	newer.Schema.Version, newer.OldestVersion, newer.NewestVersion = 2, 2, 2
	s.Fleet.Host("d").Leased = false
	s.Fleet.Host("e").Rooms = 20
	for _, want := range []string{"e", "a"} {
		host, why := s.Fleet.Place(s.record)
		if host == nil || host.Name() != want {
			t.Fatalf("placed on %v (%s), want %s", host, why, want)
		}
		host.Rooms = 100
	}
	if host, why := s.Fleet.Place(s.record); host != nil || !strings.Contains(why, "full") {
		t.Fatalf("placed on %v (%s), want no host", host, why)
	}
}

func TestABuildThatCannotRestoreARoomDoesNotGetItAgain(t *testing.T) {
	s := playing(t, replace, "b")
	s.kill("a")
	s.plan()
	s.wantOn("b", 2)
	s.reports(refused)
	s.wantStuck("the cause")
}
