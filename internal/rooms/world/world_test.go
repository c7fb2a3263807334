package world

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// randomChange spawns, changes or removes one of a few entities, and keeps a model of them in step.
func randomChange(random *rand.Rand, model map[string]*roomdv1.Entity) *roomdv1.EntityChange {
	audiences := []*roomdv1.Audience{nil, {}, {Actors: []string{"ann"}}, {Actors: []string{"bob"}}, {Actors: []string{"ann", "bob"}}}
	change := &roomdv1.EntityChange{Id: fmt.Sprint("e", random.IntN(6)), Audience: audiences[random.IntN(len(audiences))]}
	e := model[change.Id]
	switch {
	case e == nil:
		e = &roomdv1.Entity{Id: change.Id, Kind: "kind", Audience: change.Audience}
		model[e.Id], change.Kind = e, e.Kind
	case random.IntN(4) == 0:
		delete(model, e.Id)
		change.Remove = true
		return change
	case random.IntN(2) == 0:
		change.SetAudience, e.Audience = true, change.Audience
	}
	if i := random.IntN(len(e.Fields) + 2); i <= len(e.Fields) {
		field := &roomdv1.Field{Name: fmt.Sprint("f", i), Value: []byte{byte(random.IntN(24))}}
		e.Fields, change.Fields = slices.Replace(e.Fields, i, min(i+1, len(e.Fields)), field), []*roomdv1.Field{field}
	}
	return change
}

func TestViewsAndDeltasFollowAnyChanges(t *testing.T) {
	for seed := range uint64(200) {
		random, model := rand.New(rand.NewPCG(seed, 0)), map[string]*roomdv1.Entity{}
		viewers, replicas := []*Viewer{{Actor: "ann"}, {Actor: "bob"}, {Actor: "eve"}}, make([]replica.View, 3)
		var w World
		var deltas []*clusterpb.Delta
		w.TrackDeltas()
		for turn := range 40 {
			for range random.IntN(4) {
				if err := w.Apply([]*roomdv1.EntityChange{randomChange(random, model)}); err != nil {
					t.Fatal(err)
				}
			}
			updates := w.Changes(viewers)
			if w.Settle(); random.IntN(10) == 0 {
				updates = w.FullViews(viewers)
			}
			for i, v := range viewers {
				update := proto.CloneOf(updates.Shared())
				proto.Merge(update, updates.Private(i))
				if _, err := replicas[i].Apply(update); err != nil {
					t.Fatalf("seed %d, turn %d: %v", seed, turn, err)
				}
				private, visible := 0, 0
				for id, e := range model {
					seen, has := replicas[i].Get(id)
					if has != Includes(e.Audience, v.Actor) || has && !proto.Equal(&roomdv1.Entity{Fields: seen.Fields}, &roomdv1.Entity{Fields: e.Fields}) {
						t.Fatalf("seed %d, turn %d: %s sees %v of %v", seed, turn, v.Actor, seen, e)
					}
					if has {
						if visible++; e.Audience != nil {
							private++
						}
					}
				}
				if replicas[i].Len() != visible || len(v.visible) != private {
					t.Fatalf("seed %d, turn %d: %s has %d entities and a set of %d, want %d and %d", seed, turn, v.Actor, replicas[i].Len(), len(v.visible), visible, private)
				}
			}
			if random.IntN(3) == 0 || turn == 39 {
				delta := new(clusterpb.Delta)
				w.WriteDelta(delta)
				w.MarkLogged()
				deltas = append(deltas, delta)
			}
		}
		replayed, err := Replay(nil, deltas)
		if err != nil || !proto.Equal(&roomdv1.State{Entities: replayed}, &roomdv1.State{Entities: w.Entities()}) {
			t.Fatalf("seed %d: the deltas give %v and error %v, want %v", seed, replayed, err, w.Entities())
		}
	}
}

func TestReplayReadsWhatALimitWouldRefuse(t *testing.T) {
	entities := func() []*roomdv1.Entity {
		return []*roomdv1.Entity{{Id: strings.Repeat("x", limits.EntityID+1), Kind: "kind"}}
	}
	if err := new(World).Replace(entities()); err == nil {
		t.Error("a game spawned an entity with too long an id")
	}
	if replayed, err := Replay(entities(), nil); err != nil || len(replayed) != 1 {
		t.Errorf("the stored entity gave %v and error %v", replayed, err)
	}
}
