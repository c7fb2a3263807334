package sweep

import (
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// poller watches some sockets.
type poller struct {
	// sockets is an epoll of every connection. Go's poller must not hear of each of its events, so
	// it watches gate, an epoll that holds only sockets, and is armed only while the sockets are quiet.
	sockets int
	gate    *os.File

	mu     sync.Mutex
	conns  map[int32]*conn // by descriptor
	closed bool
}

func (p *poller) open() (err error) {
	if p.sockets, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	gate, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return errors.Join(err, unix.Close(p.sockets))
	}
	err = errors.Join(unix.SetNonblock(gate, true), unix.EpollCtl(gate, unix.EPOLL_CTL_ADD, p.sockets, &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
	p.gate = os.NewFile(uintptr(gate), "epoll")
	// Only a file that Go's poller has taken can have a deadline.
	if err = errors.Join(err, p.gate.SetDeadline(time.Time{})); err != nil {
		return errors.Join(err, p.gate.Close(), unix.Close(p.sockets))
	}
	return nil
}

func (p *poller) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns)
}

// take moves a socket to a descriptor that Go's poller does not know, or returns nil.
func (p *poller) take(tcp *net.TCPConn) *conn {
	fd := -1
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(theirs uintptr) { fd, _ = unix.FcntlInt(theirs, unix.F_DUPFD_CLOEXEC, 0) })
	}
	if fd < 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	interest := &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)}
	if unix.EpollCtl(p.sockets, unix.EPOLL_CTL_ADD, fd, interest) != nil {
		_ = unix.Close(fd)
		return nil
	}
	c := newConn(p, fd, tcp)
	p.conns[int32(fd)] = c
	_ = tcp.Close()
	return c
}

func (p *poller) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.endIfUnused()
}

func (p *poller) forget(fd int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = unix.EpollCtl(p.sockets, unix.EPOLL_CTL_DEL, fd, nil) // a child that is being started may still share the socket
	delete(p.conns, int32(fd))
	p.endIfUnused()
}

func (p *poller) endIfUnused() {
	if p.closed && len(p.conns) == 0 {
		_ = p.gate.SetDeadline(time.Unix(1, 0))
	}
}

// run sweeps until the poller and all of its connections are closed.
func (p *poller) run() {
	defer func() { _ = errors.Join(p.gate.Close(), unix.Close(p.sockets)) }()
	gate, err := p.gate.SyscallConn()
	events, scratch := make([]unix.EpollEvent, pollerSockets), make([]byte, 4<<10)
	var recent []*conn // those with traffic in the last window, and then in this one
	for busy, serial := false, 1; err == nil; serial++ {
		earlier := len(recent)
		for start := time.Now(); err == nil && time.Since(start) < window; recent = p.sweep(events, scratch, serial, recent) {
			if busy {
				time.Sleep(pause(recent, time.Since(started)))
			} else {
				err = gate.Read(p.arm(events))
			}
		}
		recent = slices.Delete(recent, 0, earlier)
		busy = len(recent) >= busySockets
	}
}

// pause is how long a busy poller waits for its next sweep.
func pause(recent []*conn, now time.Duration) time.Duration {
	wait := restInterval
	for _, c := range recent {
		if wait = min(wait, time.Duration(c.restsUntil.Load())-now); wait <= Interval {
			return Interval
		}
	}
	return wait
}

// arm returns a function for RawConn.Read, which then waits until some socket has an event.
func (p *poller) arm(scratch []unix.EpollEvent) func(gate uintptr) bool {
	armed := false
	return func(gate uintptr) bool {
		if armed {
			return len(ready(int(gate), scratch[:1])) > 0 // taking the event disarms the gate
		}
		armed = true
		return unix.EpollCtl(int(gate), unix.EPOLL_CTL_MOD, p.sockets, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT}) != nil
	}
}

// ready is epoll_wait with no wait, and so is made as call makes its own.
func ready(epoll int, events []unix.EpollEvent) []unix.EpollEvent {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return events[:n]
}

// sweep serves the sockets that are ready. It appends those that it is the first to find so in the window with that serial number.
func (p *poller) sweep(events []unix.EpollEvent, scratch []byte, serial int, active []*conn) []*conn {
	for _, event := range ready(p.sockets, events) {
		p.mu.Lock()
		c := p.conns[event.Fd]
		p.mu.Unlock()
		if c == nil {
			continue
		}
		if c.notify(event.Events, scratch); c.activeIn != serial {
			c.activeIn = serial
			active = append(active, c)
		}
	}
	return active
}
