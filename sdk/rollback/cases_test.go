package rollback_test

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func TestInputOfferedOnAStalledTickIsIgnored(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 12}, rollback.Config{Players: 2, Window: 8}).startAll()
	m.input = func(slot, tick int) rollback.Input { return uint64(tick*2 + slot) }
	m.run(600)
	m.verify(300, 0, 1)
	if stalls := m.peers[0].Stats().Stalls; stalls < 100 {
		t.Errorf("only %d stalls", stalls)
	}
}

func TestAFullWindowRollsBackAndThenStalls(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Window: 8}).startAll()
	m.peers[1].paused = true
	m.run(10)
	ours, theirs := m.peers[0], m.peers[1]
	if ours.Frame() != 8 || ours.Stats().Stalls != 2 {
		t.Fatalf("frame %d, %+v", ours.Frame(), ours.Stats())
	}
	m.play(theirs)
	m.run(2)
	got := ours.Stats()
	if ours.Frame() != 9 || ours.Confirmed() != 1 || got.Rollbacks != 1 || got.Replayed != 8 || got.MaxDepth != 8 || got.Stalls != 3 {
		t.Fatalf("frame %d, confirmed %d, %+v", ours.Frame(), ours.Confirmed(), got)
	}
	m.verify(1, 0, 1)
}

func TestPureLockstepNeverGuesses(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 5, Loss: 0.1}, rollback.Config{Players: 2, Delay: 2, Window: 8}).startAll()
	m.run(100)
	p := m.peers[0]
	p.SetPrediction(false)
	m.runUntil("the guesses to drain", func() bool { return p.Frame() == p.Confirmed() })
	before := p.Stats()
	for range 200 {
		if m.run(1); p.Frame() != p.Confirmed() {
			t.Fatalf("frame %d, confirmed %d", p.Frame(), p.Confirmed())
		}
	}
	if after := p.Stats(); before.Rollbacks == 0 || after.Rollbacks != before.Rollbacks || after.Stalls == before.Stalls {
		t.Errorf("from %+v to %+v", before, after)
	}
	p.SetPrediction(true)
	m.runUntil("a rollback", func() bool { return p.Stats().Rollbacks > before.Rollbacks })
	m.verify(200, 0, 1)
}

func TestDelaysDifferAndChangeUnderLoss(t *testing.T) {
	m := newMatch(t, 2, netsim.Conditions{Latency: 4, Jitter: 2, Loss: 0.25}, rollback.Config{Players: 3, Window: 10})
	m.input = func(slot, tick int) rollback.Input { return uint64(tick*3 + slot) }
	for slot, delay := range []int{2, 0, 5} {
		m.start(slot, func(c *rollback.Config) { c.Delay = delay })
	}
	for _, delay := range []int{2, 6, 0} {
		p := m.peers[0]
		m.must(p.SetDelay(delay))
		if m.run(150); p.next-p.Frame() != delay && p.next-p.Frame() != delay+1 {
			t.Errorf("delay %d: inputs reach frame %d at frame %d", delay, p.next, p.Frame())
		}
	}
	m.verify(350, 0, 1, 2)
}

func TestDesyncIsReportedAtItsFrameAndOnlyThen(t *testing.T) {
	for seed := range uint64(40) {
		// 300 ms there and back, at 60 frames a second. Most seeds also lose checksums.
		conditions := netsim.Conditions{Latency: 9, Loss: float64(seed%4) * 0.15, Reorder: float64(seed%2) * 0.3}
		m := newMatch(t, seed, conditions, rollback.Config{Players: 2, Window: 16, ChecksumEvery: 1}).startAll()
		m.peers[1].game.faultAt = 333
		m.runToFrame(300, 0, 1)
		m.verify(300, 0, 1)
		m.run(300)
		for id := range 2 {
			got := m.peers[id].saw(rollback.Desynced)
			want := rollback.Event{Kind: rollback.Desynced, Peer: 1 - id, Frame: 333, LocalHash: m.peers[id].hashes[333], RemoteHash: m.peers[1-id].hashes[333]}
			if len(got) != 1 || got[0] != want {
				t.Fatalf("seed %d, peer %d: got %v, want %v", seed, id, got, want)
			}
		}
	}
}

func TestResyncRepairsAPlayerAndASpectatorTwice(t *testing.T) {
	m := newMatch(t, 3, netsim.Conditions{Latency: 4, Jitter: 2, Loss: 0.2}, rollback.Config{Players: 2, Window: 12})
	m.padding = 5000
	m.startAll().watch(rollback.Spectator, 0)
	faulty := []*peer{m.peers[1], m.peers[rollback.Spectator]}
	for round := 1; round <= 2; round++ {
		for _, p := range faulty {
			p.game.faultAt = uint32(p.Frame() + 30)
			m.runUntil("the desync", func() bool { return len(p.saw(rollback.Desynced)) == round })
			loads := len(p.saw(rollback.Loaded))
			p.game.faultAt = 0
			m.must(p.Resync(0))
			m.runUntil("the state", func() bool { return len(p.saw(rollback.Loaded)) > loads })
		}
		m.run(100)
		for _, p := range faulty {
			if frame := p.Confirmed(); p.hashes[frame] != m.reference(m.peers[0], frame)[frame] {
				t.Fatalf("round %d: peer %d still differs", round, p.id)
			}
		}
	}
}

func TestPeersFarApart(t *testing.T) {
	m := newMatch(t, 4, netsim.Conditions{Latency: 2, Loss: 0.1}, rollback.Config{Players: 2, Delay: 60, Window: 255, Timeout: -1}).startAll()
	m.input = func(slot, tick int) rollback.Input { return uint64(tick+slot) * 0x9e3779b97f4a7c15 }
	m.stale = true
	m.run(50)
	m.peers[1].paused = true
	m.run(400)
	if apart := m.peers[0].Frame() - m.peers[1].Frame(); apart < 300 {
		t.Fatalf("only %d frames apart", apart)
	}
	m.peers[1].paused = false
	m.run(300)
	m.net.Set(netsim.Conditions{Latency: 200, Jitter: 150, Duplicate: 0.5})
	m.runToFrame(900, 0, 1)
	m.net.Set(netsim.Conditions{Latency: 2})
	m.runToFrame(2500, 0, 1)
	m.verify(2500, 0, 1)
}

func TestTimeSyncBoundsTheLead(t *testing.T) {
	worstLead := func(period int, timeSync bool) (worst int) {
		m := newMatch(t, 5, netsim.Conditions{Latency: 4, Jitter: 1, Loss: 0.05}, rollback.Config{Players: 2, Window: 200, TimeSync: timeSync}).startAll()
		m.input = func(_, tick int) rollback.Input { return uint64(tick / 400) }
		for range 20_000 {
			m.peers[1].paused = m.tick%period == period-1
			m.run(1)
			lead := m.peers[0].Frame() - m.peers[1].Frame()
			worst = max(worst, lead, -lead)
		}
		m.verify(20_000-20_000/period-250, 0, 1)
		if slow := m.peers[1].Stats().Skipped; slow > 20 {
			t.Errorf("the slower peer skipped %d ticks", slow)
		}
		return worst
	}
	for _, period := range []int{1000, 100, 20} {
		if with, without := worstLead(period, true), worstLead(period, false); with > 6 || without < 19 {
			t.Errorf("one tick in %d: a lead of %d with time sync, %d without", period, with, without)
		}
	}
}

func TestLeadAndRoundTripAreMeasured(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 5}, rollback.Config{Players: 2, Window: 40}).startAll()
	m.peers[1].paused = true
	m.run(10)
	m.peers[1].paused = false
	m.run(200)
	link, _ := m.peers[0].Link(1)
	if m.peers[0].Lead() != 10 || m.peers[1].Lead() != 0 || link.RoundTrip != 10 || link.Unacknowledged != 10 {
		t.Errorf("leads %d and %d, %+v", m.peers[0].Lead(), m.peers[1].Lead(), link)
	}
}
