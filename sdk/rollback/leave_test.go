package rollback_test

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func TestAJoinerWhoReceivesNothingDoesNotHoldTheMatch(t *testing.T) {
	for _, cutAfter := range []int{0, 20} {
		m := newMatch(t, 1, netsim.Conditions{Latency: 2}, rollback.Config{Players: 3, Window: 8, Vacant: []int{2}, Timeout: 150})
		m.padding = 100 << 10
		m.start(0, nil)
		m.start(1, nil)
		m.run(20)
		m.join(2)
		m.run(cutAfter)
		m.silence(0, 2)
		m.silence(1, 2)
		m.runUntil("the joiner's drop", func() bool { return len(m.peers[0].saw(rollback.Dropped)) > 0 })
		m.runToFrame(150, 0, 1)
		m.verify(150, 0, 1)
	}
}

func TestASpectatorWhoReceivesNothingIsDropped(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 1, Timeout: 50}).startAll()
	m.silence(0, rollback.Spectator)
	m.must(m.peers[0].AddSpectator(rollback.Spectator))
	m.start(rollback.Spectator, func(c *rollback.Config) { c.Timeout = -1 })
	m.runUntil("the spectator's drop", func() bool { return len(m.peers[0].saw(rollback.Dropped)) > 0 })
}

func TestAJoinerIsRejectedIfTheStateIsTooLargeToSend(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Vacant: []int{1}})
	m.padding = rollback.MaxStateBytes
	player, joiner := m.start(0, nil), m.join(1)
	var refusal error
	for range 5 {
		for _, packet := range joiner.Packets() {
			if err := player.Receive(1, packet.Data); err != nil {
				refusal = err
			}
		}
		for _, packet := range player.Packets() {
			m.must(joiner.Receive(0, packet.Data))
		}
	}
	wantError(t, refusal, "the limit is 1048576")
	if _, err := joiner.Advance(); err == nil || player.Playing(1) {
		t.Errorf("the joiner got %v, and is playing: %t", err, player.Playing(1))
	}
}

func TestResyncRefusesAStateThatIsTooLargeToSend(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2})
	m.padding = rollback.MaxStateBytes
	wantError(t, m.start(0, nil).Resync(1), "the limit is 1048576")
}

func TestASpectatorSeesTheLastFramesAfterItsPlayerLeaves(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 1}).startAll()
	player, spectator := m.peers[0], m.watch(rollback.Spectator, 0)
	m.run(20)
	spectator.paused = true
	m.run(10)
	m.play(player)
	last := player.Confirmed() - 1
	player.Leave()
	spectator.paused = false
	m.runUntil("the spectator's end", func() bool { return spectator.out })
	dropped := spectator.saw(rollback.Dropped)
	if spectator.Confirmed() != last || spectator.hashes[last] != player.hashes[last] || len(dropped) != 1 || dropped[0].Frame != last {
		t.Errorf("the spectator ended at frame %d with %v, want frame %d", spectator.Confirmed(), dropped, last)
	}
}
