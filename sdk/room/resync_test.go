package room_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

func TestResyncFollowsThePlatformsSeatsAndReportsEverything(t *testing.T) {
	pawns := room.NewKind[struct{ N int }]("pawn")
	var hooks []string
	note := func(words ...any) { hooks = append(hooks, fmt.Sprintf("%v", words)) }
	game := room.Game{Name: "g", Version: 1, Kinds: []room.AnyKind{pawns}, New: func() room.Hooks {
		return room.Hooks{
			Joined: func(r *room.Room, j room.Join) {
				pawns.Spawn(r, string(j.Actor), struct{ N int }{})
				r.SetTimer("bell", time.Hour)
			},
			Left: func(r *room.Room, s room.Seat, _ room.LeaveReason) {
				pawns.Remove(r, string(s.Actor))
				note("left", s.Actor)
			},
			GraceStarted: func(_ *room.Room, who room.Actor, _ time.Duration) { note("away", who) },
			GraceEnded:   func(_ *room.Room, who room.Actor, _ bool) { note("back", who) },
		}
	}}
	instance, _, err := engine.Of(game).Start(&roomdv1.Start{})
	if err != nil {
		t.Fatal(err)
	}
	join := func(id uint64, actor string) *roomdv1.TurnEvent {
		return &roomdv1.TurnEvent{Id: id, Event: &roomdv1.TurnEvent_Join{Join: &roomdv1.TurnJoin{Actor: actor}}}
	}
	away := &roomdv1.TurnEvent{Id: 14, Event: &roomdv1.TurnEvent_GraceStarted{GraceStarted: &roomdv1.GraceStarted{Actor: "ann"}}}
	if _, err := instance.Turn(&roomdv1.Turn{Tick: 1, Events: []*roomdv1.TurnEvent{join(11, "ann"), join(12, "bob"), join(13, "cat"), away}}); err != nil {
		t.Fatal(err)
	}

	// The platform missed ann's grace, cat's join and dan's kick, and has bob in grace.
	changes, err := instance.Resync([]*roomdv1.Seat{{Actor: "ann"}, {Actor: "bob", InGrace: true}, {Actor: "dan"}})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"[away ann]", "[back ann]", "[away bob]", "[left cat]"}; !slices.Equal(hooks, want) {
		t.Errorf("the hooks were %q, want %q", hooks, want)
	}
	state := changes.GetState()
	if len(state.GetEntities()) != 2 || len(state.GetEntities()[1].GetFields()) != 1 || len(state.GetTimers()) != 1 || state.GetSchema() == nil {
		t.Errorf("the state is %v, want two whole pawns, the timer and the schema", state)
	}
	if kicks := changes.GetKicks(); len(kicks) != 1 || kicks[0].GetActor() != "dan" {
		t.Errorf("the kicks are %v, want dan's", kicks)
	}

	next, err := instance.Turn(&roomdv1.Turn{Tick: 2})
	if err != nil || next.GetHandled() != 0 || len(next.GetEntities()) != 0 {
		t.Errorf("an empty turn gave %v, %v, want nothing handled or changed", next, err)
	}
	next, err = instance.Turn(&roomdv1.Turn{Tick: 3, Events: []*roomdv1.TurnEvent{join(1, "cat")}})
	if err != nil || next.GetHandled() != 1 || len(next.GetEntities()) != 1 {
		t.Errorf("cat's repeated join gave %v, %v, want one spawn", next, err)
	}
}
