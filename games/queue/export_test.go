package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Checked is Game, and fails the test if a turn ends with indexes other than those that a failover would
// rebuild. A player's command "panic" cancels the ticket, and then panics.
func Checked(t *testing.T) room.Game {
	game := Game()
	game.New = func() room.Hooks {
		q := new(queue)
		hooks := q.hooks()
		hooks.Command = func(r *room.Room, c room.Command) (any, error) {
			if c.Name == "panic" {
				q.cancel(r, q.ticketOf[c.Actor], "this is undone")
				panic("planted")
			}
			return q.command(r, c)
		}
		hooks.Tick = func(r *room.Room) {
			q.tick(r)
			var rebuilt queue
			rebuilt.load(r)
			if got, want := q.indexes(), rebuilt.indexes(); got != want && !t.Failed() {
				t.Errorf("at %v the indexes are\n%s\nand the declared state gives\n%s", r.Now(), got, want)
			}
			for _, seat := range r.Seats() {
				if _, away := q.away[seat.Actor]; (q.ticketOf[seat.Actor] == nil || away != seat.InGrace) && !t.Failed() {
					t.Errorf("at %v the seat %+v has the ticket %+v, and is away: %v", r.Now(), seat, q.ticketOf[seat.Actor], away)
				}
			}
		}
		return hooks
	}
	return game
}

func (q *queue) indexes() string {
	lines := []string{fmt.Sprint("bytes ", q.stateBytes, q.moveBytes, q.watchBytes), fmt.Sprint("moving ", q.moving), fmt.Sprint("ledger ", *q.ledger)}
	add := func(parts ...any) { lines = append(lines, fmt.Sprintln(parts...)) }
	for serial, t := range q.tickets {
		add("ticket", serial, string(mustJSON(t.entry)), t.matched, t.pool == q.pools[t.pool.key])
	}
	for who, t := range q.ticketOf {
		add("actor", who, t.serial)
	}
	for party, t := range q.parties {
		if !t.matched { // one that is may have been replaced, and can no longer be disbanded
			add("party", party, t.serial)
		}
	}
	for key, p := range q.pools {
		var live []uint64
		for _, t := range p.tickets {
			if !t.ended {
				live = append(live, t.serial)
			}
		}
		add("pool", key, p.live, live, len(p.running))
	}
	for _, m := range q.running {
		add("running", string(mustJSON(m.running)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
