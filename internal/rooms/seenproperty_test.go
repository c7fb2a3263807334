package rooms_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// storm does random things to a journal, and checks the promises after each.
type storm struct {
	*journal
	*chaos   // for its players and its scripts of entities
	seen     bool
	commands map[*player][]string
	requests []*backendCall // the latest attempt of each
	failures int
}

func TestTheLogAndItsEventsFollowWhatWasShownUnderRandomFaults(t *testing.T) {
	var events, requests, epochs, failures int
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{seen: seed%3 != 0, commands: map[*player][]string{}}
			s.journal = newJournal(t, func(declared *setup) {
				if declared.HideRoster = seed%4 >= 2; seed%7 < 3 {
					declared.reserved = []string{"bob", "dee"}
				}
				if declared.TickRate, declared.EmptyTimeout.Seconds = uint32(seed%2*10), 3600; s.seen {
					durabilitySeen(declared)
					declared.SnapshotInterval.Seconds = int64(1 + seed%5*3)
				}
			})
			s.chaos = &chaos{match: s.journal.match, rng: rand.New(rand.NewPCG(seed, 1)), served: map[*player]*roomdv1.Entered{}}
			for range 300 {
				s.strike()
				s.repeat()
				s.verify(t)
			}
			s.calm(t)
			events, requests = events+len(s.emitted), requests+len(s.requests)
			epochs, failures = epochs+int(s.journal.epoch), failures+s.failures
		})
	}
	if events < 1000 || requests < 500 || epochs < 500 || failures < 50 {
		t.Errorf("%d events, %d requests, %d epochs and %d failures are too few to show much", events, requests, epochs, failures)
	}
}

func (s *storm) strike() {
	j := s.journal
	live := slices.DeleteFunc(slices.Clone(s.players), func(p *player) bool { return p.over })
	switch n := s.rng.IntN(100); {
	case n < 4 || len(live) == 0:
		s.players = append(s.players, j.connect(j.newPlayer(pick(s.chaos, actors))))
	case n < 30:
		s.prompt(pick(s.chaos, live))
	case n < 35:
		id := fmt.Sprint("order ", len(s.requests))
		s.requests = append(s.requests, j.call(id, "pay", value(id)))
	case n < 52:
		s.plot()
	case n < 78:
		j.wait(time.Duration(s.rng.IntN(300)) * time.Millisecond)
	case n < 79:
		j.wait(time.Duration(s.rng.IntN(6000)) * time.Millisecond)
	case n < 83:
		j.stall()
	case n < 84:
		j.room.WriteFailed()
	case n < 89:
		j.acknowledge()
	case n < 93:
		j.unstallWrites()
	case n < 95:
		j.streamDown = !j.streamDown
	case n < 97:
		j.room.Stop(released)
	default:
		s.lose()
	}
	if j.wait(0); j.room.Done() {
		s.lose()
	}
}

func (s *storm) prompt(p *player) {
	switch n := s.rng.IntN(100); {
	case !p.connected:
		s.connect(p)
	case n < 8:
		p.drop()
	case n < 10:
		p.leave()
	case n < 20:
		p.input(uint32(s.journal.now.UnixMilli()%1e9), "poke")
	case p.entered:
		name := pick(s.chaos, []string{"add", "add", "pay", "cheat"})
		if n < 26 {
			name, s.failures = "panic", s.failures+1
		}
		s.commands[p] = append(s.commands[p], name)
		s.command(p, uint64(len(s.commands[p])), name)
	}
}

// plot gives the game changes to make, to entities and all else that it declares.
func (s *storm) plot() {
	s.script()
	next, name := s.journal.game.next, fmt.Sprint("timer ", s.rng.IntN(3))
	switch s.rng.IntN(6) {
	case 0:
		next.SetTimers = append(next.SetTimers, &roomdv1.Timer{Name: name, DueUs: s.journal.stored().GetTimeUs() + s.rng.Int64N(3e6)})
	case 1:
		next.CancelTimers = append(next.CancelTimers, name)
	case 2:
		next.Emit = append(next.Emit, &roomdv1.Emit{Name: "bonus"})
	}
}

// lose loses the host, with or without its write in flight.
func (s *storm) lose() {
	if s.journal.inFlight != nil && s.rng.IntN(2) == 0 {
		s.land()
	}
	s.resume(slices.DeleteFunc(slices.Clone(s.players), func(p *player) bool { return !p.connected })...)
	for i, c := range s.requests {
		if c.response == nil || s.rng.IntN(10) == 0 {
			s.requests[i] = s.call(c.GetRequestId(), c.GetName(), c.GetBody())
		}
	}
}

// repeat does as a client does after each Entered.
func (s *storm) repeat() {
	for _, p := range s.players {
		if p.entered && s.served[p] != p.entry {
			s.served[p] = p.entry
			for seq := p.entry.GetNextCommand(); seq <= uint64(len(s.commands[p])); seq++ {
				s.command(p, seq, s.commands[p][seq-1])
			}
		}
	}
}

func (s *storm) verify(t *testing.T) {
	stored, first := s.journal.stored(), uint64(0)
	for _, e := range s.stream {
		n := e.GetCounter()
		if n > first+1 || n > stored.GetEmitted() || e.GetEmitted().GetName() != s.emitted[n-1] {
			t.Fatalf("event %v came after number %d, with %d stored of %q", e, first, stored.GetEmitted(), s.emitted)
		}
		first = max(first, n)
	}
	if kept := uint64(len(stored.GetOutbox())); stored.GetEmitted()-kept > first {
		t.Fatalf("%d events are published, and the log keeps only the last %d of %d", first, kept, stored.GetEmitted())
	}
	applied := map[string]uint64{}
	for _, seat := range stored.GetSeats() {
		applied[seat.GetSession()] = seat.GetApplied()
	}
	for _, p := range s.players {
		for _, other := range actors {
			if other != p.actor && bytes.Contains(p.wire, []byte("secret of "+other)) {
				t.Fatalf("%s was sent a secret of %s", p.actor, other)
			}
		}
		p.wire = nil
		n, seated := applied[p.hello.GetSession()]
		if !s.seen || !seated || !p.entered {
			continue
		}
		s.showsTheLog(p)
		if slices.Contains(p.received, fmt.Sprint("result ", n+1)) || p.lastUpdate().GetTick() > stored.GetTick() {
			t.Fatalf("%s is at tick %d and received %q, and the log at tick %d and command %d", p.actor, p.lastUpdate().GetTick(), p.received, stored.GetTick(), n)
		}
	}
}

// calm ends the faults. All that waited must then be done, once, and the room must come to rest.
func (s *storm) calm(t *testing.T) {
	j := s.journal
	j.streamDown = false
	for j.unstallWrites(); !j.room.Next(j.now).IsZero() || j.room.Done(); {
		before := j.writes
		if j.wait(4 * grace); j.room.Done() {
			s.lose()
		} else if j.writes == before {
			break
		}
		if s.repeat(); j.epoch > 200 || j.writes > 5000 {
			t.Fatalf("the room does not come to rest")
		}
	}
	s.verify(t)
	published := map[string]bool{}
	for _, e := range s.stream {
		published[e.GetId()] = true
	}
	equal(t, "the events published", len(published), len(s.emitted))
	equal(t, "the backends' commands applied", strings.Count(strings.Join(j.game.ledger, " "), "backend:"), len(s.requests))
	for _, c := range s.requests {
		equal(t, "the answer to "+c.GetRequestId(), string(c.response.GetAnswer()), string(c.GetBody()))
	}
	for _, p := range s.players {
		if p.connected && (!p.entered || p.durable != uint64(len(s.commands[p]))) {
			t.Fatalf("%s: entered is %t, and %d of %d commands are durable", p.actor, p.entered, p.durable, len(s.commands[p]))
		}
		for i := 1; s.seen && i < len(p.updates); i++ {
			if was, is := p.updates[i-1], p.updates[i]; is.GetTick() < was.GetTick() || is.GetTimeMs() < was.GetTimeMs() {
				t.Fatalf("%s's view went back from %v to %v", p.actor, was, is)
			}
		}
	}
}
