// Package ordered keeps sets in the order in which their items were made, so that going
// through one repeats exactly. Adding or removing costs a binary search and one memmove.
package ordered

import (
	"cmp"
	"slices"
)

// Item has a serial number that no other item of its set has.
type Item interface{ Serial() uint64 }

// Set is a list of items by rising serial number.
type Set[T Item] []T

// Add does nothing if the set has the item.
func (s *Set[T]) Add(item T) {
	if i, found := s.find(item); !found {
		*s = slices.Insert(*s, i, item)
	}
}

// Remove does nothing unless the set has the item.
func (s *Set[T]) Remove(item T) {
	if i, found := s.find(item); found {
		*s = slices.Delete(*s, i, i+1)
	}
}

// Take empties the set, and returns what it held.
func (s *Set[T]) Take() (items Set[T]) {
	items, *s = *s, nil
	return items
}

// Of makes a set of a list, which it reorders.
func Of[T Item](items []T) Set[T] {
	slices.SortFunc(items, func(a, b T) int { return compare(a, b.Serial()) })
	return slices.CompactFunc(items, func(a, b T) bool { return a.Serial() == b.Serial() })
}

func (s *Set[T]) find(item T) (int, bool) {
	return slices.BinarySearchFunc(*s, item.Serial(), compare)
}

func compare[T Item](item T, serial uint64) int { return cmp.Compare(item.Serial(), serial) }
