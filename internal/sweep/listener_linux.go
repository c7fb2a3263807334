package sweep

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Listener takes over the sockets that a TCP listener accepts. Any that it cannot take are passed on as they are.
func Listener(inner net.Listener) net.Listener {
	l := &listener{Listener: inner, conns: map[int32]*conn{}}
	if l.open() != nil {
		return inner
	}
	go l.run()
	return l
}

type listener struct {
	net.Listener
	// sockets is an epoll of every connection. Go's poller must not hear of each of its events, so
	// it watches gate, an epoll that holds only sockets, and is armed only while the listener is quiet.
	sockets int
	gate    *os.File

	mu     sync.Mutex
	conns  map[int32]*conn // by descriptor
	closed bool
}

func (l *listener) open() (err error) {
	if l.sockets, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	gate, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return errors.Join(err, unix.Close(l.sockets))
	}
	err = errors.Join(unix.SetNonblock(gate, true), unix.EpollCtl(gate, unix.EPOLL_CTL_ADD, l.sockets, &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
	l.gate = os.NewFile(uintptr(gate), "epoll")
	// Only a file that Go's poller has taken can have a deadline.
	if err = errors.Join(err, l.gate.SetDeadline(time.Time{})); err != nil {
		return errors.Join(err, l.gate.Close(), unix.Close(l.sockets))
	}
	return nil
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if tcp, ok := accepted.(*net.TCPConn); ok {
		if c := l.take(tcp); c != nil {
			return c, nil
		}
	}
	return accepted, err
}

// take moves a socket to a descriptor that Go's poller does not know, or returns nil.
func (l *listener) take(tcp *net.TCPConn) *conn {
	fd := -1
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(theirs uintptr) { fd, _ = unix.FcntlInt(theirs, unix.F_DUPFD_CLOEXEC, 0) })
	}
	if fd < 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	interest := &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)}
	if l.closed || unix.EpollCtl(l.sockets, unix.EPOLL_CTL_ADD, fd, interest) != nil {
		_ = unix.Close(fd)
		return nil
	}
	c := newConn(l, fd, tcp)
	l.conns[int32(fd)] = c
	_ = tcp.Close()
	return c
}

// Close leaves open connections working.
func (l *listener) Close() error {
	l.mu.Lock()
	l.closed = true
	l.endIfUnused()
	l.mu.Unlock()
	return l.Listener.Close()
}

func (l *listener) forget(fd int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = unix.EpollCtl(l.sockets, unix.EPOLL_CTL_DEL, fd, nil) // a child that is being started may still share the socket
	delete(l.conns, int32(fd))
	l.endIfUnused()
}

func (l *listener) endIfUnused() {
	if l.closed && len(l.conns) == 0 {
		_ = l.gate.SetDeadline(time.Unix(1, 0))
	}
}

// run sweeps until the listener and all of its connections are closed.
func (l *listener) run() {
	defer func() { _ = errors.Join(l.gate.Close(), unix.Close(l.sockets)) }()
	gate, err := l.gate.SyscallConn()
	events := make([]unix.EpollEvent, 256)
	for busy, serial := false, 1; err == nil; serial++ {
		active := 0
		for start := time.Now(); err == nil && time.Since(start) < window; active += l.sweep(events, serial) {
			if busy {
				time.Sleep(Interval)
			} else {
				err = gate.Read(l.arm(events))
			}
		}
		busy = active >= busySockets
	}
}

// arm returns a function for RawConn.Read, which then waits until some socket has an event.
func (l *listener) arm(scratch []unix.EpollEvent) func(gate uintptr) bool {
	armed := false
	return func(gate uintptr) bool {
		if armed {
			_, _ = unix.EpollWait(int(gate), scratch[:1], 0) // taking the event disarms the gate
			return true
		}
		armed = true
		return unix.EpollCtl(int(gate), unix.EPOLL_CTL_MOD, l.sockets, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT}) != nil
	}
}

// sweep wakes the readers and writers whose sockets are ready. It counts
// the sockets that it is the first to find so in the window with that serial number.
func (l *listener) sweep(events []unix.EpollEvent, serial int) (active int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n, total := len(events), 0; n == len(events) && total <= len(l.conns); total += n {
		n, _ = unix.EpollWait(l.sockets, events, 0)
		n = max(n, 0)
		for _, event := range events[:n] {
			if c := l.conns[event.Fd]; c != nil {
				if c.notify(event.Events); c.activeIn != serial {
					c.activeIn = serial
					active++
				}
			}
		}
	}
	return active
}
