package roomtest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestAValueKindKeepsWhatAcceptedCommandsSetAndNothingElse(t *testing.T) {
	type note struct{ Marks []int }
	type entry struct {
		id string
		note
	}
	notes, random := room.NewValueKind[note]("note"), rand.New(rand.NewPCG(1, 1))
	var want []entry // in spawn order
	game := gameOf(0, room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
		var have []entry
		for id, n := range notes.All(r) {
			have = append(have, entry{id, n})
		}
		if len(have)+len(want) > 0 && !reflect.DeepEqual(have, want) || notes.Len(r) != len(want) {
			t.Fatalf("the game has %v, want %v", have, want)
		}
		for range random.IntN(12) {
			e := entry{fmt.Sprint(random.IntN(100)), note{[]int{random.IntN(3)}}}
			at := slices.IndexFunc(have, func(other entry) bool { return other.id == e.id })
			switch _, found := notes.Get(r, e.id); {
			case found != (at >= 0):
				t.Fatalf("Get of %s says %v", e.id, found)
			case found && random.IntN(3) == 0:
				notes.Remove(r, e.id)
				have = slices.Delete(have, at, at+1)
			case found:
				notes.Set(r, e.id, e.note, room.Everyone())
				have[at] = e
			default:
				notes.Set(r, e.id, e.note, room.Everyone())
				have = append(have, e)
			}
		}
		if c.Name == "reject" {
			return nil, errors.New("no")
		}
		want = have
		return nil, nil
	}})
	game.Kinds, game.Types[0].Durability = append(game.Kinds, notes), room.DurabilitySeen
	r := roomtest.New(t, game, roomtest.Options{})
	ann := r.Join("ann")
	for step := range 300 {
		if _, _ = ann.Command([]string{"accept", "accept", "reject"}[step%3], nil); step%50 == 49 {
			r.Failover()
		}
		view := ann.View()
		if len(view.IDs("note")) != len(want) || slices.ContainsFunc(want, func(e entry) bool { return !reflect.DeepEqual(roomtest.Get[note](view, e.id), e.note) }) {
			t.Fatalf("after step %d the client does not see %v", step, want)
		}
	}
}
