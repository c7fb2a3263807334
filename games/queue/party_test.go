package queue_test

import (
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestPartiesOfThreeThreeAndTwoAreNotSplit(t *testing.T) {
	g := newRig(t, `"team_size": 4`)
	a, b, c := g.party("a1", "a2", "a3"), g.party("b1", "b2", "b3"), g.party("c1", "c2")
	x := g.Join("x")
	g.wantWaiting(slices.Concat(a, b, c)...)
	g.play("[[a1 a2 a3 x] [b1 b2 b3 y]]", append(slices.Concat(a, b), x, g.Join("y"))...)
	if g.wantWaiting(c...); g.placed["a1"].Party == "" || g.placed["a1"].Party != g.placed["a3"].Party || g.placed["x"].Party != "" {
		t.Errorf("the game was told %+v", g.placed)
	}
}

func TestAPartyLargerThanATeamIsRefusedAtOnce(t *testing.T) {
	g := newRig(t, `"team_size": 2`)
	party := g.cluster.New(roomtest.Options{Type: "roomd.party"})
	g.wantError(g.tell(party, "party", 1, "a", "b", "c"), `a party of 3 is larger than a team of queue "duel", which has 2`)
	g.declare(`"equal": ["region"]`)
	g.wantError(g.tell(party, "party", 2, "a"), `needs the property "region"`)
}

func TestAPartysTicketEndsForAll(t *testing.T) {
	g := newRig(t, `"team_size": 2`)
	members := g.party("a", "b")
	g.cancel(members[1])
	g.wantCancelled("b took the ticket out", members...)

	members = g.party("a", "b")
	members[0].Leave()
	g.wantCancelled("a left the queue", members[1])

	at := g.gather("a", "b")
	members = g.follow(at...)
	g.must(g.tell(at[0].Room(), "disband", 1))
	g.wantCancelled("the party has changed", members...)

	members = g.follow(g.gather("a", "b")[0])
	others := g.singles("x", "y", "z")
	g.Failover()
	g.wantWaiting(append(others, members...)...)
	g.Advance(16 * time.Second)
	g.wantCancelled("b never came", members...)

	g.must(g.tell(at[0].Room(), "party", 2, "a", "b"))
	g.wantReport("tickets", "4", "players", "5")
	g.Advance(time.Minute)
	g.wantReport("tickets", "3", "cancelled_total", "5")
}

func TestAPartyHearsWhyAMemberWasRefused(t *testing.T) {
	g := newRig(t, `"team_size": 2, "rating_claim": "mmr"`)
	g.gather("a", "b")
	g.Advance(0)
	a := g.enter(rated("a", 1))
	g.wantRefused(roomtest.Join{Actor: "b"}, "needs a rating")
	g.wantCancelled(`b was refused: queue "duel" needs a rating`, a)
}

func TestAPartyReplacesAMembersOwnTicketUnlessThatHasAMatch(t *testing.T) {
	g := newRig(t, `"team_size": 2`)
	alone := g.Join("a")
	members := g.party("a", "b")
	g.wantCancelled("a has joined the queue with a party", alone)
	players := append(members, g.singles("x", "y")...)
	g.wantError(g.tell(g.cluster.New(roomtest.Options{Type: "roomd.party"}), "party", 1, "x", "z"), "x has just been matched")
	g.play("[[a b] [x y]]", players...)
}

func TestAPartysCommandsMayArriveOutOfOrder(t *testing.T) {
	g := newRig(t, `"team_size": 2`)
	party := g.cluster.New(roomtest.Options{Type: "roomd.party"})
	g.must(g.tell(party, "disband", 1))
	g.Failover()
	g.wantError(g.tell(party, "party", 1, "a"), "given up this attempt")
	g.must(g.tell(party, "party", 3, "a", "b"))
	g.wantError(g.tell(party, "party", 2, "a"), "given up this attempt")
	g.must(g.tell(party, "disband", 2))
	g.wantReport("tickets", "1", "players", "2")
}

func TestAMemberWhoComesAfterTheCancellationGetsNoTicketOfItsOwn(t *testing.T) {
	g := newRig(t, `"team_size": 2`)
	at := g.gather("a", "b")
	g.cancel(g.follow(at[0])[0])
	_, err := at[1].Follow()
	g.wantError(err, "cancelled: the party is no longer in the queue")
	g.wantRefused(roomtest.Join{Actor: "b", Payload: map[string]string{"party": at[1].Room().ID()}}, "the party is no longer in the queue")
}
