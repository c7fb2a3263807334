package rooms

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// state is what the game has declared, in encoded form.
type state struct {
	world      world.World
	schema     *roomdv1.Schema
	properties map[string]string // replaced, never changed in place
	timers     map[string]*timer
	blob       []byte
	locked     bool

	// What has happened since clients were last updated.
	propertiesTouched, replaced bool
	// What has happened since the last entry was cut.
	blobUnlogged, wholeUnlogged bool
}

type timer struct {
	*roomdv1.Timer
	fired bool // its event is queued, and the game has not yet handled it
}

// apply reports whether the changes changed anything. After an error the state
// is half changed and must not be stored or shown.
func (s *state) apply(changes *roomdv1.Changes) (changed bool, err error) {
	if whole := changes.GetState(); whole != nil {
		if err := s.replace(whole); err != nil {
			return false, err
		}
		changed = true
	}
	if err := s.world.Apply(changes.GetEntities(), changes.GetViewers()); err != nil {
		return false, err
	}
	for _, name := range changes.GetCancelTimers() {
		delete(s.timers, name)
	}
	if err := s.setTimers(changes.GetSetTimers()); err != nil {
		return false, err
	}
	if properties := changes.GetProperties(); properties != nil {
		if err := s.setProperties(properties.GetValues()); err != nil {
			return false, err
		}
	}
	if changes.Blob != nil && !bytes.Equal(s.blob, changes.GetBlob()) {
		s.blob, s.blobUnlogged, changed = changes.GetBlob(), true, true
	}
	if changes.Locked != nil {
		s.locked = changes.GetLocked()
	}
	changed = changed || s.propertiesTouched || changes.Locked != nil ||
		len(changes.GetEntities())+len(changes.GetViewers())+len(changes.GetCancelTimers())+len(changes.GetSetTimers()) > 0
	if size := s.world.Bytes() + len(s.blob); size > limits.WithMargin(limits.State) {
		return false, limits.CheckSize("the room's declared state", size, limits.State)
	}
	return changed, nil
}

func (s *state) replace(whole *roomdv1.State) error {
	whole.Schema = entity.KeepRules(whole.GetSchema(), s.schema)
	s.schema, s.blob, s.locked = whole.GetSchema(), whole.GetBlob(), whole.GetLocked()
	if err := limits.CheckSize("the state's schema", proto.Size(s.schema), limits.Games); err != nil {
		return err
	}
	s.replaced, s.wholeUnlogged = true, true
	if err := s.world.Replace(whole); err != nil {
		return err
	}
	s.timers = nil
	if err := s.setTimers(whole.GetTimers()); err != nil {
		return err
	}
	return s.setProperties(whole.GetProperties())
}

func (s *state) setProperties(properties map[string]string) error {
	if maps.Equal(s.properties, properties) {
		return nil
	}
	s.properties, s.propertiesTouched = properties, true
	return limits.CheckProperties(properties)
}

func (s *state) settle() {
	s.propertiesTouched, s.replaced = false, false
	s.world.Settle()
}

func (s *state) markLogged() {
	s.world.MarkLogged()
	s.blobUnlogged, s.wholeUnlogged = false, false
}

func (s *state) store() *roomdv1.State {
	stored := s.storeSmall()
	stored.Schema, stored.Blob = s.schema, s.blob
	s.world.Store(stored)
	return stored
}

// storeSmall is the state without its schema, entities, viewers and blob.
func (s *state) storeSmall() *roomdv1.State {
	stored := &roomdv1.State{Properties: s.properties, Locked: s.locked}
	for _, t := range slices.SortedFunc(maps.Values(s.timers), byDue) {
		stored.Timers = append(stored.Timers, t.Timer)
	}
	return stored
}

func (s *state) setTimers(timers []*roomdv1.Timer) error {
	for _, t := range timers {
		if err := limits.CheckID("a timer's name", t.GetName()); err != nil {
			return err
		}
		if s.timers == nil {
			s.timers = map[string]*timer{}
		}
		s.timers[t.GetName()] = &timer{Timer: t}
	}
	if len(s.timers) > limits.WithMargin(limits.Timers) {
		return fmt.Errorf("the room has %d timers: the limit is %d", len(s.timers), limits.Timers)
	}
	return nil
}

// dueTimers marks the timers that are due as fired, and returns them in order.
func (s *state) dueTimers(now time.Duration) []*timer {
	var due []*timer
	for _, t := range s.timers {
		if !t.fired && t.GetDueUs() <= now.Microseconds() {
			t.fired = true
			due = append(due, t)
		}
	}
	slices.SortFunc(due, byDue)
	return due
}

// finishTimer forgets a timer that fired, unless the game has set its name anew.
func (s *state) finishTimer(t *timer) {
	if s.timers[t.GetName()] == t {
		delete(s.timers, t.GetName())
	}
}

func (s *state) nextTimer() time.Duration {
	next := never
	for _, t := range s.timers {
		if !t.fired && t.GetDueUs() < next.Microseconds() {
			next = micros(t.GetDueUs())
		}
	}
	return next
}

func byDue(a, b *timer) int {
	return cmp.Or(cmp.Compare(a.GetDueUs(), b.GetDueUs()), cmp.Compare(a.GetName(), b.GetName()))
}
