package queue_test

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestBackfillFillsTheRightTeamWithTheRightPlayer(t *testing.T) {
	g := newRig(t, `"team_size": 2, "backfill": true, "equal": ["region"], "rating_claim": "mmr", "window": 100`)
	enter := func(who room.Actor, region string, rating int) *roomtest.Player {
		j := with(who, "region", region)
		j.Claims = rated(who, rating).Claims
		return g.enter(j)
	}
	there := g.play("[[a b] [c d]]", enter("a", "eu", 0), enter("b", "eu", 0), enter("c", "eu", 0), enter("d", "eu", 0))
	g.Failover()
	there[2].Leave()
	g.wantWaiting(enter("far", "eu", 101), enter("abroad", "us", 0), enter("c", "eu", 0), enter("a", "eu", 0))
	e := g.play("[[a b] [d e]]", enter("e", "eu", 100))[0]
	if e.Room() != there[0].Room() || !g.placed["e"].Backfill || g.placed["e"].Team != 1 {
		t.Errorf("e is in %s as %+v", e.Room().ID(), g.placed["e"])
	}
	f := enter("f", "eu", -50)
	g.wantWaiting(f)
	e.Leave()
	g.play("[[a b] [d f]]", f)
	g.wantReport("matches_total", "1", "matched_total", "6")
}

func TestBackfillCompletesAShortStartAndReplacesWhoNeverCame(t *testing.T) {
	g := newRig(t, `"team_size": 2, "backfill": true, "min_players": 2, "min_after": "1s", "hold": "5s"`)
	players := g.singles("a", "b")
	g.Advance(time.Second)
	g.follow(players[0])
	g.Advance(5 * time.Second)
	g.play("[[a] [x y]]", g.party("x", "y")...)
	g.play("[[a z] [x y]]", g.Join("z"))
}

func TestBackfillBacksOffFromALockedRoomAndForgetsAClosedOne(t *testing.T) {
	g := newRig(t, `"backfill": true`)
	there := g.play("[[a] [b]]", g.singles("a", "b")...)
	match := there[0].Room()
	_, err := match.SendCommand("lock", nil)
	g.must(err)
	there[1].Leave()
	g.play("[[c] [d]]", g.singles("c", "d")...)[0].Room().Close()
	e := g.Join("e")
	g.Advance(10 * time.Second)
	g.wantWaiting(e)
	g.wantReport(queue.ProblemProperty, "")
	_, err = match.SendCommand("unlock", nil)
	g.must(err)
	g.Advance(5 * time.Second)
	g.play("[[a] [e]]", e)
	match.Close()
	if g.Advance(time.Second); len(g.View().IDs("running")) > 0 {
		t.Errorf("the queue still has %v", g.View().IDs("running"))
	}
}

func TestWithoutBackfillAFreePlaceStaysFree(t *testing.T) {
	g := newRig(t, "")
	g.play("[[a] [b]]", g.singles("a", "b")...)[0].Leave()
	g.wantWaiting(g.Join("c"))
}
