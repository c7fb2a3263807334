package world_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	"github.com/roomd-dev/roomd/internal/rooms/world/worldtest"
	"github.com/roomd-dev/roomd/internal/router/merge"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func contents(v *replica.View) map[string]worldtest.Entity {
	entities := map[string]worldtest.Entity{}
	for e := range v.All() {
		entities[e.ID] = worldtest.Entity{Kind: e.Kind, Fields: worldtest.Decode(e.Fields)}
	}
	return entities
}

func TestEachReplicaEqualsItsView(t *testing.T) {
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 1))
		for i, steps := range worldtest.Play(seed/2, 60, seed%2 == 0) {
			var prompt, slow replica.View
			check := func(v *replica.View, u *roomdv1.Update, step worldtest.Step) {
				_, err := v.Apply(proto.CloneOf(u))
				if got := contents(v); err != nil || !reflect.DeepEqual(got, step.Want) {
					t.Fatalf("seed %d, tick %d, slow %v: %s has the error %v and\n%v, want\n%v", seed, u.GetTick(), v == &slow, worldtest.Actors[i], err, got, step.Want)
				}
			}
			merged := new(merge.Updates)
			for _, step := range steps {
				check(&prompt, step.Update, step)
				if err := merged.Add(step.Update); err != nil {
					t.Fatal(err)
				}
				if random.IntN(5) == 0 {
					check(&slow, merged.Sum(), step)
					merged = new(merge.Updates)
				}
			}
		}
	}
}

var secrets = regexp.MustCompile(worldtest.Secret + `\d+\.`)

// A replica might ignore bytes that it should not have been sent.
func TestNoUpdateHoldsANameOrASecretFromOutsideItsView(t *testing.T) {
	found := 0
	for seed := range uint64(40) {
		for i, steps := range worldtest.Play(seed/2, 60, seed%2 == 0) {
			for _, step := range steps {
				sent, _ := proto.Marshal(step.Update)
				allowed := ""
				for _, e := range step.Want {
					if allowed += e.Kind; e.Fields["plan"] != nil {
						allowed += fmt.Sprint("plan", e.Fields["plan"])
					}
				}
				words := slices.Concat(secrets.FindAllString(string(sent), -1), []string{"ship", "star", "hand", "dial", "note", "plan"})
				for _, word := range words {
					if bytes.Contains(sent, []byte(word)) && !strings.Contains(allowed, word) {
						t.Fatalf("seed %d, tick %d: %s was sent %q, and sees %v", seed, step.Update.GetTick(), worldtest.Actors[i], word, allowed)
					}
				}
				found += len(secrets.FindAll(sent, -1))
			}
		}
	}
	if found < 100 {
		t.Errorf("owners were sent only %d secrets", found)
	}
}

func TestTheLogLeadsToTheSameState(t *testing.T) {
	spliced := 0
	for seed := range uint64(60) {
		game, random := worldtest.NewGame(seed), rand.New(rand.NewPCG(seed, 1))
		var w world.World
		w.TrackDeltas()
		if err := w.Replace(&roomdv1.State{Schema: worldtest.Schema()}); err != nil {
			t.Fatal(err)
		}
		var deltas []*clusterpb.Delta
		for turn := range 40 {
			changes := game.Turn()
			if err := w.Apply(changes.GetEntities(), changes.GetViewers()); err != nil {
				t.Fatal(err)
			}
			if w.Settle(); random.IntN(3) == 0 || turn == 39 {
				delta := new(clusterpb.Delta)
				w.WriteDelta(delta)
				w.MarkLogged()
				deltas, spliced = append(deltas, delta), spliced+len(delta.GetSpliced())
			}
		}
		got, want := new(roomdv1.State), new(roomdv1.State)
		w.Store(want)
		if err := world.Replay(got, deltas); err != nil || !proto.Equal(got, want) {
			t.Fatalf("seed %d: the deltas give %v and error %v, want %v", seed, got, err, want)
		}
	}
	if spliced < 100 {
		t.Errorf("only %d fields were spliced", spliced)
	}
}

func TestReplayReadsWhatALimitWouldRefuse(t *testing.T) {
	state := &roomdv1.State{Entities: []*roomdv1.Entity{{Id: strings.Repeat("x", limits.EntityID+1), Kind: "kind"}}}
	if err := new(world.World).Replace(proto.CloneOf(state)); err == nil {
		t.Error("a game spawned an entity with too long an id")
	}
	if err := world.Replay(state, nil); err != nil || len(state.GetEntities()) != 1 {
		t.Errorf("the stored entity gave %v and error %v", state, err)
	}
}
