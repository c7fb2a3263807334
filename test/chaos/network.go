package main

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"
)

// link is the way between two nodes, in both directions. With no b, it is every link of a, or every link that leaves the machine a.
type link struct{ a, b *node }

// damage is what is wrong with a link. The zero value is nothing.
type damage struct {
	// reset closes every connection, and each new one.
	reset bool
	// silent lets nothing through, not even a close. As with TCP over a dead link, what was sent arrives later.
	silent bool
	delay  time.Duration
}

// network carries every connection between nodes, and damages single links.
type network struct {
	// caller finds the node that made a connection to a node, or nil.
	caller  func(to *node, conn net.Conn) *node
	workers sync.WaitGroup

	mu      sync.Mutex
	damaged map[link]damage
	changed chan struct{} // closed and replaced at each change
}

func newNetwork(caller func(*node, net.Conn) *node) *network {
	return &network{caller: caller, damaged: map[link]damage{}, changed: make(chan struct{})}
}

// harm damages a link, unless it is damaged already. repair undoes that.
func (n *network) harm(l link, d damage) (repair func(), ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.damaged[l] != (damage{}) || n.damaged[link{l.b, l.a}] != (damage{}) {
		return nil, false
	}
	n.set(l, d)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.set(l, damage{})
	}, true
}

func (n *network) set(l link, d damage) {
	n.damaged[l] = d
	close(n.changed)
	n.changed = make(chan struct{})
}

// state is the sum of a link's damage, and a channel that is closed when that may have changed.
func (n *network) state(l link) (sum damage, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	parts := []link{l, {l.b, l.a}, {a: l.a}, {a: l.b}}
	if l.a.machine != l.b.machine {
		parts = append(parts, link{a: l.a.machine}, link{a: l.b.machine})
	}
	for _, part := range parts {
		d := n.damaged[part]
		sum = damage{sum.reset || d.reset, sum.silent || d.silent, sum.delay + d.delay}
	}
	return sum, n.changed
}

// passes waits until something sent at that time has crossed the link, and reports whether it does.
func (n *network) passes(ctx context.Context, l link, sent time.Time) bool {
	for {
		d, changed := n.state(l)
		var due <-chan time.Time
		switch left := d.delay - time.Since(sent); {
		case d.reset:
			return false
		case d.silent:
		case left <= 0:
			return true
		default:
			due = time.After(left)
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// proxy is a loopback proxy in front of one port of a node.
type proxy struct {
	network      *network
	life         context.Context // ends its connections
	addr, target string
	// tls, if set, is spoken to the target, so that tap sees plain text.
	tls *tls.Config
	to  *node
	// from is the only caller, if that is known. tap, if set, gets the bytes that are sent to the caller.
	from *node
	tap  func([]byte)

	listener net.Listener // nil while closed
}

func (d *proxy) open() error {
	listener, err := net.Listen("tcp", d.addr)
	if err != nil {
		return err
	}
	d.listener, d.addr = listener, listener.Addr().String()
	d.network.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			d.network.workers.Go(func() { d.serve(client) })
		}
	})
	return nil
}

func (d *proxy) close() {
	if d.listener != nil {
		_ = d.listener.Close()
		d.listener = nil
	}
}

func (d *proxy) serve(client net.Conn) {
	defer client.Close()
	l := link{d.from, d.to}
	if l.a == nil {
		if l.a = d.network.caller(d.to, client); l.a == nil {
			return // it has hung up already
		}
	}
	ctx, hangUp := context.WithCancel(d.life)
	defer hangUp()
	if !d.network.passes(ctx, l, time.Now()) {
		return
	}
	server, err := d.dial(ctx)
	if err != nil {
		return
	}
	defer server.Close()
	d.network.workers.Go(func() { defer hangUp(); d.network.carry(ctx, l, server, client, nil) })
	d.network.workers.Go(func() { defer hangUp(); d.network.carry(ctx, l, client, server, d.tap) })
	for ctx.Err() == nil {
		state, changed := d.network.state(l)
		if state.reset {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (d *proxy) dial(ctx context.Context) (net.Conn, error) {
	if d.tls == nil {
		return net.Dial("tcp", d.target)
	}
	config := d.tls.Clone()
	config.NextProtos = []string{"h2"}
	// The caller has given up by then, which nothing here can see before it reads.
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: 5 * time.Second}, Config: config}).DialContext(ctx, "tcp", d.target)
}

// carry copies one direction of a connection. Reads go on while earlier ones
// are held back, so a delay adds latency and does not take bandwidth away.
func (n *network) carry(ctx context.Context, l link, to, from net.Conn, tap func([]byte)) {
	type chunk struct {
		data []byte
		sent time.Time
	}
	underWay := make(chan chunk, 256)
	n.workers.Go(func() {
		defer close(underWay)
		buffer := make([]byte, 32<<10)
		for {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			select {
			case underWay <- chunk{slices.Clone(buffer[:size]), time.Now()}:
			case <-ctx.Done():
				return
			}
		}
	})
	for c := range underWay {
		if !n.passes(ctx, l, c.sent) {
			return
		}
		if tap != nil {
			tap(c.data)
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
	}
	n.passes(ctx, l, time.Now()) // the close crosses the link too
}
