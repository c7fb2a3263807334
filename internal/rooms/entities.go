package rooms

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// entityMemory is roughly what the smallest entity takes in memory.
const entityMemory = 256

// entities is a room's entities, and what has happened to them since clients
// were last told.
type entities struct {
	ordered []*held
	byID    map[string]*held
	bytes   int

	touched     []*held
	freeHandles []uint32
	handles     uint32

	// With tracksLog, these say what has happened since the last entry was cut.
	tracksLog        bool
	unlogged         []*held
	unloggedRemovals []string
	unloggedGarbage  int // bytes of the removed entities in unlogged
}

// held is one entity.
type held struct {
	*roomdv1.Entity
	handle uint32

	touched     bool
	wasAudience *roomdv1.Audience // as of the first touch
	changed     uint64            // a bit for each field
	reshaped    bool              // it is new, or gained a field
	removed     bool

	unlogged       bool
	logged         bool // the log has it
	unloggedFields uint64
}

// nobody is the audience of an entity before its spawn and after its removal.
var nobody = &roomdv1.Audience{}

func (es *entities) touch(e *held) {
	if !e.touched {
		e.touched, e.wasAudience = true, e.GetAudience()
		es.touched = append(es.touched, e)
	}
	es.noteUnlogged(e)
}

func (es *entities) noteUnlogged(e *held) {
	if es.tracksLog && !e.unlogged {
		e.unlogged, es.unlogged = true, append(es.unlogged, e)
	}
}

func (es *entities) change(change *roomdv1.EntityChange) error {
	if change.GetKind() != "" {
		return es.spawn(&roomdv1.Entity{
			Id: change.GetId(), Kind: change.GetKind(), Fields: change.GetFields(), Audience: change.GetAudience(),
		})
	}
	e := es.byID[change.GetId()]
	if e == nil {
		return errors.New("there is no such entity")
	}
	if change.GetRemove() {
		es.remove(e)
		return nil
	}
	es.touch(e)
	if change.GetSetAudience() {
		if err := checkAudience(change.GetAudience()); err != nil {
			return err
		}
		es.bytes += entity.AudienceSize(change.GetAudience().GetActors()) - entity.AudienceSize(e.GetAudience().GetActors())
		e.Audience = change.GetAudience()
	}
	return es.setFields(e, change.GetFields())
}

func (es *entities) spawn(spawned *roomdv1.Entity) error {
	if err := errors.Join(
		limits.CheckID("its id", spawned.GetId()),
		limits.CheckText("its kind", spawned.GetKind()),
		checkAudience(spawned.GetAudience()),
	); err != nil {
		return err
	}
	if es.byID[spawned.GetId()] != nil {
		return errors.New("the id is taken")
	}
	if len(es.byID) >= limits.WithMargin(limits.Entities) {
		return fmt.Errorf("the room has %d entities: the limit is %d", len(es.byID), limits.Entities)
	}
	fields := spawned.GetFields()
	spawned.Fields = make([]*roomdv1.Field, 0, len(fields))
	e := &held{Entity: spawned, handle: es.newHandle(), touched: true, wasAudience: nobody, reshaped: true}
	if es.byID == nil {
		es.byID = map[string]*held{}
	}
	es.byID[e.GetId()] = e
	es.ordered = append(es.ordered, e)
	es.touched = append(es.touched, e)
	es.noteUnlogged(e)
	es.bytes += e.size()
	return es.setFields(e, fields)
}

func (es *entities) setFields(e *held, fields []*roomdv1.Field) error {
	for _, field := range fields {
		if len(field.GetValue()) == 0 {
			return fmt.Errorf("field %q has no value", field.GetName())
		}
		if err := entity.CheckFromGame("its value", field.GetValue(), limits.WithMargin(limits.State)); err != nil {
			return fmt.Errorf("field %q: %w", field.GetName(), err)
		}
		i := slices.IndexFunc(e.Fields, func(f *roomdv1.Field) bool { return f.GetName() == field.GetName() })
		if i >= 0 {
			es.bytes += len(field.GetValue()) - len(e.Fields[i].GetValue())
			e.Fields[i] = field
			e.changed |= 1 << i
			e.unloggedFields |= 1 << i
			continue
		}
		if err := limits.CheckText("a field's name", field.GetName()); err != nil {
			return err
		}
		if len(e.Fields) == limits.Fields {
			return fmt.Errorf("it has more than %d fields", limits.Fields)
		}
		es.bytes += entity.FieldSize(field)
		e.unloggedFields |= 1 << len(e.Fields)
		e.Fields = append(e.Fields, field)
		e.reshaped = true
	}
	return nil
}

func (es *entities) remove(e *held) {
	es.touch(e)
	es.bytes -= e.size()
	if es.tracksLog {
		es.unloggedGarbage += entityMemory + e.size()
	}
	delete(es.byID, e.GetId())
	e.removed, e.Audience = true, nobody
	if e.logged {
		es.unloggedRemovals = append(es.unloggedRemovals, e.GetId())
	}
}

func (es *entities) removeAll() {
	for _, e := range es.ordered {
		if !e.removed {
			es.remove(e)
		}
	}
}

// newHandle reuses handles, since small numbers encode shorter.
func (es *entities) newHandle() uint32 {
	if n := len(es.freeHandles); n > 0 {
		handle := es.freeHandles[n-1]
		es.freeHandles = es.freeHandles[:n-1]
		return handle
	}
	es.handles++
	return es.handles
}

func (es *entities) forgetTouches() {
	anyRemoved := false
	for _, e := range es.touched {
		if e.removed {
			anyRemoved = true
			es.freeHandles = append(es.freeHandles, e.handle)
		}
		e.touched, e.wasAudience, e.changed, e.reshaped = false, nil, 0, false
	}
	clear(es.touched)
	es.touched = es.touched[:0]
	if anyRemoved {
		es.ordered = slices.DeleteFunc(es.ordered, func(e *held) bool { return e.removed })
	}
}

func (e *held) size() int {
	return entity.Size(e.GetId(), e.GetKind(), e.GetAudience().GetActors(), e.GetFields())
}

func checkAudience(audience *roomdv1.Audience) error {
	for _, actor := range audience.GetActors() {
		if !utf8.ValidString(actor) {
			return fmt.Errorf("actor %q in its audience is not valid UTF-8", actor)
		}
	}
	return nil
}
