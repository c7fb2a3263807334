package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestEveryTicketEndsOnceWhateverHappens(t *testing.T) {
	declarations := []string{
		`"team_size": 2, "backfill": true, "hold": "3s", "grace": "2s"`,
		`"team_size": 2, "backfill": true, "hold": "3s", "min_players": 2, "min_after": "1s"`,
		`"backfill": true, "hold": "3s", "rating_claim": "mmr", "rating_default": 0`,
	}
	matched := 0
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, g := rand.New(rand.NewPCG(seed, 0)), newRig(t, declarations[seed%3])
			party := g.cluster.New(roomtest.Options{Type: "roomd.party"})
			actors := []room.Actor{"a", "b", "c", "d", "e", "f", "g", "h"}
			for _, who := range actors {
				party.Join(who)
			}
			var playing []*roomtest.Player
			dropped := map[room.Actor]bool{}
			for step := range 300 {
				at := random.IntN(len(actors) - 1)
				who, action := actors[at], random.IntN(20)
				var p *roomtest.Player
				if slices.Contains(g.Seated(), who) && !dropped[who] {
					p = g.Player(who)
				}
				switch {
				case action == 0:
					g.Failover()
				case action == 1 && random.IntN(3) == 0:
					g.declare(declarations[random.IntN(3)])
				case action == 1:
					g.cluster.SetNoHost(random.IntN(3) == 0)
				case action == 2 && g.tell(party, "party", step+1, actors[at:at+2]...) == nil:
					_, err := party.SendCommand("move", actors[at:at+2])
					g.must(err)
				case action == 3:
					g.must(g.tell(party, "disband", step))
				case action == 4 && len(playing) > 0:
					if _, ended := playing[0].Ended(); !ended {
						playing[0].Leave()
					}
					playing = playing[1:]
				case action <= 7:
					g.Advance(time.Duration(random.IntN(3000)) * time.Millisecond)
				case p == nil:
					_, _ = g.TryJoin(roomtest.Join{Actor: who}) // a party's old reservation may be in the way
					dropped[who] = false
				case action == 8:
					g.cancel(p)
				case action == 9:
					p.Leave()
				case action == 10:
					p.Drop()
					dropped[who] = true
				case g.matchOf(p) != nil:
					if there, err := p.Follow(); err == nil {
						playing = append(playing, there)
					}
				}
				g.Advance(0)
			}
			for _, r := range g.cluster.Rooms() {
				if _, closed := r.Ending(); !closed && r.Properties()["queue"] != "" && r != g.Room {
					if len(r.Seated()) > 4 {
						t.Errorf("a match has %v", r.Seated())
					}
					r.Close()
				}
			}
			for _, who := range g.Seated() {
				if !dropped[who] && slices.Contains(g.Seated(), who) {
					g.Player(who).Leave()
				}
			}
			g.Advance(2 * time.Minute)
			count := func(name string) int {
				n, _ := strconv.Atoi(g.Properties()[name])
				return n
			}
			opened := roomtest.Get[struct{ Serial int }](g.View(), "ledger").Serial
			if left := g.View().IDs(); len(left) != 1 || len(g.Seated()) > 0 || count("matched_total")+count("cancelled_total") != opened {
				t.Errorf("of %d tickets, %v and the seats %v are left, with %v", opened, left, g.Seated(), g.Properties())
			}
			matched += count("matched_total")
		})
	}
	if matched < 80 {
		t.Errorf("only %d tickets were matched", matched)
	}
}
