package world

import (
	"bytes"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/codec/edit"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// form is one of the ways in which an entity is encoded.
type form uint8

const (
	withDeltas form = 1 << iota
	forOwner
	forms = 4
)

func formOf(deltas, owner bool) (f form) {
	if deltas {
		f |= withDeltas
	}
	if owner {
		f |= forOwner
	}
	return f
}

func (f form) deltas() bool { return f&withDeltas != 0 }
func (f form) owner() bool  { return f&forOwner != 0 }

// part is what some clients are told in one update.
type part struct {
	update          roomdv1.Update
	changed, packed []byte
	layouts         []*roomdv1.Layout // that packed uses
	filled          bool
	lists           [2][]byte // the memory of update.Changed and update.Packed
}

func (p *part) reset() {
	if !p.filled {
		return
	}
	u := &p.update
	u.Shown, u.Hidden, u.Removed, u.Layouts, u.Changed, u.Packed = u.Shown[:0], u.Hidden[:0], u.Removed[:0], u.Layouts[:0], nil, nil
	p.changed, p.packed, p.layouts, p.filled = p.changed[:0], p.packed[:0], p.layouts[:0], false
}

func (p *part) finish() *roomdv1.Update {
	if p.lists = [2][]byte{p.changed, p.packed}; len(p.changed) > 0 {
		p.update.Changed = p.lists[:1:1]
	}
	if len(p.packed) > 0 {
		p.update.Packed = p.lists[1:]
	}
	return &p.update
}

// spare is room after an encoded part, for one small field.
const spare = 2

// encode puts the part in the room that a block has left, or else in a new block, for some more like it.
func (p *part) encode(block []byte, more int) (data, rest []byte) {
	const maxBlock = 32 << 10
	size := proto.Size(p.finish()) + spare
	if size > cap(block) {
		block = make([]byte, 0, max(size, min(size*more, maxBlock)))
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(block, &p.update)
	if err != nil {
		panic(err) // every string was checked on its way in
	}
	return data[:len(data):size], block[size:size]
}

// encoder encodes entities and their changes for one round.
type encoder struct {
	*World
	changes []byte // each touch's spans lie here
	values  []byte
}

// span is a part of encoder.changes.
type span struct {
	start, end int32
	done       bool
}

// add notes what happened to an entity, for clients who saw it before or see it now.
func (c *encoder) add(p *part, e *record, f form, saw, sees, newOwner bool) {
	switch {
	case sees && (!saw || newOwner || e.touch != 0 && c.touched[e.touch-1].reshaped):
		p.show(e, f)
	case sees && e.touch != 0:
		p.change(c.changeOf(&c.touched[e.touch-1], f))
	case saw == sees:
	case e.removed:
		p.update.Removed, p.filled = append(p.update.Removed, e.handle), true
	default:
		p.hide(e.handle)
	}
}

func (p *part) hide(handle uint32) { p.update.Hidden, p.filled = append(p.update.Hidden, handle), true }

func (p *part) change(encoded []byte) {
	p.changed, p.filled = append(p.changed, encoded...), p.filled || len(encoded) > 0
}

func (p *part) show(e *record, f form) {
	told := e.layout.told[f/forOwner]
	p.filled = true
	if !f.deltas() || told == nil {
		p.update.Shown = append(p.update.Shown, &roomdv1.ShownEntity{Handle: e.handle, Id: e.GetId(), Kind: e.GetKind(), Fields: e.fieldsFor(f)})
		return
	}
	if !slices.Contains(p.layouts, told) {
		p.layouts = append(p.layouts, told)
	}
	if e.packed != nil && !f.owner() {
		p.packed = append(p.packed, e.packed...)
		return
	}
	start := len(p.packed)
	if p.packed = e.appendPacked(p.packed, f); e.layout.placed && e.touch == 0 && !f.owner() && len(p.packed)-start <= maxKept {
		e.packed = bytes.Clone(p.packed[start:])
	}
}

// maxKept is the largest packed entity that is kept for the next client who comes by.
const maxKept = 64

func (e *record) appendPacked(out []byte, f form) []byte {
	l := e.layout
	visible := l.visible(e.Entity, f.owner())
	out = value.AppendHead(value.AppendHead(out, value.MajorUint, uint64(e.handle)), value.MajorUint, uint64(l.told[f/forOwner].GetNumber()))
	out = value.AppendHead(value.AppendText(out, e.GetId()), value.MajorArray, uint64(bits.OnesCount64(visible)))
	for i := range entity.Bits(visible) {
		if data, scale := e.Fields[i].GetValue(), l.scale(i, f.owner()); scale == 0 {
			out = append(out, data...)
		} else if steps, ok := edit.Steps(data, scale); ok {
			out = value.AppendInt(out, steps)
		} else {
			out = edit.AppendRounded(out, data, scale)
		}
	}
	return out
}

func (e *record) fieldsFor(f form) (fields []*roomdv1.Field) {
	l := e.layout
	if f.owner() || l.private == 0 && l.scales == nil {
		return e.Fields
	}
	for i := range entity.Bits(l.visible(e.Entity, false)) {
		field := e.Fields[i]
		if scale := l.scale(i, false); scale != 0 {
			field = &roomdv1.Field{Name: field.GetName(), Value: edit.AppendRounded(nil, field.GetValue(), scale)}
		}
		fields = append(fields, field)
	}
	return fields
}

// changeOf is an entity's part of Update.changed. It is empty if a client would see no difference.
func (c *encoder) changeOf(t *touch, f form) []byte {
	s := &t.encoded[f]
	if !s.done {
		if c.changes == nil {
			c.changes, c.values = make([]byte, 0, 16*len(c.touched)), make([]byte, 0, 32)
		}
		s.start = int32(len(c.changes))
		c.appendChange(t, f)
		s.end, s.done = int32(len(c.changes)), true
	}
	return c.changes[s.start:s.end]
}

func (c *encoder) appendChange(t *touch, f form) {
	head, visible := entity.Change{Handle: t.handle}, t.layout.visible(t.Entity, f.owner())
	c.values = c.values[:0]
	for i := range entity.Bits(t.changed & visible) {
		old, now, size := c.oldFields[t.oldFields+i].GetValue(), t.Fields[i].GetValue(), len(c.values)
		var edited bool
		if scale := t.layout.scale(i, f.owner()); scale != 0 {
			c.values, edited = appendRoundedChange(c.values, old, now, scale, f.deltas() && t.layout.told[0] != nil)
		} else {
			c.values, edited = appendExactChange(c.values, old, now, f.deltas())
		}
		// A client numbers only the fields that it gets.
		bit := uint64(1) << bits.OnesCount64(visible&(1<<i-1))
		if len(c.values) > size {
			head.Fields |= bit
		}
		if edited {
			head.Edited |= bit
		}
	}
	if head.Fields != 0 {
		c.changes = append(head.AppendTo(c.changes), c.values...)
	}
}

func appendExactChange(dst, old, now []byte, mayEdit bool) (_ []byte, edited bool) {
	if bytes.Equal(old, now) {
		return dst, false
	}
	if mayEdit {
		if splices := edit.Diff(old, now); splices != nil {
			return append(dst, splices...), true
		}
	}
	return append(dst, now...), false
}

func appendRoundedChange(dst, old, now []byte, scale uint32, mayEdit bool) (_ []byte, edited bool) {
	from, fromOK := edit.Steps(old, scale)
	to, toOK := edit.Steps(now, scale)
	switch {
	case fromOK && toOK && from == to:
		return dst, false
	case fromOK && toOK && mayEdit:
		return value.AppendInt(dst, to-from), true
	}
	return edit.AppendRounded(dst, now, scale), false
}
