package client

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	tick       = 50 * time.Millisecond
	roundTrip  = 150 * time.Millisecond
	shipSpeed  = 200.0
	rockSpeed  = 300.0
	rewind     = 400 * time.Millisecond
	frameShare = 0.016 // of a second
)

type ship struct {
	Owner room.Actor `room:"owner"`
	X, Y  float64    `room:"position,precision=0.1"`
	Burns []int      // changed in place
}

// rock flies along x at an even speed, and spins.
type rock struct {
	X, Y  float64 `room:"position"`
	Angle float64
}

// thrust carries where the player drew the rock.
type thrust struct{ DX, RockAt float64 }

func fly(s *ship, t thrust, interval time.Duration) {
	s.X += t.DX * shipSpeed * interval.Seconds()
	s.Burns[0]++
}

var (
	ships = room.NewKind[ship]("ship")
	rocks = room.NewKind[rock]("rock")
)

// space is a match, with what its game has observed.
type space struct {
	*netsim
	steps map[room.Actor]int
	// For each step, how far the rock that the player drew was from the one that seenBy gave, and that from the present one.
	misses, rewinds []float64
	roomTime        time.Duration
	meddle          func(*room.Room) // runs once, at the next tick
	frozen          bool             // ticks take steps, and change nothing
}

func inSpace(t *testing.T, name string, seed uint64, test func(*testing.T, *space), options ...func(*room.Type)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &space{steps: map[room.Actor]int{}}
			roomType := room.Type{
				Name: "space", TickRate: 20, Capacity: 4, SnapshotInterval: time.Second, Grace: time.Minute, EmptyTimeout: time.Minute,
				OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
			}
			for _, option := range options {
				option(&roomType)
			}
			s.netsim = newNetsim(t, room.Game{
				Name: "space", Version: 1, Kinds: []room.AnyKind{ships, rocks}, SteppedInput: "move", MaxRewind: rewind,
				Types: []room.Type{roomType},
				New:   func() room.Hooks { return room.Hooks{Joined: s.joined, Tick: s.tick} },
			}, seed)
			test(t, s)
		})
	})
}

func (s *space) joined(r *room.Room, seat room.Join) {
	ships.Spawn(r, "ship/"+string(seat.Actor), ship{Owner: seat.Actor, Burns: []int{0}})
	r.LookEverywhere(seat.Actor)
}

func (s *space) tick(r *room.Room) {
	if s.roomTime = r.Now(); s.frozen {
		return
	}
	present, ok := rocks.Get(r, "rock")
	if !ok {
		present = rocks.Spawn(r, "rock", rock{})
	}
	for actor, t := range room.Inputs[thrust](r, "move") {
		own, _ := ships.Get(r, "ship/"+string(actor))
		fly(own, t, r.TickInterval())
		s.steps[actor]++
		for _, seen := range rocks.SeenBy(r, actor) {
			s.misses, s.rewinds = append(s.misses, math.Abs(seen.X-t.RockAt)), append(s.rewinds, present.X-seen.X)
		}
	}
	present.X += rockSpeed * tick.Seconds()
	present.Angle = math.Mod(present.Angle+1, 2*math.Pi)
	if meddle := s.meddle; meddle != nil {
		s.meddle = nil
		meddle(r)
	}
}

// pilot predicts its ship and interpolates the rock, and keeps what it drew.
type pilot struct {
	*device
	me     *Predictor[ship, thrust]
	others *Interpolator
	dx     float64
	ships  []ship
	rocks  []rock
}

func (s *space) pilot(name string, jitter time.Duration) *pilot {
	p := &pilot{device: s.join(name, roundTrip, jitter), dx: 1}
	p.others = must(Interpolate(p.Session, InterpolateOptions{}))
	p.me = must(Predict(p.Session, p.options()))
	tween := must(NewTween[rock]("rock", Blend{Linear: []string{"X"}, Angles: []string{"Angle"}, Teleport: 500}))
	p.frame = func() {
		s.check(p.me.Update())
		if own, ok := p.me.Fields(); ok {
			p.ships = append(p.ships, own)
		}
		for _, drawn := range must(tween.At(p.others.Frame())) {
			p.rocks = append(p.rocks, drawn.Fields)
		}
	}
	return p
}

func (p *pilot) options() PredictOptions[ship, thrust] {
	read := func() thrust {
		if len(p.rocks) == 0 {
			return thrust{DX: p.dx}
		}
		return thrust{p.dx, last(p.rocks).X}
	}
	return PredictOptions[ship, thrust]{
		ID: "ship/" + p.name, Kind: "ship", Input: "move", Read: read, Step: fly, Blend: Blend{Linear: []string{"X", "Y"}, Teleport: 1000},
	}
}

// warmUp plays until the pace and the delay have settled, and forgets all but the last frame.
func (s *space) warmUp(p *pilot) {
	s.run(3 * time.Second)
	p.ships, p.rocks, s.misses, s.rewinds = []ship{last(p.ships)}, []rock{last(p.rocks)}, nil, nil
	clear(s.steps)
}

// rest stops the ship, and returns where the room then has it.
func (s *space) rest(p *pilot) float64 {
	p.dx = 0
	s.run(2 * time.Second)
	entity, _ := p.View().Get("ship/" + p.name)
	var own ship
	s.check(entity.Decode(&own))
	within(s.t, "the drawn ship's distance from the room's", last(p.ships).X-own.X, -0.001, 0.001)
	return own.X
}

func last[T any](values []T) T { return values[len(values)-1] }

func within[N int | float64 | time.Duration](t *testing.T, what string, got, least, most N) {
	if t.Helper(); got < least || got > most {
		t.Fatalf("%s is %v, want from %v to %v", what, got, least, most)
	}
}

// strides checks the move between each two frames.
func strides[T any](t *testing.T, what string, drawn []T, x func(T) float64, least, most float64) {
	t.Helper()
	within(t, "the number of frames", len(drawn), 10, math.MaxInt)
	for i := range drawn[1:] {
		within(t, fmt.Sprintf("the move of %s in frame %d", what, i), x(drawn[i+1])-x(drawn[i]), least, most)
	}
}

func shipX(s ship) float64 { return s.X }
func rockX(r rock) float64 { return r.X }
