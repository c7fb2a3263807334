// Package udp carries a rollback session's packets over a UDP socket.
//
// Peers are known by their addresses, and datagrams from any other are
// discarded. It does no NAT traversal and no encryption.
package udp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/sdk/rollback"
)

// queuePackets is how many packets wait for Deliver. Further ones are discarded.
const queuePackets = 256

// Stats count the datagrams that did not reach the session or the network.
type Stats struct {
	// Unknown came from an address that is no peer's.
	Unknown int
	// Refused were too long, or the session found them bad.
	Refused int
	// Overflowed found the queue full.
	Overflowed int
	// Unsent were for a peer with no address, or the socket refused them.
	Unsent int
}

var errTooLong = fmt.Errorf("%w: longer than %d bytes", rollback.ErrBadPacket, rollback.MaxPacketBytes)

type datagram struct {
	from int
	data []byte
}

// A Transport connects one session to a socket. Run reads in a goroutine of
// the caller's, and the game loop calls Deliver and Send.
type Transport struct {
	conn  *net.UDPConn
	taken []datagram

	mu    sync.Mutex
	peers [rollback.MaxPeers]netip.AddrPort
	queue []datagram
	stats Stats
	// refusal is why the last datagram was refused.
	refusal error
}

// New wraps a socket from net.ListenUDP. The caller closes it after Run returns.
func New(conn *net.UDPConn) *Transport {
	return &Transport{conn: conn, queue: make([]datagram, 0, queuePackets), taken: make([]datagram, 0, queuePackets)}
}

// SetPeer gives a peer's address, or replaces it. The zero address forgets the peer.
func (t *Transport) SetPeer(peer int, address netip.AddrPort) error {
	if peer < 0 || peer >= rollback.MaxPeers {
		return fmt.Errorf("set peer %d: choose a number from 0 to %d", peer, rollback.MaxPeers-1)
	}
	if address.IsValid() && (address.Port() == 0 || address.Addr().Unmap().IsUnspecified()) {
		return fmt.Errorf("set peer %d: no datagram comes from %s: give the peer's own host and port", peer, address)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if other := t.find(address); address.IsValid() && other >= 0 && other != peer {
		return fmt.Errorf("set peer %d: peer %d has the address %s", peer, other, address)
	}
	t.peers[peer] = unmap(address)
	return nil
}

// unmap gives an IPv4 address one form, whichever kind of socket reported it.
func unmap(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

func (t *Transport) find(address netip.AddrPort) int {
	return slices.Index(t.peers[:], unmap(address))
}

// Run reads from the socket until ctx ends, and then returns nil.
func (t *Transport) Run(ctx context.Context) error {
	// An earlier Run leaves a deadline behind.
	if err := t.conn.SetReadDeadline(time.Time{}); err != nil {
		return fmt.Errorf("read packets: %w", err)
	}
	// If this fails the socket is closed, which ends the read too.
	defer context.AfterFunc(ctx, func() { _ = t.conn.SetReadDeadline(time.Unix(1, 0)) })()
	// Windows fails a read into a buffer that is shorter than the datagram.
	buf := make([]byte, 1<<16)
	for {
		n, address, err := t.conn.ReadFromUDPAddrPort(buf)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read packets: %w", err)
		}
		t.enqueue(address, buf[:n])
	}
}

func (t *Transport) enqueue(address netip.AddrPort, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch from := t.find(address); {
	case from < 0:
		t.stats.Unknown++
	case len(data) > rollback.MaxPacketBytes:
		t.stats.Refused++
		t.refusal = errTooLong
	case len(t.queue) == queuePackets:
		t.stats.Overflowed++
	default:
		t.queue = t.queue[:len(t.queue)+1]
		last := &t.queue[len(t.queue)-1]
		last.from, last.data = from, append(last.data[:0], data...)
	}
}

// Deliver gives the session all that has arrived, without waiting. Up to 256
// datagrams wait for it. Bad packets are counted, and the session's other
// errors are returned.
func (t *Transport) Deliver(session *rollback.Session) (err error) {
	t.mu.Lock()
	t.queue, t.taken = t.taken[:0], t.queue
	t.mu.Unlock()
	for _, d := range t.taken {
		switch cause := session.Receive(d.from, d.data); {
		case errors.Is(cause, rollback.ErrBadPacket):
			t.refuse(cause)
		case cause != nil:
			err = errors.Join(err, cause)
		}
	}
	return err
}

// Send writes a session's packets. One that cannot be sent is counted and
// otherwise treated as lost, unless the socket is closed.
func (t *Transport) Send(packets []rollback.Packet) error {
	for _, packet := range packets {
		address := t.address(packet.To)
		if !address.IsValid() {
			t.count(&t.stats.Unsent)
			continue
		}
		if _, err := t.conn.WriteToUDPAddrPort(packet.Data, address); errors.Is(err, net.ErrClosed) {
			return fmt.Errorf("send to peer %d: %w", packet.To, err)
		} else if err != nil {
			t.count(&t.stats.Unsent)
		}
	}
	return nil
}

func (t *Transport) address(peer int) netip.AddrPort {
	if peer < 0 || peer >= rollback.MaxPeers {
		return netip.AddrPort{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.peers[peer]
}

func (t *Transport) count(counter *int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*counter++
}

func (t *Transport) refuse(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stats.Refused++
	t.refusal = cause
}

// LastRefusal says why the latest of Stats.Refused was refused, or is nil. Look
// here when a peer stays silent: its configuration may differ.
func (t *Transport) LastRefusal() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusal
}

// Stats returns the counters.
func (t *Transport) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stats
}
