package probe

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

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

// AwaitMove waits until the room resumes under another owner. It passes over reconnects.
func (p *Player) AwaitMove() client.Resumed {
	p.t.Helper()
	return Await(p, func(e client.Resumed) bool { return e.Cause != client.CauseReconnect })
}

// AwaitResume is AwaitMove for a move that must have this cause. It returns the first view after it.
func (p *Player) AwaitResume(cause client.ResumeCause) *client.View {
	p.t.Helper()
	if resumed := p.AwaitMove(); resumed.Cause != cause {
		p.t.Fatalf("%s resumed after a %s, want a %s\n%s", p.Actor(), resumed.Cause, cause, p.EventLog())
	}
	return Await[client.Updated](p).View
}

// AwaitEnding waits until the player is told that the room closed, which must be for this reason.
func (p *Player) AwaitEnding(reason client.CloseReason) client.Ending {
	p.t.Helper()
	ended := Await[client.Ended](p)
	if ended.Ending == nil || ended.Ending.Reason != reason || !errors.Is(ended.Err, client.ErrRoomClosed) {
		p.t.Fatalf("%s ended with %+v and %+v, want the room closed as %s\n%s", p.Actor(), ended, ended.Ending, reason, p.EventLog())
	}
	return *ended.Ending
}

// AwaitAuthorityGrace waits until the grace window of the room's authority opens.
func (p *Player) AwaitAuthorityGrace() {
	p.t.Helper()
	Await(p, func(e client.GraceStarted) bool { return e.Authority })
}

// AwaitAuthorityGraceEnd waits until that window ends, which must be in this way.
func (p *Player) AwaitAuthorityGraceEnd(returned bool) {
	p.t.Helper()
	if ended := Await(p, func(e client.GraceEnded) bool { return e.Authority }); ended.Returned != returned {
		p.t.Fatalf("the authority's grace ended with %+v\n%s", ended, p.EventLog())
	}
}

func (p *Player) wait(what string, done func(history []client.Event) bool) {
	p.t.Helper()
	timeout := time.After(cluster.Timeout)
	for {
		p.mu.Lock()
		history, changed := p.history, p.changed
		p.mu.Unlock()
		if done(history) {
			return
		}
		if n := len(history); n > 0 {
			if _, over := history[n-1].(client.Ended); over {
				p.t.Fatalf("%s in room %s: the session ended before %s\n%s", p.Actor(), p.RoomID(), what, p.EventLog())
			}
		}
		select {
		case <-changed:
		case <-timeout:
			p.t.Fatalf("%s in room %s: gave up waiting for %s\n%s", p.Actor(), p.RoomID(), what, p.EventLog())
		}
	}
}
