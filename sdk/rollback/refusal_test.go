package rollback_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/lockstep"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one with %q", err, cause)
	}
}

// eventful plays a match that has every kind of packet, and shows each to tap before it is received.
func eventful(t testing.TB, tap func(*match, netsim.Packet)) *match {
	m := newMatch(t, 1, netsim.Conditions{Latency: 2, Loss: 0.1}, rollback.Config{Players: 3, Window: 12, TimeSync: true})
	m.padding, m.tap = 100, tap
	m.startAll().watch(rollback.Spectator, 0)
	m.run(30)
	m.silence(2, 0)
	m.run(6)
	m.must(m.peers[0].Drop(2))
	m.run(30)
	m.net.Set(netsim.Conditions{Latency: 2, Loss: 0.1})
	m.join(2)
	m.must(m.peers[1].Resync(0))
	m.run(100)
	m.verify(130, 0, 1, 2, rollback.Spectator)
	return m
}

func TestCutAndGarbagePacketsAreRefusedAndChangeNothing(t *testing.T) {
	var plain, disturbed [][]byte
	want := eventful(t, func(_ *match, p netsim.Packet) { plain = append(plain, slices.Clone(p.Data)) })
	random, kinds := rand.New(rand.NewPCG(1, 3)), map[byte]bool{}
	got := eventful(t, func(m *match, p netsim.Packet) {
		disturbed = append(disturbed, slices.Clone(p.Data))
		kinds[p.Data[0]] = true
		refuse := func(from int, data []byte) {
			if err := m.peers[p.To].Receive(from, data); !errors.Is(err, rollback.ErrBadPacket) {
				t.Fatalf("% x from peer %d, in place of % x: %v", data, from, p.Data, err)
			}
		}
		for i := range p.Data {
			refuse(p.From, p.Data[:i])
			flipped := slices.Clone(p.Data)
			flipped[i] ^= 1 << random.IntN(8)
			refuse(p.From, flipped)
		}
		refuse(p.From, append(slices.Clone(p.Data), 0))
		garbage := make([]byte, random.IntN(1+random.IntN(1500)))
		for i := range garbage {
			garbage[i] = byte(random.Uint32())
		}
		refuse(p.From, garbage)
		for _, from := range []int{-1, p.To, (p.From + 1) % 3, 3, rollback.MaxPeers} {
			refuse(from, p.Data)
		}
	})
	for _, kind := range []lockstep.Kind{lockstep.Want, lockstep.Chunk, lockstep.Forward, lockstep.Disconnect} {
		if !kinds[byte(kind)] {
			t.Errorf("no packet of kind %#x was tried", kind)
		}
	}
	if !slices.EqualFunc(plain, disturbed, bytes.Equal) {
		t.Error("the refused packets changed what was sent")
	}
	for id, p := range want.peers {
		if q := got.peers[id]; p != nil && (p.Stats() != q.Stats() || !slices.Equal(p.events, q.events) || !reflect.DeepEqual(p.hashes, q.hashes)) {
			t.Errorf("the refused packets changed peer %d", id)
		}
	}
}

func TestAnotherMatchOrConfigurationIsRefused(t *testing.T) {
	for _, adjust := range []func(*rollback.Config){
		func(c *rollback.Config) { c.Match++ },
		func(c *rollback.Config) { c.Players++ },
		func(c *rollback.Config) { c.Absent++ },
		func(c *rollback.Config) { c.ChecksumEvery = 3 },
		func(c *rollback.Config) { c.Vacant = []int{2} },
	} {
		m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 3})
		wantError(t, m.start(0, nil).Receive(1, m.start(1, adjust).Packets()[0].Data), "another match")
	}
}

// FuzzReceive seals its bytes, so that they pass the integrity check and reach the protocol.
func FuzzReceive(f *testing.F) {
	seen := map[byte]bool{}
	eventful(f, func(_ *match, p netsim.Packet) {
		if !seen[p.Data[0]] {
			seen[p.Data[0]] = true
			f.Add(uint8(p.From), uint8(p.To), slices.Clone(p.Data[:len(p.Data)-4]))
		}
	})
	f.Fuzz(func(t *testing.T, from, to uint8, body []byte) {
		m := newMatch(t, 1, netsim.Conditions{Latency: 2}, rollback.Config{Players: 4, Window: 12, Vacant: []int{3}})
		for slot := range 3 {
			m.start(slot, nil)
		}
		m.watch(rollback.Spectator, 0)
		m.run(20)
		m.must(m.peers[1].Resync(0))
		m.join(3)
		p := m.peers[to%rollback.MaxPeers]
		if p == nil {
			p = m.peers[0]
		}
		confirmed := p.Confirmed()
		// Peers are trusted, so a sealed packet may have any effect but these.
		_ = p.Receive(int(from), p.SealFrom(int(from), body))
		for range 10 {
			p.AddInput(1)
			for _, packet := range p.Packets() {
				if len(packet.Data) > rollback.MaxPacketBytes {
					t.Fatalf("a packet of %d bytes", len(packet.Data))
				}
			}
			if _, _ = p.Advance(); p.Confirmed() < confirmed || p.Confirmed() > p.Frame() {
				t.Fatalf("confirmed frame %d after %d, at frame %d", p.Confirmed(), confirmed, p.Frame())
			}
		}
	})
}

func TestLoadRefusesAnImpossibleFrameOrState(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 3}, rollback.Config{Players: 2, Window: 8}).startAll()
	m.run(1100)
	p := m.peers[0]
	state, _ := p.State(nil, p.Confirmed())
	before := *p.game
	for _, frame := range []int{-1, p.Confirmed() - rollback.History - 1, p.Confirmed() + 1, rollback.MaxFrame + 1} {
		wantError(t, p.Load(frame, state), "load frame")
	}
	wantError(t, p.Load(p.Confirmed(), state[1:]), "a state of 11 bytes")
	if *p.game != before {
		t.Error("a refused load changed the game")
	}
	m.run(50)
	m.verify(1140, 0, 1)
}

func TestResyncRefusesAnImpossibleFrameOrDonor(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{Latency: 3}, rollback.Config{Players: 2, Window: 8}).startAll()
	m.watch(rollback.Spectator, 0)
	m.run(50)
	for _, from := range []int{-1, 0, 2, rollback.Spectator, rollback.MaxPeers} {
		wantError(t, m.peers[0].Resync(from), "no such player")
	}
	for _, c := range []struct{ id, request, frame int }{{1, 1, 51}, {rollback.Spectator, 2, 5000}} {
		p := m.peers[c.id]
		m.must(p.Resync(0))
		snapshot := (&lockstep.Snapshot{Frame: c.frame, Past: 1, State: make([]byte, 12), Inputs: [][]rollback.Input{{0}, {0}}}).Append(nil)
		chunk := (&lockstep.Control{Kind: lockstep.Chunk, ID: c.request, Size: len(snapshot), Data: snapshot}).Append(nil, 0)
		wantError(t, p.Receive(0, p.SealFrom(0, chunk[:len(chunk)-4])), "cannot have been confirmed")
	}
	m.run(50)
	m.runToFrame(100, 0, 1, rollback.Spectator)
	m.verify(100, 0, 1, rollback.Spectator)
}

func TestDropRefusesTheLocalTheLastAndTheAbsent(t *testing.T) {
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 2, Window: 8}).startAll()
	p := m.peers[0]
	wantError(t, m.watch(rollback.Spectator, 0).Drop(1), "is a spectator")
	wantError(t, p.AddSpectator(rollback.Spectator), "already watching")
	wantError(t, p.AddSpectator(1), "choose from 8 to 31")
	wantError(t, p.Drop(0), "the local player")
	m.run(20)
	m.verify(15, 0, 1)
	m.must(p.Drop(1))
	wantError(t, p.Drop(0), "the last player")
	for _, peer := range []int{-1, 1, 2, rollback.MaxPeers} {
		wantError(t, p.Drop(peer), "not in the match")
	}
	m.run(20)
	m.verify(40, 0)
	if err := m.peers[1].Drop(0); !errors.Is(err, rollback.ErrDropped) {
		t.Errorf("the dropped player got %v", err)
	}
}

func TestABadConfigNamesItsField(t *testing.T) {
	for cause, config := range map[string]rollback.Config{
		"Players is 0":         {},
		"Players is 9":         {Players: 9},
		"Local is 2":           {Players: 2, Local: 2},
		"Local is 32":          {Players: 2, Local: 32},
		"Delay is -1":          {Players: 2, Delay: -1},
		"Window is 256":        {Players: 2, Window: 256},
		"KeepStates is 1024":   {Players: 2, KeepStates: 1024},
		"ChecksumEvery is 256": {Players: 2, ChecksumEvery: 256},
		"Vacant is 2":          {Players: 2, Vacant: []int{2}},
		"Watch is 2":           {Players: 2, Local: 8, Watch: 2},
		"set Incarnation":      {Players: 2, Vacant: []int{0}},
		"needs no Incarnation": {Players: 2, Local: 8, Incarnation: 1},
	} {
		_, err := rollback.New(&digest{}, config)
		wantError(t, err, cause)
	}
	m := newMatch(t, 1, netsim.Conditions{}, rollback.Config{Players: 1}).startAll()
	wantError(t, m.peers[0].SetDelay(rollback.MaxDelay+1), "choose from 0 to 60")
}
