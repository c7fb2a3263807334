package drain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (s *scene) deployment() *clusterpb.Deployment { return s.Fleet[0].Deployed["game"] }

// setDeployment also has every host with Node start all of the builds.
func (s *scene) setDeployment(d *clusterpb.Deployment) {
	for _, host := range s.Fleet {
		host.Deployed, host.Status = deployment.All{"game": d}, new(clusterpb.HostStatus)
		for _, build := range d.GetBuilds() {
			host.Status.Builds = append(host.Status.Builds, &clusterpb.BuildStatus{Id: build.GetId()})
		}
	}
}

// deploy deploys a build that writes a version, and reads all before it.
func (s *scene) deploy(id string, version uint32) {
	s.pass(time.Second)
	game := &roomdv1.Game{Name: "game", Schema: &roomdv1.Schema{Version: version}, OldestVersion: 1, NewestVersion: version}
	s.setDeployment(deployment.Deploy(s.deployment(), &clusterpb.DeployedBuild{Id: id, Game: game}, s.Now))
}

// move takes the room through a deploy's notice and release.
func (s *scene) move() {
	s.Helper()
	if step := s.afterNotice(); !step.Order.GetRelease() {
		s.Fatalf("want a release, have %+v", step)
	}
	s.reports(released)
}

func (s *scene) claimOn(build string) {
	s.Helper()
	if order := s.plan().Order; order.GetClaim() == nil || order.GetBuild() != build {
		s.Fatalf("want a claim on build %q, have %v for %v", build, order, s.record)
	}
	s.claim(s.record.GetHost().GetName(), s.record.GetEpoch())
}

func (s *scene) wantLeftAlone() {
	s.Helper()
	if step := s.plan(); step != (Step{Settled: true}) {
		s.Fatalf("want nothing done, have %+v", step)
	}
}

// deployed gives a room that has come from host a's Go game to the build "old", and has run there for a minute.
func deployed(t *testing.T, others ...string) *scene {
	s := playing(t, replace, others...)
	for _, host := range s.Fleet {
		host.Record.Node = "24.0.0"
	}
	s.deploy("old", 1)
	s.move()
	s.claimOn("old")
	s.pass(time.Minute)
	return s
}

func (s *scene) rollout() *roomdv1.Rollout {
	return s.Fleet.Rollout(s.deployment(), []*clusterpb.RoomRecord{s.record})
}

func (s *scene) stopped(others ...*clusterpb.RoomRecord) *clusterpb.Deployment {
	return s.Fleet.Stopped(s.Now, s.deployment(), append(others, s.record))
}

func TestADeployMovesARoomOnAFullHostOfItsOwn(t *testing.T) {
	s := deployed(t)
	s.Fleet[0].Record.MaxRooms = 1
	s.deploy("new", 2)
	if got := s.rollout(); got.GetMoving() != 1 {
		t.Fatalf("the rollout is %v", got)
	}
	want := &roomdv1.Notice{Action: roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER, Reason: "deploy", Left: s.record.GetSpec().GetType().GetNotice()}
	if got := s.takeNotice(); !proto.Equal(got, want) {
		t.Errorf("the notice is %v", got)
	}
	s.report.NoticeId = 0
	s.move()
	s.claimOn("new")
	s.wantLeftAlone()
	if s.record.GetSchema().GetVersion() != 2 || !proto.Equal(s.rollout(), new(roomdv1.Rollout)) {
		t.Errorf("the record is %v, and the rollout %v", s.record, s.rollout())
	}
}

func TestARoomWaitsUntilAHostHasStartedTheBuild(t *testing.T) {
	s := deployed(t, "b")
	s.deploy("new", 1)
	a, b := s.Fleet[0], s.Fleet[1]
	started := b.Status
	a.Status, b.Status, b.Rooms = nil, nil, 50
	if step := s.afterNotice(); step.Order != nil {
		t.Fatalf("with no host ready, the order is %v", step.Order)
	}
	b.Status = started
	if !s.plan().Order.GetRelease() {
		t.Fatal("the room is not released")
	}
	s.reports(released)
	s.wantOn("b", 3)
}

func TestOnlyHostsThatCanRunABuildGetItsRooms(t *testing.T) {
	for why, spoil := range map[string]func(*Host){
		"install Node": func(h *Host) { h.Record.Node, h.Record.NodeProblem = "", "install Node" },
		"it threw":     func(h *Host) { h.Status.Builds[0].Error = "it threw" },
	} {
		s := deployed(t, "b")
		owner := s.record.GetHost().GetName()
		for _, host := range s.Fleet {
			spoil(host)
		}
		s.kill(owner)
		s.plan()
		s.wantStuck(why)
	}
}

func TestAClaimThatWaitsForABuildWhichDoesNotStartGoesElsewhere(t *testing.T) {
	s := deployed(t, "b")
	s.deploy("new", 1)
	s.move()
	first := s.Fleet.Host(s.record.GetHost().GetName())
	first.Status.Builds[0].Error = "NATS does not answer"
	s.reports(clusterpb.ReportState_REPORT_STATE_CLAIMING)
	if s.record.GetHost().GetName() == first.Name() || len(s.record.GetBarred()) > 0 {
		t.Fatalf("the record is %v", s.record)
	}
	s.claimOn("new")
}

func TestARoomThatFinishesStaysOnItsBuildThroughAFailover(t *testing.T) {
	s := deployed(t, "b")
	s.finishes()
	s.deploy("new", 1)
	s.wantLeftAlone()
	s.kill(s.record.GetHost().GetName())
	s.plan()
	s.claimOn("old")
	if got := s.rollout(); got.GetFinishing() != 1 {
		t.Errorf("the rollout is %v", got)
	}
	s.deployment().AtOnce = true
	s.move()
	s.claimOn("new")
}

func TestABuildThatCannotReadARoomLeavesItPlaying(t *testing.T) {
	s := deployed(t)
	s.deploy("new", 2)
	deployment.Current(s.deployment()).Game.OldestVersion = 2
	s.wantLeftAlone()
	if got := s.rollout(); got.GetBlocked() != 1 || !strings.Contains(got.GetBlockedRooms()[0].GetDetail(), "reads versions 2 to 2") {
		t.Errorf("the rollout is %v", got)
	}
}

func TestARoomThatTheNewBuildRefusesGoesBackAndStopsIt(t *testing.T) {
	for _, threw := range []bool{false, true} {
		s := deployed(t)
		s.deploy("new", 1)
		s.move()
		s.report = &clusterpb.Report{State: refused, Epoch: s.record.GetEpoch(), Cause: "the cause", GameFailed: threw}
		s.plan()
		s.claimOn("old")
		s.wantLeftAlone()
		next := s.stopped()
		if deployment.Current(next).GetId() != "old" || !strings.Contains(next.GetBuilds()[0].GetStopped(), "room room: the cause") {
			t.Errorf("the deployment becomes %v", next)
		}
	}
}

func TestWhenAFailureStopsABuild(t *testing.T) {
	healthy := func(s *scene, n int, build string) (rooms []*clusterpb.RoomRecord) {
		for range n {
			rooms = append(rooms, &clusterpb.RoomRecord{Spec: s.record.GetSpec(), Schema: s.record.GetSchema(), Build: build, LastBuild: build})
		}
		return rooms
	}
	for name, c := range map[string]struct {
		after         time.Duration
		arrived, left int
		stops         bool
	}{
		"its only room":                 {stops: true},
		"one room in ten":               {arrived: 9, left: 100, stops: true},
		"one room in eleven":            {arrived: 10, left: 100},
		"long after the rollout":        {after: time.Hour},
		"late, in a rollout that lasts": {after: time.Hour, left: 1, stops: true},
	} {
		s := deployed(t)
		s.deploy("new", 1)
		s.move()
		s.claimOn("new")
		if s.stopped() != nil {
			t.Fatal("a build with no failure is stopped")
		}
		s.pass(c.after)
		s.reports(failed)
		if !s.plan().Order.GetSuspect() {
			t.Errorf("%s: the room that failed is to run among the others", name)
		}
		next := s.stopped(append(healthy(s, c.arrived, "new"), healthy(s, c.left, "old")...)...)
		if (next != nil) != c.stops {
			t.Errorf("%s: the deployment becomes %v", name, next)
		}
	}
}

func TestARoomThatWasFailingIsCuredByADeployAndDoesNotStopOne(t *testing.T) {
	s := deployed(t)
	for range maxFailures - 1 {
		s.reports(failed)
		s.claimOn("old")
	}
	s.reports(failed)
	s.wantStuck("keeps failing")
	s.deploy("new", 1)
	s.plan()
	s.claimOn("new")
	s.reports(failed)
	s.claimOn("new")
	if next := s.stopped(); next != nil {
		t.Errorf("the deployment becomes %v", next)
	}
}

func TestAFewRoomsMoveFirst(t *testing.T) {
	template := deployed(t)
	template.deploy("new", 1)
	rooms := make([]scene, firstRooms+1)
	for i := range rooms {
		rooms[i] = *template
		s := &rooms[i]
		s.record, s.report = proto.CloneOf(s.record), proto.CloneOf(s.report)
		s.record.Spec.Id = fmt.Sprint("room-", i)
		if i < firstRooms {
			s.move()
			s.claimOn("new")
		} else if step := s.afterNotice(); !step.Queued {
			t.Fatalf("the last room gets the step %+v", step)
		}
	}
	last := &rooms[firstRooms]
	last.pass(FirstRoomsTime)
	status := last.Fleet[0].buildStatus("new")
	status.InDoubt = true
	if step := last.plan(); !step.Queued || !last.rollout().GetInDoubt() {
		t.Errorf("just after a crash, the last room gets the step %+v, in the rollout %v", step, last.rollout())
	}
	status.InDoubt = false
	if step := last.plan(); !step.Order.GetRelease() {
		t.Errorf("after the wait, the last room gets the step %+v", step)
	}
}

func TestARollbackCancelsTheNoticeOfARoomThatHasNotMoved(t *testing.T) {
	s := deployed(t)
	s.deploy("new", 1)
	s.takeNotice()
	s.setDeployment(deployment.RollBack(s.deployment(), "old", "", s.Now))
	if notice := s.takeNotice(); notice.GetAction() != roomdv1.NoticeAction_NOTICE_ACTION_CANCEL {
		t.Errorf("the notice is %v", notice)
	}
}

func TestHostsAreArrivingUntilEachIsDialledAndHasTriedItsBuild(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Host)
		want   bool
	}{
		"ready":                    {func(*Host) {}, false},
		"being dialled":            {func(h *Host) { h.Contact = Dialing }, true},
		"of an earlier run":        {func(h *Host) { h.Contact, h.Leased = Dialing, false }, false},
		"silent":                   {func(h *Host) { h.Contact, h.Status = Silent, nil }, false},
		"starting its build":       {func(h *Host) { h.Status.Builds = nil }, true},
		"failing to start it":      {func(h *Host) { h.Status.Builds[0].Error = "no" }, false},
		"with no Node to start it": {func(h *Host) { h.Status.Builds, h.Record.Node = nil, "" }, false},
	} {
		s := deployed(t, "b")
		if c.change(s.Fleet[1]); s.Fleet.Arriving() != c.want {
			t.Errorf("with a host that is %s, want %t", name, c.want)
		}
	}
}
