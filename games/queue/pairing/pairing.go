// Package pairing decides who plays whom. It is a pure function of the tickets
// and how long each has waited: the same input always gives the same matches.
//
// The work for one ticket is bounded, so the cost grows in line with their number.
// The price is that among very many, a ticket looks only at those nearest its rating.
package pairing

import (
	"math"
	"time"
)

// Rules say what a match is.
type Rules struct {
	Teams, TeamSize int

	// Once a ticket has waited MinAfter, its match may have as few as MinPlayers, in equal
	// teams. Those are smaller or, if TeamSize is 1, fewer. At 0 only full matches are made.
	MinPlayers int
	MinAfter   time.Duration

	// A ticket's window is how far from its rating the others in its match may be. It
	// starts at Window, and widens by Growth a second up to MaxWindow, if that is not 0.
	Window, Growth, MaxWindow float64

	// Once a ticket has waited PriorityAfter, the tickets that its window holds are kept for
	// it until their windows hold it too. Otherwise they could always find each other first.
	PriorityAfter time.Duration
}

// Ticket is a player, or a party, which stays in one team.
type Ticket struct {
	Size   int
	Rating float64
	Waited time.Duration
}

// Match lists each team's tickets, by their indexes.
type Match [][]int

// Pair makes up to limit matches of tickets, which must be in order, the oldest first.
// Each ticket in turn gets the largest match that it can, with the oldest others that
// fit, in teams whose ratings are as near as can be found.
func Pair(rules Rules, tickets []Ticket, limit int) []Match {
	s := newSearch(rules, tickets)
	var matches []Match
	for i := 0; i < len(tickets) && len(matches) < limit; i++ {
		if !s.index.take(i) {
			continue
		}
		chosen, form := s.find(i, false)
		if chosen != nil {
			matches = append(matches, balance(tickets, s.packer.deal(chosen, form)))
		} else if rules.Growth > 0 && tickets[i].Waited >= rules.PriorityAfter {
			chosen, _ = s.find(i, true)
		}
		for _, c := range chosen {
			s.index.take(c.ticket)
		}
	}
	return matches
}

// WindowStep is how often it is worth looking again at windows that widen.
const WindowStep = 500 * time.Millisecond

// Next says how soon time alone may make a match of tickets that have none, if it can.
func Next(rules Rules, tickets []Ticket) (time.Duration, bool) {
	players, lowest, highest := 0, math.Inf(1), math.Inf(-1)
	next := time.Duration(math.MaxInt64)
	for _, t := range tickets {
		players, lowest, highest = players+t.Size, min(lowest, t.Rating), max(highest, t.Rating)
		if rules.MinPlayers > 0 && t.Waited < rules.MinAfter {
			next = min(next, rules.MinAfter-t.Waited)
		}
	}
	if forms := rules.forms(); players < forms[len(forms)-1].players() {
		return 0, false
	}
	if rules.widens(tickets[len(tickets)-1].Waited, highest-lowest) {
		next = min(next, WindowStep)
	}
	return next, next < math.MaxInt64
}

func (r Rules) window(waited time.Duration) float64 {
	window := r.Window + r.Growth*waited.Seconds()
	if r.MaxWindow > 0 {
		return min(window, r.MaxWindow)
	}
	return window
}

// widens reports whether a window is still growing toward a distance.
func (r Rules) widens(waited time.Duration, distance float64) bool {
	window := r.window(waited)
	return r.Growth > 0 && window < distance && (r.MaxWindow == 0 || window < r.MaxWindow)
}

// form is the shape of a match.
type form struct{ teams, size int }

func (f form) players() int { return f.teams * f.size }

// forms lists the shapes that a match may have, the largest first.
func (r Rules) forms() []form {
	forms := []form{{r.Teams, r.TeamSize}}
	for f := forms[0]; r.MinPlayers > 0; forms = append(forms, f) {
		if r.TeamSize == 1 {
			f.teams--
		} else {
			f.size--
		}
		if f.players() < r.MinPlayers {
			break
		}
	}
	return forms
}
