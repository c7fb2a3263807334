package match_test

import (
	"testing"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/examples/duel/page/match"
	"github.com/roomd-dev/roomd/sdk/fixed"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func start(t *testing.T, seed uint64) *match.Match {
	t.Helper()
	m, err := match.New(seed)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func play(t *testing.T, m *match.Match, ticks int, inputs [duel.Players]uint64) {
	t.Helper()
	for range ticks {
		if err := m.Tick(inputs); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPeersAgreeHoweverTheControlsAreMoved(t *testing.T) {
	for seed := range uint64(20) {
		m, random := start(t, seed), fixed.NewRand(seed)
		for range 300 {
			m.Network.Set(netsim.Conditions{Latency: random.IntN(19), Jitter: random.IntN(7), Loss: float64(random.IntN(51)) / 100})
			predict := random.IntN(3) > 0
			for _, peer := range m.Peers {
				peer.Session.SetPrediction(predict)
			}
			play(t, m, 20, [...]uint64{random.Uint64() % 16, random.Uint64() % 16})
		}
		if stats := m.Peers[0].Session.Stats(); !m.InSync() || m.Frame < 2000 || stats.Rollbacks == 0 || stats.Stalls == 0 {
			t.Errorf("seed %d: hashes %x at frame %d, with %+v", seed, m.Hashes, m.Frame, stats)
		}
	}
}

func TestADesyncIsShownAtItsFrame(t *testing.T) {
	m := start(t, 1)
	play(t, m, 50, [duel.Players]uint64{})
	want := m.Peers[1].Session.Frame() + 1
	m.Peers[1].Game.Balls[0].Position.X++
	play(t, m, 50, [duel.Players]uint64{})
	if m.InSync() || m.Frame != want {
		t.Errorf("hashes %x at frame %d, want a difference at frame %d", m.Hashes, m.Frame, want)
	}
}

func TestACutLinkStopsBothPeers(t *testing.T) {
	m := start(t, 1)
	play(t, m, 50, [duel.Players]uint64{})
	m.Network.Set(netsim.Conditions{Loss: 1})
	play(t, m, 1000, [duel.Players]uint64{1, 2})
	for i, peer := range m.Peers {
		if !peer.Stopped || peer.Session.Confirmed() > 60 {
			t.Errorf("peer %d has confirmed frame %d, and has stopped: %t", i, peer.Session.Confirmed(), peer.Stopped)
		}
	}
}
