package main

import (
	"encoding/binary"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

// foldGame is an 8-byte state that depends on every input so far.
type foldGame uint64

func (g *foldGame) Save(buf []byte) []byte { return binary.LittleEndian.AppendUint64(buf, uint64(*g)) }

func (g *foldGame) Restore(state []byte) error {
	if len(state) != 8 {
		return fmt.Errorf("the state has %d bytes, not 8", len(state))
	}
	*g = foldGame(binary.LittleEndian.Uint64(state))
	return nil
}

func (g *foldGame) Step(inputs []rollback.Input) {
	for _, input := range inputs {
		*g = (*g ^ foldGame(input)) * 0x100000001b3
	}
}

func (g *foldGame) Hash() uint64 { return uint64(*g) }

// meshMatch is a peer-to-peer match on a simulated network.
type meshMatch struct {
	network  *netsim.Network
	sessions []*rollback.Session
	input    func(slot, tick, frame int) rollback.Input
	tick     int
}

func newMeshMatch(network *netsim.Network, config rollback.Config, input func(slot, tick, frame int) rollback.Input) (*meshMatch, error) {
	m := &meshMatch{network: network, input: input}
	for slot := range config.Players {
		config.Local = slot
		session, err := rollback.New(new(foldGame), config)
		if err != nil {
			return nil, err
		}
		m.sessions = append(m.sessions, session)
	}
	return m, nil
}

func (m *meshMatch) run(ticks int) error {
	for end := m.tick + ticks; m.tick < end; m.tick++ {
		for _, packet := range m.network.Tick() {
			if err := m.sessions[packet.To].Receive(packet.From, packet.Data); err != nil {
				return err
			}
		}
		for slot, session := range m.sessions {
			session.AddInput(m.input(slot, m.tick, session.Frame()))
			for _, packet := range session.Packets() {
				m.network.Send(slot, packet.To, packet.Data)
			}
			if _, err := session.Advance(); err != nil {
				return err
			}
			if events := session.Events(); len(events) > 0 {
				return fmt.Errorf("peer %d reported %v", slot, events)
			}
		}
	}
	return nil
}

// agreeOn plays until every peer has confirmed a frame, and returns the hash that all have for it.
func (m *meshMatch) agreeOn(frame int) (agreed uint64, err error) {
	for slot, session := range m.sessions {
		for session.Confirmed() < frame {
			if m.tick > 2*frame {
				return 0, fmt.Errorf("peer %d is stuck at frame %d", slot, session.Confirmed())
			}
			if err := m.run(1); err != nil {
				return 0, err
			}
		}
		hash, held := session.Hash(frame)
		if !held || slot > 0 && hash != agreed {
			return 0, fmt.Errorf("peer %d has hash %016x at frame %d, not %016x", slot, hash, frame, agreed)
		}
		agreed = hash
	}
	return agreed, nil
}
