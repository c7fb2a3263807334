package room

import "iter"

// ValueKind is a [Kind] whose entities change only by Set. After each hook, a room
// compares every entity of a Kind with what it was, and of a ValueKind only those that
// were set. Use it for thousands of entities that seldom change.
//
// A value shares its slices, maps and pointers with the entity. Never change what they
// hold, which nobody would notice: make new ones, and Set those.
type ValueKind[T any] struct{ kind Kind[T] }

// NewValueKind declares a kind, under the rules of [NewKind]. The two are stored alike.
func NewValueKind[T any](name string) ValueKind[T] {
	k := NewKind[T](name)
	k.kind.byValue = true
	return ValueKind[T]{k}
}

func (k ValueKind[T]) declaration() *kind { return k.kind.kind }

// Set gives the entity of this kind with an id its value and audience. If there is none, it spawns one.
func (k ValueKind[T]) Set(r *Room, id string, value T, audience Audience) {
	e := r.world.find(k.declaration(), id)
	if e == nil {
		k.kind.SpawnFor(r, id, value, audience)
		return
	}
	*e.value.(*T) = value
	r.world.replace(e)
	r.world.setAudience(e, audience)
}

// Get returns the value of the entity of this kind with an id.
func (k ValueKind[T]) Get(r *Room, id string) (value T, ok bool) {
	if found, ok := k.kind.Get(r, id); ok {
		return *found, true
	}
	return value, false
}

// All yields the ids and values of this kind in spawn order. The loop may set and remove.
func (k ValueKind[T]) All(r *Room) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for id, value := range k.kind.All(r) {
			if !yield(id, *value) {
				return
			}
		}
	}
}

// Len counts the entities of this kind.
func (k ValueKind[T]) Len(r *Room) int { return k.kind.Len(r) }

// Remove removes the entity of this kind with an id, and reports whether there was one.
func (k ValueKind[T]) Remove(r *Room, id string) bool { return k.kind.Remove(r, id) }
