// Package memnet is a network in memory whose machines can fall silent, for tests under a virtual clock.
package memnet

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
)

// Network finds machines by their names. The name "all" has the address of each.
type Network []*Machine

// Machine is a gRPC server.
type Machine struct {
	Name string
	// Dials counts the attempts to connect to it.
	Dials atomic.Int32

	listener *bufconn.Listener
	mu       sync.Mutex
	until    time.Time
}

// Serve makes a machine, which stops with the test.
func Serve(t *testing.T, name string, register func(*grpc.Server)) *Machine {
	m, server := &Machine{Name: name, listener: bufconn.Listen(1 << 20)}, grpc.NewServer()
	register(server)
	go func() { _ = server.Serve(m.listener) }()
	t.Cleanup(server.Stop)
	return m
}

// Silence holds back new connections, and all that the machine sends, for a time.
func (m *Machine) Silence(length time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.until = time.Now().Add(length)
}

func (m *Machine) await(ctx context.Context) error {
	m.mu.Lock()
	left := time.Until(m.until)
	m.mu.Unlock()
	if left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// LookupHost implements redial.Network.
func (n Network) LookupHost(_ context.Context, host string) (names []string, _ error) {
	for _, m := range n {
		if host == m.Name || host == "all" {
			names = append(names, m.Name)
		}
	}
	if names == nil {
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	return names, nil
}

// DialContext implements redial.Network. The handshake takes a millisecond.
func (n Network) DialContext(ctx context.Context, _, addr string) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(addr)
	for _, m := range n {
		if m.Name != name {
			continue
		}
		m.Dials.Add(1)
		if err := m.await(ctx); err != nil {
			return nil, err
		}
		time.Sleep(time.Millisecond)
		far, err := m.listener.DialContext(ctx)
		if err != nil {
			return nil, err
		}
		open, end := context.WithCancel(context.Background())
		return &conn{Conn: far, machine: m, open: open, end: end}, nil
	}
	return nil, &net.AddrError{Err: "no such machine", Addr: addr}
}

type conn struct {
	net.Conn
	machine *Machine
	open    context.Context
	end     context.CancelFunc
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.machine.await(c.open) != nil {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *conn) Close() error {
	c.end()
	return c.Conn.Close()
}
