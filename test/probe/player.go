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
// up to cluster.Timeout and then end the test, so call them on the test's goroutine.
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
				t.Errorf("%s in room %s: %v\n%s", session.Actor(), session.RoomID(), err, p.EventLog())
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

// EventLog is the history as text, without the updates, for a failure's message.
func (p *Player) EventLog() string {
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

// Trip makes the game fail once in a tick, which sends the room back to its last snapshot.
func (p *Player) Trip(how Failure) {
	p.t.Helper()
	if _, err := p.Input(TripName, how); err != nil {
		p.t.Fatal(err)
	}
}

func (p *Player) settle(sent *client.Command, answer any) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), cluster.Timeout)
	defer cancel()
	err := sent.Durable(ctx)
	if err == nil {
		err = sent.Answer(ctx, answer)
	}
	if err != nil {
		p.t.Fatalf("%s in room %s: command %d: %v\n%s", p.Actor(), p.RoomID(), sent.Seq, err, p.EventLog())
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
		p.t.Fatalf("%s in room %s: sent %d commands, and the ledger is %+v\n%s", p.Actor(), p.RoomID(), n, got, p.EventLog())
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

// Runs counts the lines from Hooks that begin with a prefix.
func Runs(hooks []string, prefix string) (n int) {
	for _, line := range hooks {
		if strings.HasPrefix(line, prefix) {
			n++
		}
	}
	return n
}
