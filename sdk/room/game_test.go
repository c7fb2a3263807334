package room_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

type unit struct {
	X    int32 `json:"x"`
	Name string
}

var (
	units = room.NewKind[unit]("unit")
	flags = room.NewKind[struct{}]("flag")
)

func gameOf(hooks room.Hooks) room.Game {
	return room.Game{
		Name: "war", Version: 2, Kinds: []room.AnyKind{units, flags},
		Types: []room.Type{{
			Name: "duel", Capacity: 2, SnapshotInterval: time.Second, Grace: time.Second, EmptyTimeout: time.Second,
			OnGraceEnd: room.GraceEndCloseRoom, OnDrain: room.DrainFinish, OnLoss: room.LossWait, Wait: time.Minute,
		}},
		New: func() room.Hooks { return hooks },
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestDescribeFillsDefaults(t *testing.T) {
	game, types, err := engine.Of(gameOf(room.Hooks{})).Describe()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the versions read", [2]uint32{game.GetOldestVersion(), game.GetNewestVersion()}, [2]uint32{2, 2})
	equal(t, "the type of x", game.GetSchema().GetKinds()[0].GetFields()["x"], "int32")
	equal(t, "the game", types[0].GetGame(), "war")
	equal(t, "the notice", types[0].GetNotice().AsDuration(), time.Second)
	equal(t, "on_grace_end", types[0].GetOnGraceEnd(), roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM)
	equal(t, "on_drain", types[0].GetOnDrain(), roomdv1.DrainPolicy_DRAIN_POLICY_FINISH)
	equal(t, "on_loss", types[0].GetOnLoss(), roomdv1.LossPolicy_LOSS_POLICY_WAIT)
}

func TestDescribeRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*room.Game){
		`name "a b" is not allowed`:      func(g *room.Game) { g.Name = "a b" },
		"Version is required":            func(g *room.Game) { g.Version = 0 },
		"but not 2":                      func(g *room.Game) { g.Reads = room.Versions{Oldest: 1, Newest: 1} },
		"New is required":                func(g *room.Game) { g.New = nil },
		`"unit" is listed twice`:         func(g *room.Game) { g.Kinds[1] = units },
		"not made by NewKind":            func(g *room.Game) { g.Kinds[1] = room.Kind[unit]{} },
		`kind "bad": struct.V`:           func(g *room.Game) { g.Kinds[1] = room.NewKind[struct{ V any }]("bad") },
		`"duel" is declared twice`:       func(g *room.Game) { g.Types = append(g.Types, g.Types[0]) },
		"grace is required":              func(g *room.Game) { g.Types[0].Grace = 0 },
		"on_loss is required: choose":    func(g *room.Game) { g.Types[0].OnLoss = "" },
		`on_drain "move" is unknown: ch`: func(g *room.Game) { g.Types[0].OnDrain = "move" },
	} {
		game := gameOf(room.Hooks{})
		spoil(&game)
		_, _, err := engine.Of(game).Describe()
		refused(t, err, want)
	}
}

func TestAdviceOnADurationNeverOffersZero(t *testing.T) {
	const none = "for none give time.Nanosecond"
	for key, test := range map[string]struct {
		spoil  func(*room.Type)
		advice string
	}{
		"grace is required":             {func(d *room.Type) { d.Grace = 0 }, none},
		"grace -1s":                     {func(d *room.Type) { d.Grace = -time.Second }, none},
		"notice -1s":                    {func(d *room.Type) { d.Notice = -time.Second }, none},
		"max_unprotected -1s":           {func(d *room.Type) { d.MaxUnprotected = -time.Second }, none},
		"failover_after 100ms":          {func(d *room.Type) { d.FailoverAfter = 100 * time.Millisecond }, "500ms to 1h"},
		"snapshot_interval is required": {func(d *room.Type) { d.SnapshotInterval = 0 }, "from 10ms"},
		"empty_timeout is required":     {func(d *room.Type) { d.EmptyTimeout = 0 }, "from 10ms"},
	} {
		game := gameOf(room.Hooks{})
		test.spoil(&game.Types[0])
		_, _, err := engine.Of(game).Describe()
		refused(t, err, key)
		refused(t, err, test.advice)
		if err != nil && strings.Contains(err.Error(), " 0s") {
			t.Errorf("%v: it offers 0s", err)
		}
	}
}

func stored(t *testing.T) *roomdv1.State {
	_, changes, err := engine.Of(gameOf(room.Hooks{Created: func(r *room.Room, _ room.Body) error {
		units.SpawnFor(r, "b", unit{X: 1, Name: "\xff"}, room.Only("ana"))
		flags.SpawnFor(r, "f", struct{}{}, room.Nobody())
		units.Spawn(r, "a", unit{X: 2})
		r.SetTimer("bell", time.Second)
		r.SetProperty("map", "dunes")
		r.SetBlob([]byte{1})
		r.SetLocked(true)
		return nil
	}})).Start(&roomdv1.Start{})
	if err != nil {
		t.Fatal(err)
	}
	return changes.GetState()
}

func TestAResumedRoomDeclaresTheSameStateAndDrawsOtherNumbers(t *testing.T) {
	draws := map[uint64]bool{}
	game := gameOf(room.Hooks{Resumed: func(r *room.Room) { draws[r.Rand().Uint64()] = true }})
	for range 2 {
		_, changes, err := engine.Of(game).Start(&roomdv1.Start{Resumed: true, State: stored(t)})
		state := changes.GetState()
		if err != nil || !proto.Equal(state, stored(t)) || len(state.GetEntities()) != 3 || len(state.GetTimers()) != 1 {
			t.Errorf("got %v and error %v, want %v", state, err, stored(t))
		}
	}
	equal(t, "different draws", len(draws), 2)
}

func TestMigrate(t *testing.T) {
	start := &roomdv1.Start{Resumed: true, State: stored(t)}
	resume := func(version uint32, migrate func(*room.RawState) error) (*roomdv1.State, error) {
		game := gameOf(room.Hooks{})
		game.Version, game.Reads = version, room.Versions{Oldest: 1, Newest: 3}
		game.Migrate = func(from uint32, raw *room.RawState) error {
			equal(t, "the stored version", from, 2)
			return migrate(raw)
		}
		_, changes, err := engine.Of(game).Start(start)
		return changes.GetState(), err
	}
	for version, want := range map[uint32]byte{1: 9, 2: 1, 3: 9} {
		state, err := resume(version, func(raw *room.RawState) error {
			raw.Entities[0].Fields["x"][0], raw.Blob[0] = 9, 9
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "x", state.GetEntities()[0].GetFields()[0].GetValue()[0], want)
		equal(t, "the blob", state.GetBlob()[0], want)
		equal(t, "the version", state.GetSchema().GetVersion(), version)
	}
	for want, migrate := range map[string]func(*room.RawState) error{
		"from version 2 to 3: no": func(*room.RawState) error { return errors.New("no") },
		"panicked in Migrate":     func(*room.RawState) error { panic("no") },
		`of kind "tank"`:          func(raw *room.RawState) error { raw.Entities[0].Kind = "tank"; return nil },
		`stored field "y"`:        func(raw *room.RawState) error { raw.Entities[0].Fields["y"] = room.Body{1}; return nil },
		"has that id":             func(raw *room.RawState) error { raw.Entities[0].ID = "a"; return nil },
	} {
		_, err := resume(3, migrate)
		refused(t, err, want)
	}
	equal(t, "the start is unaltered", proto.Equal(start.GetState(), stored(t)), true)
}

func TestCreatedMayRefuse(t *testing.T) {
	_, changes, err := engine.Of(gameOf(room.Hooks{Created: func(*room.Room, room.Body) error { return errors.New("no map") }})).Start(&roomdv1.Start{})
	want := &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REFUSED, Detail: "no map"}
	if err != nil || !proto.Equal(changes.GetClose(), want) || changes.GetState() == nil {
		t.Errorf("got %v and error %v", changes, err)
	}
}
