package party_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/party"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// declare makes a queue for two teams.
func (w world) declare(name string, teamSize int) *roomtest.Room {
	return w.New(roomtest.Options{Type: queue.Name, Key: queue.Key(name), Params: queue.Declaration{Name: name, Type: "match", Teams: 2, TeamSize: teamSize}})
}

// enqueue returns the members' sessions in the queue.
func (g *group) enqueue(name string) []*roomtest.Player {
	g.t.Helper()
	g.lead("queue", party.Queue{Name: name})
	return g.follow(g.members...)
}

func (w world) cancelled(tickets ...*roomtest.Player) {
	w.t.Helper()
	w.Advance(time.Second)
	for _, p := range tickets {
		if end, ended := p.Ended(); !ended || !strings.HasPrefix(end.Detail, "cancelled") {
			w.t.Fatalf("a member's ticket has not been cancelled: %+v", end)
		}
	}
}

// together checks that a party's members are on one team of a match.
func (g *group) together(match *roomtest.Room) {
	g.t.Helper()
	members := g.state().Members
	first := roomtest.Get[queue.Placement](match.View(), string(members[0]))
	for _, who := range members {
		if place := roomtest.Get[queue.Placement](match.View(), string(who)); place.Team != first.Team || place.Party != g.room.ID() {
			g.t.Errorf("%s has the place %+v, and %s has %+v", who, place, members[0], first)
		}
	}
}

func TestPartiesOfThreeThreeAndTwoAreNotSplit(t *testing.T) {
	w := newWorld(t)
	q := w.declare("fours", 4)
	a, b, c := w.gather("a1", "a2", "a3"), w.gather("b1", "b2", "b3"), w.gather("c1", "c2")
	tickets := slices.Concat(a.enqueue("fours"), b.enqueue("fours"))
	c.enqueue("fours")
	for _, g := range []*group{a, b, c} {
		g.is("queue", "")
	}
	match := w.follow(append(tickets, q.Join("solo1"), q.Join("solo2"))...)[0].Room()
	for _, g := range []*group{a, b} {
		g.together(match)
		g.is("", "")
	}
	c.is("queue", "")
	if teams := roomtest.Get[queue.Placement](match.View(), "a1").Teams; len(teams[0]) != 4 || len(teams[1]) != 4 {
		t.Errorf("the teams are %q", teams)
	}
}

func TestAPartyThatCannotPlayIsToldAtOnce(t *testing.T) {
	w := newWorld(t)
	q, g := w.declare("twos", 2), w.gather("ann", "bob", "cat")
	g.lead("queue", party.Queue{Name: "twos"})
	g.is("", `a party of 3 is larger than a team of queue "twos"`)
	g.lead("queue", party.Queue{Name: "tows"})
	g.is("", `there is no queue "tows"`)
	if _, moving := g.members[0].Moving(); moving || len(q.Seated()) > 0 {
		t.Error("a member was sent to the queue")
	}
}

func TestAChangeOfMembersCancelsTheTicket(t *testing.T) {
	for problem, change := range map[string]func(*group){
		"cat joined": func(g *group) { g.members = append(g.members, g.room.Join("cat")) },
		"ann left":   func(g *group) { g.members[0].Leave(); g.members = g.members[1:] },
		"bob left":   func(g *group) { g.lead("remove", party.Member{Actor: "bob"}); g.members = g.members[:1] },
	} {
		t.Run(problem, func(t *testing.T) {
			w := newWorld(t)
			q, g := w.declare("fours", 4), w.gather("ann", "bob")
			tickets := g.enqueue("fours")
			change(g)
			w.cancelled(tickets...)
			g.is("", problem)
			g.enqueue("fours")
			if g.is("queue", ""); !slices.Equal(q.Seated(), g.state().Members) {
				t.Errorf("the queue has %q of %+v", q.Seated(), g.state())
			}
		})
	}
}

func TestAPartyQueuesAgainAfterACancellationAndAfterAMatch(t *testing.T) {
	w := newWorld(t)
	w.SetDelay(20 * time.Millisecond)
	q, other, g := w.declare("twos", 2), w.declare("other", 2), w.gather("ann", "bob")
	first := g.enqueue("twos")
	if _, err := first[1].Command("cancel", nil); err != nil {
		t.Fatal(err)
	}
	second := g.enqueue("other") // before the party has heard
	w.cancelled(first...)
	w.Advance(2*time.Hour + time.Minute)
	g.is("queue", "")
	for round := range 2 {
		tickets := g.enqueue("twos")
		w.cancelled(second...)
		g.room.Failover()
		q.Failover()
		g.is("queue", "")
		match := w.follow(append(tickets, q.Join(room.Actor(fmt.Sprint("x", round))), q.Join(room.Actor(fmt.Sprint("y", round))))...)[0].Room()
		g.together(match)
		match.Close()
		g.is("", "")
		g.ledBy("ann", "ann", "bob")
	}
	if len(q.Seated())+len(other.Seated()) > 0 {
		t.Errorf("%q and %q still wait", q.Seated(), other.Seated())
	}
}

func TestAMemberWhoNeverComesCancelsForAll(t *testing.T) {
	w := newWorld(t)
	q, g := w.declare("twos", 2), w.gather("ann", "bob")
	g.lead("queue", party.Queue{Name: "twos"})
	ticket := w.follow(g.members[0])
	q.Join("x")
	q.Join("y")
	w.Advance(16 * time.Second)
	w.cancelled(ticket...)
	g.is("", "bob did not get into the queue")
}

// Whatever happens on the way, the party comes to rest with all of its members waiting or none, and can queue again.
func TestAPartyIsNeverLeftHalfInAQueue(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
			w.SetDelay(time.Duration(random.IntN(50)) * time.Millisecond)
			queues, g := map[string]*roomtest.Room{"a": w.declare("a", 20), "b": w.declare("b", 20)}, w.gather("ann", "bob")
			tryFollow := func(p *roomtest.Player) {
				if _, moving := p.Moving(); moving {
					_, _ = p.Follow() // the ticket may be gone
				}
			}
			for step := range 25 {
				name, i := string(rune('a'+random.IntN(2))), random.IntN(len(g.members))
				switch n := random.IntN(12); {
				case n < 3:
					_, _ = g.room.Player(g.state().Leader).Command("queue", party.Queue{Name: name}) // it may be too often
				case n == 3 && len(g.members) < 8:
					g.members = append(g.members, g.room.Join(room.Actor(fmt.Sprint(step))))
				case n == 4 && len(g.members) > 1:
					g.members[i].Leave()
					g.members = slices.Delete(g.members, i, i+1)
				case n == 5:
					[]*roomtest.Room{g.room, queues[name]}[i%2].Failover()
				default:
					tryFollow(g.members[i])
				}
				w.Advance(time.Duration(random.IntN(60)) * time.Millisecond)
			}
			for range 40 {
				w.Advance(time.Second)
				for _, p := range g.members {
					tryFollow(p)
				}
			}
			for name, q := range queues {
				var want []room.Actor
				if s := g.state(); s.Going == "queue" && s.Queue == name {
					want = s.Members
				}
				if !slices.Equal(slices.Sorted(slices.Values(q.Seated())), slices.Sorted(slices.Values(want))) {
					t.Fatalf("queue %s has %q of %+v", name, q.Seated(), g.state())
				}
			}
			g.enqueue("a")
			g.is("queue", "")
		})
	}
}

func TestMembersAreNotToldTheClustersCauses(t *testing.T) {
	w := newWorld(t)
	q, g := w.declare("twos", 2), w.gather("ann", "bob")
	g.enqueue("twos")
	q.Close()
	g.is("", "cancelled: the queue was removed")

	w.declare("twos", 2)
	w.SetDelay(time.Minute)
	g.lead("queue", party.Queue{Name: "twos"})
	if w.Advance(11 * time.Second); g.state().Problem != "the queue did not answer in time: try again" {
		t.Errorf("the party is %+v", g.state())
	}
}
