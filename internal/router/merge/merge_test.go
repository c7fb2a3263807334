package merge_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/router/merge"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const fields = 3

// nextUpdate draws what a room might send to a client that has these handles in view.
func nextUpdate(t *rapid.T, inView map[uint32]bool, tick uint64) *roomdv1.Update {
	value := func() []byte {
		return rapid.SampledFrom([][]byte{{0x00}, {0xf6}, {0x61, 0xff}, {0x82, 0x01, 0x80}, {0x9f, 0x01, 0xff}}).Draw(t, "value")
	}
	u := &roomdv1.Update{Tick: tick, TimeMs: 2 * tick, LastInput: uint32(3 * tick), Full: rapid.IntRange(0, 15).Draw(t, "full") == 7}
	if u.GetFull() {
		clear(inView)
	}
	for handle := uint32(1); handle <= 5; handle++ {
		switch op := rapid.IntRange(0, 5).Draw(t, "op"); {
		case op == 0:
			shown := &roomdv1.ShownEntity{Handle: handle, Id: fmt.Sprint(handle), Kind: "k"}
			for i := range fields {
				shown.Fields = append(shown.Fields, &roomdv1.Field{Name: fmt.Sprint(i), Value: value()})
			}
			u.Shown, inView[handle] = append(u.Shown, shown), true
		case !inView[handle]:
		case op == 1:
			u.Removed, inView[handle] = append(u.Removed, handle), false
		case op == 2:
			u.Hidden, inView[handle] = append(u.Hidden, handle), false
		default:
			mask := rapid.Uint64Range(1, 1<<fields-1).Draw(t, "mask")
			change := entity.Change{Handle: handle, Fields: mask}.AppendTo(nil)
			for ; mask != 0; mask &= mask - 1 {
				change = append(change, value()...)
			}
			u.Changed = append(u.Changed, change)
		}
	}
	return u
}

func TestTheSumLeadsToTheSameView(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var each, once replica.View
		apply := func(v *replica.View, u *roomdv1.Update) {
			if _, err := v.Apply(proto.CloneOf(u)); err != nil {
				t.Fatal(err)
			}
		}
		var merged merge.Updates
		inView, sent := map[uint32]bool{}, rapid.Uint64Range(0, 5).Draw(t, "sent")
		last := sent + rapid.Uint64Range(1, 20).Draw(t, "merged")
		for tick := uint64(1); tick <= last; tick++ {
			u := nextUpdate(t, inView, tick)
			if apply(&each, u); tick <= sent {
				apply(&once, u)
			} else if err := merged.Add(u); err != nil {
				t.Fatal(err)
			}
		}
		sum := merged.Sum()
		apply(&once, sum)
		if got, want := describe(&once), describe(&each); !maps.Equal(got, want) {
			t.Errorf("the view is %v, want %v", got, want)
		}
		if got := []uint64{sum.GetTick(), sum.GetTimeMs(), uint64(sum.GetLastInput())}; !slices.Equal(got, []uint64{last, 2 * last, 3 * last}) {
			t.Errorf("the tick, time and input are %v after tick %d", got, last)
		}
	})
}

func describe(v *replica.View) map[string]string {
	entities := map[string]string{}
	for seen := range v.All() {
		for _, field := range seen.Fields {
			entities[seen.ID] += fmt.Sprintf("%s=%x ", field.GetName(), field.GetValue())
		}
	}
	return entities
}
