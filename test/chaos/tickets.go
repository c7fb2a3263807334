package main

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

// ticket is one player's, or one party's, as their clients saw it. No actor has a second.
type ticket struct {
	actors []string
	// over is set at its outcome, which is the room of its match, or "" for a cancellation.
	over  bool
	match string
	// due is set once it has had its time to reach an outcome.
	due bool
}

// tickets is a run's record of them.
type tickets struct {
	mu  sync.Mutex
	all []ticket
}

// open notes a ticket before it is asked for. end notes its outcome.
func (t *tickets) open(actors []string) (end func(match string)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := len(t.all)
	t.all = append(t.all, ticket{actors: actors})
	return func(match string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.all[at].over, t.all[at].match = true, match
	}
}

// makeDue requires an outcome of every ticket so far.
func (t *tickets) makeDue() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.all {
		t.all[i].due = true
	}
}

func (t *tickets) list() []ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.all)
}

type ticketTotals struct{ matchedAlone, matchedInParty, cancelled int }

func countTickets(all []ticket) (totals ticketTotals) {
	for _, t := range all {
		switch {
		case !t.over:
		case t.match == "":
			totals.cancelled++
		case len(t.actors) == 1:
			totals.matchedAlone++
		default:
			totals.matchedInParty += len(t.actors)
		}
	}
	return totals
}

func (r *run) checkTickets() error {
	if err := checkTickets(r.tickets.list(), r.history.Notes()); err != nil {
		return fmt.Errorf("one outcome: %w", err)
	}
	return nil
}

// place is a team in a match's room.
type place struct {
	room string
	team int
}

// checkTickets compares what the clients saw with what the matches' rooms have stored.
func checkTickets(all []ticket, notes map[string][]probe.Note) error {
	// Each arrival also names everyone whom the queue put in that match.
	named, arrived := map[string]place{}, map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		for _, n := range notes[id] {
			if n.Placement == nil {
				continue
			}
			if err := checkTeams(n.Actor, *n.Placement); err != nil {
				return fmt.Errorf("room %s: %w", id, err)
			}
			if arrived[string(n.Actor)] {
				return fmt.Errorf("%s arrived twice, in room %s and in room %s", n.Actor, named[string(n.Actor)].room, id)
			}
			arrived[string(n.Actor)] = true
			for team, actors := range n.Placement.Teams {
				for _, actor := range actors {
					if was, ok := named[string(actor)]; ok && was != (place{id, team}) {
						return fmt.Errorf("%s is in two matches or teams: %+v and %+v", actor, was, place{id, team})
					}
					named[string(actor)] = place{id, team}
				}
			}
		}
	}
	for _, t := range all {
		for _, actor := range t.actors {
			switch at, first := named[actor], named[t.actors[0]]; {
			case at != first:
				return fmt.Errorf("the party of %s is split: %+v and %+v", actor, first, at)
			case !t.over && t.due:
				return fmt.Errorf("the ticket of %s has had no outcome", actor)
			case !t.over:
			case t.match == "" && at.room != "":
				return fmt.Errorf("the ticket of %s was cancelled, and is in the match of room %s", actor, at.room)
			case t.match != "" && (at.room != t.match || !arrived[actor]):
				return fmt.Errorf("%s played in room %s, which has not stored that", actor, t.match)
			}
		}
	}
	return nil
}

func checkTeams(actor room.Actor, p queue.Placement) error {
	if len(p.Teams) != teams || slices.ContainsFunc(p.Teams, func(team []room.Actor) bool { return len(team) != teamSize }) {
		return fmt.Errorf("its teams are %v", p.Teams)
	}
	if p.Team < 0 || p.Team >= teams || !slices.Contains(p.Teams[p.Team], actor) {
		return fmt.Errorf("%s is not in its team %d of %v", actor, p.Team, p.Teams)
	}
	return nil
}
