package cluster

import (
	"bytes"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// Proxy forwards TCP connections on loopback, and fails as a network does.
type Proxy struct {
	listener net.Listener
	target   string
	workers  sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	state   proxyState
	conns   map[net.Conn]bool
	tapped  bool
	replies []byte
	link    *rate.Limiter // of what the target sends
}

// packet is how much a slowed link passes at once.
const packet = 4 << 10

type proxyState int

const (
	passing proxyState = iota
	blackHoled
	cut
)

// StartProxy forwards a free port to a loopback address. The caller closes it.
func StartProxy(target string) (*Proxy, error) {
	if _, err := embedded.Loopback(target); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, conns: map[net.Conn]bool{}, link: rate.NewLimiter(rate.Inf, packet)}
	p.changed = sync.NewCond(&p.mu)
	p.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.workers.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Addr is the address to dial in place of the target.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// BlackHole lets nothing through, on old connections or new, not even a close.
// As with TCP over a dead link, what was sent arrives after Heal.
func (p *Proxy) BlackHole() { p.set(blackHoled) }

// Cut closes every connection, and each new one until Heal.
func (p *Proxy) Cut() { p.set(cut) }

// Heal lets traffic through again.
func (p *Proxy) Heal() { p.set(passing) }

// Slow holds what the target sends, on all connections together, to a rate.
func (p *Proxy) Slow(bitsPerSecond int) { p.link.SetLimit(rate.Limit(bitsPerSecond / 8)) }

// slowed is the target's end of a connection.
type slowed struct {
	net.Conn
	link *rate.Limiter
}

func (c slowed) Read(data []byte) (int, error) {
	if c.link.Limit() == rate.Inf {
		return c.Conn.Read(data)
	}
	n, err := c.Conn.Read(data[:min(len(data), packet)])
	time.Sleep(c.link.ReserveN(time.Now(), n).Delay())
	return n, err
}

// Tap makes the proxy keep every byte that the target sends from now on.
func (p *Proxy) Tap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tapped = true
}

// TargetSent reports whether the target has sent a text since Tap.
func (p *Proxy) TargetSent(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Contains(p.replies, []byte(text))
}

func (p *Proxy) recordReply(reply []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tapped {
		p.replies = append(p.replies, reply...)
	}
}

// Close stops the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
	p.workers.Wait()
}

func (p *Proxy) set(state proxyState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	if state == cut {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	}
	p.changed.Broadcast()
}

// track registers a connection, unless the proxy is cut.
func (p *Proxy) track(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != cut {
		p.conns[conn] = true
	}
	return p.conns[conn]
}

func (p *Proxy) drop(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
	_ = conn.Close()
}

// passes waits out a black hole, and reports whether conn is still open.
func (p *Proxy) passes(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.state == blackHoled && p.conns[conn] {
		p.changed.Wait()
	}
	return p.conns[conn]
}

func (p *Proxy) serve(client net.Conn) {
	defer p.drop(client)
	if !p.track(client) || !p.passes(client) {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer p.drop(server)
	if p.track(server) {
		p.workers.Go(func() { p.pump(server, client, func([]byte) {}) })
		p.pump(client, slowed{server, p.link}, p.recordReply)
	}
}

func (p *Proxy) pump(to, from net.Conn, tap func([]byte)) {
	defer p.drop(to)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		tap(buffer[:n])
		if !p.passes(to) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
