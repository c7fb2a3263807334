package rooms_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// farChaos does random things to a bound match, one frame at a time.
type farChaos struct {
	*bound
	c *chaos // its players, and what they have sent

	cuts, moves, grants int
}

func TestEveryCommandCountsOnceThroughABindingThatBreaksAnywhere(t *testing.T) {
	var commands, cuts, moves, grants int
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b := newBound(t, func(s *setup) { s.TickRate, s.EmptyTimeout.Seconds = uint32(seed%2*10), 3600 })
			b.savesWhenDue = seed/2%2 == 1
			b.attach()
			f := &farChaos{bound: b, c: &chaos{
				match: b.match, rng: rand.New(rand.NewPCG(seed, 1)), sent: map[*player]uint64{}, served: map[*player]*roomdv1.Entered{},
			}}
			for range 400 {
				f.act()
				f.deliver()
				f.carryOn()
				f.check()
			}
			f.settle()
			commands, cuts, moves, grants = commands+len(b.game.ledger), cuts+f.cuts, moves+f.moves, grants+f.grants
		})
	}
	if commands < 2000 || cuts < 500 || moves < 500 || grants < 100 {
		t.Errorf("%d commands over %d broken connections, %d hosts and %d grants are too few to show much", commands, cuts, moves, grants)
	}
}

func (f *farChaos) act() {
	rng := f.c.rng
	live := slices.DeleteFunc(slices.Clone(f.c.players), func(p *player) bool { return p.over })
	switch n := rng.IntN(100); {
	case n < 3 || len(live) == 0:
		f.c.players = append(f.c.players, f.join(pick(f.c, actors)))
	case n < 38:
		f.play(pick(f.c, live))
	case n < 50:
		f.passDown()
	case n < 58:
		f.passUp()
	case n < 76:
		f.run(time.Duration(rng.IntN(300)) * time.Millisecond)
	case n < 82:
		f.lagging = rng.IntN(2) == 0
	case n < 86:
		f.stalled = rng.IntN(3) == 0
	case n < 93:
		if f.conn.ID == 0 || n == 92 {
			f.attach()
		}
	case n < 96:
		f.cuts++
		f.cut()
	case n < 98:
		f.failOver()
	case n < 99:
		f.room.Stop(released)
	default:
		f.room.Revoke()
	}
}

func (f *farChaos) play(p *player) {
	switch n := f.c.rng.IntN(100); {
	case !p.connected:
		f.connect(p)
	case n < 5:
		p.drop()
	case n < 7:
		p.leave()
	case p.entered:
		f.c.sent[p]++
		f.send(p, f.c.sent[p])
	}
}

func (f *farChaos) connected() []*player {
	return slices.DeleteFunc(slices.Clone(f.c.players), func(p *player) bool { return !p.connected })
}

// failOver loses the host, with or without its write in flight.
func (f *farChaos) failOver() {
	if f.inFlight != nil && f.c.rng.IntN(2) == 0 {
		f.log = f.inFlight
	}
	f.moves++
	f.move(f.connected()...)
}

// carryOn does what the supervisor does when an epoch ends, and what a client does after each Entered.
func (f *farChaos) carryOn() {
	switch state := f.report.GetGrantState(); {
	case !f.room.Done():
	case state == grantFailed && !strings.Contains(f.report.GetCause(), "in time"):
		f.t.Fatalf("an honest authority failed: %s", f.report.GetCause())
	case state >= grantDeclined:
		f.grants++
		f.regrant(f.connected()...)
	default:
		f.failOver()
	}
	for _, p := range f.c.players {
		if p.entered && f.c.served[p] != p.entry {
			f.c.served[p] = p.entry
			for seq := p.entry.GetNextCommand(); seq <= f.c.sent[p]; seq++ {
				f.send(p, seq)
			}
		}
	}
}

func (f *farChaos) check() {
	stored := f.stored()
	f.c.tally(f.game.ledger)
	kept := f.c.tally(strings.Fields(string(stored.GetState().GetBlob())))
	for _, seat := range stored.GetSeats() {
		equal(f.t, "the stored number of "+seat.GetSession(), seat.GetApplied(), kept[seat.GetSession()])
	}
	for _, p := range f.c.players {
		if session := p.hello.GetSession(); p.durable > kept[session] || kept[session] > f.c.sent[p] {
			f.t.Fatalf("%s: %d commands are durable, %d stored and %d sent", session, p.durable, kept[session], f.c.sent[p])
		}
	}
}

// settle ends the faults. Everyone who is connected must then be in, with every command durable.
func (f *farChaos) settle() {
	f.lagging, f.stalled = false, false
	for range 4 {
		if f.conn.ID == 0 {
			f.attach()
		}
		f.run(2 * interval)
		f.carryOn()
	}
	f.check()
	for _, p := range f.connected() {
		if !p.entered || p.durable != f.c.sent[p] {
			f.t.Fatalf("%s: entered is %t, and %d of %d commands are durable", p.hello.GetSession(), p.entered, p.durable, f.c.sent[p])
		}
	}
}
