package probe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

// Player is a session whose every event is recorded and checked. Its waits last
// up to cluster.Patience and then end the test, so call them on the test's goroutine.
type Player struct {
	*client.Session
	t testing.TB

	mu      sync.Mutex
	history []client.Event
	changed chan struct{} // closed and replaced at each event
	cursor  int           // where Await goes on

	counting sync.Mutex
	counted  uint64
	newest   *client.Command // the latest Count
}

// Record reads a session's events until the test ends. The test fails if they
// break a promise: see Checker. The session may be of any game.
func Record(t testing.TB, session *client.Session) *Player {
	p := &Player{Session: session, t: t, changed: make(chan struct{})}
	p.counted = Get[Ledger](session.View(), LedgerID(session.Actor())).Last
	done := make(chan struct{})
	go func() {
		defer close(done)
		var checker Checker
		var broken bool
		for event := range session.Events(context.Background()) {
			if err := checker.Check(event); err != nil && !broken {
				broken = true
				t.Errorf("%s in room %s: %v\n%s", session.Actor(), session.RoomID(), err, p.Story())
			}
			p.mu.Lock()
			p.history = append(p.history, event)
			close(p.changed)
			p.changed = make(chan struct{})
			p.mu.Unlock()
		}
	}()
	t.Cleanup(func() {
		session.Close()
		<-done
	})
	return p
}

// History is every event so far.
func (p *Player) History() []client.Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.history)
}

// Story is the history in words, without the updates, for a failure's message.
func (p *Player) Story() string {
	var lines []string
	for _, event := range p.History() {
		switch event.(type) {
		case client.Updated, client.Result, client.Durable, client.Message:
		default:
			lines = append(lines, fmt.Sprintf("  %T%+v", event, event))
		}
	}
	view := p.View()
	lines = append(lines[max(0, len(lines)-40):], fmt.Sprintf("  now at epoch %d, tick %d", view.Epoch, view.Tick))
	return strings.Join(lines, "\n")
}

// Seen lists the player's events of one type so far.
func Seen[E client.Event](p *Player) (events []E) {
	for _, event := range p.History() {
		if e, ok := event.(E); ok {
			events = append(events, e)
		}
	}
	return events
}

// Await returns the first event of a type that passes every filter, and that
// came after the one which Await last returned for this player.
func Await[E client.Event](p *Player, filters ...func(E) bool) (found E) {
	p.t.Helper()
	next := p.cursor
	p.wait(fmt.Sprintf("an event %T", found), func(history []client.Event) bool {
		for ; next < len(history); next++ {
			e, ok := history[next].(E)
			if ok && !slices.ContainsFunc(filters, func(passes func(E) bool) bool { return !passes(e) }) {
				found, p.cursor = e, next+1
				return true
			}
		}
		return false
	})
	return found
}

// AwaitView waits until the newest recorded view passes a test, and returns it.
func (p *Player) AwaitView(what string, passes func(*client.View) bool) (view *client.View) {
	p.t.Helper()
	p.wait(what, func(history []client.Event) bool {
		for _, event := range slices.Backward(history) {
			if update, ok := event.(client.Updated); ok {
				view = update.View
				return passes(view)
			}
		}
		return false
	})
	return view
}

// AwaitTicks waits until the room is n ticks on from where the player sees it now.
func (p *Player) AwaitTicks(n uint64) *client.View {
	p.t.Helper()
	tick := p.View().Tick + n
	return p.AwaitView(fmt.Sprintf("tick %d", tick), func(v *client.View) bool { return v.Tick >= tick })
}

// AwaitHook waits until the room's HookLog has a line.
func (p *Player) AwaitHook(line string) *client.View {
	p.t.Helper()
	return p.AwaitView(fmt.Sprintf("the hook %q", line), func(v *client.View) bool { return slices.Contains(Hooks(v), line) })
}

func (p *Player) wait(what string, done func(history []client.Event) bool) {
	p.t.Helper()
	timeout := time.After(cluster.Patience)
	for {
		p.mu.Lock()
		history, changed := p.history, p.changed
		p.mu.Unlock()
		if done(history) {
			return
		}
		if n := len(history); n > 0 {
			if _, over := history[n-1].(client.Ended); over {
				p.t.Fatalf("%s in room %s: the session ended before %s\n%s", p.Actor(), p.RoomID(), what, p.Story())
			}
		}
		select {
		case <-changed:
		case <-timeout:
			p.t.Fatalf("%s in room %s: gave up waiting for %s\n%s", p.Actor(), p.RoomID(), what, p.Story())
		}
	}
}

// Send sends a command and does not wait.
func (p *Player) Send(c Command) *client.Command {
	p.t.Helper()
	return cluster.Must(p.Command(NameOf(c), c))(p.t)
}

// Do sends a command and waits until it is durable. A rejection ends the test.
func (p *Player) Do(c Command) {
	p.t.Helper()
	p.settle(p.Send(c), nil)
}

// Ask is Do for a command with an answer.
func Ask[T any](p *Player, c Command) (answer T) {
	p.t.Helper()
	p.settle(p.Send(c), &answer)
	return answer
}

func (p *Player) settle(sent *client.Command, answer any) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), cluster.Patience)
	defer cancel()
	err := sent.Durable(ctx)
	if err == nil {
		err = sent.Answer(ctx, answer)
	}
	if err != nil {
		p.t.Fatalf("%s in room %s: command %d: %v\n%s", p.Actor(), p.RoomID(), sent.Seq, err, p.Story())
	}
}

// Count sends the actor's next n Count commands and does not wait. Any goroutine may call it.
func (p *Player) Count(n int) error {
	p.counting.Lock()
	defer p.counting.Unlock()
	for range n {
		sent, err := p.Command(NameOf(Count{}), Count{N: p.counted + 1})
		if err != nil {
			return err
		}
		p.counted, p.newest = p.counted+1, sent
	}
	return nil
}

// KeepCounting sends a Count at every interval, until stop is called or the session ends.
func (p *Player) KeepCounting(interval time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for ticks := time.Tick(interval); ctx.Err() == nil && p.Count(1) == nil; {
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	stop = func() {
		cancel()
		sender.Wait()
	}
	p.t.Cleanup(stop)
	return stop
}

// CheckLedger sends one more Count, waits until it is durable, and ends the test
// unless the room has applied every Count once and in order. It returns their number.
func (p *Player) CheckLedger() uint64 {
	p.t.Helper()
	cluster.Check(p.t, p.Count(1))
	p.counting.Lock()
	n, newest := p.counted, p.newest
	p.counting.Unlock()
	var got Ledger
	p.settle(newest, &got)
	if got.Applied != n || got.Last != n || got.Faults != 0 {
		p.t.Fatalf("%s in room %s: sent %d commands, and the ledger is %+v\n%s", p.Actor(), p.RoomID(), n, got, p.Story())
	}
	return n
}

// Get decodes an entity of a view. It gives the zero value if the entity is not
// in view, and panics if it is no T.
func Get[T any](view *client.View, id string) (value T) {
	if entity, ok := view.Get(id); ok {
		if err := entity.Decode(&value); err != nil {
			panic(fmt.Sprintf("decode entity %q: %v", id, err))
		}
	}
	return value
}

// Hooks is the lines of a view's HookLog.
func Hooks(view *client.View) []string { return Get[HookLog](view, HooksID).Lines }
