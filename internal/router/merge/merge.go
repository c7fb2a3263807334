// Package merge joins a run of updates into one that leads to the same view.
//
// It needs no copy of the view. What it holds grows with the view, by four bytes
// for each entity that leaves it, and by each splice of a value.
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
	spliced  int // bytes
}

// touched is an entity that is in view, and came into it or changed.
type touched struct {
	order int
	// At most one is set, and neither if the client has the entity already.
	shown  *roomdv1.ShownEntity
	packed []byte
	// What has happened since, by field. An edit comes after a value.
	values map[int][]byte
	edits  map[int]*edit.Sum
}

// Add takes the next update, and keeps parts of it.
func (m *Updates) Add(u *roomdv1.Update) error {
	if m.sum == nil || u.GetFull() {
		*m = Updates{sum: &roomdv1.Update{Full: u.GetFull()}, entities: map[uint32]*touched{}}
	}
	m.sum.Tick, m.sum.TimeMs, m.sum.LastInput, m.sum.WaitingSteps = u.GetTick(), u.GetTimeMs(), u.GetLastInput(), u.GetWaitingSteps()
	m.sum.Layouts = append(m.sum.Layouts, u.GetLayouts()...)
	for _, handle := range slices.Concat(u.GetRemoved(), u.GetHidden()) {
		m.forget(handle)
	}
	if !m.sum.GetFull() {
		m.sum.Removed, m.sum.Hidden = append(m.sum.Removed, u.GetRemoved()...), append(m.sum.Hidden, u.GetHidden()...)
	}
	for _, shown := range u.GetShown() {
		m.forget(shown.GetHandle())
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

func (m *Updates) forget(handle uint32) {
	if e := m.entities[handle]; e != nil {
		for _, edits := range e.edits {
			m.spliced -= edits.Size()
		}
		delete(m.entities, handle)
	}
}

func (m *Updates) touch(handle uint32) *touched {
	if m.entities[handle] == nil {
		m.touches++
		m.entities[handle] = &touched{order: m.touches, values: map[int][]byte{}, edits: map[int]*edit.Sum{}}
	}
	return m.entities[handle]
}

func (m *Updates) show(r *entity.Reader) {
	data := r.Data
	handle := r.Packed().Handle
	m.forget(handle)
	m.touch(handle).packed = bytes.Clone(data[:len(data)-len(r.Data)])
}

func (m *Updates) change(r *entity.Reader) {
	head := r.Change()
	e := m.touch(head.Handle)
	for field := range entity.Bits(head.Fields) {
		data, edits := r.Value(), cmp.Or(e.edits[field], new(edit.Sum))
		m.spliced -= edits.Size()
		delete(e.edits, field)
		switch {
		case r.Err != nil:
		case head.Edited>>field&1 != 0:
			r.Err = edits.Add(data)
			e.edits[field], m.spliced = edits, m.spliced+edits.Size()
		case field < len(e.shown.GetFields()):
			e.shown.Fields[field].Value = bytes.Clone(data)
		default:
			e.values[field] = bytes.Clone(data)
		}
	}
}

// Excess is how many bytes it holds beyond what the size of a view bounds.
func (m *Updates) Excess() int { return 4*(len(m.sum.GetRemoved())+len(m.sum.GetHidden())) + m.spliced }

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
		changed = e.appendChanges(changed, handle)
	}
	if len(packed) > 0 {
		m.sum.Packed = [][]byte{packed}
	}
	if len(changed) > 0 {
		m.sum.Changed = [][]byte{changed}
	}
	return m.sum
}

func (e *touched) appendChanges(dst []byte, handle uint32) []byte {
	if mask := maskOf(e.values); mask != 0 {
		dst = entity.Change{Handle: handle, Fields: mask}.AppendTo(dst)
		for field := range entity.Bits(mask) {
			dst = append(dst, e.values[field]...)
		}
	}
	if mask := maskOf(e.edits); mask != 0 {
		dst = entity.Change{Handle: handle, Fields: mask, Edited: mask}.AppendTo(dst)
		for field := range entity.Bits(mask) {
			dst = e.edits[field].AppendTo(dst)
		}
	}
	return dst
}

func maskOf[T any](byField map[int]T) (mask uint64) {
	for field := range byField {
		mask |= 1 << field
	}
	return mask
}
