package sweep

import (
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// conn is a socket that its listener watches.
type conn struct {
	listener      *listener
	local, remote net.Addr
	in, out       side
	closed        atomic.Bool
	// hungUp is set at the peer's last event, after which no read may wait for another.
	hungUp   atomic.Bool
	activeIn int // the listener's last window in which it had an event

	// The descriptor is used under either side's lock, and closed under both.
	fd int
}

// side is one direction of a connection.
type side struct {
	mu sync.Mutex
	// exhausted means that the next call would find the socket not ready.
	exhausted bool
	wake      chan struct{} // raised at each event, deadline and close

	timing   sync.Mutex
	timer    *time.Timer
	deadline atomic.Pointer[time.Time]
}

func newConn(l *listener, fd int, tcp *net.TCPConn) *conn {
	c := &conn{listener: l, fd: fd, local: tcp.LocalAddr(), remote: tcp.RemoteAddr()}
	c.in.wake, c.out.wake = make(chan struct{}, 1), make(chan struct{}, 1)
	return c
}

func (s *side) raise() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *side) late() bool {
	deadline := s.deadline.Load()
	return deadline != nil && !time.Now().Before(*deadline)
}

func (s *side) setDeadline(t time.Time) error {
	s.timing.Lock()
	defer s.timing.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	if t.IsZero() {
		s.deadline.Store(nil)
		return nil
	}
	s.deadline.Store(&t)
	s.timer = time.AfterFunc(time.Until(t), s.raise)
	return nil
}

func (c *conn) notify(events uint32) {
	const ended = unix.EPOLLHUP | unix.EPOLLERR
	if events&(unix.EPOLLRDHUP|ended) != 0 {
		c.hungUp.Store(true)
	}
	if events&(unix.EPOLLIN|unix.EPOLLRDHUP|ended) != 0 {
		c.in.raise()
	}
	if events&(unix.EPOLLOUT|ended) != 0 {
		c.out.raise()
	}
}

// transfer makes one read or write that does something. The side's lock is held.
func (c *conn) transfer(s *side, op string, call uintptr, p []byte) (int, error) {
	fail := func(err error) (int, error) {
		return 0, &net.OpError{Op: op, Net: "tcp", Source: c.local, Addr: c.remote, Err: err}
	}
	for {
		switch {
		case c.closed.Load():
			return fail(net.ErrClosed)
		case s.late():
			return fail(os.ErrDeadlineExceeded)
		case s.exhausted:
			<-s.wake
			s.exhausted = false
			continue
		}
		// The socket never blocks, so the scheduler need not be told of the call.
		n, _, errno := syscall.RawSyscall(call, uintptr(c.fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		switch errno {
		case 0:
			return int(n), nil
		case syscall.EAGAIN:
			s.exhausted = true
		case syscall.EINTR:
		default:
			return fail(os.NewSyscallError(op, errno))
		}
	}
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	n, err := c.transfer(&c.in, "read", unix.SYS_READ, p)
	if err == nil && n == 0 {
		return 0, io.EOF
	}
	// A short read has emptied the socket, and whatever comes next brings a new event.
	c.in.exhausted = err == nil && n < len(p) && !c.hungUp.Load()
	return n, err
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = c.transfer(&c.out, "write", unix.SYS_WRITE, p[written:])
	}
	return written, err
}

func (c *conn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	for _, s := range []*side{&c.in, &c.out} {
		_ = s.setDeadline(time.Time{})
		s.raise()
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	c.listener.forget(c.fd)
	return unix.Close(c.fd)
}

// CloseWrite lets an HTTP server finish a refusal before it closes on a request that it has not read.
func (c *conn) CloseWrite() error {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if c.closed.Load() {
		return net.ErrClosed
	}
	return unix.Shutdown(c.fd, unix.SHUT_WR)
}

func (c *conn) LocalAddr() net.Addr                { return c.local }
func (c *conn) RemoteAddr() net.Addr               { return c.remote }
func (c *conn) SetReadDeadline(t time.Time) error  { return c.in.setDeadline(t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.out.setDeadline(t) }

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.in.setDeadline(t)
	return c.out.setDeadline(t)
}
