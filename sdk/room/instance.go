package room

import (
	"bytes"
	crand "crypto/rand"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/engine"
	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func init() {
	engine.Describe = func(game any) (*roomdv1.Game, []*roomdv1.RoomType, error) { return game.(Game).describeWithTypes() }
	engine.Start = func(game any, s *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
		return game.(Game).start(s)
	}
}

// instance implements engine.Instance.
type instance struct {
	room     Room
	schema   *roomdv1.Schema
	hooks    Hooks
	hook     string // the one that is running, or ran last
	handled  uint64
	handling atomic.Uint64
	failure  error
}

func (g Game) start(s *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
	build, err := g.describe()
	if err != nil {
		return nil, nil, err
	}
	i := &instance{room: newRoom(g, s), schema: build.GetSchema()}
	changes, err := i.start(g, build, s)
	if err != nil {
		return nil, nil, err
	}
	return i, changes, nil
}

func newRoom(g Game, s *roomdv1.Start) Room {
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // It never fails.
	r := Room{
		id:         s.GetRoomId(),
		typeName:   s.GetType().GetName(),
		seen:       s.GetType().GetDurability() == roomdv1.Durability_DURABILITY_SEEN,
		rand:       rand.New(rand.NewChaCha8(seed)),
		tick:       s.GetTick(),
		nowUS:      s.GetTimeUs(),
		emitted:    s.GetEmitted(),
		world:      newWorld(g.Kinds),
		timers:     timers{dueUS: map[string]int64{}},
		properties: map[string]string{},
		locked:     s.GetState().GetLocked(),
		seatOf:     map[Actor]*Seat{},
		out:        &roomdv1.Changes{},
	}
	if rate := s.GetType().GetTickRate(); rate > 0 {
		r.step = time.Second / time.Duration(rate)
	}
	maps.Copy(r.properties, s.GetState().GetProperties())
	for _, timer := range s.GetState().GetTimers() {
		r.timers.set(timer.GetName(), timer.GetDueUs())
	}
	for _, seat := range s.GetSeats() {
		r.seat(Seat{Actor: Actor(seat.GetActor()), Spectator: seat.GetSpectator(), InGrace: seat.GetInGrace()})
	}
	return r
}

func (i *instance) start(g Game, build *roomdv1.Game, s *roomdv1.Start) (_ *roomdv1.Changes, err error) {
	defer i.catch(&err)
	r := &i.room
	if s.GetResumed() {
		if err := i.restore(g, build, s.GetState()); err != nil {
			return nil, fmt.Errorf("restore state: %w", err)
		}
	}
	i.hook = "New"
	i.hooks = g.New()
	switch {
	case s.GetResumed() && i.hooks.Resumed != nil:
		i.hook = "Resumed"
		i.hooks.Resumed(r)
	case !s.GetResumed() && i.hooks.Created != nil:
		i.hook = "Created"
		if err := i.hooks.Created(r, bytes.Clone(s.GetParams())); err != nil {
			r.ending = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REFUSED, Detail: rejection(err)}
		}
	}
	i.seeOffKicked()
	return i.reportAll(), nil
}

// reportAll is report for a room in which every entity and timer counts as new.
func (i *instance) reportAll() *roomdv1.Changes {
	r := &i.room
	all := i.report()
	state := &roomdv1.State{
		Schema: i.schema, Properties: r.Properties(), Timers: all.GetSetTimers(), Blob: r.Blob(), Locked: r.locked,
	}
	for _, e := range all.GetEntities() {
		state.Entities = append(state.Entities,
			&roomdv1.Entity{Id: e.GetId(), Kind: e.GetKind(), Fields: e.GetFields(), Audience: e.GetAudience()})
	}
	return &roomdv1.Changes{
		State: state, Messages: all.GetMessages(), Kicks: all.GetKicks(), Close: all.GetClose(), Emit: all.GetEmit(), Save: all.GetSave(),
	}
}

// Turn runs one tick: the hooks of its events in order, then Hooks.Tick. It
// stops early if the room closes.
func (i *instance) Turn(t *roomdv1.Turn) (_ *roomdv1.Changes, err error) {
	if i.failure != nil {
		return nil, i.failure
	}
	defer i.catch(&err)
	r := &i.room
	r.tick, r.nowUS, r.inputs = t.GetTick(), t.GetTimeUs(), t.GetInputs()
	for _, event := range t.GetEvents() {
		if r.ending != nil {
			break
		}
		i.handling.Store(event.GetId())
		i.handle(event)
		i.seeOffKicked()
		i.handled = event.GetId()
		i.handling.Store(0)
	}
	if r.ending == nil && i.hooks.Tick != nil {
		i.hook = "Tick"
		i.hooks.Tick(r)
		i.seeOffKicked()
	}
	return i.report(), nil
}

func (i *instance) Handling() uint64 { return i.handling.Load() }

// report hands over all that changed since the last report.
func (i *instance) report() *roomdv1.Changes {
	r := &i.room
	changes := r.out
	changes.Handled = i.handled
	changes.Entities = r.world.changes()
	changes.SetTimers, changes.CancelTimers = r.timers.changes()
	if r.ending != nil {
		changes.Close = proto.CloneOf(r.ending)
	}
	r.out, r.inputs, r.messageBytes, r.eventBytes = &roomdv1.Changes{}, nil, 0, 0
	return changes
}

func (i *instance) catch(err *error) {
	if value := recover(); value != nil {
		cause := strings.Join(strings.Fields(fmt.Sprint(value)), " ")
		i.failure = &engine.PanicError{Cause: limits.CutReason("game panicked in " + i.hook + ": " + cause), Stack: string(debug.Stack())}
		*err = i.failure
	}
}
