package main

import (
	"fmt"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

const frames = 600

var lossy = netsim.Conditions{Latency: 3, Jitter: 1, Loss: 0.05, Reorder: 0.1}

func twoPeers() {
	m := newMatch(netsim.Conditions{Latency: 5}, rollback.Config{Players: 2, Window: 12})
	m.playTo(frames)
	m.printHashes(frames)

	plain := &race{}
	for frame := range frames {
		plain.Step([]rollback.Input{push(0, frame), push(1, frame)})
	}
	fmt.Printf("with no network: %016x\n", plain.Hash())
}

func fourPeers() {
	m := newMatch(lossy, rollback.Config{Players: 4, Delay: 2, Window: 12, TimeSync: true})
	m.playTo(frames)
	m.printHashes(frames)
	stats := m.network.Stats()
	fmt.Printf("packets: %d delivered, %d dropped, %d in flight\n", stats.Delivered, stats.Dropped, stats.InFlight)
}

// faultyRace is a build of the game with a bug: it nudges a runner once past a line.
type faultyRace struct{ race }

func (g *faultyRace) Step(inputs []rollback.Input) {
	const line = 50 << 16
	before := g.runners[0].position
	if g.race.Step(inputs); before < line && g.runners[0].position >= line {
		g.runners[0].position++
	}
}

func desync() {
	m := newMatch(lossy, rollback.Config{Players: 2, Window: 12, ChecksumEvery: 1}, &race{}, &faultyRace{})
	m.onEvent = func(slot int, event rollback.Event) {
		printEvent(slot, event)
		// Two peers cannot tell who is right, so they have agreed to trust the first.
		if event.Kind == rollback.Desynced && slot != 0 {
			check(m.peers[slot].Resync(0))
		}
	}
	m.playTo(frames)
	m.printHashes(frames)
}

func dropOut() {
	m := newMatch(lossy, rollback.Config{Players: 3, Window: 12, Timeout: 60})
	m.playTo(200)
	fmt.Println("peer 2 loses power")
	m.peers = m.peers[:2]
	m.playTo(frames)
	m.printHashes(frames)
}

func cost() {
	fmt.Println("link       latency  loss  rollbacks  replayed  deepest  stalls")
	for _, link := range []struct {
		name string
		netsim.Conditions
	}{
		{"local", netsim.Conditions{Latency: 1}},
		{"regional", netsim.Conditions{Latency: 3, Jitter: 1, Loss: 0.01}},
		{"overseas", netsim.Conditions{Latency: 6, Jitter: 1, Loss: 0.02}},
		{"mobile", netsim.Conditions{Latency: 9, Jitter: 4, Loss: 0.1}},
		{"satellite", netsim.Conditions{Latency: 18, Jitter: 2, Loss: 0.02}},
	} {
		m := newMatch(link.Conditions, rollback.Config{Players: 2, Delay: 2, Window: 12})
		m.playTo(frames)
		s := m.peers[0].Stats()
		fmt.Printf("%-9s %8d %4.0f%% %10d %9d %8d %7d\n", link.name, link.Latency, 100*link.Loss, s.Rollbacks, s.Replayed, s.MaxDepth, s.Stalls)
	}
}
