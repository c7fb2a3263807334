package queue_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
)

func duel(a, b string) queue.Match { return queue.Match{Teams: [][]string{{a}, {b}}} }

func TestAStudiosFunctionPairsAsTimePasses(t *testing.T) {
	var last []queue.Ticket
	g := newRig(t, `"pairing": "roles", "properties": ["role"], "params": {"secret": 1}, "hold": "5s"`, queue.Pairer("roles", func(tickets []queue.Ticket, d queue.Declaration) []queue.Match {
		if d.Name != "duel" || d.Params != nil || d.Hold != queue.Duration(5*time.Second) {
			t.Errorf("the function got %+v", d)
		}
		if last = tickets; len(tickets) < 3 || tickets[0].WaitedMs < 3000 {
			return nil
		}
		return []queue.Match{duel(tickets[2].ID, tickets[0].ID)}
	}))
	ann, bob, cat := g.enter(with("ann", "role", "tank", "other", "x")), g.Join("bob"), g.Join("cat")
	g.Advance(2 * time.Second)
	g.wantWaiting(ann, bob, cat)
	if want := (queue.Ticket{ID: last[0].ID, Actors: []room.Actor{"ann"}, Properties: map[string]string{"role": "tank"}, WaitedMs: 2000}); !reflect.DeepEqual(last[0], want) {
		t.Errorf("the function got %+v", last[0])
	}
	g.Failover()
	g.Advance(time.Second)
	g.play("[[cat] [ann]]", ann, cat)
}

func TestAFaultyMatchIsRefusedAndTheOthersStand(t *testing.T) {
	for want, faulty := range map[string]func(id map[room.Actor]string) queue.Match{
		"is given twice":       func(id map[room.Actor]string) queue.Match { return duel(id["a"], id["c"]) },
		`" is given twice`:     func(id map[room.Actor]string) queue.Match { return duel(id["c"], id["c"]) },
		"":                     func(id map[room.Actor]string) queue.Match { return duel(id["c"], id["gone"]) },
		"there is no ticket":   func(id map[room.Actor]string) queue.Match { return duel(id["c"], "nobody") },
		"differ in a property": func(id map[room.Actor]string) queue.Match { return duel(id["c"], id["abroad"]) },
		"it has 0 teams":       func(map[room.Actor]string) queue.Match { return queue.Match{} },
		"a team has 2 players": func(id map[room.Actor]string) queue.Match { return queue.Match{Teams: [][]string{{id["c"], id["d"]}}} },
	} {
		id := map[room.Actor]string{}
		g := newRig(t, `"pairing": "own", "equal": ["region"]`, queue.Pairer("own", func(tickets []queue.Ticket, _ queue.Declaration) []queue.Match {
			for _, ticket := range tickets {
				id[ticket.Actors[0]] = ticket.ID
			}
			if id["e"] == "" {
				return nil
			}
			return []queue.Match{duel(id["a"], id["b"]), faulty(id), duel(id["d"], id["e"])}
		}))
		g.Advance(2 * time.Second)
		g.enter(with("abroad", "region", "us"))
		for _, who := range []room.Actor{"gone", "a", "b", "c", "d"} {
			g.enter(with(who, "region", "eu"))
		}
		g.Advance(0)
		g.cancel(g.Player("gone"))
		g.Advance(2*time.Second - time.Millisecond)
		g.enter(with("e", "region", "eu"))
		g.Advance(time.Millisecond)
		if got := g.Properties()[queue.ProblemProperty]; want == "" && got != "" {
			t.Errorf("a ticket that has gone gives the problem %q", got)
		} else if want != "" {
			g.wantError(fmt.Errorf("%s", got), want)
		}
		g.play("[[a] [b]]", g.Player("a"), g.Player("b"))
		g.play("[[d] [e]]", g.Player("d"), g.Player("e"))
		g.wantWaiting(g.Player("c"), g.Player("abroad"))
	}
}

func TestAnAbsentOrFailingPairerLeavesTheTicketsInPlace(t *testing.T) {
	g := newRig(t, `"pairing": "absent"`, gameOf("odd", room.Hooks{RoomCommand: func(*room.Room, room.Command) (any, error) { return "soon", nil }}))
	players := g.singles("ann", "bob")
	g.wantReport(queue.ProblemProperty, "pairing failed: unknown_type")
	g.declare(`"pairing": "odd"`)
	g.wantReport(queue.ProblemProperty, "pairing failed: ")
	g.wantWaiting(players...)
	g.declare("")
	g.play("[[ann] [bob]]", players...)
}

func TestEveryTicketGetsItsTurnWhenTheyDoNotAllFitInOneRequest(t *testing.T) {
	seen := map[string]bool{}
	g := newRig(t, `"pairing": "own"`, queue.Pairer("own", func(tickets []queue.Ticket, _ queue.Declaration) []queue.Match {
		for _, ticket := range tickets {
			seen[ticket.ID] = true
		}
		return nil
	}))
	g.cluster.SetNoHost(true)
	for i := range 600 {
		g.Join(room.Actor(fmt.Sprintf("%250d", i)))
	}
	g.cluster.SetNoHost(false)
	if g.Advance(8 * time.Second); len(seen) != 600 {
		t.Errorf("the function has seen %d tickets", len(seen))
	}
}
