package secure

import (
	"container/list"
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

const (
	// unauthenticatedTimeout is longer than the wait for a Hello, so that a WebSocket client receives the reason for the close.
	unauthenticatedTimeout = 15 * time.Second
	// minLifetime is how long every connection is kept, however many arrive after it.
	minLifetime = 2 * time.Second
)

// PreAuthListener limits unauthenticated connections: those that have sent no valid token.
// It closes each after unauthenticatedTimeout, or sooner when limits.UnauthenticatedConns
// newer ones wait, so holding connections open locks nobody out.
//
// It returns connections unwrapped, so that a sweep.Conn keeps its
// fast path. It identifies each by the pointer that its RemoteAddr returns.
type PreAuthListener struct {
	net.Listener
	log     *slog.Logger
	warning rate.Sometimes

	mu     sync.Mutex
	queue  list.List // of *unauthenticatedConn, oldest first
	byAddr map[net.Addr]*list.Element
}

type unauthenticatedConn struct {
	conn    net.Conn
	arrived time.Time
	expiry  *time.Timer
}

// NewPreAuthListener wraps a TCP listener.
func NewPreAuthListener(listener net.Listener, log *slog.Logger) *PreAuthListener {
	return &PreAuthListener{Listener: listener, log: log, warning: rate.Sometimes{Interval: 10 * time.Second}, byAddr: map[net.Addr]*list.Element{}}
}

// Accept waits for a connection, and then until the limit allows one more.
func (l *PreAuthListener) Accept() (net.Conn, error) {
	conn, err := l.acceptWithFilesToSpare()
	if err != nil {
		return nil, err
	}
	for oldest := l.oldestOf(limits.UnauthenticatedConns); oldest != nil; oldest = l.oldestOf(limits.UnauthenticatedConns) {
		const poll = 10 * time.Millisecond
		if time.Since(oldest.arrived) < minLifetime {
			time.Sleep(poll)
		} else {
			l.evict(oldest.conn)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byAddr[conn.RemoteAddr()] = l.queue.PushBack(&unauthenticatedConn{conn, time.Now(), time.AfterFunc(unauthenticatedTimeout, func() { l.evict(conn) })})
	return conn, nil
}

// acceptWithFilesToSpare closes new connections while the process is short of file descriptors.
// Their clients go to another router at once, and this one can still dial the host that a room fails over to.
func (l *PreAuthListener) acceptWithFilesToSpare() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		short, limit := shortOfFiles()
		if short {
			l.warning.Do(func() {
				l.log.Warn("refusing connections: the process is out of file descriptors; raise its limit (ulimit -n), or add routers", "limit", limit)
			})
		}
		if err != nil || !short {
			return conn, err
		}
		_ = conn.Close()
		if oldest := l.oldestOf(1); oldest != nil && time.Since(oldest.arrived) >= minLifetime {
			l.evict(oldest.conn)
		}
	}
}

// oldestOf is the oldest unauthenticated connection if there are at least count, and else nil.
func (l *PreAuthListener) oldestOf(count int) *unauthenticatedConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue.Len() < count {
		return nil
	}
	return l.queue.Front().Value.(*unauthenticatedConn)
}

func (l *PreAuthListener) evict(conn net.Conn) {
	if l.Release(conn.RemoteAddr()) {
		_ = conn.Close()
	}
}

// Release stops watching a connection, and reports whether it was unauthenticated.
func (l *PreAuthListener) Release(remote net.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := l.byAddr[remote]
	if place != nil {
		delete(l.byAddr, remote)
		l.queue.Remove(place).(*unauthenticatedConn).expiry.Stop()
	}
	return place != nil
}

// Renew restarts a connection's timeout, for a request that needs no token. It keeps its place in the queue.
func (l *PreAuthListener) Renew(remote net.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place := l.byAddr[remote]; place != nil {
		place.Value.(*unauthenticatedConn).expiry.Reset(unauthenticatedTimeout)
	}
}

type releaseKey struct{}

// Context is for the calls of one connection, so that MarkAuthenticated can find it.
func (l *PreAuthListener) Context(ctx context.Context, remote net.Addr) context.Context {
	return context.WithValue(ctx, releaseKey{}, func() { l.Release(remote) })
}

// MarkAuthenticated exempts a call's connection from the limits, once it has sent a valid token.
func MarkAuthenticated(ctx context.Context) {
	if release, ok := ctx.Value(releaseKey{}).(func()); ok {
		release()
	}
}
