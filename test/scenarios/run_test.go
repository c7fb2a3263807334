package scenarios

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/game/files"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestGo(t *testing.T) {
	builds := map[string]engine.Game{}
	for name, game := range goBuilds {
		builds[name] = engine.Of(game)
	}
	runScenarios(t, builds)
}

type scenario struct {
	Name  string
	Type  map[string]any
	Steps []map[string]any
}

func readYAML[T any](t *testing.T, path string) (v T) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return v
}

func declare(t *testing.T, changes map[string]any) *roomdv1.RoomType {
	values := readYAML[map[string]any](t, "testdata/type.yaml")
	maps.Copy(values, changes)
	declared, err := files.ParseType(must(json.Marshal(values)).([]byte))
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func runScenarios(t *testing.T, builds map[string]engine.Game) {
	paths, _ := filepath.Glob("testdata/scenarios/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range paths {
		for _, s := range readYAML[[]scenario](t, path) {
			t.Run(s.Name, func(t *testing.T) {
				r := &run{TB: t, builds: builds, declared: declare(t, s.Type), queued: map[string][]*roomtest.Result{}, logged: map[string][]string{}}
				for n, step := range s.Steps {
					if err := r.check(step); err != nil {
						t.Fatalf("%s, step %d: %v", path, n+1, err)
					}
				}
			})
		}
	}
}

// run is one scenario's room. As roomtest's testing.TB, it supplies the builds and makes a failure the step's error.
type run struct {
	testing.TB
	builds   map[string]engine.Game
	declared *roomdv1.RoomType
	room     *roomtest.Room
	queued   map[string][]*roomtest.Result
	logged   map[string][]string // by room, at the last look
	calls    []any               // of the backend, since the last look
}

type fatal struct{ error }

func (*run) Fatalf(format string, args ...any) { panic(fatal{fmt.Errorf(format, args...)}) }

// standIn is a game that only names a build.
func standIn(build string) room.Game {
	return room.Game{Name: "scripted", Types: []room.Type{{Name: build}}}
}

func (r *run) EngineOf(game room.Game) engine.Game {
	return withType{r.builds[game.Types[0].Name], r.declared}
}

type withType struct {
	engine.Game
	declared *roomdv1.RoomType
}

func (g withType) Describe() (*roomdv1.Game, []*roomdv1.RoomType, error) {
	game, _, err := g.Game.Describe()
	return game, []*roomdv1.RoomType{g.declared}, err
}

func (r *run) check(step map[string]any) error {
	var answer room.Body
	var err error
	do, _ := step["do"].([]any)
	if r.room == nil && (do == nil || do[0] != "create" && do[0] != "load") {
		must(r.act("create", nil))
	}
	if id, ok := step["in"].(string); ok {
		defer func(first *roomtest.Room) { r.room = first }(r.room)
		r.room = r.room.Cluster().Room(id)
	}
	if do != nil {
		answer, err = r.act(do[0].(string), do[1:])
	}
	if want, _ := step["error"].(string); (err == nil) != (want == "") || !strings.Contains(explain(err), want) {
		return fmt.Errorf("the error is %q, want %q", explain(err), want)
	}
	wanted := map[string]any{"faults": []any{}}
	maps.Copy(wanted, step)
	for key, want := range wanted {
		if key == "do" || key == "in" || key == "error" || r.room == nil && key == "faults" {
			continue
		}
		if got, want := plain(r.observe(key, want, answer)), plain(want); !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s is %s, want %s", key, must(json.Marshal(got)), must(json.Marshal(want)))
		}
	}
	return nil
}

func explain(err error) string {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Code + ": " + refusal.Message
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// as converts by way of JSON.
func as[T any](from any) (to T) {
	must(nil, json.Unmarshal(must(json.Marshal(from)).([]byte), &to))
	return to
}

// plain gives a value as JSON has it, with long text as $ and its length.
func plain(value any) any {
	var shorten func(any) any
	shorten = func(value any) any {
		switch v := value.(type) {
		case string:
			if len(v) > 100 {
				return fmt.Sprint("$", len(v))
			}
		case []any:
			for i := range v {
				v[i] = shorten(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = shorten(v[key])
			}
		}
		return value
	}
	return shorten(as[any](value))
}

func (r *run) act(verb string, args []any) (answer room.Body, err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			failure, ok := thrown.(fatal)
			if err = failure; !ok {
				panic(thrown)
			}
		}
	}()
	padded := append(slices.Clone(args), nil, nil)
	first := padded[0]
	switch verb {
	case "create":
		options := as[roomtest.Options](first)
		options.AllowFaults = true
		r.room, err = roomtest.TryNew(r, standIn("first"), options)
	case "load":
		r.room, err = roomtest.TryLoad(r, standIn(first.(string)), "testdata/exported.json")
	case "join":
		join := as[roomtest.Join](padded[1])
		join.Actor = room.Actor(first.(string))
		_, err = r.room.TryJoin(join)
	case "backend":
		return r.room.SendCommand("do", args)
	case "step":
		r.room.Step(first.(int))
	case "advance":
		r.room.Advance(millis(first.(int)))
	case "failover":
		r.room.Failover()
	case "transfer":
		r.room.Transfer()
	case "upgrade":
		err = r.room.Upgrade(standIn(first.(string)))
	case "close":
		r.room.Close()
	default:
		return r.actInCluster(verb, args)
	}
	return nil, err
}

func (r *run) play(verb, actor string, args []any) (answer room.Body, err error) {
	switch p := r.room.Player(room.Actor(actor)); verb {
	case "command":
		return p.Command("do", args)
	case "rawCommand":
		return p.Command(args[0].(string), args[1])
	case "queue":
		r.queued[actor] = append(r.queued[actor], p.Queue("do", args))
	case "input":
		p.Input("do", args)
	case "rawInput":
		p.Input(args[0].(string), args[1])
	case "stepInput":
		p.Input("step", args)
	case "seesBehind":
		p.SeeBehind(millis(args[0].(int)))
	case "drop":
		p.Drop()
	case "return":
		err = p.Return()
	case "follow":
		_, err = p.Follow()
	case "leave":
		p.Leave()
	default:
		panic("there is no verb " + verb)
	}
	return nil, err
}

func (r *run) observe(key string, want any, answer room.Body) any {
	list := []any{}
	switch key {
	case "answer":
		return answer
	case "things":
		return thingsIn(r.room.View())
	case "score":
		return roomtest.Get[map[string]int](r.room.View(), "score")
	case "log": // what is new since the last look
		old, lines := r.logged[r.room.ID()], roomtest.Get[note](r.room.View(), "log").Lines
		for r.logged[r.room.ID()] = lines; len(old) > 0 && len(lines) > 0 && old[0] == lines[0]; {
			old, lines = old[1:], lines[1:]
		}
		return lines
	case "calls":
		list, r.calls = append(list, r.calls...), nil
	case "rooms":
		for _, other := range r.room.Cluster().Rooms() {
			list = append(list, other.ID())
		}
	case "clock":
		return []any{r.room.Tick(), r.room.Now().Milliseconds()}
	case "seats":
		return append([]room.Actor{}, r.room.Seated()...)
	case "values":
		properties := map[string]string{}
		maps.Copy(properties, r.room.Properties())
		return []any{properties, r.room.Locked(), string(r.room.Blob())}
	case "ending":
		if ending, closed := r.room.Ending(); closed {
			return []any{ending.Reason, ending.Detail, ending.Result}
		}
		return nil
	case "events":
		seen := map[string]bool{}
		for _, e := range r.room.Events() {
			if e.Ending == nil && !seen[e.ID] {
				list, seen[e.ID] = append(list, []any{e.Name, e.Body}), true
			}
		}
	case "faults":
		for _, f := range r.room.Faults() {
			list = append(list, cmp.Or(string(f.Actor), "backend")+when(f.Input != "", " input")+when(f.Unreadable, " unreadable"))
		}
	default:
		byActor := map[string]any{}
		for actor := range want.(map[string]any) {
			byActor[actor] = r.observePlayer(key, actor)
		}
		return byActor
	}
	return list
}

func (r *run) observePlayer(key, actor string) any {
	list := []any{}
	switch p := r.room.Player(room.Actor(actor)); key {
	case "views":
		return thingsIn(p.View())
	case "near":
		return append([]string{}, slices.Sorted(slices.Values(p.View().IDs("ship")))...)
	case "ships":
		found := map[string]any{}
		for _, id := range p.View().IDs("ship") {
			found[id] = roomtest.Get[map[string]room.Body](p.View(), id)
		}
		return found
	case "moving":
		if to, ok := p.Moving(); ok {
			return to.ID()
		}
		return nil
	case "ended":
		if why, ended := p.Ended(); ended {
			return []any{why.Reason, why.Detail}
		}
		return nil
	case "messages": // since the last look
		for _, m := range p.Messages() {
			list = append(list, []any{m.Name, m.Body})
		}
	case "results": // of all that it has queued
		for _, result := range r.queued[actor] {
			if !result.Done {
				list = append(list, "pending")
			} else if result.Err != nil {
				list = append(list, explain(result.Err))
			} else {
				list = append(list, result.Answer)
			}
		}
	default:
		panic("there is no key " + key)
	}
	return list
}

// thingsIn leaves out fields that are as they were at the spawn.
func thingsIn(view roomtest.View) map[string]any {
	fresh := as[map[string]any](freshThing())
	found := map[string]any{}
	for _, id := range view.IDs("thing") {
		fields := as[map[string]any](roomtest.Get[map[string]room.Body](view, id))
		maps.DeleteFunc(fields, func(name string, value any) bool { return reflect.DeepEqual(value, fresh[name]) })
		found[id] = fields
	}
	return found
}
