//go:build tools

package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestTheSameTurnsGiveTheSameChanges(t *testing.T) {
	games := []engine.Game{engine.Of(goBuilds["first"]), typeScriptBuild(t, "first")}
	start := &roomdv1.Start{RoomId: "test", Type: declare(t, nil), Creator: &roomdv1.Creator{Scope: "backend"}}
	var turns, faults, requests, holds int
	for seed := range uint64(200) {
		var instances []engine.Instance
		for _, game := range games {
			instance, _, err := game.Start(start)
			if err != nil {
				t.Fatal(err)
			}
			instances = append(instances, instance)
		}
		random := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), timers: map[string]*roomdv1.Timer{}}
		var locked [2]bool
		viewers := [2]map[string]*roomdv1.Viewer{{}, {}}
		for tick := range uint64(30) {
			turn := random.turn(tick + 1)
			var got [2]*roomdv1.Changes
			for i, instance := range instances {
				if changes, err := instance.Turn(turn); err == nil {
					got[i] = normalized(changes, &locked[i], viewers[i])
				}
			}
			if !proto.Equal(got[0], got[1]) {
				t.Fatalf("seed %d: the turn is\n%v\nGo gives\n%v\nand TypeScript\n%v", seed, turn, got[0], got[1])
			}
			if got[0] == nil || got[0].GetClose() != nil {
				break // both failed, or closed
			}
			for _, timer := range got[0].GetSetTimers() {
				random.timers[timer.GetName()] = timer
			}
			random.awaited, requests = append(random.awaited, got[0].GetRequests()...), requests+len(got[0].GetRequests())
			for _, outcome := range got[0].GetOutcomes() {
				if outcome.GetHold() != nil {
					holds++
				}
			}
			turns, faults = turns+1, faults+len(got[0].GetFaults())
		}
		instances[1].Close()
	}
	if turns < 3000 || faults < 300 || requests < 300 || holds < 20 {
		t.Fatalf("only %d turns ran, with %d faults, %d requests and %d held joins", turns, faults, requests, holds)
	}
}

// normalized leaves out what may differ: the words for a failure, orders that mean nothing, the choice
// among encodings of a value, and a lock or a viewer that is reported as it was.
func normalized(changes *roomdv1.Changes, locked *bool, viewers map[string]*roomdv1.Viewer) *roomdv1.Changes {
	changes = proto.CloneOf(changes)
	for _, fault := range changes.GetFaults() {
		fault.Cause, fault.Stack = "", ""
	}
	for _, outcome := range changes.GetOutcomes() {
		outcome.Rejection, _, _ = strings.Cut(outcome.GetRejection(), ": game ")
	}
	for _, e := range changes.GetEntities() {
		slices.SortFunc(e.GetFields(), func(a, b *roomdv1.Field) int { return cmp.Compare(a.GetName(), b.GetName()) })
	}
	slices.SortFunc(changes.GetSetTimers(), func(a, b *roomdv1.Timer) int { return cmp.Compare(a.GetName(), b.GetName()) })
	slices.Sort(changes.GetCancelTimers())
	if changes.Locked != nil && changes.GetLocked() == *locked {
		changes.Locked = nil
	} else if changes.Locked != nil {
		*locked = changes.GetLocked()
	}
	changes.Viewers = slices.DeleteFunc(changes.GetViewers(), func(v *roomdv1.Viewer) bool {
		was := cmp.Or(viewers[v.GetActor()], &roomdv1.Viewer{Actor: v.GetActor()})
		viewers[v.GetActor()] = v
		return proto.Equal(v, was)
	})
	slices.SortFunc(changes.GetViewers(), func(a, b *roomdv1.Viewer) int { return cmp.Compare(a.GetActor(), b.GetActor()) })
	must(nil, protorange.Range(changes.ProtoReflect(), func(path protopath.Values) error {
		if last := path.Index(-1); last.Step.Kind() == protopath.FieldAccessStep {
			if field := last.Step.FieldDescriptor(); field.Kind() == protoreflect.BytesKind && field.Name() != "blob" {
				canonical, err := value.FromJSON(must(value.ToJSON(last.Value.Bytes())).(json.RawMessage))
				path.Index(-2).Value.Message().Set(field, protoreflect.ValueOfBytes(canonical))
				return err
			}
		}
		return nil
	}))
	return changes
}

// generator makes turns, among them some that no host would give in that order.
type generator struct {
	*rand.Rand
	lastEvent uint64
	timers    map[string]*roomdv1.Timer // as last set
	awaited   []*roomdv1.Request
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) actor() string { return g.pick("ann", "bob", "cat") }

func (g *generator) turn(tick uint64) *roomdv1.Turn {
	turn := &roomdv1.Turn{Tick: tick, TimeUs: int64(tick) * 100_000}
	for range g.IntN(5) {
		event := g.event()
		g.lastEvent++
		event.Id, event.Failed = g.lastEvent, g.IntN(40) == 0
		turn.Events = append(turn.Events, event)
	}
	for range g.IntN(4) {
		lag := []float64{0, 1, 1.5, 2.25, 4}[g.IntN(5)]
		turn.Inputs = append(turn.Inputs, &roomdv1.TurnInput{Actor: g.actor(), Name: "do", Body: g.body(false), LagTicks: lag})
	}
	return turn
}

func (g *generator) event() *roomdv1.TurnEvent {
	event, second := new(roomdv1.TurnEvent), durationpb.New(time.Second)
	switch timer := g.timers[g.pick("s", "t")]; g.IntN(18) {
	case 0, 1, 2:
		event.Event = &roomdv1.TurnEvent_Join{Join: g.join()}
	case 7:
		// Only an external authority is sent the same one twice, and TypeScript games are never that.
		held := g.reservation(g.actor())
		held.RequestId = fmt.Sprint("other/r", g.lastEvent)
		event.Event = &roomdv1.TurnEvent_NoShow{NoShow: held}
	case 8:
		event.Event = &roomdv1.TurnEvent_Command{Command: &roomdv1.TurnCommand{Name: "do", Body: g.body(true), From: otherRoom}}
	case 9, 10:
		if len(g.awaited) > 0 {
			event.Event = &roomdv1.TurnEvent_Reply{Reply: g.reply()}
		}
	case 3:
		reason := []roomdv1.LeaveReason{roomdv1.LeaveReason_LEAVE_REASON_LEFT, roomdv1.LeaveReason_LEAVE_REASON_MOVED}[g.IntN(2)]
		event.Event = &roomdv1.TurnEvent_Left{Left: &roomdv1.SeatLeft{Actor: g.actor(), Reason: reason}}
	case 4:
		event.Event = &roomdv1.TurnEvent_GraceStarted{GraceStarted: &roomdv1.GraceStarted{Actor: g.actor(), Left: second}}
	case 5:
		event.Event = &roomdv1.TurnEvent_GraceEnded{GraceEnded: &roomdv1.GraceEnded{Actor: g.actor(), Returned: true}}
	case 6:
		event.Event = &roomdv1.TurnEvent_Timer{Timer: cmp.Or(timer, &roomdv1.Timer{Name: "unset"})}
	default:
		event.Event = &roomdv1.TurnEvent_Command{Command: &roomdv1.TurnCommand{Actor: g.pick("", g.actor(), g.actor()), Name: "do", Body: g.body(true)}}
	}
	return event
}

func (g *generator) body(mayReject bool) []byte {
	script := g.script()
	if mayReject && g.IntN(4) == 0 {
		script = append(script, []any{"reject", "no"})
	}
	if g.IntN(30) == 0 {
		return must(value.Encode("no script")).([]byte)
	}
	return must(value.Encode(script)).([]byte)
}

func (g *generator) sailing() [][]any {
	id, group := g.pick("boat", "raft"), g.pick("red", "blue")
	audience := map[string][]string{"actors": {g.actor()}, "groups": {group}}
	return [][]any{
		{"sink", id}, {"fly", id, g.IntN(9), g.IntN(2)}, {"fly", id, g.IntN(9), 0}, {"give", id, g.actor(), g.IntN(2)},
		{"ship", id, g.IntN(9), 0}, {"aim", g.actor()}, {"aim", g.actor()},
		{"look", g.actor()}, {"look", g.actor(), g.pick(id, "everywhere"), g.IntN(2)}, {"look", g.actor(), []int{g.IntN(2), 0}, 1},
		{"groups", g.actor(), []string{group, "blue"}[g.IntN(3):]}, {"read", "groups", g.actor()},
		{"show", g.pick("a", "b"), audience}, {"sendTo", audience, "m", g.IntN(2)},
	}
}

func (g *generator) script() []any {
	script := []any{}
	for range g.IntN(5) {
		id, timer, word := g.pick("a", "b", "c", "d"), g.pick("s", "t"), g.pick("p", "q", "é")
		ops := [][]any{
			{"spawn", g.pick(id, fmt.Sprint("e", g.IntN(1000)))}, {"remove", id}, {"show", id}, {"show", id, []string{g.actor(), g.actor()}},
			{"add", id, g.IntN(3) - 1}, {"move", id, g.IntN(2)}, {"text", id, word}, {"tag", id, word}, {"put", id, word, g.IntN(3)},
			{"timer", timer, g.IntN(300)}, {"cancel", timer}, {"read", "timer", timer},
			{"send", g.actor(), "m", g.IntN(2)}, {"broadcast", "m"}, {"emit", "e", word},
			{"property", word, g.pick("1", "2")}, {"unset", word}, {"lock", g.IntN(4) == 0}, {"blob", g.pick("", word)}, {"save"},
			{"read", g.pick("room", "clock", "values", "things", "count", "seats")}, {"count"},
		}
		if g.IntN(3) == 0 {
			ops = g.sailing()
		} else if g.IntN(6) == 0 {
			ops = g.asking()
		}
		switch n := g.IntN(400); {
		case n == 0:
			ops = [][]any{{"close", word}}
		case n < 10:
			ops = [][]any{{"throw"}}
		case n < 20:
			ops = [][]any{{"kick", g.actor(), word}}
		case n < 35:
			ops = [][]any{append([]any{"on", g.pick("admit", "joined", "left", "graceStarted", "graceEnded", "timer", "resumed", "tick", "reply", "noShow", "profile")}, g.script()...)}
		}
		script = append(script, ops[g.IntN(len(ops))])
	}
	return script
}
