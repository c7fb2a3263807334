package pairing

import (
	"cmp"
	"slices"
)

// The bounds on the work for one ticket.
const (
	spareNeighbours = 16 // of each size and on each side, beyond those that would fill a match
	rangesTried     = 64
)

// candidate is a ticket with the ends of its window.
type candidate struct {
	ticket, size      int
	rating, low, high float64
}

type search struct {
	rules   Rules
	forms   []form
	tickets []Ticket
	index   *index
	packer  *packer

	near, within, chosen []candidate // kept for their memory
	needed, spare        counts
}

func newSearch(rules Rules, tickets []Ticket) *search {
	largest := 1
	for _, t := range tickets {
		largest = max(largest, min(t.Size, rules.TeamSize))
	}
	return &search{
		rules: rules, forms: rules.forms(), tickets: tickets, index: newIndex(tickets, largest), packer: newPacker(),
		needed: make(counts, largest+1), spare: make(counts, largest+1),
	}
}

func (s *search) candidate(i int, window float64) candidate {
	t := s.tickets[i]
	return candidate{i, t.Size, t.Rating, t.Rating - window, t.Rating + window}
}

// find chooses a match for the oldest free ticket. With later, it is the one that
// there will be when the others' windows are as wide as that ticket's is now.
func (s *search) find(oldest int, later bool) ([]candidate, form) {
	window := s.rules.window(s.tickets[oldest].Waited)
	first, forms := s.candidate(oldest, window), s.forms
	if s.tickets[oldest].Waited < s.rules.MinAfter {
		forms = forms[:1]
	}
	clear(s.needed)
	s.needed[first.size] = 1
	if !slices.ContainsFunc(forms, func(f form) bool { return s.packer.fits(f, s.needed, s.index.free) }) {
		return nil, form{}
	}
	s.near = s.near[:0]
	for size := range s.index.rows[1:] {
		s.index.near(size+1, first.rating, first.low, first.high, forms[0].players()/(size+1)+spareNeighbours, func(i int) {
			if !later {
				window = s.rules.window(s.tickets[i].Waited)
			}
			if c := s.candidate(i, window); c.low <= first.rating && first.rating <= c.high {
				s.near = append(s.near, c)
			}
		})
	}
	ranges := rangesTried
	for _, f := range forms {
		if !s.enough(f, first, s.near) {
			continue
		}
		slices.SortFunc(s.near, byAge)
		if s.choose(f, first, s.near) || s.chooseInRanges(f, first, &ranges) {
			return s.chosen, f
		}
	}
	return nil, form{}
}

func byAge(a, b candidate) int { return a.ticket - b.ticket }

// enough counts the candidates, and reports whether their sizes would make a match.
func (s *search) enough(f form, first candidate, others []candidate) bool {
	clear(s.needed)
	clear(s.spare)
	s.needed[first.size] = 1
	for _, c := range others {
		s.spare[c.size]++
	}
	return s.packer.fits(f, s.needed, s.spare)
}

// choose takes each of the others in turn, if it suits all who are chosen and the teams can
// still be filled. It follows enough. It misses no match if the others all suit each other.
func (s *search) choose(f form, first candidate, others []candidate) bool {
	s.chosen = append(s.chosen[:0], first)
	players, lowest, highest, low, high := first.size, first.rating, first.rating, first.low, first.high
	for _, c := range others {
		if players == f.players() {
			break
		}
		if s.spare[c.size]--; c.rating < low || c.rating > high || c.low > lowest || c.high < highest {
			continue
		}
		if s.needed[c.size]++; !s.packer.fits(f, s.needed, s.spare) {
			s.needed[c.size]--
			continue
		}
		s.chosen, players = append(s.chosen, c), players+c.size
		lowest, highest, low, high = min(lowest, c.rating), max(highest, c.rating), max(low, c.low), min(high, c.high)
	}
	return players == f.players()
}

// chooseInRanges is for when an old ticket, once chosen, shuts out those that the match needs.
// It tries each lowest and highest rating, with the tickets whose windows hold both.
func (s *search) chooseInRanges(f form, first candidate, tries *int) bool {
	if *tries == 0 {
		return false
	}
	all := append(slices.Clone(s.near), first)
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.rating, b.rating), byAge(a, b)) })
	end, players := 0, 0 // all[start:end] is the shortest run that has enough players
	for start, bottom := range all {
		for ; end < len(all) && players < f.players(); end++ {
			players += all[end].size
		}
		if bottom.rating > first.rating || players < f.players() {
			break
		}
		players -= bottom.size
		for last := end - 1; last < len(all) && all[last].rating <= bottom.high; last++ {
			top := all[last]
			if top.rating < first.rating || top.low > bottom.rating {
				continue
			}
			s.within = s.within[:0]
			for _, c := range all[start : last+1] {
				if c.ticket != first.ticket && c.low <= bottom.rating && c.high >= top.rating {
					s.within = append(s.within, c)
				}
			}
			if s.enough(f, first, s.within) {
				if slices.SortFunc(s.within, byAge); s.choose(f, first, s.within) {
					return true
				}
			}
			if *tries--; *tries == 0 {
				return false
			}
		}
	}
	return false
}
