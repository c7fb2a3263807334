package udp_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/udp"
)

// total is a game that adds up every input.
type total struct{ sum uint64 }

func (g *total) Save(buf []byte) []byte       { return binary.LittleEndian.AppendUint64(buf, g.sum) }
func (g *total) Hash() uint64                 { return g.sum }
func (g *total) Step(inputs []rollback.Input) { g.sum += inputs[0] + inputs[1] }

func (g *total) Restore(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &g.sum)
	return err
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func listen() (*net.UDPConn, netip.AddrPort) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	return conn, netip.MustParseAddrPort(conn.LocalAddr().String())
}

// Two peers play over loopback. Each would be a process of its own.
func Example() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	var (
		readers    sync.WaitGroup
		conns      [2]*net.UDPConn
		addresses  [2]netip.AddrPort
		transports [2]*udp.Transport
		sessions   [2]*rollback.Session
	)
	for slot := range 2 {
		conns[slot], addresses[slot] = listen()
	}
	for slot := range 2 {
		session, err := rollback.New(&total{}, rollback.Config{Players: 2, Local: slot, Window: 8, Timeout: -1})
		check(err)
		sessions[slot], transports[slot] = session, udp.New(conns[slot])
		check(transports[slot].SetPeer(1-slot, addresses[1-slot]))
		readers.Go(func() { check(transports[slot].Run(ctx)) })
	}
	ticks := time.Tick(time.Millisecond)
	for ctx.Err() == nil && min(sessions[0].Confirmed(), sessions[1].Confirmed()) < 100 {
		<-ticks
		for slot, session := range sessions {
			check(transports[slot].Deliver(session))
			session.AddInput(rollback.Input(session.Frame()))
			check(transports[slot].Send(session.Packets()))
			_, err := session.Advance()
			check(err)
		}
	}
	stop()
	readers.Wait()
	for slot, session := range sessions {
		fmt.Println(session.Hash(100))
		check(conns[slot].Close())
	}
	// Output:
	// 9900 true
	// 9900 true
}

func TestWhatIsDiscardedIsCounted(t *testing.T) {
	conn, address := listen()
	known, friendAddress := listen()
	unknown, _ := listen()
	transport := udp.New(conn)
	check(transport.SetPeer(1, friendAddress))
	if transport.SetPeer(2, friendAddress) == nil || transport.SetPeer(rollback.MaxPeers, address) == nil {
		t.Error("a shared address or a bad number was taken")
	}
	for _, nowhere := range []string{"0.0.0.0:7000", "[::]:7000", "127.0.0.1:0"} {
		if transport.SetPeer(2, netip.MustParseAddrPort(nowhere)) == nil {
			t.Fatalf("the address %s was taken", nowhere)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	check(transport.Run(ended))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- transport.Run(ctx) }()

	sendUntil := func(from *net.UDPConn, size int, counted func(udp.Stats) int) {
		deadline := time.After(20 * time.Second)
		for ticks := time.Tick(time.Millisecond); counted(transport.Stats()) == 0; {
			_, err := from.WriteToUDPAddrPort(make([]byte, size), address)
			check(err)
			select {
			case <-ticks:
			case <-deadline:
				t.Fatalf("not counted: %+v", transport.Stats())
			}
		}
	}
	sendUntil(unknown, 8, func(s udp.Stats) int { return s.Unknown })
	sendUntil(known, rollback.MaxPacketBytes+1, func(s udp.Stats) int { return s.Refused })
	sendUntil(known, 8, func(s udp.Stats) int { return s.Overflowed })
	stop()
	check(<-done)

	session, err := rollback.New(&total{}, rollback.Config{Players: 2})
	check(err)
	before := transport.Stats()
	check(transport.Deliver(session))
	check(transport.Send([]rollback.Packet{{To: 3}, {To: -1}}))
	if got := transport.Stats(); got.Refused != before.Refused+256 || got.Unsent != 2 {
		t.Errorf("from %+v to %+v", before, got)
	}
	if err := transport.LastRefusal(); !errors.Is(err, rollback.ErrBadPacket) || !strings.Contains(err.Error(), "peer 1") {
		t.Errorf("the last refusal is %v", err)
	}
	check(errors.Join(conn.Close(), known.Close(), unknown.Close()))
	if err := transport.Send(session.Packets()); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed socket gave %v", err)
	}
}
