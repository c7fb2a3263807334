package client

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

func TestALinkThatLosesNothingCausesNoCorrection(t *testing.T) {
	for seed, jitter := range []time.Duration{0, 10 * time.Millisecond, 25 * time.Millisecond, 60 * time.Millisecond} {
		inSpace(t, jitter.String(), uint64(seed), func(t *testing.T, s *space) {
			p := s.pilot("ann", jitter)
			s.warmUp(p)
			s.run(20 * time.Second)
			within(t, "the corrections", p.me.Corrections(), 0, 0)
			within(t, "the steps in 400 ticks", s.steps["ann"], 396, 400)
			within(t, "the unconfirmed steps", p.me.Pending(), 3, 6+int(2*jitter/tick))
			within(t, "the delay", p.others.Delay(), tick+jitter, tick+2*jitter+10*time.Millisecond)
			within(t, "the clock's error", p.Now()-s.roomTime, -2*jitter, tick+jitter)
			strides(t, "the ship", p.ships, shipX, 0.7*shipSpeed*frameShare, 1.06*shipSpeed*frameShare)
			strides(t, "the rock", p.rocks, rockX, 0, 1.11*rockSpeed*frameShare)
			for i, r := range p.rocks[1:] {
				within(t, "the rock's turn", math.Remainder(r.Angle-p.rocks[i].Angle, 2*math.Pi), -1e-9, 0.4)
			}
			if jitter <= 25*time.Millisecond { // More is beyond the window.
				within(t, "the number of rewinds", len(s.misses), 396, 400)
				for _, miss := range s.misses {
					within(t, "the distance from the drawn rock to the rewound one", miss, 0, 1e-6)
				}
			}
		})
	}
}

func TestAStepShowsBeforeTheRoomHasIt(t *testing.T) {
	inSpace(t, "from rest", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		x := s.rest(p)
		p.dx = 1
		s.run(tick + 20*time.Millisecond)
		within(t, "the way that the ship has come", last(p.ships).X-x, 0.1, shipSpeed*0.07)
	})
}

func TestSendingFasterGivesNoSpeed(t *testing.T) {
	inSpace(t, "three steps a frame", 1, func(t *testing.T, s *space) {
		p, cheat := s.pilot("ann", 0), s.join("bob", roundTrip, 0)
		cheat.frame = func() {
			for range 3 {
				must(cheat.Input("move", thrust{DX: 1}))
			}
		}
		s.warmUp(p)
		s.run(5 * time.Second)
		within(t, "the cheat's steps in 100 ticks", s.steps["bob"], 100, 100)
		within(t, "the honest player's", s.steps["ann"], 99, 100)
	})
}

func TestPredictionConvergesAfterAResume(t *testing.T) {
	for seed := range uint64(6) {
		transfer := seed%2 == 0
		inSpace(t, fmt.Sprint("transfer ", transfer, " seed ", seed), seed, func(t *testing.T, s *space) {
			p := s.pilot("ann", 20*time.Millisecond)
			s.warmUp(p)
			s.run(time.Duration(s.random.Int64N(int64(time.Second))))
			s.lose(transfer, time.Second)
			stood, ahead := p.Now(), last(p.ships).X
			s.run(20 * time.Millisecond)
			within(t, "the clock's advance while the session recovers", p.Now()-stood, 0, 0)
			s.until(func() bool { return p.View().Epoch == 2 })
			var resumed ship
			entity, _ := p.View().Get("ship/ann")
			s.check(entity.Decode(&resumed))
			// A transfer loses only the steps that were on their way, and a failover also those since the snapshot.
			lost, most := ahead-resumed.X, 8*shipSpeed*tick.Seconds()
			if !transfer {
				most += shipSpeed
			}
			within(t, "what was lost", lost, 1, most)
			s.run(3 * time.Second)
			strides(t, "the ship", p.ships, shipX, -lost/5, 1.06*shipSpeed*frameShare)
			if transfer {
				strides(t, "the rock", p.rocks, rockX, 0, 2*rockSpeed*tick.Seconds())
			} else {
				strides(t, "the rock", p.rocks, rockX, -rockSpeed, 2*rockSpeed*tick.Seconds())
			}
			within(t, "the ship's way since", s.rest(p)-resumed.X, 2.8*shipSpeed, 3.2*shipSpeed)
			within(t, "the corrections", p.me.Corrections(), 1, 1)
			within(t, "the snaps", p.me.Snaps(), 0, 0)
			within(t, "the distance from the drawn rock to the rewound one", last(s.misses), 0, 1e-6)
		})
	}
}

func TestStepsThatReachTheNextHostCauseNoStringOfCorrections(t *testing.T) {
	for name, c := range map[string]struct{ pause, ping time.Duration }{
		"a quick transfer":    {20 * time.Millisecond, 400 * time.Millisecond},
		"a ping that is low":  {20 * time.Millisecond, time.Millisecond},
		"a ping that is high": {2 * time.Second, 9 * time.Second},
	} {
		inSpace(t, name, 1, func(t *testing.T, s *space) {
			p := s.pilot("ann", 10*time.Millisecond)
			p.up.delay, p.down.delay = 200*time.Millisecond, 200*time.Millisecond
			s.warmUp(p)
			s.warmUp(p)
			if c.pause > time.Second {
				s.room = nil
				s.run(c.pause)
			}
			s.lose(s.room != nil, c.pause)
			s.until(func() bool {
				p.core.rtt = c.ping
				return p.View().Epoch == 2
			})
			s.run(3 * time.Second)
			within(t, "the corrections", p.me.Corrections(), 1, 2)
			within(t, "the unconfirmed steps", p.me.Pending(), 8, 12)
			s.rest(p)
		})
	}
}

func TestAPredictorTakesOverTheStepsOfTheLast(t *testing.T) {
	inSpace(t, "in the same epoch", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		p.me.Stop()
		p.me = must(Predict(p.Session, p.options()))
		s.run(2 * time.Second)
		strides(t, "the ship", p.ships, shipX, 0, 2*shipSpeed*tick.Seconds())
		within(t, "the corrections", p.me.Corrections(), 0, 0)

		p.me.Stop()
		p.frame = nil
		s.lose(true, time.Second)
		s.until(func() bool { return p.View().Epoch == 2 })
		within(t, "the steps taken over after a resume", must(Predict(p.Session, p.options())).Pending(), 0, 0)
	})
}

func TestARoomThatDoesNotShowItsQuietTicksKeepsThePaceAndTheClocks(t *testing.T) {
	inSpace(t, "durability seen", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		p.up.stalledUntil = time.Now().Add(350 * time.Millisecond)
		for range 8 {
			s.frozen = true
			s.run(9 * tick)
			s.frozen = false
			s.run(tick)
		}
		within(t, "the unconfirmed steps after a burst", p.me.Pending(), 3, 6)
		s.frozen = true
		s.run(3 * time.Second)
		within(t, "the clock's error", p.Now()-s.roomTime, 0, tick)
		s.frozen = false
		s.run(300 * time.Millisecond)
		within(t, "the delay", p.others.Delay(), tick, tick+12*time.Millisecond)
		within(t, "the frame's age in ticks", float64(p.View().Tick)-p.others.Frame().Tick, 0, 2)
	}, func(t *room.Type) { t.Durability = room.DurabilitySeen })
}

func TestAClientCannotStretchTheRewind(t *testing.T) {
	// The rock that the game holds in a turn is that of the tick before.
	window := rockSpeed * (rewind - tick).Seconds()
	for name, c := range map[string]struct {
		stamp       func(seq uint32, honest float64) float64
		least, most float64
	}{
		"long ago":     {func(uint32, float64) float64 { return 1 }, window, window},
		"the future":   {func(uint32, float64) float64 { return 1e18 }, 0, 0},
		"not a number": {func(uint32, float64) float64 { return math.NaN() }, 0, 0},
		"back and forth": {func(seq uint32, honest float64) float64 {
			return max(1, honest-float64(seq%2)*100)
		}, 1, window},
	} {
		inSpace(t, name, 1, func(t *testing.T, s *space) {
			p := s.pilot("ann", 0)
			p.tamper = func(input *roomdv1.Input) { input.SeenTick = c.stamp(input.GetSeq(), input.GetSeenTick()) }
			s.warmUp(p)
			s.run(time.Second)
			within(t, "the number of rewinds", len(s.rewinds), 19, 20)
			for _, by := range s.rewinds {
				within(t, "the rewind", by, c.least-1e-6, c.most+1e-6)
			}
		})
	}
}

func TestWhatTheGameDoesByItself(t *testing.T) {
	push := func(by float64) func(*room.Room) {
		return func(r *room.Room) {
			own, _ := ships.Get(r, "ship/ann")
			own.Y += by
		}
	}
	y := func(s ship) float64 { return s.Y }
	inSpace(t, "a push glides, and a teleport snaps", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		s.meddle = push(50)
		s.run(2 * time.Second)
		strides(t, "the ship", p.ships, y, 0, 8)
		s.meddle = push(5000)
		s.until(func() bool { return last(p.ships).Y > 51 })
		within(t, "the ship's place", last(p.ships).Y, 5050, 5050)
		within(t, "the corrections", p.me.Corrections(), 2, 2)
		within(t, "the snaps", p.me.Snaps(), 1, 1)
	})
	inSpace(t, "a respawn is no correction", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		s.meddle = func(r *room.Room) {
			ships.Remove(r, "ship/ann")
			ships.Spawn(r, "ship/ann", ship{Owner: "ann", Y: 70, Burns: []int{0}})
		}
		s.until(func() bool { return last(p.ships).Y > 0 })
		within(t, "the ship's place", last(p.ships).Y, 70, 70)
		within(t, "the corrections", p.me.Corrections(), 0, 0)
	})
	inSpace(t, "a change to what a step changes is a correction", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		s.meddle = func(r *room.Room) {
			own, _ := ships.Get(r, "ship/ann")
			own.Burns[0] = 0
		}
		s.run(time.Second)
		within(t, "the corrections", p.me.Corrections(), 1, 1)
	})
	for name, meddle := range map[string]func(*room.Room){
		"a far move": func(r *room.Room) {
			moved, _ := rocks.Get(r, "rock")
			moved.X -= 600
		},
		"an id that is spawned again": func(r *room.Room) {
			old, _ := rocks.Get(r, "rock")
			next := rock{X: old.X - 100}
			rocks.Remove(r, "rock")
			rocks.Spawn(r, "rock", next)
		},
	} {
		inSpace(t, name+" is not blended", 1, func(t *testing.T, s *space) {
			p := s.pilot("ann", 0)
			s.warmUp(p)
			s.meddle = meddle
			s.run(time.Second)
			back := 0
			for i, r := range p.rocks[1:] {
				if r.X < p.rocks[i].X {
					back++
				}
			}
			within(t, "the frames in which the rock went back", back, 1, 1)
		})
	}
}

func TestMotionOutlastsAStall(t *testing.T) {
	inSpace(t, "of the link", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		p.up.stalledUntil = time.Now().Add(3 * time.Second)
		s.run(2 * time.Second)
		within(t, "the unconfirmed steps", p.me.Pending(), 20, 20)
		s.run(10 * time.Second)
		within(t, "the unconfirmed steps", p.me.Pending(), 3, 6)
		s.rest(p)
	})
	inSpace(t, "of the game loop", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		frame := p.frame
		p.frame = nil
		s.run(10 * time.Second)
		within(t, "the updates held", len(p.others.updates.arrivals), 40, 41)
		frame()
		within(t, "the frame's age in ticks", float64(p.View().Tick)-p.others.Frame().Tick, 0, 2)
		within(t, "the steps sent at once", p.me.Pending(), 1, 1)
		within(t, "the corrections", p.me.Corrections(), 0, 0)
	})
}

func TestMotionRefusesWhatCannotWork(t *testing.T) {
	inSpace(t, "options", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.warmUp(p)
		refused := func(err error, want string) {
			if t.Helper(); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		_, err := Predict(p.Session, p.options())
		refused(err, "already has a predictor")
		p.me.Stop()
		type options = PredictOptions[ship, thrust]
		for want, spoil := range map[string]func(*options){
			`stepped input is "move", not "walk"`: func(o *options) { o.Input = "walk" },
			`the kind of "rock" is "rock"`:        func(o *options) { o.ID = "rock" },
			`no exported field "x"`:               func(o *options) { o.Blend.Linear = []string{"x"} },
			"only numbers":                        func(o *options) { o.Blend.Angles = []string{"Owner"} },
			"named twice":                         func(o *options) { o.Blend.Angles = []string{"X"} },
			"need Kind, Read and Step":            func(o *options) { o.Step = nil },
		} {
			o := p.options()
			spoil(&o)
			_, err := Predict(p.Session, o)
			refused(err, want)
		}
		_, err = Interpolate(p.Session, InterpolateOptions{Delay: 2 * time.Second})
		refused(err, "from 0s to 1s")
		_, err = Interpolate(&Session{core: entered()}, InterpolateOptions{})
		refused(err, "no tick rate")
		_, err = NewTween[int]("rock", Blend{})
		refused(err, "not a struct")
		if _, err := must(NewTween[struct{ X string }]("rock", Blend{})).At(p.others.Frame()); err == nil {
			t.Error("a number was decoded as text")
		}

		refused(must(Predict(p.Session, PredictOptions[ship, string]{
			Kind: "ship", Input: "move", Read: func() string { return strings.Repeat("x", 2000) }, Step: func(*ship, string, time.Duration) {},
		})).Update(), "the step's body")
		lost := p.options()
		lost.Read = func() thrust { return thrust{DX: math.NaN()} }
		refused(must(Predict(p.Session, lost)).Update(), "NaN")
		again := must(Predict(p.Session, p.options()))
		p.change(func(c *core) { c.end(Ended{}, ErrClosed) })
		if err := again.Update(); !errors.Is(err, ErrClosed) {
			t.Errorf("after the session's end, got %v", err)
		}
	})
}

func TestAPredictorFollowsAnotherEntity(t *testing.T) {
	inSpace(t, "with no correction", 1, func(t *testing.T, s *space) {
		p := s.pilot("ann", 0)
		s.meddle = func(r *room.Room) { ships.Spawn(r, "spare", ship{Owner: "ann", Y: 70, Burns: []int{0}}) }
		s.rest(p)
		p.me.Follow("spare")
		own, _ := p.me.Fields()
		within(t, "the ship's place", own.Y, 70, 70)
		within(t, "the corrections", p.me.Corrections(), 0, 0)
		p.me.Follow("nothing")
		if _, inView := p.me.Fields(); inView {
			t.Error("an entity that there is not is in view")
		}
	})
}
