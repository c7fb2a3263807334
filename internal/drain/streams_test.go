package drain

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The room of a scene is in stream 1.
func (s *scene) findsSick(stream uint32, hosts ...string) {
	for _, name := range hosts {
		s.Fleet.Host(name).Status = &clusterpb.HostStatus{SickStreams: []uint32{stream}}
	}
}

func TestASickStreamDrainsOnlyAHostThatIsAloneInThat(t *testing.T) {
	for name, c := range map[string]struct {
		hosts      []string
		supervisor []uint32
		drained    bool
	}{
		"only this host":                 {[]string{"a"}, nil, true},
		"the supervisor too":             {[]string{"a"}, []uint32{1}, false},
		"the supervisor, another stream": {[]string{"a"}, []uint32{2}, true},
		"every host":                     {[]string{"a", "b"}, nil, false},
	} {
		s := playing(t, replace, "b")
		s.findsSick(1, c.hosts...)
		s.SickStreams = c.supervisor
		s.planner.FailingDrains(s.World)
		s.pass(unhealthyFor)
		if changes := s.planner.FailingDrains(s.World); (len(changes) > 0) != c.drained {
			t.Errorf("%s: the changes are %v", name, changes)
		}
	}
}

func TestARoomOfASickStreamIsNotReleasedAndGivesUpItsTurn(t *testing.T) {
	for name, sicken := range map[string]func(*scene, uint32){
		"to its host":       func(s *scene, stream uint32) { s.findsSick(stream, "a") },
		"to the supervisor": func(s *scene, stream uint32) { s.SickStreams = []uint32{stream} },
	} {
		s := playing(t, replace, "b")
		s.drain(time.Hour)
		if sicken(s, 2); !s.afterNotice().Order.GetRelease() || len(s.planner.moving) != 1 {
			t.Errorf("another stream that is sick %s holds the room up", name)
		}
		if sicken(s, 1); s.plan().Order != nil || len(s.planner.moving) != 0 {
			t.Errorf("with its stream sick %s, the step is %+v and the moves are %v", name, s.plan(), s.planner.moving)
		}
	}
}

func TestARoomGoesToAHostThatCanWriteToItsStream(t *testing.T) {
	s := playing(t, replace, "b", "c")
	s.Fleet.Host("c").Rooms = 50
	s.findsSick(1, "b")
	s.kill("a")
	s.plan()
	s.claim("c", 2)
}

func TestARoomsTimersStandStillWhileItsStreamIsSick(t *testing.T) {
	s := playing(t, wait, "b")
	s.kill("a")
	s.plan()
	for _, span := range []struct {
		sick   uint32
		length time.Duration
	}{{2, time.Minute}, {1, time.Hour}, {2, time.Minute - time.Second}} {
		s.SickStreams = []uint32{span.sick}
		s.pass(span.length)
		s.plan()
		s.wantStuck("waiting for its host")
	}
	s.pass(time.Second)
	s.plan()
	s.wantTombstone(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST)
}

func TestARoomThatCannotBeClaimedSaysThatItsStreamIsSick(t *testing.T) {
	s := playing(t, replace, "b")
	s.kill("a")
	s.plan()
	for sick := uint32(2); sick > 0; sick-- {
		s.SickStreams = []uint32{sick}
		if s.reports(clusterpb.ReportState_REPORT_STATE_CLAIMING); (s.record.GetDetail() == streamSickDetail) != (sick == 1) {
			t.Errorf("with stream %d sick, the record is %v", sick, s.record)
		}
	}
	s.report = nil
	s.claim("b", 2)
}

func TestTimeSpentClaimingInASickStreamDoesNotCloseARoom(t *testing.T) {
	s := playing(t, replace, "b", "c")
	s.kill("a")
	s.plan()
	owner := s.record.GetHost().GetName()
	s.SickStreams = []uint32{1}
	s.pass(time.Hour)
	s.reports(clusterpb.ReportState_REPORT_STATE_CLAIMING)
	s.SickStreams = nil
	s.kill(owner)
	if s.plan(); s.record.GetClosing() != nil || s.record.GetHost().GetName() == owner {
		t.Errorf("the record is %v", s.record)
	}
}
