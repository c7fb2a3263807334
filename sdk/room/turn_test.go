package room_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// start begins a room in which ana and ben are seated.
func start(t *testing.T, hooks room.Hooks) engine.Instance {
	t.Helper()
	instance, _, err := engine.Of(gameOf(hooks)).Start(&roomdv1.Start{Seats: []*roomdv1.Seat{{Actor: "ana"}, {Actor: "ben"}}})
	if err != nil {
		t.Fatal(err)
	}
	return instance
}

func parse[M proto.Message](t *testing.T, m M, text string) M {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

// expect runs a turn and compares its changes, both in protobuf's text format.
func expect(t *testing.T, instance engine.Instance, turn, want string) {
	t.Helper()
	got, err := instance.Turn(parse(t, new(roomdv1.Turn), turn))
	if err != nil || !proto.Equal(got, parse(t, new(roomdv1.Changes), want)) {
		t.Errorf("got %v and error %v\nwant %s", got, err, want)
	}
}

func TestEachTickReportsItsNetChange(t *testing.T) {
	var step func(*room.Room)
	instance := start(t, room.Hooks{Tick: func(r *room.Room) { step(r) }})
	var a *unit
	for _, c := range []struct {
		step func(*room.Room)
		want string
	}{
		{func(r *room.Room) { a = units.SpawnFor(r, "a", unit{}, room.Only("ben", "ana", "ben")); a.X = 1 },
			`entities{id:"a" kind:"unit" fields{name:"x" value:"\1"} fields{name:"Name" value:"\x60"} set_audience:true audience{actors:["ana","ben"]}}`},
		{func(*room.Room) { a.X = 0 }, `entities{id:"a" fields{name:"x" value:"\0"}}`},
		{func(r *room.Room) { units.SetAudience(r, "a", room.Only("ana", "ben")); flags.Remove(r, "a") }, ``},
		{func(r *room.Room) { units.SetAudience(r, "a", room.Nobody()) }, `entities{id:"a" set_audience:true audience{}}`},
		{func(r *room.Room) { units.Spawn(r, "b", unit{}); units.Remove(r, "b") }, ``},
		{func(r *room.Room) { units.Remove(r, "a"); flags.Spawn(r, "a", struct{}{}); a.X++ },
			`entities{id:"a" remove:true} entities{id:"a" kind:"flag" set_audience:true}`},
		{func(r *room.Room) { r.SetBlob([]byte("b")); r.SetProperty("k", "v") }, `blob:"b" properties{values{key:"k" value:"v"}}`},
		{func(r *room.Room) { r.SetBlob([]byte("b")); r.SetProperty("k", "v"); r.SetLocked(false) }, ``},
		{func(r *room.Room) { r.SetBlob(nil); r.DeleteProperty("k") }, `blob:"" properties{}`},
	} {
		step = c.step
		expect(t, instance, ``, c.want)
	}
}

func TestANoShowThatIsSentAgainRunsOnce(t *testing.T) {
	var ran string
	instance := start(t, room.Hooks{NoShow: func(_ *room.Room, held room.Reservation) { ran += string(held.Actor) + " " }})
	for i, held := range []string{`actor:"cy" request_id:"a/r1"`, `actor:"di" request_id:"a/r1"`, `actor:"cy" request_id:"a/r1"`, `actor:"cy" request_id:"a/r2"`} {
		if _, err := instance.Turn(parse(t, new(roomdv1.Turn), fmt.Sprintf(`events{id:%d no_show{%s}}`, i+1, held))); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "the no-shows", ran, "cy di cy ")
}

func TestALoopMaySpawnAndRemove(t *testing.T) {
	var visited string
	instance := start(t, room.Hooks{Tick: func(r *room.Room) {
		for _, id := range []string{"c", "a", "b"} {
			units.Spawn(r, id, unit{})
		}
		for id := range units.All(r) {
			visited += id
			units.Remove(r, "a")
			units.Spawn(r, id+id, unit{})
		}
		equal(t, "the count", units.Len(r), 4)
		for id := range units.All(r) {
			units.Remove(r, id)
		}
	}})
	expect(t, instance, ``, ``)
	equal(t, "the loop's visits", visited, "cb")
}

func TestAKickEndsTheActorsTurn(t *testing.T) {
	var log []string
	instance := start(t, room.Hooks{
		Command: func(r *room.Room, _ room.Command) (any, error) {
			r.Kick("ben", "bye")
			log = append(log, "command")
			return nil, nil
		},
		Left: func(_ *room.Room, s room.Seat, why room.LeaveReason) {
			log = append(log, string(s.Actor)+" "+string(why))
		},
		Tick: func(r *room.Room) {
			for who, n := range room.Inputs[int](r, "go") {
				log = append(log, fmt.Sprint(who, n))
			}
		},
	})
	expect(t, instance, `
		events{id:1 command{actor:"ana"}} events{id:2 command{actor:"ben"}}
		events{id:3 left{actor:"ben" reason:LEAVE_REASON_LEFT}} events{id:4 join{actor:"ben"}}
		inputs{actor:"ana" name:"go" body:"\1"} inputs{actor:"ana" name:"go" body:"\x60"} inputs{actor:"ana" name:"stop"}
		inputs{actor:"ana" name:"go"} inputs{actor:"ben" name:"go" body:"\2"}`, `
		handled:4 kicks{actor:"ben" reason:"bye"}
		faults{actor:"ana" input:"go" unreadable:true cause:'the value must be a whole number from -9223372036854775808 to 9223372036854775807, not ""'}
		outcomes{event:2 rejection:"the actor has no seat in the room"}
		outcomes{event:4 rejection:"the actor was just kicked from the room"}`)
	equal(t, "the hooks", strings.Join(log, ", "), "command, ben kicked, ana1, ana0")
}

func TestALockHoldsWithinItsTurn(t *testing.T) {
	instance := start(t, room.Hooks{Joined: func(r *room.Room, _ room.Join) { r.SetLocked(true) }})
	expect(t, instance,
		`events{id:1 join{actor:"cy"}} events{id:2 join{actor:"di"}} events{id:3 join{actor:"ed" reserved:true}} events{id:4 command{actor:"ed" name:"hi"}}`,
		`handled:4 locked:true outcomes{event:2 rejection:"the room is locked"} outcomes{event:4 rejection:'unknown command "hi"'}`)
}

func TestCloseStopsTheTurn(t *testing.T) {
	instance := start(t, room.Hooks{
		Command: func(r *room.Room, _ room.Command) (any, error) { r.Close(1); r.Close(2); return 3, nil },
		Tick:    func(*room.Room) { t.Error("a closed room ticked") },
	})
	expect(t, instance, `events{id:5 command{actor:"ana"}} events{id:6 command{actor:"ben"}}`,
		`handled:5 outcomes{event:5 answer:"\3"} close{reason:CLOSE_REASON_FINISHED result:"\1"}`)
}

func TestATimerThatWasCancelledOrSetAnewDoesNotFire(t *testing.T) {
	var fired []string
	instance := start(t, room.Hooks{
		Created: func(r *room.Room, _ room.Body) error {
			for _, name := range []string{"a", "b", "c"} {
				r.SetTimer(name, time.Millisecond)
			}
			return nil
		},
		Timer: func(r *room.Room, name string) {
			fired = append(fired, name)
			r.CancelTimer("b")
			r.SetTimer("c", time.Second)
			left, _ := r.TimerLeft("c")
			equal(t, "the time left", left, time.Second)
		},
	})
	expect(t, instance,
		`time_us:2000 events{id:1 timer{name:"a" due_us:1000}} events{id:2 timer{name:"b" due_us:1000}} events{id:3 timer{name:"c" due_us:1000}}`,
		`handled:3 cancel_timers:["a","b"] set_timers{name:"c" due_us:1002000}`)
	equal(t, "the timers that fired", fmt.Sprint(fired), "[a]")
}

func TestPlayersTextCannotFailARoom(t *testing.T) {
	for _, text := range []string{"", "cut\xc3", strings.Repeat("é", limits.Text/2)} {
		instance := start(t, room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
			if c.Name == "reject" {
				return nil, errors.New(strings.Repeat(text, 100))
			}
			units.SpawnFor(r, "unit/"+text, unit{Name: text}, room.Only(room.Actor(text)))
			_, found := units.Get(r, "unit/"+text)
			equal(t, "found", found, true)
			r.SetTimer("respawn/"+text, time.Second)
			r.SetProperty("title", text)
			r.Send(room.Actor(text), "chat", text)
			r.Kick("ben", text)
			return nil, nil
		}})
		changes, err := instance.Turn(parse(t, new(roomdv1.Turn), `events{id:1 command{actor:"ana"}} events{id:2 command{actor:"ana" name:"reject"}}`))
		if err != nil || len(changes.GetFaults()) > 0 {
			t.Fatal(err, changes.GetFaults())
		}
		if _, err := proto.Marshal(changes); err != nil {
			t.Errorf("%q: %v", text, err)
		}
		if size := len(changes.GetOutcomes()[0].GetRejection()); size == 0 || size > limits.Reason {
			t.Errorf("%q: the rejection has %d bytes", text, size)
		}
	}
}

func TestMisuseFailsItsCommandWithOneLine(t *testing.T) {
	repeat := func(n int, do func(*room.Room, string)) func(*room.Room) {
		return func(r *room.Room) {
			for i := range n {
				do(r, fmt.Sprint(i))
			}
		}
	}
	for want, misuse := range map[string]func(*room.Room){
		"two lines":                 func(*room.Room) { panic("two\nlines") },
		`kind "unit" has that id`:   func(r *room.Room) { units.Spawn(r, "a", unit{}); flags.Spawn(r, "a", struct{}{}) },
		"its id is empty":           func(r *room.Room) { units.Spawn(r, "", unit{}) },
		"the limit is 1024":         func(r *room.Room) { units.Spawn(r, strings.Repeat("x", 1025), unit{}) },
		"list it in Game.Kinds":     func(r *room.Room) { room.NewKind[unit]("ghost").Get(r, "a") },
		`encode message "m"`:        func(r *room.Room) { r.Broadcast("m", func() {}) },
		"the limit is 131072":       func(r *room.Room) { r.Broadcast("m", make([]byte, limits.GameBody)) },
		"the result of room":        func(r *room.Room) { r.Close(make([]byte, limits.GameBody)) },
		"the room's declared state": func(r *room.Room) { r.SetBlob(make([]byte, limits.State)); flags.Spawn(r, "a", struct{}{}) },
		"20001 messages":            repeat(limits.Messages+1, func(r *room.Room, s string) { r.Broadcast(s, nil) }),
		"the blob is":               func(r *room.Room) { r.SetBlob(make([]byte, limits.State+1)) },
		"this hook's messages":      repeat(100, func(r *room.Room, s string) { r.Broadcast(s, make([]byte, 60_000)) }),
		"33 properties":             repeat(limits.Properties+1, func(r *room.Room, s string) { r.SetProperty(s, "") }),
		"1000 timers":               repeat(limits.Timers+1, func(r *room.Room, s string) { r.SetTimer(s, 0) }),
		"50000 entities":            repeat(limits.Entities+1, func(r *room.Room, s string) { units.Spawn(r, s, unit{}) }),
	} {
		instance := start(t, room.Hooks{Command: func(r *room.Room, _ room.Command) (any, error) { misuse(r); return nil, nil }})
		changes, err := instance.Turn(parse(t, new(roomdv1.Turn), `events{id:7 command{actor:"ana"}}`))
		if err != nil || len(changes.GetFaults()) != 1 {
			t.Fatalf("%s: got %v and error %v", want, changes.GetFaults(), err)
		}
		fault := changes.GetFaults()[0]
		refused(t, errors.New(fault.GetCause()), "game panicked in Command: ")
		refused(t, errors.New(fault.GetCause()), want)
		if !strings.Contains(fault.GetStack(), "turn_test.go") && want != "the room's declared state" {
			t.Errorf("%s has no stack that leads to the game", fault.GetCause())
		}
		changes.Faults = nil
		if !proto.Equal(changes, parse(t, new(roomdv1.Changes), `handled:7 outcomes{event:7 rejection:"the command made the game fail"}`)) {
			t.Errorf("%s: got %v", want, changes)
		}
	}
}

func TestAPanicInTickBlamesNoEvent(t *testing.T) {
	instance := start(t, room.Hooks{Tick: func(*room.Room) { panic("boom") }})
	_, err := instance.Turn(parse(t, new(roomdv1.Turn), `events{id:7 command{actor:"ana"}}`))
	refused(t, err, "game panicked in Tick: boom")
	if panicked, ok := errors.AsType[*engine.PanicError](err); !ok || !strings.Contains(panicked.Stack, "turn_test.go") {
		t.Errorf("%v has no stack that leads to the game", err)
	}
	if event, input := instance.Handling(); event != 0 || input != nil {
		t.Errorf("it is blamed on event %d and input %v", event, input)
	}
	_, err = instance.Turn(&roomdv1.Turn{})
	refused(t, err, "boom")
}
