package pairing

import "slices"

// Opening is a running match that has free places.
type Opening struct {
	Free            []int   // by team
	Lowest, Highest float64 // of its players' ratings
}

// Backfill gives free places to tickets, which must be in order, the oldest first. A ticket goes
// to the first match that welcomes it and whose ratings are all in its window, and there to the
// emptiest team. The result has a Match for each opening, which is nil if that gets nobody.
func Backfill(rules Rules, tickets []Ticket, openings []Opening, welcome func(ticket, opening int) bool) []Match {
	type state struct {
		Opening
		index, team int     // the emptiest
		low, high   float64 // what the windows of those who were just added all hold
		added       bool
	}
	emptiest := func(free []int) int { return slices.Index(free, slices.Max(free)) }
	open, filled := make([]state, len(openings)), make([]Match, len(openings))
	for n, o := range openings {
		o.Free = slices.Clone(o.Free)
		open[n] = state{Opening: o, index: n, team: emptiest(o.Free)}
	}
	for i, t := range tickets {
		window := rules.window(t.Waited)
		low, high := t.Rating-window, t.Rating+window
		for n := range open {
			o := &open[n]
			if t.Size > o.Free[o.team] || low > o.Lowest || high < o.Highest || o.added && (t.Rating < o.low || t.Rating > o.high) || !welcome(i, o.index) {
				continue
			}
			if !o.added {
				filled[o.index], o.low, o.high, o.added = make(Match, len(o.Free)), low, high, true
			}
			filled[o.index][o.team] = append(filled[o.index][o.team], i)
			o.Free[o.team] -= t.Size
			o.Lowest, o.Highest, o.low, o.high = min(o.Lowest, t.Rating), max(o.Highest, t.Rating), max(o.low, low), min(o.high, high)
			if o.team = emptiest(o.Free); o.Free[o.team] == 0 {
				open = slices.Delete(open, n, n+1)
			}
			break
		}
	}
	return filled
}

// Nearing reports whether a ticket's window is still widening toward one of the openings.
func Nearing(rules Rules, tickets []Ticket, openings []Opening) bool {
	return slices.ContainsFunc(tickets, func(t Ticket) bool {
		return slices.ContainsFunc(openings, func(o Opening) bool { return rules.widens(t.Waited, max(t.Rating-o.Lowest, o.Highest-t.Rating)) })
	})
}
