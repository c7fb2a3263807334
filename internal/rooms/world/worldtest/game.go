package worldtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Actors are the clients of a Game. The last is a spectator.
var Actors = []string{"ann", "bob", "cy", "eve"}

// Secret begins every value of a private field. The rest is a number that no other value has had.
const Secret = "secret-"

// Game is an authority that makes random changes. Its values all have a form in JSON.
type Game struct {
	random   *rand.Rand
	size     float64 // of the world
	entities []*thing
	secrets  int
}

type thing struct {
	id, kind string
	fields   map[string]any
}

// NewGame makes the same game for the same seed.
func NewGame(seed uint64) *Game {
	g := &Game{random: rand.New(rand.NewPCG(seed, 0))}
	g.size = pick(g, 0.5, 30.0, 100, 5000)
	return g
}

// Schema declares the kinds of a Game, but for "note", which has no rules.
func Schema() *roomdv1.Schema {
	return &roomdv1.Schema{Version: 1, Kinds: []*roomdv1.Kind{
		{Name: "ship", Position: []string{"x", "y"}, Owner: "owner", Private: []string{"plan"}, Precision: map[string]float64{"x": 0.01, "y": 0.25}},
		{Name: "star", Position: []string{"x", "y", "z"}},
		{Name: "hand", Owner: "owner", Private: []string{"plan", "list"}},
		{Name: "dial", Precision: map[string]float64{"x": 0.1, "y": 1}},
	}}
}

var fieldsOf = map[string][]string{
	"ship": {"plan", "owner", "x", "y", "list"},
	"star": {"x", "y", "z"},
	"hand": {"owner", "list", "plan", "map"},
	"dial": {"x", "y", "text"},
	"note": {"list", "map", "text", "x"},
}

func pick[T any](g *Game, among ...T) T { return among[g.random.IntN(len(among))] }

func (g *Game) chance(in int) bool { return g.random.IntN(in) == 0 }

// Turn makes the next changes, to entities and viewers.
func (g *Game) Turn() *roomdv1.Changes {
	changes := new(roomdv1.Changes)
	for range g.random.IntN(14) {
		changes.Entities = append(changes.Entities, g.change())
	}
	for _, actor := range Actors {
		if g.chance(5) {
			changes.Viewers = append(changes.Viewers, g.viewer(actor))
		}
	}
	return changes
}

func (g *Game) anyID() string { return fmt.Sprint("e", g.random.IntN(16)) }

func (g *Game) viewer(actor string) *roomdv1.Viewer {
	v := &roomdv1.Viewer{Actor: actor, Groups: pick(g, nil, []string{"red"}, []string{"blue"}, []string{"red", "blue"})}
	if g.chance(8) {
		return v
	}
	if v.Radius = g.size * pick(g, -1, 0.02, 0.3, 0.5, 0.5, 0.7, 1e6); g.chance(2) {
		v.Entity = g.anyID()
	}
	if g.chance(2) {
		v.Point = []float64{g.coordinate(), g.coordinate(), g.coordinate()}[:pick(g, 2, 3)]
	}
	return v
}

func (g *Game) coordinate() float64 { return (g.random.Float64() - 0.5) * g.size }

func (g *Game) audience() *roomdv1.Audience {
	return pick(g, nil, nil, nil, nil, &roomdv1.Audience{}, &roomdv1.Audience{Actors: []string{pick(g, Actors...)}},
		&roomdv1.Audience{Groups: []string{pick(g, "red", "blue", "spectators")}},
		&roomdv1.Audience{Actors: []string{"ann", "nobody"}, Groups: []string{"blue", "spectators"}})
}

func (g *Game) change() *roomdv1.EntityChange {
	change := &roomdv1.EntityChange{Id: g.anyID()}
	i := slices.IndexFunc(g.entities, func(e *thing) bool { return e.id == change.GetId() })
	switch {
	case i < 0:
		change.Kind, change.Audience = pick(g, "ship", "ship", "ship", "star", "hand", "dial", "note"), g.audience()
		i, g.entities = len(g.entities), append(g.entities, &thing{change.GetId(), change.GetKind(), map[string]any{}})
	case g.chance(14):
		change.Remove, g.entities = true, slices.Delete(g.entities, i, i+1)
		return change
	case g.chance(8):
		change.SetAudience, change.Audience = true, g.audience()
	}
	e := g.entities[i]
	for _, name := range fieldsOf[e.kind] {
		// Now and then a spawn lacks a field, which an external authority may add later.
		if change.GetKind() != "" && !g.chance(20) || name != "owner" && g.chance(2) || g.chance(10) {
			e.fields[name] = g.next(name, e.fields[name])
			data, _ := value.MarshalExact(e.fields[name]) // plain values
			change.Fields = append(change.Fields, &roomdv1.Field{Name: name, Value: data})
		}
	}
	return change
}

func (g *Game) next(field string, old any) any {
	switch field {
	case "owner":
		return pick[any](g, "ann", "bob", "cy", "", nil)
	case "plan":
		g.secrets++
		return fmt.Sprint(Secret, g.secrets, ".")
	case "list":
		list, _ := old.([]any)
		return g.nextList(list)
	case "map":
		items, _ := old.(map[string]any)
		return g.nextMap(items)
	case "text":
		text, _ := old.(string)
		letters := []rune(text + strings.Repeat("é", g.random.IntN(12)))
		if len(letters) > 0 {
			letters[g.random.IntN(len(letters))] = pick(g, 'a', 'è', '🎲')
		}
		return string(letters[min(len(letters), g.random.IntN(3)):])
	}
	switch number, ok := old.(float64); {
	case g.chance(30):
		return pick[any](g, nil, "far", 1e300, -1e18, 1<<52, 0, -3)
	case !ok || g.chance(8):
		return g.coordinate()
	default:
		return number + g.coordinate()*pick(g, 1e-6, 0.03, 0.1)
	}
}

func (g *Game) item() any {
	return pick[any](g, g.random.IntN(3), g.random.IntN(1000), fmt.Sprint("item ", g.random.IntN(50)),
		map[string]any{"name": "a long enough name", "count": g.random.IntN(300), "tags": []any{g.chance(2)}})
}

func (g *Game) nextList(list []any) []any {
	if list = slices.Clone(list); len(list) < 3 {
		for range g.random.IntN(40) {
			list = append(list, g.item())
		}
		return append(list, g.item())
	}
	switch i := g.random.IntN(len(list)); g.random.IntN(7) {
	case 0:
		return append(list, g.item())
	case 1:
		return list[1:]
	case 2:
		return append(list[1:], g.item())
	case 3:
		return slices.Insert(list, i, g.item())
	case 4:
		return slices.Delete(list, i, min(len(list), i+g.random.IntN(9)))
	case 5:
		slices.Reverse(list[i:])
	default:
		list[i], list[g.random.IntN(len(list))] = g.item(), g.item()
	}
	return list
}

func (g *Game) nextMap(old map[string]any) map[string]any {
	items, edits := map[string]any{}, 1+g.random.IntN(4)
	if maps.Copy(items, old); len(old) == 0 {
		edits = 40
	}
	for range edits {
		if key := fmt.Sprint("k", g.random.IntN(40)); g.chance(3) {
			delete(items, key)
		} else {
			items[key] = g.item()
		}
	}
	return items
}
