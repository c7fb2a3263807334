package main

import (
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestTheCheckerOfTicketsFindsEachBreach(t *testing.T) {
	// match is the notes of a room at which the first team has arrived.
	match := func(actors ...room.Actor) (notes []probe.Note) {
		for _, actor := range actors[:2] {
			notes = append(notes, probe.Note{Actor: actor, Placement: &queue.Placement{Teams: [][]room.Actor{actors[:2], actors[2:]}}})
		}
		return notes
	}
	type rooms = map[string][]probe.Note
	one := rooms{"a": match("ann", "bob", "cy", "di")}
	ended := func(match string, actors ...string) ticket { return ticket{actors: actors, over: true, match: match} }
	if err := checkTickets([]ticket{ended("a", "ann", "bob"), {actors: []string{"cy"}}, ended("", "ed")}, one); err != nil {
		t.Error(err)
	}
	for want, c := range map[string]struct {
		ticket ticket
		rooms  rooms
	}{
		"no outcome":     {ticket{actors: []string{"ed"}, due: true}, one},
		"was cancelled":  {ended("", "cy"), one},
		"has not stored": {ended("a", "cy"), one},
		"is split":       {ticket{actors: []string{"ann", "cy"}}, one},
		"arrived twice":  {rooms: rooms{"a": one["a"], "b": one["a"]}},
		"two matches":    {rooms: rooms{"a": one["a"], "b": match("ed", "flo", "cy", "gus")}},
		"its teams are":  {rooms: rooms{"a": match("ann", "bob", "cy")}},
	} {
		if err := checkTickets([]ticket{c.ticket}, c.rooms); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
