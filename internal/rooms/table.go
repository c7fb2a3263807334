package rooms

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

type identified interface {
	proto.Message
	GetId() string
}

// table holds stored items by id, and knows which have changed since the last entry was cut.
type table[T identified] struct {
	byID     map[string]T
	unlogged map[string]bool

	// An item may change further right after put, so it is measured only when size is asked for.
	unmeasured []string
	sizes      map[string]int
	total      int
}

// put adds an item, or notes that it has changed.
func (t *table[T]) put(item T) {
	if t.byID == nil {
		t.byID, t.unlogged, t.sizes = map[string]T{}, map[string]bool{}, map[string]int{}
	}
	t.byID[item.GetId()], t.unlogged[item.GetId()] = item, true
	t.remeasure(item.GetId())
}

func (t *table[T]) remove(item T) {
	delete(t.byID, item.GetId())
	t.unlogged[item.GetId()] = true
	t.remeasure(item.GetId())
}

func (t *table[T]) remeasure(id string) {
	t.total -= t.sizes[id]
	delete(t.sizes, id)
	t.unmeasured = append(t.unmeasured, id)
}

// size is the most that the items take in a snapshot.
func (t *table[T]) size() int {
	for _, id := range t.unmeasured {
		if item, ok := t.byID[id]; ok && t.sizes[id] == 0 {
			t.sizes[id] = framing + proto.Size(item)
			t.total += t.sizes[id]
		}
	}
	t.unmeasured = nil
	return t.total
}

// cut lists all items for a snapshot. For a delta it lists those that have changed, and the ids of those that are gone.
func (t *table[T]) cut(whole bool) (items []T, gone []string) {
	defer clear(t.unlogged)
	if whole {
		return byID(t.byID), nil
	}
	for _, id := range slices.Sorted(maps.Keys(t.unlogged)) {
		if item, ok := t.byID[id]; ok {
			items = append(items, item)
		} else {
			gone = append(gone, id)
		}
	}
	return items, gone
}

// replay applies what cut gave for a delta.
func (t *table[T]) replay(items []T, gone []string) {
	for _, item := range items {
		t.put(item)
	}
	for _, id := range gone {
		delete(t.byID, id)
	}
}

func byID[T any](items map[string]T) (sorted []T) {
	for _, id := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[id])
	}
	return sorted
}
