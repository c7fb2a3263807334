package roomtest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

var tolerant = roomtest.Options{AllowFaults: true}

func add(r *room.Room, n int) {
	c, _ := counters.Get(r, "n")
	c.N += n
}

// crowd gives a game seats for many.
func crowd(game room.Game) room.Game {
	game.Types[0].Capacity = limits.Seats
	return game
}

func TestAThirdFailureInAMinuteKicksItsSender(t *testing.T) {
	atBothRates(t, func(t *testing.T, rate uint32) {
		resumes := 0
		r := roomtest.New(t, gameOf(rate, room.Hooks{
			Resumed: func(*room.Room) { resumes++ },
			Command: func(r *room.Room, c room.Command) (any, error) {
				if add(r, 1); c.Name == "bug" {
					panic("the top card is the ace")
				}
				return nil, nil
			},
		}), tolerant)
		ana, eve := r.Join("ana"), r.Join("eve")
		fail := func() {
			t.Helper()
			ana.Queue("add", nil)
			if _, err := eve.Command("bug", nil); !errors.Is(err, client.ErrRejected) || strings.Contains(err.Error(), "ace") {
				t.Fatalf("the sender is told %v, want a rejection that does not give the cause", err)
			}
		}
		fail()
		r.Advance(time.Minute)
		fail()
		fail()
		equal(t, "the seats after two failures in a minute", len(r.Seated()), 2)
		fail()
		r.Step(2)
		why, _ := eve.Ended()
		equal(t, "why the session ended", why.Reason, client.LeaveKicked)
		equal(t, "the counter", count(ana.View()), 4)
		equal(t, "the runs of Resumed", resumes, 4)
		equal(t, "the last fault", r.Faults()[3], roomtest.Fault{Actor: "eve", Cause: "game panicked in Command: the top card is the ace"})

		_, err := r.TryJoin(roomtest.Join{Actor: "eve"})
		refused(t, err, "made the game fail too often")
		r.Advance(time.Minute)
		r.Join("eve")
	})
}

func TestAJoinThatIsRefusedOrFailsChangesNothing(t *testing.T) {
	r := roomtest.New(t, gameOf(0, room.Hooks{
		Admit: func(r *room.Room, j room.Join) error {
			if add(r, 1); j.Actor == "refused" {
				return errors.New("not you")
			}
			return nil
		},
		Joined: func(r *room.Room, j room.Join) {
			if r.Broadcast("welcome", j.Actor); j.Actor == "unlucky" {
				panic("boom")
			}
		},
	}), tolerant)
	ana := r.Join("ana")
	for _, actor := range []room.Actor{"refused", "unlucky"} {
		if _, err := r.TryJoin(roomtest.Join{Actor: actor}); !errors.Is(err, client.ErrRefused) || strings.Contains(err.Error(), "boom") {
			t.Errorf("%s is told %v", actor, err)
		}
	}
	r.Join("ben")
	equal(t, "the counter", count(ana.View()), 2)
	equal(t, "the welcomes", len(ana.Messages()), 2)
}

func TestAnInputThatPanicsCostsOnlyItself(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{Tick: func(r *room.Room) {
		add(r, 1000)
		for _, divisor := range room.Inputs[int](r, "divide") {
			add(r, 60/divisor)
		}
	}}), tolerant)
	ana, eve := r.Join("ana"), r.Join("eve")
	before := count(r.View())
	ana.Input("divide", 2)
	eve.Input("divide", 0)
	eve.Input("divide", 6)
	r.Step(1)
	equal(t, "what the tick added", count(ana.View())-before, 1000+30+10)
	if faults := r.Faults(); len(faults) != 1 || faults[0].Actor != "eve" || faults[0].Input != "divide" {
		t.Errorf("the faults are %+v", faults)
	}
}

func TestAPanicInLeftStillFreesTheSeat(t *testing.T) {
	r := roomtest.New(t, gameOf(0, room.Hooks{Left: func(r *room.Room, _ room.Seat, _ room.LeaveReason) {
		add(r, 1)
		panic("boom")
	}}), tolerant)
	ana := r.Join("ana")
	r.Join("eve").Leave()
	equal(t, "the seats", fmt.Sprint(r.Seated()), "[ana]")
	equal(t, "the counter", count(ana.View()), 0)
	equal(t, "the faults", len(r.Faults()), 1)
}

func TestWhateverPlayersSendFitsInAnEventAMessageAndAResult(t *testing.T) {
	r := roomtest.New(t, crowd(gameOf(20, room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
		line := map[string]any{"from": c.Actor, "text": c.Body}
		if c.Name == "end" {
			r.Close(line)
			return nil, nil
		}
		r.Emit("chat", line)
		for _, seat := range r.Seats() {
			r.Send(seat.Actor, "chat", line)
		}
		return line, nil
	}})), roomtest.Options{})
	const players = 80
	text := strings.Repeat("x", limits.Body-5)
	var results []*roomtest.Result
	for n := range players {
		r.Join(room.Actor(fmt.Sprint(n)))
	}
	for _, actor := range r.Seated() {
		results = append(results, r.Player(actor).Queue("say", text))
	}
	r.Step(players)
	equal(t, "a command that failed or still waits", slices.IndexFunc(results, func(r *roomtest.Result) bool { return !r.Done || r.Err != nil }), -1)
	equal(t, "the events", len(r.Events()), players)
	equal(t, "the lines that one player received", len(r.Player("0").Messages()), players)
	r.Player("0").Queue("end", text)
	r.Step(1)
	ending, _ := r.Ending()
	equal(t, "whether the result holds the text", len(ending.Result) > len(text), true)
}

func TestAPlayerWhoFillsARoomDoesNotFailItsTick(t *testing.T) {
	type note struct{ Text string }
	notes := room.NewKind[note]("note")
	game := gameOf(20, room.Hooks{
		Command: func(r *room.Room, c room.Command) (any, error) {
			return nil, c.Body.Decode(&notes.Spawn(r, fmt.Sprint(notes.Len(r)), note{}).Text)
		},
		Tick: func(r *room.Room) { counters.Spawn(r, fmt.Sprint("tick/", r.Tick()), counter{}) },
	})
	game.Kinds = append(game.Kinds, notes)
	r := roomtest.New(t, game, tolerant)
	eve := r.Join("eve")
	for _, size := range []int{60 << 10, 1 << 10} {
		for err := error(nil); err == nil; {
			_, err = eve.Command("note", strings.Repeat("x", size))
		}
	}
	r.Step(100)
	r.Failover()
	for _, fault := range r.Faults() {
		refused(t, errors.New(fault.Cause), "declared state")
	}
	equal(t, "whether the last tick ran", eve.View().Has(fmt.Sprint("tick/", r.Tick())), true)
}

func TestAPlayerWhoseInputsFillARoomIsKickedAndTheOthersPlayOn(t *testing.T) {
	type stroke struct{ Ink []byte }
	strokes := room.NewKind[stroke]("stroke")
	// The largest passes the whole margin in one tick.
	for _, ink := range []int{8 << 10, 200 << 10} {
		game := gameOf(20, room.Hooks{Tick: func(r *room.Room) {
			for range room.Inputs[any](r, "draw") {
				strokes.Spawn(r, fmt.Sprint(strokes.Len(r)), stroke{make([]byte, ink)})
			}
			for range room.Inputs[any](r, "move") {
				add(r, 1)
			}
		}})
		game.Kinds = append(game.Kinds, strokes)
		r := roomtest.New(t, game, tolerant)
		eve, ana := r.Join("eve"), r.Join("ana")
		ticks, faults := 0, r.Faults()
		for ; len(faults) == 0; ticks, faults = ticks+1, r.Faults() {
			for range 8 {
				eve.Input("draw", nil)
			}
			ana.Input("move", nil)
			r.Step(1)
		}
		for range 300 {
			ana.Input("move", nil)
			r.Step(1)
		}
		equal(t, "the moves applied", count(ana.View()), ticks+300)
		faults = append(faults, r.Faults()...)
		equal(t, "the failures", len(faults), 3)
		for _, fault := range faults {
			equal(t, "whose failure it is", fault.Actor, "eve")
			refused(t, errors.New(fault.Cause), "declared state")
		}
	}
}

func TestNoNumberThatIsNotFiniteReachesAGame(t *testing.T) {
	type move struct{ DX float32 }
	var reached []any
	game := gameOf(20, room.Hooks{
		Command: func(_ *room.Room, c room.Command) (any, error) {
			var m move
			err := c.Body.Decode(&m)
			if err == nil {
				reached = append(reached, m)
			}
			return nil, err
		},
		Tick: func(r *room.Room) {
			for _, m := range room.Inputs[move](r, "move") {
				reached = append(reached, m)
			}
		},
	})
	r := roomtest.New(t, game, tolerant)
	eve := r.Join("eve")
	for _, dx := range []any{math.NaN(), math.Inf(1), float32(math.Inf(-1)), "NaN", "Infinity", 1e300} {
		body := map[string]any{"DX": dx}
		eve.Input("move", body)
		_, err := eve.Command("move", body)
		refused(t, err, `field "DX"`)
		if faults := r.Faults(); len(faults) != 1 || !faults[0].Unreadable || !strings.Contains(faults[0].Cause, `field "DX"`) {
			t.Errorf("for %v the faults are %+v", dx, faults)
		}
	}
	_, err := r.TryJoin(roomtest.Join{Actor: "ana", Payload: []float64{math.NaN()}})
	refused(t, err, "finite")
	_, err = roomtest.TryNew(t, game, roomtest.Options{Params: math.Inf(1)})
	refused(t, err, "finite")
	equal(t, "what reached the game", fmt.Sprint(reached), "[]")
	equal(t, "the seats, since an unreadable input is no failure", len(r.Seated()), 1)
}

func TestAnUnreadableInputFailsTheTest(t *testing.T) {
	f := failing{t, make(chan string, 1)}
	go func() {
		defer close(f.message)
		r := roomtest.New(f, gameOf(20, room.Hooks{Tick: func(r *room.Room) {
			for range room.Inputs[counter](r, "move") {
			}
		}}), roomtest.Options{})
		r.Join("ana").Input("move", json.RawMessage(`{"N":1.5}`))
		r.Step(1)
	}()
	refused(t, errors.New(<-f.message), `the input "move" of "ana": field "N" must be a whole number`)
}

func TestAMessageIsDeliveredOnceAcrossAFailover(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{
		Command: func(r *room.Room, _ room.Command) (any, error) {
			r.Broadcast("hello", r.Rand().Uint32())
			r.Broadcast("hello", nil)
			add(r, 1)
			return nil, nil
		},
	}), roomtest.Options{})
	ana, ben := r.Join("ana"), r.Join("ben")
	for range 3 {
		ana.Queue("greet", nil)
		r.Step(1)
		r.Failover()
		r.Step(2)
	}
	equal(t, "the commands applied", count(ben.View()), 3)
	equal(t, "the messages received", len(ben.Messages()), 6)
}

func TestACommandsMessageIsDeliveredOnceThoughItRunsAtAnotherTick(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{
		Command: func(r *room.Room, _ room.Command) (any, error) {
			r.SetTimer("start", 100*time.Millisecond)
			r.SetProperty("starting", "yes")
			return nil, nil
		},
		Timer: func(r *room.Room, _ string) { r.Broadcast("go", r.Rand().Uint32()) },
		Tick: func(r *room.Room) {
			if r.Properties()["starting"] == "yes" {
				r.SetProperty("starting", "no")
				r.Broadcast("ready", nil)
			}
		},
	}), roomtest.Options{})
	ana, ben := r.Join("ana"), r.Join("ben")
	for range 3 {
		r.Step(2)
		ana.Queue("start", nil)
		r.Step(4)
		equal(t, "the messages received before the failover", len(ben.Messages()), 2)
		r.Failover()
		r.Step(40)
		equal(t, "the messages received after it", len(ben.Messages()), 0)
	}
}

func TestARoomThatOnlySendsMessagesIsNotSilencedByAFailover(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{Tick: func(r *room.Room) { r.Broadcast("beat", nil) }}), roomtest.Options{})
	ana := r.Join("ana")
	r.Step(205)
	r.Failover()
	ana.Messages()
	r.Step(100)
	if received := len(ana.Messages()); received < 80 || received == 100 {
		t.Errorf("received %d of 100 messages, want all but those of the last second, which were received before", received)
	}
}

func TestAGameIsToldWhoCreatedItsRoom(t *testing.T) {
	var told []room.Creator
	game := gameOf(0, room.Hooks{
		Created: func(r *room.Room, _ room.Body) error {
			told = append(told, r.Creator())
			return nil
		},
		Resumed: func(r *room.Room) { told = append(told, r.Creator()) },
	})
	eve := room.Creator{Scope: room.ScopePlayer, Subject: "eve/2"}
	roomtest.New(t, game, roomtest.Options{Creator: eve}).Failover()
	roomtest.New(t, game, roomtest.Options{})
	equal(t, "what the game was told", fmt.Sprint(told), fmt.Sprint([]room.Creator{eve, eve, {Scope: room.ScopeBackend}}))
}
