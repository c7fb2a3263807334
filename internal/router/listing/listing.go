// Package listing keeps live lists of rooms, each of the oldest that its reader wants.
//
// A change to a room costs one check for each list of its type. A list holds only its own
// rooms, so a reader who falls behind costs no more memory than one who keeps up.
// Nothing here is safe for concurrent use.
package listing

import (
	"cmp"
	"slices"
	"time"
)

// Entry is one version of a room.
type Entry[T any] struct {
	ID, Type string
	Created  time.Time
	Room     T
}

func byAge[T any](a, b *Entry[T]) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
}

// Index holds the open rooms, and the lists of them.
type Index[T any] struct {
	byID map[string]*Entry[T]
	// These are by type, and have every type under "".
	ordered map[string][]*Entry[T]
	lists   map[string]map[*List[T]]bool
}

// NewIndex makes an index of rooms that are in any order.
func NewIndex[T any](entries []*Entry[T]) *Index[T] {
	x := &Index[T]{byID: map[string]*Entry[T]{}, ordered: map[string][]*Entry[T]{}, lists: map[string]map[*List[T]]bool{}}
	slices.SortFunc(entries, byAge)
	for _, e := range entries {
		x.Put(e)
	}
	return x
}

// Put adds a room, or replaces its last version.
func (x *Index[T]) Put(e *Entry[T]) {
	if old := x.byID[e.ID]; old != nil && (byAge(old, e) != 0 || old.Type != e.Type) {
		x.Remove(e.ID)
	}
	x.byID[e.ID] = e
	for _, roomType := range [...]string{"", e.Type} {
		x.ordered[roomType] = put(x.ordered[roomType], e)
		for l := range x.lists[roomType] {
			l.consider(e, true)
		}
	}
}

// Remove takes a room out, if it is there.
func (x *Index[T]) Remove(id string) {
	e := x.byID[id]
	if e == nil {
		return
	}
	delete(x.byID, id)
	for _, roomType := range [...]string{"", e.Type} {
		if x.ordered[roomType], _ = remove(x.ordered[roomType], e); len(x.ordered[roomType]) == 0 {
			delete(x.ordered, roomType)
		}
		for l := range x.lists[roomType] {
			l.consider(e, false)
		}
	}
}

func put[T any](entries []*Entry[T], e *Entry[T]) []*Entry[T] {
	i, found := slices.BinarySearchFunc(entries, e, byAge)
	if !found {
		return slices.Insert(entries, i, e)
	}
	entries[i] = e
	return entries
}

func remove[T any](entries []*Entry[T], e *Entry[T]) (_ []*Entry[T], found bool) {
	i, found := slices.BinarySearchFunc(entries, e, byAge)
	if found {
		entries = slices.Delete(entries, i, i+1)
	}
	return entries, found
}

// Query says which rooms a list holds.
type Query[T any] struct {
	Type  string // or "" for all
	Wants func(T) bool
	Limit int // at least 1
	// Changed is called when there may be something to take.
	Changed func()
}

// List is the oldest rooms that fit a query.
type List[T any] struct {
	Query[T]
	index *Index[T]
	// While it is full, no room after its last has been looked at.
	rooms   []*Entry[T]
	taken   map[string]bool      // the rooms that the reader has
	pending map[string]*Entry[T] // nil for one that the reader is to drop
}

// Open begins a list, all of which is there to take.
func (x *Index[T]) Open(query Query[T]) *List[T] {
	l := &List[T]{Query: query, index: x, taken: map[string]bool{}, pending: map[string]*Entry[T]{}}
	if x.lists[l.Type] == nil {
		x.lists[l.Type] = map[*List[T]]bool{}
	}
	x.lists[l.Type][l] = true
	l.fill(x.ordered[l.Type])
	return l
}

// Close ends a list, and reports whether it was its index's last.
func (l *List[T]) Close() (last bool) {
	lists := l.index.lists
	if delete(lists[l.Type], l); len(lists[l.Type]) == 0 {
		delete(lists, l.Type)
	}
	return len(lists) == 0
}

// Take returns the rooms that have entered or changed since the last call, oldest first, and the ids of those that have left.
func (l *List[T]) Take() (changed []*Entry[T], removed []string) {
	for id, e := range l.pending {
		if e != nil {
			changed, l.taken[id] = append(changed, e), true
		} else {
			removed = append(removed, id)
			delete(l.taken, id)
		}
	}
	l.pending = map[string]*Entry[T]{}
	slices.SortFunc(changed, byAge)
	slices.Sort(removed)
	return changed, removed
}

func (l *List[T]) consider(e *Entry[T], open bool) {
	var last *Entry[T]
	if len(l.rooms) == l.Limit {
		if last = l.rooms[l.Limit-1]; byAge(e, last) > 0 {
			return
		}
	}
	if open && l.Wants(e.Room) {
		if l.rooms, l.pending[e.ID] = put(l.rooms, e), e; len(l.rooms) > l.Limit {
			l.drop(last)
		}
		l.Changed()
	} else if l.drop(e) {
		if all := l.index.ordered[l.Type]; last != nil {
			i, found := slices.BinarySearchFunc(all, last, byAge)
			if found {
				i++
			}
			l.fill(all[i:])
		}
		l.Changed()
	}
}

func (l *List[T]) drop(e *Entry[T]) (found bool) {
	if l.rooms, found = remove(l.rooms, e); found && l.taken[e.ID] {
		l.pending[e.ID] = nil
	} else if found {
		delete(l.pending, e.ID)
	}
	return found
}

func (l *List[T]) fill(from []*Entry[T]) {
	for _, e := range from {
		if len(l.rooms) == l.Limit {
			return
		}
		if l.Wants(e.Room) {
			l.rooms, l.pending[e.ID] = append(l.rooms, e), e
		}
	}
}
