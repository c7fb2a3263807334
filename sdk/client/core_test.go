package client

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"pgregory.net/rapid"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var origin = time.Unix(0, 0)

func frame(format string, args ...any) *roomdv1.PlayResponse {
	var resp roomdv1.PlayResponse
	if err := prototext.Unmarshal(fmt.Appendf(nil, format, args...), &resp); err != nil {
		panic(err)
	}
	return &resp
}

// accept gives a core a frame that it must not refuse.
func accept(c *core, resp *roomdv1.PlayResponse) {
	if err := c.receive(resp, origin); err != nil {
		panic(err)
	}
}

// entered returns a core that has its first view and no unread event.
func entered() *core {
	c := newCore(&roomdv1.Hello{Target: &roomdv1.Hello_Key{Key: "k"}}, origin)
	c.connect()
	accept(c, frame(`entered{room_id:"r" epoch:1 next_command:1 seats{actor:"ada"} seats{actor:"bo"}}`))
	accept(c, frame(`update{full:true}`))
	output(c, origin)
	return c
}

// output takes a core's frames, then its events, and describes them.
func output(c *core, now time.Time) (out []string) {
	for req := c.next(now); req != nil; req = c.next(now) {
		switch f := req.GetFrame().(type) {
		case *roomdv1.PlayRequest_Command:
			out = append(out, fmt.Sprintf("command %d/%d", f.Command.GetSeq(), f.Command.GetAnswered()))
		case *roomdv1.PlayRequest_Input:
			out = append(out, fmt.Sprint("input ", f.Input.GetSeq()))
		case *roomdv1.PlayRequest_Leave:
			out = append(out, "leave")
		}
	}
	for event := c.nextEvent(); event != nil; event = c.nextEvent() {
		text := strings.TrimPrefix(fmt.Sprintf("%T%v", event, event), "client.")
		switch e := event.(type) {
		case Updated:
			text = fmt.Sprintf("Updated{%d %d}", e.View.Epoch, e.View.Tick)
		case GraceStarted:
			text = fmt.Sprintf("GraceStarted{%s %s}", e.Actor, e.Deadline.Sub(origin))
		case SeatJoined:
			text = "SeatJoined{" + e.Seat.Actor + "}"
		}
		out = append(out, text)
	}
	return out
}

// Each line is an action or a frame, then what the core sends and emits.
// "command 3/2" is command 3 with answered = 2. SEATS stands for the first seats.
var scenarios = map[string]string{
	"nothing is sent while recovering": `
		input => input 1
		recovering{detail:"lost"} => Recovering{lost}
		disconnect =>
		input =>
		command =>
		entered{epoch:2 cause:ENTRY_CAUSE_FAILOVER next_command:1 SEATS} => command 1/0; Resumed{failover 2}
		update{tick:9} =>
		update{tick:4 full:true} => Updated{2 4}
		input => input 3`,
	"a failover resends what it undid, and only a changed result is reported": `
		command => command 1/0
		command => command 2/0
		command => command 3/0
		result{seq:1} => Result{1 []  false}
		result{seq:2} => Result{2 []  false}
		result{seq:3} => Result{3 []  false}
		entered{epoch:2 cause:ENTRY_CAUSE_FAILOVER next_command:2 SEATS} => command 2/1; command 3/1; Resumed{failover 2}
		result{seq:1} =>
		result{seq:2} =>
		result{seq:3 rejection:"late"} => Result{3 [] late true}
		durable{seq:3} => Durable{3}
		durable{seq:1} =>
		command => command 4/3`,
	"a message that a failover repeats is delivered once": `
		message{name:"a" id:7 tick:1 repeats_from:1} => Message{a []}
		message{name:"a" id:7 tick:1 repeats_from:1} => Message{a []}
		message{name:"b"} => Message{b []}
		entered{epoch:2 cause:ENTRY_CAUSE_FAILOVER next_command:1 SEATS} => Resumed{failover 2}
		message{name:"a" id:7 tick:1 repeats_from:1} =>
		message{name:"b"} => Message{b []}
		message{name:"a" id:6 tick:1 repeats_from:1} => Message{a []}`,
	"a refused input is reported": `
		input_refused{name:"move" cause:"why"} => InputRefused{move why}`,
	"repeated gaps cause one resend, and another only after a pause": `
		command => command 1/0
		command => command 2/0
		command => command 3/0
		result{seq:1} => Result{1 []  false}
		gap{expected:2} => command 2/1; command 3/1
		gap{expected:2} =>
		tick => command 2/1; command 3/1
		tick =>
		gap{expected:2} =>
		result{seq:2} => Result{2 []  false}
		tick =>`,
	"an older epoch is refused": `
		entered{epoch:3 cause:ENTRY_CAUSE_TRANSFER next_command:1 SEATS} => Resumed{transfer 3}
		entered{epoch:2 next_command:1} => error unavailable`,
	"a room that forgets a durable command is a fault": `
		command => command 1/0
		durable{seq:1} => Durable{1}
		entered{epoch:2 next_command:1} => error internal`,
	"numbers that were never sent are ignored": `
		result{seq:7} =>
		durable{seq:7} =>
		gap{expected:7} =>
		gap{} =>
		command => command 1/0`,
	"a leave follows the commands and is repeated at each entry": `
		command => command 1/0
		leave =>
		command => error left
		result{seq:1} => leave; Result{1 []  false}
		entered{epoch:1 cause:ENTRY_CAUSE_RECONNECT next_command:2 SEATS} => leave; Resumed{reconnect 1}
		ended{reason:LEAVE_REASON_LEFT} => error left; Ended{left  <nil> the session left the room}`,
	"an entry reports what was missed, once": `
		grace_started{actor:"bo" left{seconds:30}} => GraceStarted{bo 30s}
		grace_started{actor:"bo" left{seconds:29}} =>
		entered{epoch:1 cause:ENTRY_CAUSE_RECONNECT next_command:1 seats{actor:"ada"} seats{actor:"cy" in_grace:true grace_left{seconds:5}} properties{key:"map" value:"ice"} protection:PROTECTION_PAUSED} => Resumed{reconnect 1}; GraceEnded{bo false false}; SeatLeft{bo }; SeatJoined{cy}; GraceStarted{cy 5s}; PropertiesChanged{map[map:ice]}; ProtectionChanged{paused}
		seat_left{actor:"bo"} =>
		grace_ended{actor:"cy" returned:true} => GraceEnded{cy false true}
		grace_ended{actor:"cy" returned:true} =>
		seat_joined{seat{actor:"cy"}} =>`,
}

func TestScenarios(t *testing.T) {
	for name, script := range scenarios {
		t.Run(name, func(t *testing.T) {
			c, now := entered(), origin
			for line := range strings.Lines(strings.TrimSpace(script)) {
				action, want, _ := strings.Cut(strings.TrimSpace(line), " =>")
				var err error
				switch action {
				case "input":
					_, err = c.input("i", nil)
				case "command":
					_, err = c.command("c", nil)
				case "leave":
					c.leaving = true
				case "disconnect":
					c.interrupt("broken")
				case "tick":
					now = now.Add(beat)
					c.beat(now)
				default:
					text := strings.ReplaceAll(action, "SEATS", `seats{actor:"ada"} seats{actor:"bo"}`)
					if refused := c.receive(frame("%s", text), now); refused != nil {
						err = refused
					}
				}
				got := output(c, now)
				if typed, ok := errors.AsType[*Error](err); ok {
					got = append([]string{"error " + typed.Code}, got...)
				}
				if diff := cmp.Diff(strings.TrimSpace(want), strings.Join(got, "; ")); diff != "" {
					t.Fatalf("after %s: %s", action, diff)
				}
			}
		})
	}
}

func TestCommandsOnTheWireAndKeptAreBounded(t *testing.T) {
	for _, test := range []struct{ size, onWire, kept int }{
		{1, limits.PendingCommands, maxCommands},
		{limits.Body, limits.PendingBytes / limits.Body, maxCommandBytes / limits.Body},
	} {
		c, body := entered(), make([]byte, test.size-1)
		for range test.kept {
			if _, err := c.command("c", body); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := c.command("c", body); !errors.Is(err, ErrLimit) {
			t.Errorf("one command too many: %v", err)
		}
		if sent := len(output(c, origin)); sent != test.onWire {
			t.Errorf("sent %d commands of %d bytes, want %d", sent, test.size, test.onWire)
		}
		accept(c, frame(`durable{seq:1}`))
		if r, err := c.command("c", body); err != nil || r.seq != uint64(test.kept)+1 || len(output(c, origin)) != 2 {
			t.Errorf("one durable command did not make room for one more: %v", err)
		}
	}
}

func TestUnreadEventsAreDroppedAndTheReaderGetsLagged(t *testing.T) {
	c, message := entered(), frame(`message{name:"m"}`)
	for range maxEvents {
		accept(c, message)
	}
	if got := len(output(c, origin)); got != maxEvents {
		t.Fatalf("read %d of %d messages", got, maxEvents)
	}
	for range 3 * maxEvents {
		accept(c, message)
	}
	accept(c, frame(`update{tick:7}`))
	if held := cap(c.events.events); held != 0 {
		t.Errorf("an unread queue still has room for %d events", held)
	}
	c.end(endedOf(frame(`ended{reason:LEAVE_REASON_KICKED}`).GetEnded()))
	if lagged, ok := c.nextEvent().(Lagged); !ok || lagged.Missed != 3*maxEvents+1 || lagged.View.Tick != 7 {
		t.Errorf("got %+v", lagged)
	}
	if ended, ok := c.nextEvent().(Ended); !ok || !errors.Is(ended.Err, ErrKicked) {
		t.Errorf("got %+v", ended)
	}
}

func TestAViewNeverChanges(t *testing.T) {
	c := entered()
	var views []*View
	for _, update := range []string{
		`shown{handle:1 id:"a" kind:"k" fields{name:"x" value:"\x01"}}`,
		`changed:"\x01\x01\x02"`,
		`removed:1 shown{handle:2 id:"b" kind:"k"}`,
	} {
		if err := c.receive(frame("update{%s}", update), origin); err != nil {
			t.Fatal(err)
		}
		views = append(views, c.view)
	}
	for i, view := range views[:2] {
		a, _ := view.Get("a")
		text, err := a.MarshalJSON()
		if want := fmt.Sprintf(`{"kind":"k","fields":{"x":%d}}`, i+1); err != nil || string(text) != want {
			t.Errorf("got %s, %v, want %s", text, err, want)
		}
	}
	if _, ok := views[2].Get("a"); ok || views[2].Len() != 1 {
		t.Error("a removed entity is still in view")
	}
}

// The room here answers with its epoch, so a result from a discarded history shows.
func TestDurableCommandsHoldTheSurvivingResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, epoch, stored := entered(), 1, 0
		var made []*record
		var history []string
		receive := func(format string, args ...any) {
			if err := c.receive(frame(format, args...), origin); err != nil {
				t.Fatal(err)
			}
		}
		enter := func() {
			receive(`entered{epoch:%d next_command:%d}`, epoch, len(history)+1)
			for i, result := range history {
				receive(`result{seq:%d rejection:%q}`, i+1, result)
			}
			receive(`durable{seq:%d}`, stored)
		}
		apply := func(delivered bool) bool {
			command := c.commands.next()
			if command == nil {
				return false
			}
			if int(command.GetSeq()) != len(history)+1 {
				t.Fatalf("sent %d after %d", command.GetSeq(), len(history))
			}
			history = append(history, fmt.Sprint(epoch))
			if delivered {
				receive(`result{seq:%d rejection:"%d"}`, len(history), epoch)
			}
			return true
		}
		t.Repeat(map[string]func(*rapid.T){
			"command":   func(*rapid.T) { r, _ := c.command("c", nil); made = append(made, r) },
			"apply":     func(*rapid.T) { apply(true) },
			"store":     func(*rapid.T) { stored = len(history); receive(`durable{seq:%d}`, stored) },
			"reconnect": func(*rapid.T) { apply(false); c.commands.next(); enter() },
			"failover": func(t *rapid.T) {
				stored = rapid.IntRange(stored, len(history)).Draw(t, "stored")
				history, epoch = history[:stored], epoch+1
				enter()
			},
		})
		for more := true; more; {
			more = apply(true)
		}
		receive(`durable{seq:%d}`, len(history))
		if len(history) != len(made) || c.commands.bytes != 0 {
			t.Fatalf("%d of %d commands applied, %d bytes kept", len(history), len(made), c.commands.bytes)
		}
		for i, r := range made {
			if !r.current || r.result.GetRejection() != history[i] {
				t.Fatalf("command %d holds %v, want %s", r.seq, r.result, history[i])
			}
		}
	})
}

func TestAFrameFromALaterReleaseIsIgnored(t *testing.T) {
	c, later := entered(), new(roomdv1.PlayResponse)
	later.ProtoReflect().SetUnknown([]byte{0xfa, 0x07, 0}) // field 127, an empty message
	accept(c, later)
	accept(c, frame(`message{name:"next"}`))
	if got, want := output(c, origin), []string{"Message{next []}"}; !cmp.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLatestMoveComesOnceAndIsNeverDropped(t *testing.T) {
	c := entered()
	accept(c, frame(`moved{id:"a"}`))
	accept(c, frame(`moved{id:"b"}`))
	for range 2 * maxEvents {
		accept(c, frame(`moved{id:"b"}`))
		c.emit(Message{})
	}
	_, lagged := c.nextEvent().(Lagged)
	if moved, _ := c.nextEvent().(Moved); !lagged || moved.ID != "b" || c.nextEvent() != nil {
		t.Errorf("lagged is %v, and then came %+v", lagged, moved)
	}
}

func TestAMoveThatIsFirstLearntFromTheEndComesBeforeIt(t *testing.T) {
	c := entered()
	_ = c.receive(frame(`ended{reason:LEAVE_REASON_MOVED moved{id:"a" room_id:"far"}}`), origin) // it returns the session's error
	moved, _ := c.nextEvent().(Moved)
	if ended, _ := c.nextEvent().(Ended); moved.RoomID != "far" || !errors.Is(ended.Err, ErrMoved) {
		t.Errorf("got %+v, and then %+v", moved, ended)
	}
}
