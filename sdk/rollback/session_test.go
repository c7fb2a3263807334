package rollback_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func randomConditions(random *rand.Rand) netsim.Conditions {
	return netsim.Conditions{
		Latency: random.IntN(13), Jitter: random.IntN(5),
		Loss: random.Float64() * 0.3, Reorder: random.Float64() * 0.3, Duplicate: random.Float64() * 0.1,
	}
}

func (m *match) runToFrame(frame int, ids ...int) {
	m.t.Helper()
	for _, id := range ids {
		m.runUntil(fmt.Sprintf("peer %d to confirm frame %d", id, frame), func() bool { return m.peers[id].Confirmed() >= frame })
	}
}

func TestSeededMixesEqualAPlainRun(t *testing.T) {
	t.Parallel()
	rollbacks, stalls := 0, 0
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			players := 1 + random.IntN(rollback.MaxPlayers)
			m := newMatch(t, seed, randomConditions(random), rollback.Config{Players: players, Match: seed, ChecksumEvery: 1 + random.IntN(10)})
			if seed%4 == 0 {
				m.input = func(int, int) rollback.Input { return random.Uint64() }
			}
			for slot := range players {
				m.start(slot, func(c *rollback.Config) {
					c.Delay, c.Window, c.TimeSync = random.IntN(7), random.IntN(17), random.IntN(2) == 0
				})
			}
			m.runToFrame(100, upTo(players)...)
			m.verify(100, upTo(players)...)
			rollbacks += m.peers[0].Stats().Rollbacks
			stalls += m.peers[0].Stats().Stalls
		})
	}
	if rollbacks < 10_000 || stalls < 10_000 {
		t.Errorf("the mixes were too gentle: %d rollbacks, %d stalls", rollbacks, stalls)
	}
}

func TestTheCheckerCatchesAPlantedFault(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 3}, rollback.Config{Players: 2, Window: 8, ChecksumEvery: -1}).startAll()
	m.peers[1].game.faultAt = 40
	m.run(100)
	if m.disagreement(80, 0, 1) == nil {
		t.Fatal("a wrong step went unnoticed")
	}
}

// The table is from the benchmark of m2-md/rollback-netcode-lockstep.
func TestPublishedTable(t *testing.T) {
	finals := map[uint64]bool{}
	for _, row := range []struct{ latency, replayed, rollbacks int }{
		{0, 0, 0}, {2, 0, 0}, {4, 922, 461}, {6, 1844, 461}, {9, 3227, 461}, {12, 4600, 460}, {18, 7344, 459},
	} {
		m := newMatch(t, 1, netsim.Conditions{Latency: row.latency}, rollback.Config{Players: 2, Delay: 2, Window: 24}).startAll()
		m.input = func(slot, tick int) rollback.Input {
			switch {
			case slot == 0 && tick%20 >= 10:
				return 5
			case slot == 1 && tick%13 < 7:
				return 6
			}
			return 8
		}
		m.run(3000)
		if got := m.peers[0].Stats(); got.Replayed != row.replayed || got.Rollbacks != row.rollbacks || got.Stalls != 0 {
			t.Errorf("got %+v, want %+v and no stalls", got, row)
		}
		m.runToFrame(3000, 0, 1)
		m.verify(3000, 0, 1)
		finals[m.peers[0].hashes[3000]] = true
	}
	if len(finals) != 1 {
		t.Errorf("final hashes: %v", finals)
	}
}

func TestBandwidth(t *testing.T) {
	for seed := range uint64(10) {
		m := newMatch(t, seed, netsim.Conditions{Latency: 3, Jitter: 1, Loss: 0.05, Reorder: 0.1}, rollback.Config{Players: 4, Window: 16}).startAll()
		m.input = func(slot, tick int) rollback.Input {
			return []rollback.Input{1, 3, 7, 4, 2}[((m.peers[slot].Frame()+1)/6+3*slot)%5]
		}
		m.runToFrame(600, 0, 1, 2, 3)
		m.verify(600, 0, 1, 2, 3)
		if got := float64(m.net.Stats().Bytes) / (12 * 600); got >= 12 {
			t.Errorf("seed %d: %.2f bytes per link per frame", seed, got)
		}
	}
}

func TestConfirmedInputsAndStatesCanBeRead(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 4}, rollback.Config{Players: 2, Window: 8, KeepStates: 20}).startAll()
	m.run(100)
	p, game := m.peers[0], &digest{}
	first := p.Confirmed() - 20
	state, _ := p.State(nil, first)
	m.must(game.Restore(state))
	for frame := first; frame < p.Confirmed(); frame++ {
		inputs, _ := p.Inputs(nil, frame)
		game.Step(inputs)
	}
	_, guessedState := p.State(nil, p.Confirmed()+1)
	_, guessedInputs := p.Inputs(nil, p.Confirmed())
	_, guessedHash := p.Hash(p.Confirmed() + 1)
	if game.Hash() != p.hashes[p.Confirmed()] || guessedState || guessedInputs || guessedHash {
		t.Errorf("hash %x; guesses given out: state %v, inputs %v, hash %v", game.Hash(), guessedState, guessedInputs, guessedHash)
	}
}

func TestUnreadEventsAreBounded(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 1}).startAll()
	p := m.peers[0]
	for range 300 {
		m.must(p.AddSpectator(rollback.Spectator))
		m.must(p.Drop(rollback.Spectator))
	}
	if kept, lost := len(p.Events()), p.Stats().EventsLost; kept != 256 || lost != 44 {
		t.Errorf("%d kept, %d lost", kept, lost)
	}
}
