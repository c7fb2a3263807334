package rooms_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var actors = []string{"ann", "bob", "cy"}

// chaos does random things to a match, and checks the promises after each.
type chaos struct {
	*match
	rng     *rand.Rand
	players []*player
	sent    map[*player]uint64
	served  map[*player]*roomdv1.Entered // the entry after which it last sent its commands again
}

func TestPromisesHoldUnderRandomOperationsAndFailovers(t *testing.T) {
	var commands, epochs int
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &chaos{
				match: newMatch(t, func(s *setup) { s.TickRate, s.EmptyTimeout.Seconds = uint32(seed%2*10), 3600 }),
				rng:   rand.New(rand.NewPCG(seed, 0)),
				sent:  map[*player]uint64{}, served: map[*player]*roomdv1.Entered{},
			}
			for range 300 {
				c.act()
				c.resend()
				c.check()
			}
			c.settle()
			commands, epochs = commands+len(c.game.ledger), epochs+int(c.epoch)
		})
	}
	if commands < 2000 || epochs < 500 {
		t.Errorf("%d commands over %d epochs are too few to show much", commands, epochs)
	}
}

func pick[T any](c *chaos, from []T) T { return from[c.rng.IntN(len(from))] }

func (c *chaos) act() {
	live := slices.DeleteFunc(slices.Clone(c.players), func(p *player) bool { return p.over })
	switch n := c.rng.IntN(100); {
	case n < 6 || len(live) == 0:
		c.players = append(c.players, c.join(pick(c, actors)))
	case n < 50:
		c.play(pick(c, live))
	case n < 62:
		c.script()
	case n < 82:
		c.run(time.Duration(c.rng.IntN(300)) * time.Millisecond)
	case n < 84:
		c.run(time.Duration(c.rng.IntN(6000)) * time.Millisecond)
	case n < 88:
		c.stall()
	case n < 91:
		c.store()
	case n < 95:
		c.unstall()
	case n < 97:
		c.room.Stop(released)
	default:
		c.failOver()
	}
	if c.room.Done() {
		c.failOver()
	}
}

func (c *chaos) play(p *player) {
	switch n := c.rng.IntN(100); {
	case !p.connected:
		p.connect()
	case n < 10:
		p.drop()
	case n < 13:
		p.leave()
	case n < 20:
		p.send("add", 1+c.rng.Uint64N(c.sent[p]+1), c.sent[p]+1)
		c.sent[p]++
	case p.entered:
		c.sent[p]++
		p.send("add", c.sent[p])
	}
}

// script gives the game something to do. An entity named after an actor is only ever shown to that actor.
func (c *chaos) script() {
	if len(c.game.next.GetEntities()) > 0 {
		return
	}
	if c.rng.IntN(15) == 0 {
		c.game.next = kick(pick(c, actors))
	}
	exists := maps.Clone(c.game.entities)
	for range 1 + c.rng.IntN(4) {
		owner := pick(c, actors)
		id, audience := "secret of "+owner, pick(c, []*roomdv1.Audience{only(), only(owner)})
		if c.rng.IntN(2) == 0 {
			id, audience = fmt.Sprint("thing ", c.rng.IntN(3)), pick(c, []*roomdv1.Audience{nil, nil, only(), only(owner), only("ann", "bob")})
		}
		f := field(pick(c, []string{"x", "y", "z"}), fmt.Sprint(id, c.rng.IntN(1000)))
		change := pick(c, []*roomdv1.EntityChange{set(id, f), set(id, f), showTo(id, audience), remove(id)})
		if exists[id] == nil {
			change, exists[id] = spawn(id, audience, f), new(roomdv1.Entity)
		} else if change.GetRemove() {
			delete(exists, id)
		}
		c.game.next.Entities = append(c.game.next.Entities, change)
	}
}

// failOver loses the host, with or without its write in flight.
func (c *chaos) failOver() {
	if c.inFlight != nil && c.rng.IntN(2) == 0 {
		c.log = c.inFlight
	}
	if c.log.GetKind() == clusterpb.EntryKind_ENTRY_KIND_FAILED {
		c.t.Fatalf("the game failed: %s", c.report.GetCause())
	}
	c.move(slices.DeleteFunc(slices.Clone(c.players), func(p *player) bool { return !p.connected })...)
}

// resend does as a client does after each Entered.
func (c *chaos) resend() {
	for _, p := range c.players {
		if p.entered && c.served[p] != p.entry {
			c.served[p] = p.entry
			for seq := p.entry.GetNextCommand(); seq <= c.sent[p]; seq++ {
				p.send("add", seq)
			}
		}
	}
}

func (c *chaos) check() {
	stored := c.stored()
	applied, kept := c.tally(c.game.ledger), c.tally(strings.Fields(string(stored.GetState().GetBlob())))
	seated := map[string]bool{}
	for _, seat := range stored.GetSeats() {
		seated[seat.GetSession()] = true
		equal(c.t, "the stored number of "+seat.GetSession(), seat.GetApplied(), kept[seat.GetSession()])
	}
	for _, p := range c.players {
		session := p.hello.GetSession()
		if p.durable > kept[session] || kept[session] > applied[session] || applied[session] > c.sent[p] {
			c.t.Fatalf("%s: %d commands are durable, %d stored, %d applied and %d sent", session, p.durable, kept[session], applied[session], c.sent[p])
		}
		if p.over && p.hello.GetResume() && seated[session] {
			c.t.Fatalf("%s received %q while the log still seats it", session, p.received[len(p.received)-1])
		}
		for _, other := range actors {
			if other != p.actor && bytes.Contains(p.wire, []byte("secret of "+other)) {
				c.t.Fatalf("%s was sent a secret of %s", p.actor, other)
			}
		}
		p.wire = nil
		// With no write under way, no entered session is waiting for its Ended frame.
		if p.entered && !c.stalled && seated[session] && !c.room.Next(c.now).Equal(c.now) {
			p.checkReplica()
		}
	}
}

// tally checks that each session's commands count up from 1, and gives the last of each.
func (c *chaos) tally(ledger []string) map[string]uint64 {
	last := map[string]uint64{}
	for _, line := range ledger {
		session, _, _ := strings.Cut(line, ":")
		last[session]++
		equal(c.t, "the next line of the ledger", line, fmt.Sprint(session, ":", last[session]))
	}
	return last
}

// settle ends the faults. Everyone who is connected must then be in, with every command durable.
func (c *chaos) settle() {
	c.unstall()
	for range 3 {
		if c.run(2 * interval); c.room.Done() {
			c.failOver()
		}
		c.resend()
	}
	c.check()
	for _, p := range c.players {
		if p.connected && (!p.entered || p.durable != c.sent[p]) {
			c.t.Fatalf("%s: entered is %t, and %d of %d commands are durable", p.hello.GetSession(), p.entered, p.durable, c.sent[p])
		}
	}
}
