package pairing

import (
	"cmp"
	"slices"
	"sort"
)

// index finds the free tickets of each size that are near a rating.
type index struct {
	tickets []Ticket
	rows    []row // by size
	place   []int // of each ticket in its row, or 0 once it is taken
	free    counts
}

// row is the tickets of one size by rating, and then by age, between two that stand for its ends.
type row struct {
	tickets []int
	// A free place points to itself, and a taken one further up or down.
	up, down []int
}

func newIndex(tickets []Ticket, largest int) *index {
	x := &index{tickets: tickets, rows: make([]row, largest+1), place: make([]int, len(tickets)), free: make(counts, largest+1)}
	for i, t := range tickets {
		if t.Size >= 1 && t.Size <= largest {
			x.rows[t.Size].tickets = append(x.rows[t.Size].tickets, i)
			x.free[t.Size]++
		}
	}
	for size := range x.rows {
		r := &x.rows[size]
		if len(r.tickets) == 0 {
			continue
		}
		slices.SortFunc(r.tickets, func(a, b int) int { return cmp.Or(cmp.Compare(tickets[a].Rating, tickets[b].Rating), a-b) })
		r.tickets = slices.Concat([]int{-1}, r.tickets, []int{-1})
		r.up = make([]int, len(r.tickets))
		for place, i := range r.tickets {
			if r.up[place] = place; i >= 0 {
				x.place[i] = place
			}
		}
		r.down = slices.Clone(r.up)
	}
	return x
}

// take reports whether a ticket was free.
func (x *index) take(i int) bool {
	place, size := x.place[i], x.tickets[i].Size
	if place == 0 {
		return false
	}
	x.rows[size].up[place], x.rows[size].down[place] = place+1, place-1
	x.place[i] = 0
	x.free[size]--
	return true
}

// near visits, on each side of a rating, up to limit free tickets of one size that are from low to high.
func (x *index) near(size int, rating, low, high float64, limit int, visit func(ticket int)) {
	if x.free[size] == 0 {
		return
	}
	r := &x.rows[size]
	start := 1 + sort.Search(len(r.tickets)-2, func(i int) bool { return x.tickets[r.tickets[i+1]].Rating >= rating })
	walk := func(links []int, place, step int) {
		for range limit {
			place = follow(links, place)
			i := r.tickets[place]
			if i < 0 || x.tickets[i].Rating < low || x.tickets[i].Rating > high {
				return
			}
			visit(i)
			place += step
		}
	}
	walk(r.up, start, 1)
	walk(r.down, start-1, -1)
}

// follow finds the first free place, and shortens the way there.
func follow(links []int, place int) int {
	for links[place] != place {
		links[place] = links[links[place]]
		place = links[place]
	}
	return place
}
