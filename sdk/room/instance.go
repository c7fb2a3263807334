package room

import (
	"bytes"
	"cmp"
	crand "crypto/rand"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// instance implements engine.Instance.
type instance struct {
	room     Room
	schema   *roomdv1.Schema
	newHooks func() Hooks
	hooks    Hooks
	hook     string // the one that is running, or ran last
	unsaved  bool   // a hook has run since the entities were saved
	overfull bool   // the last attempt failed on the size of the state
	failure  error
	noShows  noShows

	waiting     []*roomdv1.TurnEvent // given, and not yet handled
	handled     uint64
	handling    atomic.Uint64
	interrupted atomic.Bool

	// Of the current turn.
	outcomes []*roomdv1.Outcome
	faults   []*roomdv1.Fault
}

func (g Game) start(build *roomdv1.Game, s *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
	i := &instance{schema: build.GetSchema(), newHooks: g.New}
	i.room.open(g, s)
	changes, err := i.start(g, build, s)
	if err != nil {
		return nil, nil, err
	}
	return i, changes, nil
}

func (r *Room) open(g Game, s *roomdv1.Start) {
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // It never fails.
	*r = Room{
		id:         s.GetRoomId(),
		typeName:   s.GetType().GetName(),
		creator:    Creator{Scope: Scope(s.GetCreator().GetScope()), Subject: s.GetCreator().GetSubject()},
		seen:       s.GetType().GetDurability() == roomdv1.Durability_DURABILITY_SEEN,
		lostWrites: s.GetLostWrites(),
		rand:       rand.New(rand.NewChaCha8(seed)),
		tick:       s.GetTick(),
		nowUS:      s.GetTimeUs(),
		values:     values{emitted: s.GetEmitted(), requested: s.GetRequested(), properties: map[string]string{}, locked: s.GetState().GetLocked()},
		world:      newWorld(g.Kinds),
		timers:     timers{dueUS: map[string]int64{}},
		seatOf:     map[Actor]*Seat{},
		awaited:    map[uint64]bool{},
	}
	for _, counter := range s.GetAwaitedReplies() {
		r.awaited[counter] = true
	}
	if rate := s.GetType().GetTickRate(); rate > 0 {
		r.step = time.Second / time.Duration(rate)
		r.world.rewindTicks = uint64(cmp.Or(g.MaxRewind, limits.DefaultRewind)/r.step) + 2
	}
	maps.Copy(r.properties, s.GetState().GetProperties())
	for _, timer := range s.GetState().GetTimers() {
		r.timers.set(timer.GetName(), timer.GetDueUs())
	}
	for _, seat := range s.GetSeats() {
		r.seat(Seat{Actor: Actor(seat.GetActor()), Spectator: seat.GetSpectator(), InGrace: seat.GetInGrace()})
	}
	for _, v := range s.GetState().GetViewers() {
		if who := Actor(v.GetActor()); r.seatOf[who] != nil {
			r.viewers.put(who, v)
			r.viewerBytes += entity.ViewerSize(v)
		}
	}
}

func (i *instance) start(g Game, build *roomdv1.Game, s *roomdv1.Start) (_ *roomdv1.Changes, err error) {
	defer i.catch(&err)
	r := &i.room
	if s.GetResumed() {
		if err := i.restore(g, build, s.GetState()); err != nil {
			return nil, fmt.Errorf("restore state: %w", err)
		}
		i.renew()
	} else {
		i.enter("New")
		if i.hooks = g.New(); i.hooks.Created != nil {
			i.enter("Created")
			if err := i.hooks.Created(r, bytes.Clone(s.GetParams())); err != nil {
				r.ending = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REFUSED, Detail: rejection(err)}
			}
		}
	}
	i.runLeftForKicked()
	r.lostWrites = false
	return i.reportAll(), nil
}

// renew makes hooks for a room that has its declared state.
func (i *instance) renew() {
	i.enter("New")
	if i.hooks = i.newHooks(); i.hooks.Resumed != nil {
		i.enter("Resumed")
		i.hooks.Resumed(&i.room)
	}
}

// reportAll is report for a room in which every entity and timer counts as new.
func (i *instance) reportAll() *roomdv1.Changes {
	r := &i.room
	i.saveEntities()
	r.world.reportAnew()
	r.viewers.reportAnew()
	r.timers.touched = slices.Collect(maps.Keys(r.timers.dueUS))
	all := i.report()
	state := &roomdv1.State{
		Schema: i.schema, Properties: r.Properties(), Timers: all.GetSetTimers(), Blob: r.Blob(), Locked: r.locked, Viewers: all.GetViewers(),
	}
	for _, e := range all.GetEntities() {
		state.Entities = append(state.Entities,
			&roomdv1.Entity{Id: e.GetId(), Kind: e.GetKind(), Fields: e.GetFields(), Audience: e.GetAudience()})
	}
	return &roomdv1.Changes{
		State: state, Messages: all.GetMessages(), Kicks: all.GetKicks(), Close: all.GetClose(), Emit: all.GetEmit(), Save: all.GetSave(),
		Faults: all.GetFaults(), Requests: all.GetRequests(),
	}
}

// Turn runs one tick: the hooks of its events in order, then Hooks.Tick. It
// stops early if the room closes. Once the turn has produced much output or is interrupted,
// the remaining events wait for the next.
func (i *instance) Turn(t *roomdv1.Turn) (_ *roomdv1.Changes, err error) {
	if i.failure != nil {
		return nil, i.failure
	}
	defer i.catch(&err)
	r := &i.room
	r.tick, r.nowUS = t.GetTick(), t.GetTimeUs()
	for _, in := range t.GetInputs() {
		r.inputs = append(r.inputs, input{TurnInput: in})
	}
	r.noteLags()
	i.interrupted.Store(false)
	events := append(i.waiting, t.GetEvents()...)
	for more := true; more && len(events) > 0 && r.ending == nil; more = !r.spent.nearLimit() && !i.interrupted.Load() {
		i.handling.Store(events[0].GetId())
		i.handle(events[0])
		i.handled, events = events[0].GetId(), events[1:]
		i.handling.Store(0)
	}
	if i.waiting = nil; len(events) > 0 {
		i.waiting = events
	}
	if i.failure = i.tick(); i.failure != nil {
		return nil, i.failure
	}
	return i.report(), nil
}

func (i *instance) Handling() (uint64, *roomdv1.TurnInput) {
	return i.handling.Load(), i.room.reading.Load()
}

func (i *instance) Interrupt() { i.interrupted.Store(true) }

// Close has nothing to free but memory.
func (i *instance) Close() {}

// report hands over all that changed since the last report.
func (i *instance) report() *roomdv1.Changes {
	i.saveEntities()
	r := &i.room
	changes := &roomdv1.Changes{
		Handled: i.handled, Outcomes: i.outcomes, Requests: r.requests, Faults: append(i.faults, r.unreadableInputs()...),
		Entities: r.world.report(r.tick), Viewers: r.viewers.report(), Messages: r.messages, Kicks: r.kicks, Emit: r.events, Save: r.saved,
	}
	r.compactSeats()
	changes.SetTimers, changes.CancelTimers = r.timers.changes()
	if r.propertiesSet {
		changes.Properties = &roomdv1.Properties{Values: r.Properties()}
	}
	if r.blobSet {
		changes.Blob = append([]byte{}, r.blob...) // Nil would mean unchanged.
	}
	if r.lockSet {
		changes.Locked = new(r.locked)
	}
	if r.ending != nil {
		changes.Close = proto.CloneOf(r.ending)
	}
	r.values = values{properties: r.properties, blob: r.blob, viewerBytes: r.viewerBytes, locked: r.locked, ending: r.ending, emitted: r.emitted, requested: r.requested}
	i.outcomes, i.faults, r.inputs, r.journal = nil, nil, emptied(r.inputs), emptied(r.journal)
	return changes
}

func (i *instance) catch(err *error) {
	if value := recover(); value != nil {
		i.failure = i.panicked(value)
		*err = i.failure
	}
}
