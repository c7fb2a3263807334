// Package merge joins a run of updates into one that leads to the same view.
//
// What it holds grows with the view, and by four bytes for each entity that
// leaves it, however many updates there are. It needs no copy of the view.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var decoder, _ = cbor.DecOptions{ // they are within the library's bounds
	MaxNestedLevels: limits.Nesting, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
}.DecMode()

// Updates is the sum of the updates added so far. The zero value is ready for use.
type Updates struct {
	sum      *roomdv1.Update // without shown and changed, which Sum fills in
	entities map[uint32]*touched
	touches  int
}

// touched is an entity that is in view, and came into it or changed.
type touched struct {
	order  int
	shown  *roomdv1.ShownEntity // nil if the client has it already
	mask   uint64               // of the fields that changed, unless it is shown
	values [][]byte             // of those fields, lowest bit first
}

// Add takes the next update, and keeps parts of it.
func (m *Updates) Add(u *roomdv1.Update) error {
	if m.sum == nil || u.GetFull() {
		m.sum, m.entities = &roomdv1.Update{Full: u.GetFull()}, map[uint32]*touched{}
	}
	m.sum.Tick, m.sum.TimeMs, m.sum.LastInput = u.GetTick(), u.GetTimeMs(), u.GetLastInput()
	for _, handle := range slices.Concat(u.GetRemoved(), u.GetHidden()) {
		delete(m.entities, handle)
	}
	if !m.sum.GetFull() {
		m.sum.Removed, m.sum.Hidden = append(m.sum.Removed, u.GetRemoved()...), append(m.sum.Hidden, u.GetHidden()...)
	}
	for _, shown := range u.GetShown() {
		e := m.touch(shown.GetHandle())
		e.shown, e.mask, e.values = shown, 0, nil
	}
	for _, data := range u.GetChanged() {
		for len(data) > 0 {
			var err error
			if data, err = m.change(data); err != nil {
				return fmt.Errorf("merge the update of tick %d: %w", u.GetTick(), err)
			}
		}
	}
	return nil
}

func (m *Updates) touch(handle uint32) *touched {
	if m.entities[handle] == nil {
		m.touches++
		m.entities[handle] = &touched{order: m.touches}
	}
	return m.entities[handle]
}

// change takes the first entity's change in data, and returns the rest.
func (m *Updates) change(data []byte) (rest []byte, err error) {
	var handle uint32
	var mask uint64
	if rest, err = decoder.UnmarshalFirst(data, &handle); err != nil {
		return nil, err
	}
	if rest, err = decoder.UnmarshalFirst(rest, &mask); err != nil {
		return nil, err
	}
	for e := m.touch(handle); mask != 0; mask &= mask - 1 {
		var value cbor.RawMessage
		if rest, err = decoder.UnmarshalFirst(rest, &value); err != nil {
			return nil, err
		}
		if err := e.set(bits.TrailingZeros64(mask), value); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func (e *touched) set(field int, value []byte) error {
	bit := uint64(1) << field
	switch at := bits.OnesCount64(e.mask & (bit - 1)); {
	case e.shown != nil && field >= len(e.shown.GetFields()):
		return errors.New("a change names a field that its entity lacks")
	case e.shown != nil:
		e.shown.Fields[field].Value = value
	case e.mask&bit != 0:
		e.values[at] = value
	default:
		e.mask, e.values = e.mask|bit, slices.Insert(e.values, at, value)
	}
	return nil
}

// Excess is how many bytes it holds beyond what the size of a view bounds.
func (m *Updates) Excess() int { return 4 * (len(m.sum.GetRemoved()) + len(m.sum.GetHidden())) }

// Sum returns the one update, after at least one Add. Nothing may be added afterwards.
func (m *Updates) Sum() *roomdv1.Update {
	var changed []byte
	for _, handle := range slices.SortedFunc(maps.Keys(m.entities), func(a, b uint32) int {
		return cmp.Compare(m.entities[a].order, m.entities[b].order)
	}) {
		if e := m.entities[handle]; e.shown != nil {
			m.sum.Shown = append(m.sum.Shown, e.shown)
		} else {
			changed = append(entity.AppendChange(changed, handle, e.mask), slices.Concat(e.values...)...)
		}
	}
	if len(changed) > 0 {
		m.sum.Changed = [][]byte{changed}
	}
	return m.sum
}
