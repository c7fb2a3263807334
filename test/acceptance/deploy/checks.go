package deploy

import (
	"fmt"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// observation is what a player saw on one side of a change of epoch.
type observation struct {
	tick  uint64
	clock probe.Clock
}

func observe(view *client.View) observation {
	return observation{view.Tick, probe.Get[probe.Clock](view, probe.ClockID)}
}

// epochChange is what a player saw before and after a move.
type epochChange struct {
	cause         client.ResumeCause
	before, after observation
}

// lossless reports how the change breaks the promise of a lossless transfer. A
// player may miss ticks on either side, so it goes by the game's own count of
// its ticks, which equals the room's tick only if none was skipped or repeated.
func (c epochChange) lossless() error {
	switch {
	case c.cause != client.CauseTransfer:
		return fmt.Errorf("the cause is %q", c.cause)
	case c.after.clock.ResumedAt < c.before.tick:
		return fmt.Errorf("it resumed from tick %d, after tick %d was seen", c.after.clock.ResumedAt, c.before.tick)
	case c.after.clock.Ticks != c.after.tick:
		return fmt.Errorf("at tick %d the game has run %d ticks", c.after.tick, c.after.clock.Ticks)
	}
	return nil
}

func (suite) TestTheTransferCheckerFindsPlantedFaults(t *testing.T) {
	for name, plant := range map[string]func(*epochChange){
		"":               func(*epochChange) {},
		"a failover":     func(c *epochChange) { c.cause = client.CauseFailover },
		"a lost tick":    func(c *epochChange) { c.after.clock.ResumedAt-- },
		"a skipped tick": func(c *epochChange) { c.after.tick++ },
	} {
		c := epochChange{client.CauseTransfer, observation{9, probe.Clock{Ticks: 9}}, observation{10, probe.Clock{Ticks: 10, ResumedAt: 9}}}
		if plant(&c); (c.lossless() == nil) != (name == "") {
			t.Errorf("with %q planted, the checker says: %v", name, c.lossless())
		}
	}
}

func epochChanges(p *probe.Player) (found []epochChange) {
	var last *client.View
	var cause client.ResumeCause
	for _, event := range p.History() {
		switch e := event.(type) {
		case client.Resumed:
			if e.Cause != client.CauseReconnect && cause != client.CauseFailover {
				cause = e.Cause
			}
		case client.Updated:
			if last != nil && e.View.Epoch != last.Epoch {
				found = append(found, epochChange{cause, observe(last), observe(e.View)})
			}
			last, cause = e.View, ""
		}
	}
	return found
}

// checkTransferred waits until the player's room has moved, and fails if any move so far lost anything.
func checkTransferred(t *testing.T, p *probe.Player) []epochChange {
	t.Helper()
	p.AwaitView("a move", func(v *client.View) bool { return v.Epoch > probe.Seen[client.Joined](p)[0].Epoch })
	checkPlaying(t, p)
	found := epochChanges(p)
	for i, c := range found {
		if err := c.lossless(); err != nil {
			t.Errorf("%s in room %s, move %d: %v\n%s", p.Actor(), p.RoomID(), i+1, err, p.EventLog())
		}
	}
	return found
}

// checkPlaying fails unless each of the player's commands was applied once, in a
// room that was created once and has taken nobody's seat away.
func checkPlaying(t *testing.T, p *probe.Player) {
	t.Helper()
	p.CheckLedger()
	cluster.Await(t, func() error {
		if slices.ContainsFunc(p.Seats(), func(s client.Seat) bool { return s.InGrace }) {
			return fmt.Errorf("%s sees the seats %+v, want all connected", p.Actor(), p.Seats())
		}
		return nil
	})
	if hooks := probe.Hooks(p.View()); probe.Runs(hooks, "created") != 1 || probe.Runs(hooks, "joined "+p.Actor()) != 1 || probe.Runs(hooks, "left") != 0 {
		t.Errorf("the game's hooks were %q, want one creation, one join of %s, and no leave", hooks, p.Actor())
	}
}

// checkStays fails unless the player's room plays on under one epoch, for several times its notice.
func checkStays(t *testing.T, p *probe.Player, epoch uint32) {
	t.Helper()
	p.AwaitTicks(15)
	checkPlaying(t, p)
	if got := p.View().Epoch; got != epoch {
		t.Errorf("room %s is at epoch %d, want %d\n%s", p.RoomID(), got, epoch, p.EventLog())
	}
}

// awaitNotice waits until both the player and the game have had this notice, with the room still under its first owner.
func awaitNotice(t *testing.T, p *probe.Player, action client.NoticeAction, reason string) client.Notice {
	t.Helper()
	notice := probe.Await(p, func(n client.Notice) bool { return n.Action == action && n.Reason == reason })
	line := fmt.Sprintf("notice %s %s", action, reason)
	hooks := probe.Hooks(p.AwaitHook(line))
	if i := slices.Index(hooks, "resumed"); i >= 0 && i < slices.Index(hooks, line) {
		t.Errorf("the game resumed before its notice: %q", hooks)
	}
	for _, event := range p.History() {
		if e, ok := event.(client.Resumed); ok && e.Cause != client.CauseReconnect {
			t.Errorf("the player resumed before its notice\n%s", p.EventLog())
		} else if event == notice {
			break
		}
	}
	return notice
}
