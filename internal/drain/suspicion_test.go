package drain

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const ms = time.Millisecond

func ticking(t *testing.T, others ...string) *scene {
	s := playing(t, replace, others...)
	s.record.Spec.Type.TickRate = 30
	return s
}

// silent has these hosts go unheard for a time by two routers, while the others answer.
func (s *scene) silent(d time.Duration, names ...string) {
	s.pass(d)
	heard := &clusterpb.RoutersHeard{Routers: []*clusterpb.Hearing{{Router: "me"}, {Router: "other"}}}
	for _, h := range s.Fleet {
		h.Status, h.Routers, h.RoutersAt = new(clusterpb.HostStatus), heard, s.Now
		h.HeardAt, h.Silence = s.Now, 0
	}
	for _, name := range names {
		h := s.Fleet.Host(name)
		h.HeardAt, h.Silence = s.Now.Add(-d), d
		for _, router := range heard.Routers {
			router.Silences = append(router.Silences, &clusterpb.Silence{Incarnation: h.incarnation(), Ms: uint32(d.Milliseconds())})
		}
	}
}

func (s *scene) suspect() Step {
	s.planner.Suspect(s.World)
	return s.plan()
}

func TestASilentHostLosesARoomAtFailoverAfter(t *testing.T) {
	s := ticking(t, "b")
	if s.silent(740*ms, "a"); s.suspect().Settled {
		t.Error("the room would not be planned again")
	}
	s.wantOn("a", 1)
	s.silent(750*ms, "a")
	s.suspect()
	s.claim("b", 2)
}

func TestWhatKeepsARoomOnASilentHost(t *testing.T) {
	other := func(s *scene) *clusterpb.Hearing { return s.Fleet.Host("b").Routers.Routers[1] }
	for name, change := range map[string]func(*scene){
		"it does not tick":              func(s *scene) { s.record.Spec.Type.TickRate = 0 },
		"it would close":                func(s *scene) { s.record.Spec.Type.OnLoss = closeIt },
		"it would wait":                 func(s *scene) { s.record.Spec.Type.OnLoss = wait },
		"it has been asked to close":    func(s *scene) { s.record.Closing = new(roomdv1.Ending) },
		"its lifetime is over":          func(s *scene) { s.record.Spec.Type.MaxLifetime = durationpb.New(time.Second) },
		"its type is more patient":      func(s *scene) { s.record.Spec.Type.FailoverAfter = durationpb.New(2 * time.Second) },
		"its resumes are backing off":   func(s *scene) { s.record.QuickDeaths = backOffFrom },
		"it would begin to back off":    func(s *scene) { s.record.QuickDeaths, s.record.OwnedAt = backOffFrom-1, timestamppb.New(s.Now) },
		"another router hears the host": func(s *scene) { other(s).Silences = nil },
		"another router heard it later": func(s *scene) { other(s).Silences[0].Ms = 500 },
		"this router never heard it":    func(s *scene) { s.Fleet.Host("a").Status = nil },
		"no host tells of the routers":  func(s *scene) { s.Fleet.Host("b").Routers = nil },
		"that word is old":              func(s *scene) { s.Fleet.Host("b").HeardAt = s.Now.Add(-SilentFrom) },
		"the other host is full":        func(s *scene) { s.Fleet.Host("b").Rooms = 100 },
		"the other host cannot write":   func(s *scene) { s.Fleet.Host("b").Status.CannotWrite = true },
		"most hosts are silent":         func(s *scene) { s.Fleet = append(s.Fleet, newHost("c")); s.silent(time.Second, "a", "c") },
		"the only able host is silent too": func(s *scene) {
			s.Fleet = append(s.Fleet, newHost("c"), newHost("d"))
			s.Fleet.Host("c").Rooms, s.Fleet.Host("d").Rooms = 100, 100
			s.silent(time.Second, "a", "b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := ticking(t, "b")
			s.T = t
			s.silent(time.Second, "a")
			change(s)
			s.suspect()
			s.wantOn("a", 1)
		})
	}
}

func TestRoomsOfALostMachineAvoidItsOtherHost(t *testing.T) {
	s := ticking(t, "b", "c", "d")
	s.Fleet.Host("c").Rooms, s.Fleet.Host("d").Rooms = 50, 60
	s.silent(time.Second, "a", "b")
	s.suspect()
	s.wantOn("c", 2)
}

func TestOneEarlyFailoverDoesNotSetOffTheNext(t *testing.T) {
	s := ticking(t, "b", "c")
	s.silent(time.Second, "a")
	s.suspect()
	s.claim("b", 2)
	s.kill("a")
	s.report = &clusterpb.Report{State: running, Epoch: 2}
	s.pass(time.Second)
	s.silent(2*time.Second, "b")
	s.suspect()
	s.wantOn("b", 2)

	s.silent(calmFor)
	s.silent(time.Second, "b")
	s.suspect()
	s.wantOn("c", 3)
}

func TestAHostThatWasAliveGetsLongerUntilItIsForgiven(t *testing.T) {
	s := ticking(t, "b")
	onA := s.record
	moves := func(silence time.Duration) bool {
		s.record, s.report = onA, &clusterpb.Report{State: running, Epoch: 1}
		s.silent(silence, "a")
		s.suspect()
		moved := s.record.GetEpoch() == 2
		s.silent(calmFor)
		if alive := s.planner.Suspect(s.World); moved != (len(alive) == 1) {
			t.Errorf("moved is %t, and %d hosts turned out alive", moved, len(alive))
		}
		return moved
	}
	if !moves(750*ms) || moves(1400*ms) || !moves(1500*ms) || moves(2900*ms) {
		t.Error("the host's time does not double with each wrong guess")
	}
	if s.pass(forgiveAfter); !moves(750 * ms) {
		t.Error("the host is never forgiven")
	}
}

func TestOnlyARouterThatHearsHalfOfTheHostsDeposesAnother(t *testing.T) {
	s := ticking(t, "b", "c", "d")
	for _, c := range []struct {
		router      string
		silent      []string
		rival, want bool
	}{
		{"other", nil, false, false},
		{"gone", []string{"a"}, true, true},
		{"gone", []string{"a", "b"}, false, true},
		{"gone", []string{"a", "b"}, true, false},
		{"gone", []string{"a", "b", "c"}, false, false},
	} {
		if s.silent(time.Second, c.silent...); s.Fleet.Unheard(s.Now, c.router, c.rival) != c.want {
			t.Errorf("%+v is wrong", c)
		}
	}
}

func TestARouterOfTheLastReleaseMayBeTheSupervisor(t *testing.T) {
	s := ticking(t, "b")
	s.silent(time.Second)
	s.Fleet.Host("b").Routers.Routers[1].Router = "" // it tells hosts no name
	if s.Fleet.Unheard(s.Now, "other", false) {
		t.Error("it would be deposed")
	}
}

func TestASilenceThatMovesNothingDoesNotStartTheEmptyTimeout(t *testing.T) {
	s := ticking(t, "b")
	s.Fleet.Host("a").Contact, s.Fleet.Host("b").Rooms, s.report = Silent, 100, nil
	s.silent(2*time.Second, "a")
	s.suspect()
	s.silent(s.record.Spec.Type.GetEmptyTimeout().AsDuration()+awaitedLag, "a")
	s.kill("a")
	s.Fleet.Host("b").Rooms = 0
	s.suspect()
	s.wantOn("b", 2)
}

func TestAClaimSaysWhetherTheLogWasSmall(t *testing.T) {
	for _, small := range []bool{true, false} {
		s := playing(t, replace, "b")
		for _, reported := range []bool{!small, small} {
			s.report = &clusterpb.Report{State: running, Epoch: 1, SmallLog: reported}
			s.plan()
		}
		s.kill("a")
		if s.plan(); s.plan().Order.GetSmallLog() != small {
			t.Errorf("the claim of a log with small %t says otherwise", small)
		}
	}
}

func TestAnUnreachableHostIsDrainedOfRoomsThatItHasLostAlready(t *testing.T) {
	s := ticking(t, "b")
	s.silent(time.Second, "a")
	s.suspect()
	a := s.Fleet.Host("a")
	a.Contact = Silent
	s.planner.FailingDrains(s.World)
	if s.pass(unhealthyFor); a.Rooms != 0 || s.planner.FailingDrains(s.World)[a] == nil {
		t.Errorf("it has %d rooms, and is left running", a.Rooms)
	}
}

func TestHostsThatRefuseARouterCountAgainstItsMajority(t *testing.T) {
	s := ticking(t, "b", "c")
	s.silent(time.Second)
	s.Fleet.Host("a").Contact, s.Fleet.Host("b").Contact = Refused, Refused
	if s.Fleet.Unheard(s.Now, "gone", false) {
		t.Error("a router that one of three hosts answers may depose another")
	}
}
