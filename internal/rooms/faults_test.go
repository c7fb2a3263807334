package rooms_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestADeveloperIsToldOnceOfASeatThatLooksNowhere(t *testing.T) {
	look := func(from string) *roomdv1.Changes {
		return &roomdv1.Changes{Viewers: []*roomdv1.Viewer{{Actor: "ann", Entity: from, Radius: 10}}}
	}
	placed := entities(spawn("ship", nil, field("x", 1), field("y", 1)))
	for name, c := range map[string]struct {
		turns                []*roomdv1.Changes
		production, tickless bool
		want                 []string
	}{
		"never told to look":     {turns: []*roomdv1.Changes{placed}, want: []string{`ann from ""`}},
		"with no tick rate":      {turns: []*roomdv1.Changes{placed}, tickless: true, want: []string{`ann from ""`}},
		"from a misspelt id":     {turns: []*roomdv1.Changes{placed, look("shp")}, want: []string{`ann from "shp"`}},
		"told a little late":     {turns: []*roomdv1.Changes{placed, {}, look("ship")}},
		"told to stop looking":   {turns: []*roomdv1.Changes{placed, look("ship"), {Viewers: []*roomdv1.Viewer{{Actor: "ann"}}}}},
		"with nothing to see":    {},
		"outside of development": {turns: []*roomdv1.Changes{placed}, production: true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMatch(t, func(s *setup) {
				if c.tickless {
					eventDriven(s)
				}
			})
			start := m.open()
			start.State = &roomdv1.State{Schema: &roomdv1.Schema{Kinds: []*roomdv1.Kind{{Name: "thing", Position: []string{"x", "y"}}}}}
			m.must(m.room.Begin(start))
			if !c.production {
				m.room.EnableDevelopment()
			}
			m.run(3 * time.Second)
			m.seat("ann")
			var told []string
			ask := func() {
				if actor, from, found := m.room.BlindSeat(); found {
					told = append(told, fmt.Sprintf("%s from %q", actor, from))
				}
			}
			for _, changes := range c.turns {
				m.must(m.room.Apply(proto.CloneOf(changes)))
				ask()
			}
			for range 2 {
				if !c.tickless {
					m.run(2 * time.Second)
				}
				ask()
			}
			same(t, "the blind seats", told, c.want...)
		})
	}
}
