package listing

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func entry(n int, roomType string, version int) *Entry[int] {
	return &Entry[int]{ID: fmt.Sprint(n), Type: roomType, Created: time.Unix(int64(n/2), 0), Room: version}
}

func TestAReaderEndsUpWithTheOldestRoomsThatItWants(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		index, open, woken := NewIndex[int](nil), map[string]*Entry[int]{}, false
		query := Query[int]{
			Type: []string{"", "a"}[seed%2], Limit: 1 + random.IntN(8),
			Wants: func(version int) bool { return version%3 > 0 }, Changed: func() { woken = true },
		}
		var list *List[int]
		read := map[string]*Entry[int]{}
		for step := range 400 {
			n := random.IntN(24)
			if e := entry(n, []string{"a", "b"}[n%2], random.Int()); random.IntN(3) > 0 {
				open[e.ID] = e
				index.Put(e)
			} else {
				delete(open, e.ID)
				index.Remove(e.ID)
			}
			if step == 20 {
				list, woken = index.Open(query), true
			}
			if list != nil && len(list.pending) > 2*query.Limit {
				t.Fatalf("seed %d: %d changes wait for a list of %d", seed, len(list.pending), query.Limit)
			}
			if list == nil || random.IntN(1+int(seed%20)) > 0 {
				continue
			}
			if woken {
				changed, removed := list.Take()
				for _, id := range removed {
					if read[id] == nil {
						t.Fatalf("seed %d: %s is removed, and was never sent", seed, id)
					}
					delete(read, id)
				}
				for _, e := range changed {
					read[e.ID] = e
				}
				woken = false
			}
			want := slices.DeleteFunc(slices.SortedFunc(maps.Values(open), byAge), func(e *Entry[int]) bool {
				return !query.Wants(e.Room) || query.Type != "" && e.Type != query.Type
			})
			if got := slices.SortedFunc(maps.Values(read), byAge); !slices.Equal(got, want[:min(len(want), query.Limit)]) {
				t.Fatalf("seed %d, step %d: the reader has %v, want the first %d of %v", seed, step, got, query.Limit, want)
			}
		}
	}
}

func TestWorkFollowsChangesAndNotRooms(t *testing.T) {
	const rooms, lists, changes = 5000, 50, 100
	var entries []*Entry[int]
	for n := range rooms {
		entries = append(entries, entry(n, "a", 0))
	}
	index, checks := NewIndex(entries), 0
	for range lists {
		for _, roomType := range []string{"a", "other"} {
			index.Open(Query[int]{Type: roomType, Limit: 1000, Wants: func(int) bool { checks++; return true }, Changed: func() {}})
		}
	}
	checks = 0
	for n := range changes / 2 {
		index.Put(entry(500+n, "a", 1))
		index.Remove(fmt.Sprint(n))
	}
	if checks != lists*changes {
		t.Errorf("%d changes took %d checks for %d lists of their type", changes, checks, lists)
	}
}
