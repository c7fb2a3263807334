package world_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	"github.com/roomd-dev/roomd/internal/rooms/world/worldtest"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// audienceOf is a world with a client for each of worldtest.Actors, updated as a room does it.
type audienceOf struct {
	world.World
	views    []*world.View
	replicas map[*world.View]*replica.View
	spared   int // visits to views
}

func (a *audienceOf) send(t *testing.T, views []*world.View, updates *world.Updates) {
	for i, v := range views {
		if _, err := a.replicas[v].Apply(worldtest.Received(updates, i, false)); err != nil {
			t.Fatal(err)
		}
	}
}

func (a *audienceOf) apply(t *testing.T, changes *roomdv1.Changes) {
	changes = proto.CloneOf(changes)
	if err := a.Apply(changes.GetEntities(), changes.GetViewers()); err != nil {
		t.Fatal(err)
	}
	actors, known := a.Affected(100)
	views := slices.DeleteFunc(slices.Clone(a.views), func(v *world.View) bool { return known && !slices.Contains(actors, v.Actor) })
	a.spared += len(a.views) - len(views)
	a.send(t, views, a.Changes(views))
	a.Settle()
}

func TestAnIndexChangesNoView(t *testing.T) {
	spared := 0
	for seed := range uint64(40) {
		game, random, plain, indexed := worldtest.NewGame(seed), rand.New(rand.NewPCG(seed, 2)), new(audienceOf), new(audienceOf)
		indexed.Index()
		both := []*audienceOf{plain, indexed}
		for _, a := range both {
			if err := a.Replace(&roomdv1.State{Schema: worldtest.Schema()}); err != nil {
				t.Fatal(err)
			}
			a.replicas = map[*world.View]*replica.View{}
			for i, actor := range worldtest.Actors {
				v := &world.View{Actor: actor, Spectator: i == len(worldtest.Actors)-1}
				a.views, a.replicas[v] = append(a.views, v), new(replica.View)
			}
			a.send(t, a.views, a.FullViews(a.views))
		}
		for turn := range 60 {
			whole := game.Turn()
			parts := []*roomdv1.Changes{whole}
			if seed%4 != 0 { // few whole turns leave anyone out
				parts = nil
				for _, change := range whole.GetEntities() {
					parts = append(parts, &roomdv1.Changes{Entities: []*roomdv1.EntityChange{change}})
				}
				parts = append(parts, &roomdv1.Changes{Viewers: whole.GetViewers()})
			}
			again := random.IntN(4 * len(worldtest.Actors))
			for _, changes := range parts {
				plain.apply(t, changes)
				indexed.apply(t, changes)
			}
			for i, actor := range worldtest.Actors {
				for _, a := range both {
					if i == again {
						a.send(t, a.views[i:i+1], a.FullViews(a.views[i:i+1]))
					}
				}
				if got, want := contents(indexed.replicas[indexed.views[i]]), contents(plain.replicas[plain.views[i]]); !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, turn %d: with the index %s sees\n%v, and without\n%v", seed, turn, actor, got, want)
				}
				for _, change := range whole.GetEntities() {
					audience, spectator := change.GetAudience(), indexed.views[i].Spectator
					if members, known := indexed.Members(nil, audience); known && slices.Contains(members, actor) != plain.Includes(audience, actor, spectator) {
						t.Fatalf("seed %d, turn %d: the members of %v are given as %q", seed, turn, audience, members)
					}
				}
			}
		}
		spared += indexed.spared
	}
	if spared < 1000 {
		t.Errorf("the index spared only %d visits to views", spared)
	}
}
