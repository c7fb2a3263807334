package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/party"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// Real parties and slow requests let one thing happen while another is under way. queue.Checked looks at every turn.
func TestTheIndexesAgreeWithTheDeclaredStateAndNoPartyIsSplitOrStuck(t *testing.T) {
	declarations := []string{
		`"team_size": 2, "backfill": true, "hold": "2s", "grace": "2s"`,
		`"team_size": 3, "backfill": true, "hold": "2s", "min_players": 2, "min_after": "1s"`,
		`"team_size": 2, "hold": "2s", "pairing": "own"`,
		`"hold": "2s", "rating_claim": "mmr", "rating_default": 0`,
	}
	pairer := queue.Pairer("own", func(tickets []queue.Ticket, _ queue.Declaration) (matches []queue.Match) {
		for i := 1; i < len(tickets); i++ { // most tickets are given twice
			matches = append(matches, duel(tickets[i-1].ID, tickets[i].ID))
		}
		return matches
	})
	partiesPlaced := 0
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			mate := map[room.Actor]room.Actor{"a": "b", "b": "a", "c": "d", "d": "c"}
			match := gameOf("match", room.Hooks{Joined: func(_ *room.Room, j room.Join) {
				var place queue.Placement
				if err := j.Reservation.Payload.Decode(&place); err != nil {
					t.Error(err)
				} else if place.Party != "" {
					if partiesPlaced++; !slices.Contains(place.Teams[place.Team], mate[j.Actor]) {
						t.Errorf("%s's party is split: %+v", j.Actor, place)
					}
				}
			}})
			c := roomtest.NewCluster(t, queue.Checked(t), party.Game(), match, pairer)
			q := c.New(roomtest.Options{Type: queue.Name, Key: queue.Key("duel"), Params: declared(declarations[seed%3]), AllowFaults: true})
			c.SetDelay(time.Duration(random.IntN(4)) * 20 * time.Millisecond)
			parties, home := []*roomtest.Room{c.New(roomtest.Options{Type: party.Name}), c.New(roomtest.Options{Type: party.Name})}, map[room.Actor]*roomtest.Player{}
			actors := []room.Actor{"a", "b", "c", "d", "e", "f", "g"}
			for i, who := range actors[:4] {
				home[who] = parties[i/2].Join(who)
			}
			var sessions, playing []*roomtest.Player
			waiting := map[room.Actor]*roomtest.Player{} // those who are connected
			enter := func(who room.Actor, p *roomtest.Player, err error) {
				if err == nil { // the party's ticket may have gone
					waiting[who], sessions = p, append(sessions, p)
				}
			}
			goOn := func(who room.Actor) {
				if p := home[who]; p != nil && moving(p) {
					there, err := p.Follow()
					enter(who, there, err)
				} else if p := waiting[who]; p != nil && moving(p) {
					if there, err := p.Follow(); err == nil {
						playing = append(playing, there)
					}
				}
			}
			planted := 0
			for range 400 {
				who := actors[random.IntN(len(actors))]
				p := waiting[who]
				if p != nil && over(p) {
					p, waiting[who] = nil, nil
				}
				switch action := random.IntN(40); {
				case action == 0:
					append(parties, q, q)[random.IntN(4)].Failover()
				case action == 1:
					_, _ = q.SendCommand("declare", declared(slices.Concat(declarations, []string{`"teams": 0`})[random.IntN(5)])) // the last is rejected
				case action == 2:
					c.SetNoHost(random.IntN(4) == 0)
				case action == 3 && len(playing) > 0:
					if !over(playing[0]) {
						playing[0].Leave()
					}
					playing = playing[1:]
				case action <= 5:
					c.Advance(time.Duration(random.IntN(4000)) * time.Millisecond)
				case action <= 8:
					home[[]room.Actor{"a", "c"}[random.IntN(2)]].Queue("queue", party.Queue{Name: "duel"})
				case action == 9 || p == nil && home[who] == nil:
					p, err := q.TryJoin(roomtest.Join{Actor: who})
					enter(who, p, err)
				case p != nil && action == 10:
					p.Queue("cancel", nil)
				case p != nil && action == 11:
					p.Queue([]string{"panic", "unknown"}[min(planted, 1)], nil)
					planted++
				case p != nil && action == 12:
					p.Leave()
				case p != nil && action == 13:
					p.Drop()
					waiting[who] = nil
					sessions = slices.DeleteFunc(sessions, func(other *roomtest.Player) bool { return other == p })
				default:
					goOn(who)
				}
				c.Advance(time.Duration(random.IntN(30)) * time.Millisecond)
			}
			if faults := q.Faults(); len(faults) > min(planted, 1) {
				t.Errorf("the queue had the faults %+v", faults)
			}

			c.SetNoHost(false)
			c.Advance(time.Minute)
			for _, who := range actors {
				if p := waiting[who]; p != nil && !over(p) {
					p.Queue("cancel", nil)
				}
			}
			c.Advance(time.Minute)
			for _, p := range sessions {
				if how, ended := p.Ended(); !ended || how.Reason == client.LeaveKicked && !strings.HasPrefix(how.Detail, "cancelled") {
					t.Errorf("a ticket's session has ended: %v, as %+v", ended, how)
				}
			}
			if _, err := q.SendCommand("declare", declared(`"team_size": 2`)); err != nil || len(q.Seated()) > 0 {
				t.Fatalf("%v still wait, and declare gives %v", q.Seated(), err)
			}
			for _, leader := range []room.Actor{"a", "c"} {
				if _, err := home[leader].Command("queue", party.Queue{Name: "duel"}); err != nil {
					t.Fatal(err)
				}
			}
			playing = nil
			for range 2 { // to the queue, and to the match
				c.Advance(time.Second)
				for _, who := range actors[:4] {
					goOn(who)
				}
			}
			if len(playing) != 4 || len(playing[0].Room().Seated()) != 4 {
				t.Errorf("in the end %d members of the two parties get a match", len(playing))
			}
		})
	}
	if partiesPlaced < 100 {
		t.Errorf("only %d members of parties were placed", partiesPlaced)
	}
}

func moving(p *roomtest.Player) bool {
	_, ok := p.Moving()
	return ok && !over(p)
}

func over(p *roomtest.Player) bool {
	_, ended := p.Ended()
	return ended
}
