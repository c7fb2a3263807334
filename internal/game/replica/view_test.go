package replica_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type shown = []*roomdv1.ShownEntity

func unit(handle uint32, id string, x, y byte) *roomdv1.ShownEntity {
	return &roomdv1.ShownEntity{Handle: handle, Id: id, Kind: "unit", Fields: []*roomdv1.Field{
		{Name: "x", Value: []byte{x}}, {Name: "y", Value: []byte{y}},
	}}
}

func spell(seen *replica.Entity) string {
	var at struct{ X, Y int }
	if err := seen.Decode(&at); err != nil {
		return err.Error()
	}
	return fmt.Sprint(seen.ID, at.X, at.Y)
}

func TestAViewFollowsUpdates(t *testing.T) {
	ops := map[replica.Op]string{replica.Shown: "shown", replica.Changed: "changed", replica.Hidden: "hidden", replica.Removed: "removed"}
	var view replica.View
	var first *replica.Entity
	for i, step := range []struct {
		update        *roomdv1.Update
		changes, want string
	}{
		{&roomdv1.Update{Full: true, Shown: shown{unit(1, "a", 1, 1), unit(2, "b", 2, 2), unit(3, "c", 3, 3)}},
			"shown a, shown b, shown c", "a1 1, b2 2, c3 3"},
		{&roomdv1.Update{Changed: [][]byte{append(entity.Change{Handle: 3, Fields: 3}.AppendTo(append(entity.Change{Handle: 1, Fields: 2}.AppendTo(nil), 9)), 7, 8)}},
			"changed a, changed c", "a1 9, b2 2, c7 8"},
		{&roomdv1.Update{Removed: []uint32{1}, Hidden: []uint32{2}, Shown: shown{unit(1, "a", 0, 0), unit(4, "d", 4, 4)}},
			"removed a, hidden b, shown a, shown d", "c7 8, a0 0, d4 4"},
		{&roomdv1.Update{Shown: shown{unit(3, "c", 5, 5)}}, "changed c", "c5 5, a0 0, d4 4"},
		{&roomdv1.Update{Full: true, Shown: shown{unit(3, "a", 0, 0), unit(1, "c", 6, 6), unit(2, "e", 1, 1)}},
			"hidden d, changed c, shown e", "a0 0, c6 6, e1 1"},
	} {
		var changes, got []string
		for _, change := range must(view.Apply(step.update)) {
			changes = append(changes, ops[change.Op]+" "+change.Entity.ID)
		}
		for seen := range view.All() {
			got = append(got, spell(seen))
		}
		if strings.Join(changes, ", ") != step.changes || strings.Join(got, ", ") != step.want || view.Len() != len(got) {
			t.Errorf("step %d: got %q and %q, want %q and %q", i, changes, got, step.changes, step.want)
		}
		if i == 0 {
			first, _ = view.Get("a")
		}
	}
	if got := spell(first); got != "a1 1" {
		t.Errorf("an entity that was handed out became %s", got)
	}
}

func TestAViewRefusesBadChanges(t *testing.T) {
	for want, data := range map[string][]byte{
		"not in view":         {9, 1, 0},
		"no field 2":          {1, 4, 0},
		"cut short":           {1, 3, 0},
		"a handle and a mask": {0x61},
	} {
		_, err := new(replica.View).Apply(&roomdv1.Update{Shown: shown{unit(1, "a", 1, 1)}, Changed: [][]byte{data}})
		refused(t, err, want)
	}
}

func TestAViewStaysConsistentUnderGarbage(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	var view replica.View
	for range 20_000 {
		data := entity.Change{Handle: random.Uint32N(4), Fields: random.Uint64N(5), Edited: random.Uint64N(5) &^ random.Uint64N(5)}.AppendTo(nil)
		for range random.IntN(12) {
			data = append(data, byte(random.Uint32()))
		}
		_, err := view.Apply(&roomdv1.Update{
			Full:    random.IntN(20) == 0,
			Shown:   shown{unit(random.Uint32N(4), fmt.Sprint(random.IntN(4)), byte(random.IntN(30)), 0), nil}[:1+random.IntN(2)],
			Hidden:  []uint32{random.Uint32N(9)},
			Changed: [][]byte{data},
		})
		listed := 0
		for seen := range view.All() {
			if got, _ := view.Get(seen.ID); got != seen {
				t.Fatalf("after error %v, %q is listed and not found", err, seen.ID)
			}
			listed++
		}
		if listed != view.Len() {
			t.Fatalf("after error %v, %d of %d entities are listed", err, listed, view.Len())
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
