package client

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/rooms/world/worldtest"
	"github.com/roomd-dev/roomd/internal/router/merge"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// shown writes an entity whose one field, x, is a CBOR item of one byte.
func shown(handle int, id, kind string, x byte) string {
	return fmt.Sprintf(`shown{handle:%d id:%q kind:%q fields{name:"x" value:"\x%02x"}} `, handle, id, kind, x)
}

// watchShips returns a function that gives a watcher a core's events, and describes its calls and errors.
func watchShips(c *core) func() string {
	type ship struct{ X int }
	var calls []string
	note := func(format string, args ...any) { calls = append(calls, fmt.Sprintf(format, args...)) }
	ships := Watch("ship", Callbacks[ship]{
		Added:   func(id string, now ship) { note("+%s%d", id, now.X) },
		Changed: func(id string, now, before ship) { note("%s%d>%d", id, before.X, now.X) },
		Removed: func(id string, last ship, why Op) { note("%s %s%d", why, id, last.X) },
	})
	silent := Watch("ship", Callbacks[ship]{})
	return func() string {
		calls = nil
		for event := c.nextEvent(); event != nil; event = c.nextEvent() {
			if err := errors.Join(ships.Handle(event), silent.Handle(event)); err != nil {
				what, _, _ := strings.Cut(err.Error(), ":")
				note("%s", what)
			}
		}
		return strings.Join(calls, ", ")
	}
}

func TestAWatcherHearsOfEachChangeOnce(t *testing.T) {
	const failover, lag, notANumber = "failover", "lag", 0xf5
	for name, tc := range map[string]struct {
		steps []string
		want  string
	}{
		"changed twice":       {[]string{`changed:"\x01\x01\x01\x03\x01\x01\x01\x01\x02"`}, "a0>2"},
		"changed and back":    {[]string{`changed:"\x01\x01\x01\x01\x01\x00"`}, ""},
		"shown and changed":   {[]string{shown(4, "c", "ship", 1) + `changed:"\x04\x01\x02"`}, "+c2"},
		"gone":                {[]string{`removed:1 hidden:2 hidden:3`}, "removed a0, hidden b0"},
		"hidden and back":     {[]string{`hidden:1 hidden:2 ` + shown(1, "a", "ship", 5) + shown(2, "b", "ship", 0)}, "a0>5"},
		"spawned again":       {[]string{`removed:1 ` + shown(4, "a", "ship", 0)}, "removed a0, +a0"},
		"a failover":          {[]string{failover, `full:true ` + shown(1, "c", "ship", 1) + shown(7, "b", "ship", 4)}, "hidden a0, +c1, b0>4"},
		"dropped events":      {[]string{`removed:1 ` + shown(4, "a", "rock", 0), lag, shown(5, "c", "ship", 1) + `changed:"\x02\x01\x04"`}, "hidden a0, b0>4, +c1"},
		"nothing in the drop": {[]string{lag}, ""},
		"a value of another type": {
			[]string{shown(4, "c", "ship", notANumber) + shown(5, "d", "ship", 1), `changed:"\x04\x01\x02"`},
			`+d1, decode entity "c", +c2`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := entered()
			accept(c, frame("update{%s}", shown(1, "a", "ship", 0)+shown(2, "b", "ship", 0)+shown(3, "rock", "rock", 0)))
			output(c, origin)
			calls := watchShips(c)
			accept(c, frame("update{last_input:1}"))
			if got := calls(); got != "+a0, +b0" {
				t.Errorf("a watcher that starts late heard %q", got)
			}
			for _, step := range tc.steps {
				switch step {
				case failover:
					accept(c, frame(`entered{room_id:"r" epoch:2 next_command:1 cause:ENTRY_CAUSE_FAILOVER}`))
				case lag:
					c.events.push(Message{}, maxEventBytes)
					c.events.push(Message{}, maxEventBytes)
				default:
					accept(c, frame("update{%s}", step))
				}
			}
			if got := calls(); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestCallbacksLeadToTheViewInRandomWorlds(t *testing.T) {
	respawns := 0
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, steps := range worldtest.Play(seed, 60, true) {
			c, sum := entered(), new(merge.Updates)
			ships, calls := map[string]map[string]any{}, map[string]string{}
			watcher := Watch("ship", Callbacks[map[string]any]{
				Added:   func(id string, now map[string]any) { ships[id], calls[id] = now, calls[id]+"+" },
				Changed: func(id string, now, _ map[string]any) { ships[id], calls[id] = now, calls[id]+"~" },
				Removed: func(id string, _ map[string]any, _ Op) { delete(ships, id); calls[id] += "-" },
			})
			for _, step := range steps {
				if err := sum.Add(step.Update); err != nil {
					t.Fatal(err)
				} else if random.IntN(3) != 0 {
					continue
				}
				accept(c, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Update{Update: sum.Sum()}})
				sum, calls = new(merge.Updates), map[string]string{}
				err, want := watcher.Handle(c.nextEvent()), map[string]map[string]any{}
				for id, e := range step.Want {
					if seen, _ := c.view.Get(id); e.Kind == "ship" {
						var fields map[string]any
						err = errors.Join(err, seen.Decode(&fields))
						want[id] = fields
						if got := worldtest.Decode(seen.fields); !reflect.DeepEqual(got, e.Fields) {
							t.Fatalf("seed %d, tick %d: the view has %v, want %v", seed, c.view.Tick, got, e.Fields)
						}
					}
				}
				if err != nil || !reflect.DeepEqual(ships, want) {
					t.Fatalf("seed %d, tick %d: got %v and error %v, want %v", seed, c.view.Tick, ships, err, want)
				}
				for id, each := range calls {
					if each == "-+" {
						respawns++
					} else if len(each) > 1 {
						t.Fatalf("seed %d, tick %d: one update made the calls %s for %s", seed, c.view.Tick, each, id)
					}
				}
			}
		}
	}
	if respawns == 0 {
		t.Error("no id was spawned again")
	}
}
