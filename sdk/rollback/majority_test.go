package rollback_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func startPlayers(t *testing.T, players int) *match {
	m := newMatch(t, 1, netsim.Conditions{Latency: 2}, rollback.Config{Players: players, Window: 8, Timeout: 40}).startAll()
	m.run(50)
	return m
}

// split cuts some slots off from the others, both ways.
func (m *match) split(side ...int) {
	for other := range m.base.Players {
		if !slices.Contains(side, other) {
			m.silence(other, side...)
			for _, slot := range side {
				m.silence(slot, other)
			}
		}
	}
}

func (m *match) wantNoMajority(confirmedAtMost int, ids ...int) {
	m.t.Helper()
	for _, id := range ids {
		if p := m.peers[id]; !errors.Is(p.why, rollback.ErrNoMajority) || p.Confirmed() > confirmedAtMost {
			m.t.Errorf("peer %d has confirmed frame %d, with %v; events %v", id, p.Confirmed(), p.why, p.events)
		}
	}
}

func TestOnlyAMajorityPlaysOnAfterASplit(t *testing.T) {
	for players := 2; players <= rollback.MaxPlayers; players++ {
		for few := 1; 2*few <= players; few++ {
			t.Run(fmt.Sprint(few, " of ", players), func(t *testing.T) {
				m := startPlayers(t, players)
				smaller, larger := upTo(few), upTo(players)[few:]
				m.split(smaller...)
				m.run(300)
				m.wantNoMajority(50, smaller...)
				if len(larger) == few {
					m.wantNoMajority(50, larger...)
				} else {
					m.verify(250, larger...)
				}
			})
		}
	}
}

func TestAGameMayAskToPlayOnWithoutAMajority(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Window: 8, Timeout: 40, PlayOnWithoutMajority: true}).startAll()
	m.run(50)
	m.split(0)
	m.run(300)
	m.verify(250, 0)
	m.verify(250, 1)

	strict := m.start(1, func(c *rollback.Config) { c.PlayOnWithoutMajority = false })
	if err := m.start(0, nil).Receive(1, strict.Packets()[0].Data); !errors.Is(err, rollback.ErrBadPacket) {
		t.Errorf("from a peer with the other setting: %v", err)
	}
}

func TestPlayersWhoLeaveAreOnNeitherSide(t *testing.T) {
	m := startPlayers(t, 4)
	// Player 1 receives neither leave notice.
	for _, slot := range []int{2, 3} {
		m.silence(slot, 1)
		m.peers[slot].Leave()
	}
	m.run(200)
	m.verify(220, 0, 1)
	m.peers[1].Leave()
	m.run(200)
	m.verify(400, 0)

	m = startPlayers(t, 3)
	m.peers[2].Leave()
	m.run(1)
	m.split(0)
	m.run(300)
	m.wantNoMajority(55, 0, 1)
}

func TestLossesInTurnCountAgainstThoseWhoWereLeft(t *testing.T) {
	m := startPlayers(t, 5)
	for slot := 4; slot > 1; slot-- {
		m.peers[slot] = nil
		m.run(100)
	}
	m.verify(200, 0, 1)
	last := m.peers[1].Frame()
	m.peers[1] = nil
	m.run(300)
	m.wantNoMajority(last, 0)
}

func TestOneOfTwoMayDropTheOtherOnlyIfItAnswers(t *testing.T) {
	m := startPlayers(t, 2)
	m.must(m.peers[0].Drop(1))
	m.run(200)
	m.verify(220, 0)

	m = startPlayers(t, 2)
	m.split(0)
	m.must(errors.Join(m.peers[0].Drop(1), m.peers[1].Drop(0)))
	m.run(200)
	m.wantNoMajority(50, 0, 1)
}

func TestAFailedJoinDoesNotStopALonePlayer(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 2}, rollback.Config{Players: 2, Window: 8, Timeout: 40, Vacant: []int{1}})
	m.start(0, nil)
	m.silence(0, 1)
	m.join(1)
	m.run(10)
	m.peers[1] = nil
	m.run(300)
	m.cut(1, 0)
	m.verify(250, 0)
}

func TestAMatchCannotSeemToEndWellOnASideWithoutAMajority(t *testing.T) {
	m := startPlayers(t, 2)
	m.split(0)
	m.run(5)
	for !m.peers[0].out {
		if link, _ := m.peers[0].Link(1); link.Unacknowledged == 0 {
			t.Fatalf("tick %d: every frame looks acknowledged", m.tick)
		}
		m.run(1)
	}
}

func TestAPlayerWhoStoppedRejoinsTheMajority(t *testing.T) {
	m := startPlayers(t, 3)
	m.split(2)
	m.run(300)
	m.wantNoMajority(50, 2)
	m.net.Set(netsim.Conditions{Latency: 2})
	m.join(2)
	m.runToFrame(500, 0, 1, 2)
	m.verify(500, 0, 1, 2)
}

// The split comes at any moment of joins, departures and crashes, and may end at any moment.
func TestNoSplitLeavesTwoSidesPlaying(t *testing.T) {
	survived := 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 3))
		players := 2 + random.IntN(5)
		config := rollback.Config{Players: players, Window: 8, Timeout: 60, Vacant: upTo(players)[1+random.IntN(players):]}
		conditions := netsim.Conditions{Latency: random.IntN(5), Jitter: random.IntN(3), Loss: random.Float64() / 5}
		m := newMatch(t, seed, conditions, config)
		m.stale = true
		for slot := range players - len(config.Vacant) {
			m.start(slot, nil)
		}
		for range random.IntN(8) {
			m.run(1 + random.IntN(1+random.IntN(40)))
			m.upset(1+random.IntN(players-1), random.IntN(2))
		}
		m.run(random.IntN(15))
		m.split(random.Perm(players)[:1+random.IntN(players-1)]...)
		m.run(random.IntN(300))
		if seed%2 == 0 {
			m.net.Set(conditions)
		}
		m.run(450)

		var playing []*peer
		for _, p := range m.peers {
			if p != nil && !p.out && len(p.hashes) > 0 {
				playing = append(playing, p)
			}
		}
		for _, p := range playing {
			frame := min(p.Confirmed(), playing[0].Confirmed())
			if p.hashes[frame] != playing[0].hashes[frame] {
				t.Fatalf("seed %d: peers %d and %d play on apart, after %v and %v", seed, playing[0].id, p.id, playing[0].events, p.events)
			}
		}
		survived += min(len(playing), 1)
	}
	if survived < 200 {
		t.Errorf("only %d matches went on", survived)
	}
}
