package pairing

import "slices"

const (
	fewTickets = 10 // up to this many, every way to make the teams is tried
	swapRounds = 8
)

// balance evens out the teams' ratings, and keeps their sizes. It lowers the sum of
// the squares of their totals. The team with the oldest ticket comes first.
func balance(tickets []Ticket, match Match) Match {
	all := slices.Concat(match...)
	// Distances from one of the ratings lose less to rounding than the ratings would.
	weight := func(i int) float64 { return (tickets[i].Rating - tickets[all[0]].Rating) * float64(tickets[i].Size) }
	switch {
	case len(all) == len(match) || !slices.ContainsFunc(all, func(i int) bool { return weight(i) != 0 }):
	case len(all) <= fewTickets:
		match = bestTeams(tickets, match, all, weight)
	default:
		swap(tickets, match, weight)
	}
	for _, team := range match {
		slices.Sort(team)
	}
	slices.SortFunc(match, func(a, b []int) int { return a[0] - b[0] })
	return match
}

func bestTeams(tickets []Ticket, match Match, all []int, weight func(int) float64) Match {
	size := 0
	for _, i := range match[0] {
		size += tickets[i].Size
	}
	players, totals := make([]int, len(match)), make([]float64, len(match))
	teamOf, best, least := make([]int, len(all)), []int(nil), 0.0
	var try func(n int)
	try = func(n int) {
		if n == len(all) {
			squares := 0.0
			for _, total := range totals {
				squares += total * total
			}
			if best == nil || squares < least {
				best, least = append(best[:0], teamOf...), squares
			}
			return
		}
		for team := range match {
			had, total := players[team], totals[team]
			if had+tickets[all[n]].Size <= size {
				teamOf[n], players[team], totals[team] = team, had+tickets[all[n]].Size, total+weight(all[n])
				try(n + 1)
				players[team], totals[team] = had, total
			}
			if had == 0 {
				return // the other empty teams are no different
			}
		}
	}
	try(0)
	teams := make(Match, len(match))
	for n, team := range best {
		teams[team] = append(teams[team], all[n])
	}
	return teams
}

// swap exchanges tickets of one size between teams, wherever that brings the two nearer.
func swap(tickets []Ticket, match Match, weight func(int) float64) {
	totals := make([]float64, len(match))
	for team := range match {
		for _, i := range match[team] {
			totals[team] += weight(i)
		}
	}
	for round, swapped := 0, true; swapped && round < swapRounds; round++ {
		swapped = false
		for a := range match {
			for b := range a {
				for i := range match[a] {
					for j := range match[b] {
						x, y := &match[a][i], &match[b][j]
						if shift := weight(*x) - weight(*y); tickets[*x].Size == tickets[*y].Size && shift*(totals[a]-totals[b]-shift) > 0 {
							*x, *y, totals[a], totals[b], swapped = *y, *x, totals[a]-shift, totals[b]+shift, true
						}
					}
				}
			}
		}
	}
}
