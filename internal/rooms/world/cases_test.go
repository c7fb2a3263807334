package world_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	"github.com/roomd-dev/roomd/internal/rooms/world/worldtest"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// scene is a world of worldtest's kinds, and ann's view of it.
type scene struct {
	*testing.T
	world.World
	views   []*world.View
	replica replica.View
	size    int // of her last update, as a frame
}

func newScene(t *testing.T, ann *roomdv1.Viewer) *scene {
	s := &scene{T: t, views: []*world.View{{Actor: "ann", Deltas: true}}}
	ann.Actor = "ann"
	if err := s.Replace(&roomdv1.State{Schema: worldtest.Schema(), Viewers: []*roomdv1.Viewer{ann}}); err != nil {
		t.Fatal(err)
	}
	s.Settle()
	s.FullViews(s.views)
	return s
}

// tick returns what ann is told, such as "+a ~b -c".
func (s *scene) tick(changes ...*roomdv1.EntityChange) string {
	s.Helper()
	if err := s.Apply(changes, nil); err != nil {
		s.Fatal(err)
	}
	update := worldtest.Received(s.Changes(s.views), 0, true)
	s.Settle()
	update.Tick, update.TimeMs, update.LastInput = 72_000, 3_600_000, 72_000 // an hour in
	s.size = proto.Size(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Update{Update: update}})
	applied, err := s.replica.Apply(update)
	if err != nil {
		s.Fatal(err)
	}
	var told []string
	for _, change := range applied {
		told = append(told, map[replica.Op]string{replica.Shown: "+", replica.Changed: "~", replica.Hidden: "-", replica.Removed: "x"}[change.Op]+change.ID)
	}
	slices.Sort(told)
	return strings.Join(told, " ")
}

func (s *scene) expect(want string, changes ...*roomdv1.EntityChange) {
	s.Helper()
	if got := s.tick(changes...); got != want {
		s.Fatalf("ann is told %.200q, want %q", got, want)
	}
}

// put sets names to values, and spawns the entity if it is given a kind.
func put(kind, id string, pairs ...any) *roomdv1.EntityChange {
	change := &roomdv1.EntityChange{Id: id, Kind: kind}
	for pair := range slices.Chunk(pairs, 2) {
		data, _ := value.MarshalExact(pair[1])
		change.Fields = append(change.Fields, &roomdv1.Field{Name: pair[0].(string), Value: data})
	}
	return change
}

func ship(id string, x any) *roomdv1.EntityChange { return put("ship", id, "x", x, "y", 0) }
func move(id string, x any) *roomdv1.EntityChange { return put("", id, "x", x) }

func TestNothingFlickersAtTheEdge(t *testing.T) {
	s := newScene(t, &roomdv1.Viewer{Point: []float64{0, 0}, Radius: 100})
	s.expect("+still +walker", ship("still", 50), ship("walker", 90), ship("hoverer", 100.5))
	s.expect("")
	s.expect("", move("still", 50.001))
	s.expect("~walker", move("walker", 109))
	s.expect("-walker", move("walker", 111))
	s.expect("", move("walker", 101))
	s.expect("+hoverer", move("hoverer", 99.5))
	for range 5 {
		s.expect("~hoverer", move("hoverer", 100.5))
		s.expect("~hoverer", move("hoverer", 99.5))
	}
}

func TestOddPositions(t *testing.T) {
	s := newScene(t, &roomdv1.Viewer{Entity: "me", Radius: 100})
	s.expect("+me +west", ship("me", 0), ship("west", -99), ship("huge", 1e300), ship("least", -math.MaxFloat64),
		ship("nan", math.NaN()), ship("inf", math.Inf(1)), ship("text", "0"), put("ship", "none"))
	s.expect("+huge -west ~me", move("me", 1e300))
	s.expect("+least -huge ~me", move("me", -math.MaxFloat64))
	s.expect("-least -me", move("me", math.NaN()))

	var crowd []*roomdv1.EntityChange
	for i := range 5000 {
		crowd = append(crowd, ship(fmt.Sprint(i), 7))
	}
	s.tick(append(crowd, move("me", 0))...)
	if s.replica.Len() != 5002 {
		t.Errorf("ann sees %d of 5,000 in one place, and 2 more", s.replica.Len())
	}
}

func TestAViewStaysWhereItsEntityWasRemoved(t *testing.T) {
	s := newScene(t, &roomdv1.Viewer{Entity: "me", Radius: 100})
	s.expect("+me +near", ship("me", 1000), ship("near", 1050), ship("home", 0))
	s.expect("xme", &roomdv1.EntityChange{Id: "me", Remove: true})
	// The authority does not know that place, and may say the rest again.
	if err := s.Apply(nil, []*roomdv1.Viewer{{Actor: "ann", Entity: "me", Radius: 90}}); err != nil {
		t.Fatal(err)
	}
	s.expect("~near", move("near", 1060))
	stored := new(roomdv1.State)
	if s.Store(stored); !slices.Equal(stored.GetViewers()[0].GetPoint(), []float64{1000, 0}) {
		t.Errorf("the stored viewer is %v", stored.GetViewers())
	}
	s.expect("+home +me -near", ship("me", 10))
}

func TestAViewStaysWhereItsEntityWasWhenAWholeStateLacksIt(t *testing.T) {
	s := newScene(t, &roomdv1.Viewer{Entity: "me", Radius: 100})
	s.expect("+me +near", ship("me", 1000), ship("near", 1050))
	state := &roomdv1.State{Schema: worldtest.Schema()}
	s.Store(state)
	state.Entities = state.Entities[1:]
	if err := s.Replace(proto.CloneOf(state)); err != nil {
		t.Fatal(err)
	}
	s.Settle()
	if _, err := s.replica.Apply(worldtest.Received(s.FullViews(s.views), 0, true)); err != nil {
		t.Fatal(err)
	}
	s.expect("~near", move("near", 1060))
}

func TestATicksMemoryDoesNotGrowWithAudiencesTimesViews(t *testing.T) {
	s := newScene(t, new(roomdv1.Viewer))
	for i := range 100 {
		s.views = append(s.views, &world.View{Actor: fmt.Sprint(i), Spectator: true})
	}
	note := put("note", "a", "x", 1)
	note.Audience = &roomdv1.Audience{Groups: slices.Repeat([]string{"spectators"}, 20_000)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.expect("", note)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 4<<20 {
		t.Errorf("one entity took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestAChangeInsideAValueTakesUnder40Bytes(t *testing.T) {
	scores, list := map[string]int{}, []int{}
	for i := range 200 {
		scores[fmt.Sprint("player-", i)], list = i, append(list, i, 1000*i)
	}
	s := newScene(t, new(roomdv1.Viewer))
	s.expect("+a", put("note", "a", "map", scores, "list", list))
	scores["player-150"] = 123456
	for _, change := range []*roomdv1.EntityChange{
		put("", "a", "map", scores), put("", "a", "list", append(list, 5)), put("", "a", "list", append(list[1:], 5)), put("", "a", "list", append(list[2:], 5, 6)),
	} {
		if s.expect("~a", change); s.size >= 40 {
			t.Errorf("a change of %s took %d bytes", change.GetFields()[0].GetName(), s.size)
		}
	}
}

func TestEntitiesOfManyLayouts(t *testing.T) {
	s := newScene(t, &roomdv1.Viewer{Radius: -1})
	for i := range 300 {
		id := fmt.Sprint(i)
		s.expect("+"+id, put("ship", id, "plan", "mine", "x", 1.234, "y", 0, id, true))
		s.expect("~"+id, move(id, 5.678))
		if got, want := fmt.Sprint(contents(&s.replica)[id].Fields), fmt.Sprint(map[string]any{"x": 5.68, "y": 0, id: true}); got != want {
			t.Fatalf("ann sees %s, want %s", got, want)
		}
	}
}

func TestBadRulesAndViewersAreRefusedByName(t *testing.T) {
	kind := func(k *roomdv1.Kind) *roomdv1.State {
		return &roomdv1.State{Schema: &roomdv1.Schema{Kinds: []*roomdv1.Kind{k}}}
	}
	viewer := func(v *roomdv1.Viewer) *roomdv1.State {
		v.Actor = "ann"
		return &roomdv1.State{Viewers: []*roomdv1.Viewer{v}}
	}
	crowd := new(roomdv1.State)
	for i := range limits.Viewers + 1 {
		crowd.Viewers = append(crowd.Viewers, &roomdv1.Viewer{Actor: fmt.Sprint(i), Radius: 1})
	}
	for want, state := range map[string]*roomdv1.State{
		"two or three fields":   kind(&roomdv1.Kind{Position: []string{"x"}}),
		"no field is its owner": kind(&roomdv1.Kind{Private: []string{"x"}}),
		"precision 0.3":         kind(&roomdv1.Kind{Precision: map[string]float64{"x": 0.3}}),
		"precision 0:":          kind(&roomdv1.Kind{Precision: map[string]float64{"x": 0}}),
		"the limit is 1s":       {Schema: &roomdv1.Schema{MaxRewindMs: 1001}},
		"finite numbers":        viewer(&roomdv1.Viewer{Point: []float64{0, math.NaN()}}),
		"radius is NaN":         viewer(&roomdv1.Viewer{Radius: math.NaN()}),
		"17 groups":             viewer(&roomdv1.Viewer{Groups: make([]string, 17)}),
		"name is empty":         viewer(&roomdv1.Viewer{Groups: []string{""}}),
		"40001 viewers":         crowd,
	} {
		if err := new(world.World).Replace(state); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
