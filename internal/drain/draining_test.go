package drain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	byOperator = clusterpb.DrainCause_DRAIN_CAUSE_DRAIN
	bySignal   = clusterpb.DrainCause_DRAIN_CAUSE_SHUTDOWN
	byFailing  = clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING
)

func (s *scene) drainOf(cause clusterpb.DrainCause, within time.Duration) *clusterpb.DrainRecord {
	return &clusterpb.DrainRecord{Cause: cause, Deadline: timestamppb.New(s.Now.Add(within))}
}

// drain drains host a.
func (s *scene) drain(within time.Duration) {
	s.Fleet.Host("a").Drained = s.drainOf(byOperator, within)
}

func (s *scene) finishes() {
	s.record.Spec.Type.OnDrain = roomdv1.DrainPolicy_DRAIN_POLICY_FINISH
}

// takeNotice has the room take the notice that it must now be given.
func (s *scene) takeNotice() *roomdv1.Notice {
	s.Helper()
	order := s.plan().Order
	if order.GetNotice() == nil {
		s.Fatalf("want a notice, have the order %v", order)
	}
	s.report.NoticeId, s.report.NoticeOver = order.GetNoticeId(), false
	return order.GetNotice()
}

// afterNotice gives the step that follows the end of a notice.
func (s *scene) afterNotice() Step {
	s.Helper()
	s.takeNotice()
	if step := s.plan(); !step.Settled || step.Order != nil {
		s.Fatalf("while its notice runs, the step is %+v", step)
	}
	s.report.NoticeOver = true
	return s.plan()
}

// release drains host a, up to its report that it has released the room.
func (s *scene) release() {
	s.Helper()
	s.drain(time.Hour)
	if step := s.afterNotice(); !step.Order.GetRelease() {
		s.Fatalf("want a release, have %+v", step)
	}
	s.reports(released)
}

func (s *scene) builds(name, build string, started time.Duration) {
	record := s.Fleet.Host(name).Record
	record.Build, record.StartedAt = build, timestamppb.New(s.Now.Add(started))
}

func TestWhatANoticeSays(t *testing.T) {
	for name, c := range map[string]struct {
		policy       roomdv1.LossPolicy
		finishes     bool
		within, left time.Duration
		action       roomdv1.NoticeAction
	}{
		"transfer":               {closeIt, false, time.Hour, time.Second, roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER},
		"transfer, in haste":     {closeIt, false, time.Second, time.Second / 2, roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER},
		"transfer, overdue":      {closeIt, false, -time.Second, 0, roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER},
		"finish, then replace":   {replace, true, time.Hour, time.Hour, roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER},
		"finish, then wait":      {wait, true, time.Hour, time.Hour, roomdv1.NoticeAction_NOTICE_ACTION_WAIT},
		"finish, then close":     {closeIt, true, time.Hour, time.Hour, roomdv1.NoticeAction_NOTICE_ACTION_CLOSE},
		"finish, and is overdue": {closeIt, true, -time.Second, 0, roomdv1.NoticeAction_NOTICE_ACTION_CLOSE},
	} {
		s := playing(t, c.policy, "b")
		if c.finishes {
			s.finishes()
		}
		s.drain(c.within)
		want := &roomdv1.Notice{Action: c.action, Reason: "drain", Left: durationpb.New(c.left)}
		if got := s.takeNotice(); !proto.Equal(got, want) {
			t.Errorf("%s: the notice is %v, want %v", name, got, want)
		}
	}
}

func TestATransferIgnoresTheLossPolicy(t *testing.T) {
	for _, policy := range []roomdv1.LossPolicy{replace, wait, closeIt} {
		s := playing(t, policy, "b")
		s.release()
		if s.record.GetPhase() != roomdv1.Phase_PHASE_RUNNING {
			t.Errorf("%v: between hosts the room is %v", policy, s.record.GetPhase())
		}
		s.claim("b", 2)
	}
}

func TestARoomIsNotReleasedWithNowhereToGo(t *testing.T) {
	for why, spoil := range map[string]func(*scene, *Host){
		"is ready for rooms": func(s *scene, b *Host) { b.Drained = s.drainOf(byOperator, time.Hour) },
		"full":               func(_ *scene, b *Host) { b.Rooms = 100 },
		"reads versions 2 to 2": func(_ *scene, b *Host) {
			game := b.Record.Games[0]
			game.Schema.Version, game.OldestVersion, game.NewestVersion = 2, 2, 2
		},
	} {
		s := playing(t, replace, "b")
		spoil(s, s.Fleet.Host("b"))
		s.drain(0)
		if step := s.afterNotice(); step != (Step{}) {
			t.Errorf("%s: the step is %+v, want to look again", why, step)
		}
		plan := s.Fleet.Preview(s.Fleet.Host("a"), []*clusterpb.RoomRecord{s.record})[0]
		if plan.GetAction() != roomdv1.DrainAction_DRAIN_ACTION_BLOCKED || !strings.Contains(plan.GetDetail(), why) {
			t.Errorf("%s: the preview is %v", why, plan)
		}
		s.restart("b")
		s.report = &clusterpb.Report{State: running, Epoch: 1}
		s.release()
		s.claim("b", 2)
	}
}

func TestAtTheDeadlineTheLossPolicyApplies(t *testing.T) {
	for policy, check := range map[roomdv1.LossPolicy]func(*scene){
		replace: func(s *scene) { s.claim("b", 2) },
		wait:    func(s *scene) { s.wantStuck("waiting for its host") },
		closeIt: func(s *scene) { s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST) },
	} {
		s := playing(t, policy, "b")
		s.finishes()
		s.drain(time.Hour)
		if step := s.afterNotice(); !step.Order.GetStop() {
			t.Fatalf("%v: want a stop, have %+v", policy, step)
		}
		s.reports(stopped)
		check(s)
	}
}

func TestTheNearerOfTwoDeadlinesIsAnnounced(t *testing.T) {
	s := playing(t, closeIt)
	s.finishes()
	s.drain(time.Hour)
	s.takeNotice()
	a := s.Fleet.Host("a")
	a.Status = &clusterpb.HostStatus{Shutdown: s.drainOf(bySignal, 2*time.Hour)}
	if step := s.plan(); step.Order != nil {
		t.Fatalf("a later deadline gave the order %v", step.Order)
	}
	a.Status.Shutdown = s.drainOf(bySignal, time.Minute)
	if notice := s.takeNotice(); notice.GetReason() != "shutdown" || notice.GetLeft().AsDuration() != time.Minute {
		t.Errorf("the notice is %v", notice)
	}
}

func TestUndrainCancelsTheNoticeOnce(t *testing.T) {
	s := playing(t, replace, "b")
	s.drain(time.Hour)
	s.takeNotice()
	s.Fleet.Host("a").Drained = nil
	if notice := s.takeNotice(); notice.GetAction() != roomdv1.NoticeAction_NOTICE_ACTION_CANCEL {
		t.Errorf("the notice is %v", notice)
	}
	if step := s.plan(); !step.Settled || step.Order != nil {
		t.Errorf("after the cancel the step is %+v", step)
	}
}

func TestANewSupervisorDoesNotRepeatTheNotice(t *testing.T) {
	s := playing(t, replace, "b")
	s.drain(time.Hour)
	s.takeNotice()
	s.pass(time.Second)
	s.planner, s.report.NoticeOver = NewPlanner("the next one"), true
	if step := s.plan(); !step.Order.GetRelease() {
		t.Errorf("want a release, have %+v", step)
	}
}

func TestFewRoomsMoveAtATime(t *testing.T) {
	for name, freeOne := range map[string]func(first *scene){
		"one arrives": func(first *scene) { first.reports(released); first.claim("b", 2) },
		"they stall":  func(first *scene) { first.pass(moveTimeout + time.Millisecond) },
	} {
		template := playing(t, replace, "b")
		template.drain(time.Hour)
		rooms := make([]scene, MaxMoving+1)
		for i := range rooms {
			rooms[i] = *template
			s := &rooms[i]
			s.record, s.report = proto.CloneOf(s.record), proto.CloneOf(s.report)
			s.record.Spec.Id = fmt.Sprint("room-", i)
			if step := s.afterNotice(); step.Queued != (i == MaxMoving) || step.Queued == step.Order.GetRelease() {
				t.Fatalf("room %d gets the step %+v", i, step)
			}
		}
		freeOne(&rooms[0])
		if step := rooms[MaxMoving].plan(); !step.Order.GetRelease() {
			t.Errorf("after %s, the last room gets the step %+v", name, step)
		}
	}
}

func TestADrainedRoomPrefersTheNewestBuild(t *testing.T) {
	s := playing(t, replace, "b", "c", "d", "e")
	s.builds("a", "one", -time.Hour)
	s.builds("b", "one", -time.Hour)
	s.builds("c", "two", -time.Minute)
	s.builds("d", "three", -2*time.Second)
	s.builds("e", "three", -time.Second)
	s.Fleet.Host("d").Rooms, s.Fleet.Host("e").Rooms = 50, 60
	s.release()
	s.claim("d", 2)
}

func TestWhenTheTargetFails(t *testing.T) {
	for name, c := range map[string]struct {
		fail    func(*scene)
		parking bool
		then    func(*scene)
	}{
		"it dies":           {fail: func(s *scene) { s.kill("b"); s.plan() }, then: func(s *scene) { s.claim("a", 3) }},
		"it cannot restore": {fail: func(s *scene) { s.reports(refused) }, then: func(s *scene) { s.claim("a", 3) }},
		"the source has gone too": {
			fail: func(s *scene) { s.reports(refused) }, parking: true, then: func(s *scene) { s.wantStuck("the cause") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := playing(t, replace, "b")
			s.builds("b", "two", 0)
			s.release()
			s.wantOn("b", 2)
			s.Fleet.Host("a").Status = &clusterpb.HostStatus{Parking: c.parking}
			c.fail(s)
			c.then(s)
		})
	}
}

func TestFailingDrains(t *testing.T) {
	silent := func(s *scene) { s.Fleet.Host("a").Contact = Silent }
	for name, c := range map[string]struct {
		trouble func(*scene)
		drained bool
	}{
		"healthy":                  {func(*scene) {}, false},
		"silent":                   {silent, true},
		"cannot write":             {func(s *scene) { s.Fleet.Host("a").Status = &clusterpb.HostStatus{CannotWrite: true} }, true},
		"silent, as is the other":  {func(s *scene) { silent(s); s.Fleet.Host("b").Contact = Silent }, false},
		"silent, with no lease":    {func(s *scene) { silent(s); s.Fleet.Host("a").Leased = false }, false},
		"silent, with no rooms":    {func(s *scene) { silent(s); s.Fleet.Host("a").Rooms = 0 }, false},
		"silent, after an outage":  {func(s *scene) { silent(s); s.Steady = false }, false},
		"silent, and being failed": {func(s *scene) { silent(s); s.Fleet.Host("a").Drained = s.drainOf(byFailing, 0) }, false},
	} {
		s := playing(t, replace, "b")
		c.trouble(s)
		for _, d := range []time.Duration{unhealthyFor - time.Millisecond, time.Millisecond} {
			if early := s.planner.FailingDrains(s.World); len(early) > 0 {
				t.Errorf("%s: too early, the changes are %v", name, early)
			}
			s.pass(d)
		}
		changes := s.planner.FailingDrains(s.World)
		if drained := changes[s.Fleet.Host("a")].GetCause() == byFailing; drained != c.drained || !drained && len(changes) > 0 {
			t.Errorf("%s: the changes are %v", name, changes)
		}
	}
}

func TestAHostThatRecoversLosesOnlyTheSupervisorsDrain(t *testing.T) {
	s := playing(t, replace, "b", "c")
	a := s.Fleet.Host("a")
	a.Drained, s.Fleet.Host("b").Drained = s.drainOf(byFailing, time.Second), s.drainOf(byOperator, time.Second)
	changes := s.planner.FailingDrains(s.World)
	if record, changed := changes[a]; !changed || record != nil || len(changes) != 1 {
		t.Errorf("the changes are %v, want only that a's drain ends", changes)
	}
}

func TestOneFailedRestoreDoesNotBarTheOnlyBuild(t *testing.T) {
	s := playing(t, closeIt, "b")
	s.release()
	s.report = &clusterpb.Report{State: refused, Epoch: 2, Cause: "it hung", GameFailed: true}
	if s.plan(); s.record.GetHost().GetName() == "" {
		t.Errorf("the room has no host: %v", s.record)
	}
}

func TestANearerDeadlineShortensATransfersNotice(t *testing.T) {
	s := playing(t, replace, "b")
	s.record.Spec.Type.Notice = durationpb.New(2 * time.Minute)
	s.drain(time.Hour)
	s.takeNotice()
	s.Fleet.Host("a").Status = &clusterpb.HostStatus{Shutdown: s.drainOf(bySignal, 20*time.Second)}
	if notice := s.takeNotice(); notice.GetLeft().AsDuration() != 10*time.Second {
		t.Errorf("the notice is %v", notice)
	}
}

func TestAHostThatCannotWriteIsNotOrderedToRelease(t *testing.T) {
	s := playing(t, replace, "b")
	s.drain(time.Hour)
	s.Fleet.Host("a").Status = &clusterpb.HostStatus{CannotWrite: true}
	if step := s.afterNotice(); step.Order != nil {
		t.Errorf("it gets the order %v", step.Order)
	}
	s.Fleet.Host("a").Status = nil
	if step := s.plan(); !step.Order.GetRelease() {
		t.Errorf("once it can write, the step is %+v", step)
	}
}

func TestARoomThatDidNotFinishPrefersTheNewBuild(t *testing.T) {
	s := playing(t, replace, "b", "c")
	s.builds("c", "two", 0)
	s.Fleet.Host("c").Rooms = 50
	s.finishes()
	s.drain(0)
	s.afterNotice()
	s.reports(stopped)
	s.claim("c", 2)
}

func TestARoomThatLeavesTheNewBuildIsNotSentToTheOld(t *testing.T) {
	s := playing(t, replace, "b", "c")
	s.builds("a", "two", -time.Minute)
	s.builds("b", "one", -time.Hour)
	s.builds("c", "two", -time.Second)
	s.Fleet.Host("b").Rooms = 50
	s.release()
	s.claim("c", 2)
}
