package rollback_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func (m *match) cut(slot int, survivors ...int) int {
	m.t.Helper()
	cuts := map[int]int{}
	frame := 0
	for _, id := range survivors {
		for _, event := range m.peers[id].saw(rollback.Dropped) {
			if event.Peer == slot {
				frame = event.Frame
				cuts[frame]++
			}
		}
	}
	if len(cuts) != 1 || cuts[frame] != len(survivors) {
		m.t.Fatalf("cuts of slot %d: %v", slot, cuts)
	}
	return frame
}

func TestSurvivorsWithUnequalInputsAgreeOnTheHighest(t *testing.T) {
	m := newMatch(t, 6, netsim.Conditions{Latency: 2}, rollback.Config{Players: 3, Window: 12}).startAll()
	m.watch(rollback.Spectator, 0)
	m.run(50)
	m.silence(2, 0)
	m.run(6)
	m.peers[2].paused = true
	m.run(3)
	if m.peers[0].Confirmed() != 50 || m.peers[1].Confirmed() != 56 {
		t.Fatalf("confirmed %d and %d", m.peers[0].Confirmed(), m.peers[1].Confirmed())
	}
	m.must(m.peers[0].Drop(2))
	m.run(100)
	if cut := m.cut(2, 0, 1); cut != 56 || m.peers[1].Playing(2) || !m.peers[1].Playing(0) {
		t.Errorf("cut at frame %d", cut)
	}
	m.verify(130, 0, 1, rollback.Spectator)
	if len(m.peers[rollback.Spectator].hashes) != m.peers[rollback.Spectator].Confirmed() {
		t.Error("the spectator missed frames")
	}
	if !m.peers[2].paused || len(m.peers[2].saw(rollback.Dropped)) != 0 {
		t.Fatal("the dropped player ran")
	}
	m.peers[2].paused = false
	m.net.Set(netsim.Conditions{})
	m.runUntil("the dropped player to know", func() bool { return m.peers[2].out })
}

func TestTheHolderOfTheHighestDropsDuringTheAgreement(t *testing.T) {
	cuts := map[int]bool{}
	for moment := range 12 {
		m := newMatch(t, 7, netsim.Conditions{Latency: 2}, rollback.Config{Players: 4, Window: 12, Timeout: 40, PlayOnWithoutMajority: true}).startAll()
		m.run(50)
		m.silence(3, 0, 1)
		m.run(6)
		m.peers[3].paused = true
		m.silence(2, 1)
		m.must(m.peers[0].Drop(3))
		m.run(moment)
		m.peers[2].paused = true
		m.run(150)
		cuts[m.cut(3, 0, 1)] = true
		m.cut(2, 0, 1)
		m.verify(130, 0, 1)
	}
	if !cuts[50] || !cuts[56] {
		t.Errorf("cuts %v: the forwarded inputs should be lost in some runs and kept in others", cuts)
	}
}

func TestLeavingCausesNoNeedlessRollback(t *testing.T) {
	for _, played := range []int{0, 40} {
		m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Delay: 2, Window: 8}).startAll()
		m.run(played)
		m.peers[1].Leave()
		for _, packet := range m.peers[1].Packets() {
			m.net.Send(1, packet.To, packet.Data)
		}
		m.run(50)
		m.verify(played+50, 0)
		if got := m.peers[0].Stats(); got.Rollbacks != 0 || got.Stalls != 0 || m.cut(1, 0) != m.peers[1].next {
			t.Errorf("after %d frames: %+v, %v", played, got, m.peers[0].events)
		}
	}
}

func TestAPlayerWhoReceivesNothingGetsNobodyElseDropped(t *testing.T) {
	m := newMatch(t, 8, netsim.Conditions{Latency: 3, Jitter: 2}, rollback.Config{Players: 3, Window: 8, Timeout: 40}).startAll()
	m.run(30)
	m.silence(0, 2)
	m.run(5)
	m.silence(1, 2)
	m.run(200)
	m.cut(2, 0, 1)
	m.verify(120, 0, 1)
}

func TestAShortSilenceIsReportedAndDropsNobody(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Window: 8, Timeout: 40}).startAll()
	m.silence(1, 0)
	m.run(30)
	m.net.Set(netsim.Conditions{})
	m.run(100)
	m.verify(90, 0, 1)
	if got := m.peers[0].events; len(got) != 2 || got[0].Kind != rollback.Interrupted || got[1].Kind != rollback.Resumed {
		t.Errorf("events %v", got)
	}
}

func TestASpectatorThatStopsAcknowledgingIsDropped(t *testing.T) {
	for _, timeout := range []int{100, -1} {
		m := newMatch(t, 9, netsim.Conditions{Latency: 2}, rollback.Config{Players: 2, Window: 8, Timeout: timeout}).startAll()
		m.run(100)
		m.watch(rollback.Spectator, 0)
		m.run(100)
		m.verify(180, 0, rollback.Spectator)
		m.silence(rollback.Spectator, 0)
		m.stale = true
		m.run(1200)
		m.verify(1390, 0, 1)
		m.cut(rollback.Spectator, 0)
		if _, linked := m.peers[0].Link(rollback.Spectator); linked || m.peers[0].Stats().Stalls != 0 || !m.peers[rollback.Spectator].out {
			t.Errorf("timeout %d: linked %v, %+v", timeout, linked, m.peers[0].Stats())
		}
	}
}

func TestRejoinAfterLongerThanTheWindow(t *testing.T) {
	m := newMatch(t, 10, netsim.Conditions{Latency: 3, Jitter: 1, Loss: 0.1}, rollback.Config{Players: 4, Delay: 1, Window: 12, Timeout: 60})
	m.padding = 10_000
	m.startAll().run(60)
	m.peers[3] = nil
	m.run(200)
	m.cut(3, 0, 1, 2)
	stalls := m.peers[0].Stats().Stalls
	back := m.join(3)
	m.run(200)
	m.verify(380, 0, 1, 2, 3)
	if len(back.saw(rollback.Loaded)) != 1 || back.next < 380 || m.peers[0].Stats().Stalls > stalls+5 {
		t.Errorf("events %v; stalls went from %d to %d", back.events, stalls, m.peers[0].Stats().Stalls)
	}
}

func TestLateJoinWithTheLargestStateOutlivesItsDonor(t *testing.T) {
	m := newMatch(t, 11, netsim.Conditions{Latency: 2, Loss: 0.1}, rollback.Config{Players: 3, Delay: 4, Vacant: []int{2}, Timeout: 60})
	m.padding = rollback.MaxStateBytes - 12
	m.start(0, nil)
	m.start(1, nil)
	m.silence(1, 2)
	late := m.join(2)
	m.run(30)
	m.net.Set(netsim.Conditions{Latency: 2, Loss: 0.1})
	m.peers[0] = nil
	m.runToFrame(80, 1, 2)
	m.verify(80, 1, 2)
	if got := late.saw(rollback.Loaded); len(got) != 1 || got[0].Peer != 1 {
		t.Errorf("events %v", late.events)
	}
}

// Slots 0 and 1 stay, or in the last third of the seeds a majority. The others crash, leave,
// are dropped and come back at any moment, also in the middle of each other's agreements.
func TestSeededChurn(t *testing.T) {
	t.Parallel()
	changes := 0
	for seed := range uint64(450) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			players, steady := 3+random.IntN(4), 2
			if seed >= 300 {
				steady = players/2 + 1
			}
			m := newMatch(t, seed, randomConditions(random), rollback.Config{
				Players: players, Delay: random.IntN(4), Window: random.IntN(16), Timeout: 80, TimeSync: seed%2 == 0,
				PlayOnWithoutMajority: seed < 300,
			})
			m.padding = int(seed%10/9) * 1500
			m.startAll().watch(rollback.Spectator, 1)
			for range 12 {
				m.run(1 + random.IntN(1+random.IntN(120)))
				m.upset(steady+random.IntN(players-steady), random.IntN(3))
			}
			m.run(300)
			stayed := []int{0, 1, rollback.Spectator}
			for slot := 2; slot < players; slot++ {
				if p := m.peers[slot]; p == nil || p.out {
					m.join(slot)
				}
				stayed = append(stayed, slot)
			}
			goal := m.peers[0].Frame() + 100
			m.runToFrame(goal, stayed...)
			m.verify(goal, stayed...)
			changes += len(m.peers[0].saw(rollback.Joined)) + len(m.peers[0].saw(rollback.Dropped))
		})
	}
	if changes < 2000 {
		t.Errorf("only %d joins and drop-outs", changes)
	}
}

func (m *match) upset(slot, how int) {
	switch p := m.peers[slot]; {
	case p == nil || p.out:
		m.join(slot)
	case how == 0:
		m.peers[slot] = nil
	case how == 1:
		p.Leave()
	default:
		if _, linked := m.peers[0].Link(slot); linked {
			m.must(m.peers[0].Drop(slot))
		}
	}
}

func TestADropDuringTwoJoinsRemovesOnlyItsTarget(t *testing.T) {
	for moment := range 16 {
		m := newMatch(t, 1, netsim.Conditions{Latency: 2}, rollback.Config{Players: 5, Window: 12, Vacant: []int{3, 4}})
		for slot := range 3 {
			m.start(slot, nil)
		}
		// Player 2 receives from all before player 0 does, and so admits the joiners first.
		m.net.SetLink(1, 0, netsim.Conditions{Latency: 8})
		m.run(20)
		m.join(3)
		m.join(4)
		m.run(moment)
		m.must(m.peers[0].Drop(2))
		m.runToFrame(150, 0, 1, 3, 4)
		m.cut(2, 0, 1)
		m.verify(150, 0, 1, 3, 4)
	}
}

func TestAJoinerPassesOnInputsFromBeforeItsFirstFrame(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 1}, rollback.Config{Players: 3, Window: 60, Vacant: []int{2}})
	m.start(0, nil)
	m.start(1, nil)
	m.silence(0, 2)
	m.silence(2, 1)
	late := m.join(2)
	m.run(20)
	// Player 1 runs on while player 0 receives nothing from it, gives the joiner a later state and dies.
	m.silence(1, 0)
	m.run(10)
	m.net.SetLink(2, 1, netsim.Conditions{Latency: 1})
	m.runUntil("the state", func() bool { return len(late.saw(rollback.Loaded)) > 0 })
	m.peers[1] = nil
	m.net.Set(netsim.Conditions{Latency: 1})
	if loaded, lacking := late.saw(rollback.Loaded)[0].Frame, m.peers[0].Confirmed(); loaded < lacking+5 {
		t.Fatalf("the state is of frame %d, and player 0 has confirmed %d", loaded, lacking)
	}
	m.must(m.peers[0].Drop(1))
	m.runToFrame(150, 0, 2)
	m.cut(1, 0, 2)
	m.verify(150, 0, 2)
}

func TestSilentPlayersDoNotShieldOneWhoIsDropped(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 1}, rollback.Config{Players: 5, Window: 8, Timeout: 80, PlayOnWithoutMajority: true}).startAll()
	m.run(20)
	m.peers[3], m.peers[4] = nil, nil
	m.run(60)
	// Player 1 would receive the answer of player 2 before the status of player 0.
	m.net.SetLink(0, 1, netsim.Conditions{Latency: 6})
	for _, slot := range []int{2, 3, 4} {
		m.must(m.peers[0].Drop(slot))
	}
	m.runToFrame(100, 0, 1)
	m.cut(2, 0, 1)
	m.verify(100, 0, 1)
}
