package roomtest_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

type counter struct{ N int }

var counters = room.NewKind[counter]("counter")

// gameOf makes a game with a counter "n" that each command raises, unless hooks say otherwise.
func gameOf(tickRate uint32, hooks room.Hooks) room.Game {
	if hooks.Created == nil {
		hooks.Created = func(r *room.Room, _ room.Body) error {
			counters.Spawn(r, "n", counter{})
			return nil
		}
	}
	if hooks.Command == nil {
		hooks.Command = func(r *room.Room, _ room.Command) (any, error) {
			c, _ := counters.Get(r, "n")
			c.N++
			return c.N, nil
		}
	}
	return room.Game{
		Name: "test", Version: 1, Kinds: []room.AnyKind{counters},
		Types: []room.Type{{
			Name: "test", TickRate: tickRate, Capacity: 2, Spectators: 1,
			SnapshotInterval: time.Second, Grace: 10 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks { return hooks },
	}
}

func count(v roomtest.View) int { return roomtest.Get[counter](v, "n").N }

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

func atBothRates(t *testing.T, test func(t *testing.T, rate uint32)) {
	for _, rate := range []uint32{0, 20} {
		t.Run(fmt.Sprint(rate, " Hz"), func(t *testing.T) { test(t, rate) })
	}
}

func TestFailoverGoesBackToTheLastSnapshotAndForgetsUndeclaredState(t *testing.T) {
	game, undeclared := gameOf(20, room.Hooks{}), new(int)
	hooks := game.New()
	game.New = func() room.Hooks {
		undeclared = new(int)
		hooks.Tick = func(r *room.Room) {
			c, _ := counters.Get(r, "n")
			c.N++
			*undeclared++
		}
		return hooks
	}
	for ticks := range 45 {
		r := roomtest.New(t, game, roomtest.Options{})
		ana := r.Join("ana")
		joined := int(r.Tick())
		r.Step(ticks)
		r.Failover()
		equal(t, "the counter", count(ana.View()), joined+ticks/20*20+1)
		equal(t, "the tick", int(r.Tick()), count(r.View()))
		equal(t, "undeclared ticks", *undeclared, 1)
	}
}

func TestMoreCommandsThanMayWaitEachCountOnce(t *testing.T) {
	atBothRates(t, func(t *testing.T, rate uint32) {
		r := roomtest.New(t, gameOf(rate, room.Hooks{}), roomtest.Options{})
		ana := r.Join("ana")
		var last *roomtest.Result
		for range 600 {
			last = ana.Queue("add", make([]byte, 8<<10))
		}
		r.Step(2)
		r.Failover()
		r.Failover()
		var answer int
		equal(t, "decoding the last answer", last.Answer.Decode(&answer), nil)
		equal(t, "the last answer", answer, 600)
		equal(t, "the counter", count(ana.View()), 600)
	})
}

func TestTransferWarnsAndLosesNothing(t *testing.T) {
	var warning room.Notice
	var ticks []uint64
	r := roomtest.New(t, gameOf(20, room.Hooks{
		Notice: func(_ *room.Room, n room.Notice) { warning = n },
		Tick:   func(r *room.Room) { ticks = append(ticks, r.Tick()) },
	}), roomtest.Options{})
	r.Join("ana")
	r.Step(7)
	r.Transfer()
	equal(t, "the action", warning.Action, room.NoticeTransfer)
	if r.Now() < time.Second || r.Now() > warning.Deadline {
		t.Errorf("the room moved at %v after a warning for %v", r.Now(), warning.Deadline)
	}
	for i, tick := range ticks {
		equal(t, "the next tick", tick, uint64(i+1))
	}
}

func TestGrace(t *testing.T) {
	atBothRates(t, func(t *testing.T, rate uint32) {
		var log []string
		r := roomtest.New(t, gameOf(rate, room.Hooks{
			GraceStarted: func(r *room.Room, _ room.Actor, deadline time.Duration) {
				log = append(log, fmt.Sprint("started ", deadline-r.Now()))
			},
			GraceEnded: func(_ *room.Room, _ room.Actor, returned bool) { log = append(log, fmt.Sprint("returned ", returned)) },
			Left:       func(_ *room.Room, _ room.Seat, why room.LeaveReason) { log = append(log, string(why)) },
		}), roomtest.Options{})
		ana := r.Join("ana")
		ana.Drop()
		ana.Queue("add", nil)
		r.Advance(9 * time.Second)
		r.Failover()
		equal(t, "the counter while away", count(r.View()), 0)
		equal(t, "returning in time", ana.Return(), nil)
		equal(t, "the counter once back", count(ana.View()), 1)
		ana.Drop()
		r.Advance(11 * time.Second)
		refused(t, ana.Return(), "expired")
		equal(t, "the hooks", strings.Join(log, ", "), "started 10s, returned true, started 10s, returned false, expired")
	})
}

func TestTimersPropertiesLockAndBlobSurvive(t *testing.T) {
	atBothRates(t, func(t *testing.T, rate uint32) {
		r := roomtest.New(t, gameOf(rate, room.Hooks{
			Joined: func(r *room.Room, _ room.Join) {
				r.SetTimer("end", 5*time.Second)
				r.SetProperty("map", "dunes")
				r.SetLocked(true)
				r.SetBlob([]byte("deck"))
			},
			Timer: func(r *room.Room, name string) { r.Close(name) },
		}), roomtest.Options{Properties: map[string]string{"mode": "duel"}})
		ana := r.Join("ana")
		r.Advance(3 * time.Second)
		r.Failover()
		equal(t, "the state", fmt.Sprint(r.Properties(), r.Locked(), string(r.Blob())), "map[map:dunes mode:duel] truedeck")
		r.Advance(1900 * time.Millisecond)
		_, closed := r.Ending()
		equal(t, "closed early", closed, false)
		r.Advance(200 * time.Millisecond)
		ending, _ := r.Ending()
		equal(t, "the ending", string(ending.Reason)+string(ending.Result), "finished\x63end")
		why, _ := ana.Ended()
		equal(t, "why the session ended", why.Reason, client.LeaveRoomClosed)
	})
}

func TestANanosecondOfGraceIsNone(t *testing.T) {
	atBothRates(t, func(t *testing.T, rate uint32) {
		game := gameOf(rate, room.Hooks{})
		game.Types[0].Grace = time.Nanosecond
		r := roomtest.New(t, game, roomtest.Options{})
		ana := r.Join("ana")
		ana.Drop()
		r.Advance(time.Second / 20)
		refused(t, ana.Return(), "expired")
	})
}

func TestRefusals(t *testing.T) {
	game := gameOf(20, room.Hooks{
		Created: func(_ *room.Room, params room.Body) error { return params.Decode(new(int)) },
		Admit: func(_ *room.Room, j room.Join) error {
			var password string
			if j.Claims["vip"] != true && (j.Payload.Decode(&password) != nil || password != "open") {
				return errors.New("wrong password")
			}
			return nil
		},
	})
	_, err := roomtest.TryNew(t, game, roomtest.Options{Params: "text"})
	refused(t, err, "refused to create")
	_, err = roomtest.TryNew(t, game, roomtest.Options{Type: "other"})
	refused(t, err, `no room type "other"`)

	r := roomtest.New(t, game, roomtest.Options{Params: 1, Reserved: []room.Actor{"ben"}})
	try := func(j roomtest.Join) error { _, err := r.TryJoin(j); return err }
	refused(t, try(roomtest.Join{Actor: "ana"}), "wrong password")
	equal(t, "joining with the password", try(roomtest.Join{Actor: "ana", Payload: "open"}), nil)
	refused(t, try(roomtest.Join{Actor: "cy", Payload: "open"}), "full")
	equal(t, "joining with a claim", try(roomtest.Join{Actor: "ben", Claims: map[string]any{"vip": true}}), nil)
	equal(t, "watching", try(roomtest.Join{Actor: "cy", Spectator: true, Payload: "open"}), nil)
	r.Close()
	refused(t, try(roomtest.Join{Actor: "di"}), "closed (requested)")
}

func TestEachPlayerGetsOnlyItsOwn(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{
		Joined: func(r *room.Room, j room.Join) {
			counters.SpawnFor(r, string(j.Actor), counter{}, room.Only(j.Actor))
			r.Send(j.Actor, "welcome", j.Actor)
		},
		Command: func(r *room.Room, c room.Command) (any, error) {
			counters.SetAudience(r, "ana", room.Only("ben"))
			r.Broadcast("gave", c.Body)
			return nil, nil
		},
	}), roomtest.Options{})
	ana, ben := r.Join("ana"), r.Join("ben")
	equal(t, "the views", fmt.Sprint(ana.View().IDs(), ben.View().IDs(), r.View().IDs()), "[n ana] [n ben] [n ana ben]")
	_, err := ana.Command("give", 7)
	equal(t, "giving", err, nil)
	equal(t, "ben's messages", fmt.Sprintf("%q", ben.Messages()), `[{"welcome" "cben"} {"gave" "\a"}]`)
	r.Failover()
	equal(t, "the views", fmt.Sprint(ana.View().IDs(), ben.View().IDs()), "[n] [n ben ana]")
}

func TestAGameCanWrapTheDeepestBodyThatAClientMaySend(t *testing.T) {
	wrap := func(v any, levels int) any {
		for range levels {
			v = []any{v}
		}
		return v
	}
	r := roomtest.New(t, gameOf(20, room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
		wrapped := wrap(c.Body, 32)
		r.Broadcast("said", wrapped)
		r.Emit("said", wrapped)
		r.Close(wrapped)
		return wrapped, nil
	}}), roomtest.Options{})
	ana := r.Join("ana")
	answer, err := ana.Command("say", wrap(0, 32))
	equal(t, "saying", err, nil)
	r.Step(1)
	ending, _ := r.Ending()
	for _, body := range []room.Body{answer, ana.Messages()[0].Body, r.Events()[0].Body, ending.Result} {
		var got any
		equal(t, "decoding", body.Decode(&got), nil)
		equal(t, "the value", fmt.Sprint(got), fmt.Sprint(wrap(0, 64)))
	}
}

func TestAGameCanWrapTheLargestBodyThatAClientMaySend(t *testing.T) {
	type said struct {
		Who  room.Actor
		Text string
	}
	r := roomtest.New(t, gameOf(20, room.Hooks{Command: func(r *room.Room, c room.Command) (any, error) {
		wrapped := said{Who: c.Actor}
		err := c.Body.Decode(&wrapped.Text)
		r.Broadcast("said", wrapped)
		return wrapped, err
	}}), roomtest.Options{})
	ana := r.Join("ana")
	const header = 3
	text := strings.Repeat("x", 64<<10-header)
	answer, err := ana.Command("say", text)
	equal(t, "saying", err, nil)
	for _, body := range []room.Body{answer, ana.Messages()[0].Body} {
		var got said
		equal(t, "decoding", body.Decode(&got), nil)
		equal(t, "the text came whole", got == said{"ana", text}, true)
	}
}

func TestSessionsEnd(t *testing.T) {
	r := roomtest.New(t, gameOf(20, room.Hooks{
		Command: func(r *room.Room, c room.Command) (any, error) { return r.Kick(c.Actor, "rude"), nil },
		Closing: func(_ *room.Room, why room.CloseReason) any { return why },
	}), roomtest.Options{})
	first, second, ben := r.Join("ana"), r.Join("ana"), r.Join("ben")
	second.Leave()
	ben.Queue("swear", nil)
	r.Step(1)
	for p, want := range map[*roomtest.Player]roomtest.Departure{
		first: {Reason: client.LeaveReplaced}, second: {Reason: client.LeaveLeft}, ben: {Reason: client.LeaveKicked, Detail: "rude"},
	} {
		got, _ := p.Ended()
		equal(t, "the departure", got, want)
	}
	r.Advance(2 * time.Minute)
	ending, _ := r.Ending()
	equal(t, "the reason", ending.Reason, client.CloseEmpty)
	equal(t, "the result", string(ending.Result), "\x65empty")
}

func TestFailoverClosesARoomWhosePolicySaysSo(t *testing.T) {
	game := gameOf(20, room.Hooks{})
	game.Types[0].OnLoss = room.LossClose
	r := roomtest.New(t, game, roomtest.Options{})
	r.Join("ana").Queue("add", nil)
	r.Step(1)
	r.Failover()
	ending, _ := r.Ending()
	equal(t, "the reason", ending.Reason, client.CloseAuthorityLost)
	equal(t, "the stored counter", count(r.View()), 0)
}

func TestUpgradeMigratesOrLeavesTheRoomPlaying(t *testing.T) {
	type renamed struct{ Total int }
	old := gameOf(20, room.Hooks{})
	next := old
	next.Kinds = []room.AnyKind{room.NewKind[renamed]("counter")}
	r := roomtest.New(t, old, roomtest.Options{})
	ana := r.Join("ana")

	ana.Queue("add", nil)
	refused(t, r.Upgrade(next), `drops field "N"`)
	next.Version, next.Reads = 2, room.Versions{Oldest: 1}
	refused(t, r.Upgrade(next), `stored field "N"`)
	ana.Queue("add", nil)
	next.Migrate = func(_ uint32, state *room.RawState) error {
		state.Entities[0].Fields = map[string]room.Body{"Total": state.Entities[0].Fields["N"]}
		return nil
	}
	equal(t, "upgrading", r.Upgrade(next), nil)
	equal(t, "the total", roomtest.Get[renamed](ana.View(), "n").Total, 2)
	refused(t, r.Upgrade(old), "reads versions 1 to 1")
}

// failing records how a test would have failed.
type failing struct {
	testing.TB
	message chan string
}

func (f failing) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAFaultyGameFailsTheTest(t *testing.T) {
	spin := func(r *room.Room) { r.SetTimer("again", 0) }
	for _, c := range []struct {
		hooks room.Hooks
		want  []string
	}{
		{room.Hooks{Joined: func(*room.Room, room.Join) { panic("boom") }}, []string{"panicked in Joined: boom", "roomtest_test.go"}},
		{room.Hooks{Tick: spin}, []string{"no time passing"}},
	} {
		f := failing{t, make(chan string, 1)}
		go func() {
			defer close(f.message)
			r := roomtest.New(f, gameOf(0, c.hooks), roomtest.Options{})
			r.Join("ana")
			r.Advance(time.Second)
		}()
		got := <-f.message
		if slices.ContainsFunc(c.want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("the test failed with %q, want %q in that", got, c.want)
		}
	}
}
