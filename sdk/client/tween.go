package client

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/game/motion"
	"github.com/roomd-dev/roomd/internal/game/replica"
)

// Blend names the fields of a struct that move by degrees, by their names in Go. The others change at once.
// They may be of any type of number, and an integer is rounded.
type Blend struct {
	// Linear fields move in a straight line, as a position does.
	Linear []string
	// Angles are in radians, and turn the short way.
	Angles []string
	// A move longer than Teleport, measured over the linear fields, is drawn as a jump. With 0, none is.
	Teleport float64
}

func blendOf[T any](b Blend) (*motion.Blend[T], error) {
	return motion.NewBlend[T](b.Linear, b.Angles, b.Teleport)
}

// Tween decodes the entities of one kind into the struct T, and blends them between ticks. Use it from one goroutine.
type Tween[T any] struct {
	kind  string
	blend *motion.Blend[T]
	// An entity is decoded once for each change, and kept while frames use it.
	decoded, previous map[*replica.Entity]*T
}

// Drawn is an entity as it is to be drawn. Slices and maps in its fields are shared with other frames: do not change them.
type Drawn[T any] struct {
	ID     string
	Fields T
}

// NewTween checks that T has the numbers that the blend names.
func NewTween[T any](kind string, blend Blend) (*Tween[T], error) {
	b, err := blendOf[T](blend)
	if err != nil {
		return nil, invalid(fmt.Errorf("blend kind %q: %w", kind, err))
	}
	return &Tween[T]{kind: kind, blend: b, decoded: map[*replica.Entity]*T{}, previous: map[*replica.Entity]*T{}}, nil
}

// At returns a frame's entities of the kind, in the order in which they came into view. It fails if one does not decode.
func (t *Tween[T]) At(frame Frame) ([]Drawn[T], error) {
	if frame.View == nil {
		return nil, nil
	}
	t.decoded, t.previous = t.previous, t.decoded
	clear(t.decoded)
	var all []Drawn[T]
	for _, seen := range frame.View.entities {
		if seen.Kind != t.kind {
			continue
		}
		from, err := t.decode(seen)
		if err != nil {
			return nil, err
		}
		all = append(all, Drawn[T]{seen.ID, *from})
		if next := frame.successor(seen); next != nil {
			to, err := t.decode(next)
			if err != nil {
				return nil, err
			}
			shift, _ := t.blend.Between(from, to)
			t.blend.Move(&all[len(all)-1].Fields, shift, frame.share)
		}
	}
	return all, nil
}

func (t *Tween[T]) decode(seen *replica.Entity) (*T, error) {
	fields := t.previous[seen]
	if fields == nil {
		fields = new(T)
		if err := seen.Decode(fields); err != nil {
			return nil, err
		}
	}
	t.decoded[seen] = fields
	return fields, nil
}

// successor returns what an entity is turning into, or nil if it stays as it is, leaves, or is replaced by another of its id.
func (f Frame) successor(seen *replica.Entity) *replica.Entity {
	if f.share == 0 || f.next.Len() == 0 || f.next.fresh[seen.ID] {
		return nil
	}
	if at, ok := f.next.places()[seen.ID]; ok && f.next.entities[at] != seen {
		return f.next.entities[at]
	}
	return nil
}
