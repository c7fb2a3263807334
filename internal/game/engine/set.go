package engine

import (
	"fmt"
	"slices"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// All returns the games behind some sources.
func All[S Source](sources []S) []Game {
	games := make([]Game, len(sources))
	for i, source := range sources {
		games[i] = Of(source)
	}
	return games
}

// Adding returns games, and then those of more whose names they have not taken.
func Adding(games, more []Game) []Game {
	name := func(game Game) string {
		described, _, _ := game.Describe() // NewSet reports a faulty game
		return described.GetName()
	}
	all := slices.Clone(games)
	for _, extra := range more {
		if !slices.ContainsFunc(games, func(own Game) bool { return name(own) == name(extra) }) {
			all = append(all, extra)
		}
	}
	return all
}

// Set is the games that a host or an external authority offers. It never changes.
type Set struct {
	// Described and Types are what is registered with the cluster, in the games' order.
	Described []*roomdv1.Game
	Types     []*roomdv1.RoomType

	byName map[string]Game
}

// NewSet checks each game, and that no two have one name.
func NewSet(games []Game) (*Set, error) {
	s := &Set{byName: map[string]Game{}}
	for _, game := range games {
		described, types, err := game.Describe()
		if err != nil {
			return nil, err
		}
		name := described.GetName()
		if s.byName[name] != nil {
			return nil, fmt.Errorf("two games are named %q", name)
		}
		s.byName[name], s.Described, s.Types = game, append(s.Described, described), append(s.Types, types...)
	}
	return s, nil
}

// Find returns the game of that name.
func (s *Set) Find(name string) (Game, error) {
	if game := s.byName[name]; game != nil {
		return game, nil
	}
	return nil, fmt.Errorf("this build has no game %q", name)
}
