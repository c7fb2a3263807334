// Package merge joins a run of updates into one that leads to the same view.
//
// What it holds grows with the view, and by four bytes for each entity that
// leaves it, however many updates there are. It needs no copy of the view.
package merge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/codec/edit"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Updates is the sum of the updates added so far. The zero value is ready for use.
type Updates struct {
	sum      *roomdv1.Update // without shown, packed and changed, which Sum fills in
	entities map[uint32]*touched
	touches  int
}

// touched is an entity that is in view, and came into it or changed.
type touched struct {
	order int
	// At most one is set, and neither if the client has the entity already.
	shown  *roomdv1.ShownEntity
	packed []byte
	// What has happened since, by field. An edit comes after a value.
	values, edits map[int][]byte
}

// Add takes the next update, and keeps parts of it.
func (m *Updates) Add(u *roomdv1.Update) error {
	if m.sum == nil || u.GetFull() {
		*m = Updates{sum: &roomdv1.Update{Full: u.GetFull()}, entities: map[uint32]*touched{}}
	}
	m.sum.Tick, m.sum.TimeMs, m.sum.LastInput, m.sum.WaitingSteps = u.GetTick(), u.GetTimeMs(), u.GetLastInput(), u.GetWaitingSteps()
	m.sum.Layouts = append(m.sum.Layouts, u.GetLayouts()...)
	for _, handle := range slices.Concat(u.GetRemoved(), u.GetHidden()) {
		delete(m.entities, handle)
	}
	if !m.sum.GetFull() {
		m.sum.Removed, m.sum.Hidden = append(m.sum.Removed, u.GetRemoved()...), append(m.sum.Hidden, u.GetHidden()...)
	}
	for _, shown := range u.GetShown() {
		delete(m.entities, shown.GetHandle())
		m.touch(shown.GetHandle()).shown = shown
	}
	if err := errors.Join(readAll(u.GetPacked(), m.show), readAll(u.GetChanged(), m.change)); err != nil {
		return fmt.Errorf("merge the update of tick %d: %w", u.GetTick(), err)
	}
	return nil
}

func readAll(list [][]byte, read func(*entity.Reader)) error {
	for _, data := range list {
		r := entity.Reader{Data: data}
		for r.More() {
			read(&r)
		}
		if r.Err != nil {
			return r.Err
		}
	}
	return nil
}

func (m *Updates) touch(handle uint32) *touched {
	if m.entities[handle] == nil {
		m.touches++
		m.entities[handle] = &touched{order: m.touches, values: map[int][]byte{}, edits: map[int][]byte{}}
	}
	return m.entities[handle]
}

func (m *Updates) show(r *entity.Reader) {
	data := r.Data
	handle := r.Packed().Handle
	delete(m.entities, handle)
	m.touch(handle).packed = bytes.Clone(data[:len(data)-len(r.Data)])
}

func (m *Updates) change(r *entity.Reader) {
	head := r.Change()
	e := m.touch(head.Handle)
	for field := range entity.Bits(head.Fields) {
		data, earlier := bytes.Clone(r.Value()), e.edits[field]
		delete(e.edits, field)
		switch edited := head.Edited>>field&1 != 0; {
		case r.Err != nil:
		case edited && earlier != nil:
			e.edits[field], r.Err = edit.Join(earlier, data)
		case edited:
			e.edits[field] = data
		case field < len(e.shown.GetFields()):
			e.shown.Fields[field].Value = data
		default:
			e.values[field] = data
		}
	}
}

// Excess is how many bytes it holds beyond what the size of a view bounds.
func (m *Updates) Excess() int { return 4 * (len(m.sum.GetRemoved()) + len(m.sum.GetHidden())) }

// Sum returns the one update, after at least one Add. Nothing may be added afterwards.
func (m *Updates) Sum() *roomdv1.Update {
	var packed, changed []byte
	for _, handle := range slices.SortedFunc(maps.Keys(m.entities), func(a, b uint32) int {
		return cmp.Compare(m.entities[a].order, m.entities[b].order)
	}) {
		e := m.entities[handle]
		if packed = append(packed, e.packed...); e.shown != nil {
			m.sum.Shown = append(m.sum.Shown, e.shown)
		}
		changed = appendChange(changed, handle, e.values, false)
		changed = appendChange(changed, handle, e.edits, true)
	}
	if len(packed) > 0 {
		m.sum.Packed = [][]byte{packed}
	}
	if len(changed) > 0 {
		m.sum.Changed = [][]byte{changed}
	}
	return m.sum
}

func appendChange(dst []byte, handle uint32, byField map[int][]byte, edited bool) []byte {
	if len(byField) == 0 {
		return dst
	}
	head := entity.Change{Handle: handle}
	for field := range byField {
		head.Fields |= 1 << field
	}
	if edited {
		head.Edited = head.Fields
	}
	dst = head.AppendTo(dst)
	for field := range entity.Bits(head.Fields) {
		dst = append(dst, byField[field]...)
	}
	return dst
}
