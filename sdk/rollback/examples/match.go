package main

import (
	"fmt"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

// match holds every peer of one match. In a real game each is a process.
type match struct {
	network *netsim.Network
	peers   []*rollback.Session
	onEvent func(slot int, event rollback.Event)
	onSend  func(slot int, packet rollback.Packet)
}

// newMatch starts a peer for each slot. Slots beyond the given games play a plain race.
func newMatch(conditions netsim.Conditions, config rollback.Config, games ...rollback.Game) *match {
	m := &match{network: netsim.New(1, conditions), onEvent: printEvent, onSend: func(int, rollback.Packet) {}}
	for slot := range config.Players {
		if slot == len(games) {
			games = append(games, &race{})
		}
		config.Local = slot
		session, err := rollback.New(games[slot], config)
		check(err)
		m.peers = append(m.peers, session)
	}
	return m
}

// tick is the loop that a game runs 60 times a second.
func (m *match) tick() {
	for _, packet := range m.network.Tick() {
		if packet.To < len(m.peers) {
			check(m.peers[packet.To].Receive(packet.From, packet.Data))
		}
	}
	for slot, session := range m.peers {
		session.AddInput(push(slot, session.Frame()+session.Delay()))
		for _, packet := range session.Packets() {
			m.onSend(slot, packet)
			m.network.Send(slot, packet.To, packet.Data)
		}
		_, err := session.Advance()
		check(err)
		for _, event := range session.Events() {
			m.onEvent(slot, event)
		}
	}
}

// playTo ticks until every peer has confirmed a frame.
func (m *match) playTo(frame int) {
	for _, session := range m.peers {
		for session.Confirmed() < frame {
			m.tick()
		}
	}
}

func (m *match) printHashes(frame int) {
	for slot, session := range m.peers {
		hash, _ := session.Hash(frame)
		fmt.Printf("peer %d: frame %d has hash %016x, after %d rollbacks\n", slot, frame, hash, session.Stats().Rollbacks)
	}
}

func printEvent(slot int, event rollback.Event) {
	fmt.Printf("peer %d: %s (peer %d, frame %d)\n", slot, event.Kind, event.Peer, event.Frame)
}
