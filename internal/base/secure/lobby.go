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
	// strangerTime is longer than the wait for a Hello, so that a WebSocket hears why it ends.
	strangerTime = 15 * time.Second
	// fairTime is what every connection gets, however many come after it.
	fairTime = 2 * time.Second
)

// Lobby is a listener that bounds the connections that have shown no valid
// token. Each is closed after strangerTime, or sooner when limits.Strangers
// newer ones wait, so holding connections open locks nobody out.
//
// It hands connections on unwrapped, so that a swept one keeps its
// shortcuts. It knows each by the pointer that its RemoteAddr returns.
type Lobby struct {
	net.Listener
	log     *slog.Logger
	warning rate.Sometimes

	mu     sync.Mutex
	queue  list.List // of *stranger, oldest first
	byAddr map[net.Addr]*list.Element
}

type stranger struct {
	conn    net.Conn
	arrived time.Time
	expiry  *time.Timer
}

// NewLobby puts a lobby in front of a TCP listener.
func NewLobby(listener net.Listener, log *slog.Logger) *Lobby {
	return &Lobby{Listener: listener, log: log, warning: rate.Sometimes{Interval: 10 * time.Second}, byAddr: map[net.Addr]*list.Element{}}
}

// Accept waits for a connection, and for room for it.
func (l *Lobby) Accept() (net.Conn, error) {
	conn, err := l.acceptWithFilesToSpare()
	if err != nil {
		return nil, err
	}
	for oldest := l.oldestOf(limits.Strangers); oldest != nil; oldest = l.oldestOf(limits.Strangers) {
		const poll = 10 * time.Millisecond
		if time.Since(oldest.arrived) < fairTime {
			time.Sleep(poll)
		} else {
			l.evict(oldest.conn)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byAddr[conn.RemoteAddr()] = l.queue.PushBack(&stranger{conn, time.Now(), time.AfterFunc(strangerTime, func() { l.evict(conn) })})
	return conn, nil
}

// acceptWithFilesToSpare hangs up on callers while the process is short of file descriptors.
// They go to another router at once, and this one can still dial the host that a room fails over to.
func (l *Lobby) acceptWithFilesToSpare() (net.Conn, error) {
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
		if oldest := l.oldestOf(1); oldest != nil && time.Since(oldest.arrived) >= fairTime {
			l.evict(oldest.conn)
		}
	}
}

// oldestOf is the oldest stranger if there are at least so many, and else nil.
func (l *Lobby) oldestOf(count int) *stranger {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue.Len() < count {
		return nil
	}
	return l.queue.Front().Value.(*stranger)
}

func (l *Lobby) evict(conn net.Conn) {
	if l.Release(conn.RemoteAddr()) {
		_ = conn.Close()
	}
}

// Release stops watching a connection, and reports whether it was a stranger.
func (l *Lobby) Release(remote net.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := l.byAddr[remote]
	if place != nil {
		delete(l.byAddr, remote)
		l.queue.Remove(place).(*stranger).expiry.Stop()
	}
	return place != nil
}

// Renew starts a stranger's time afresh, for a request that needs no token. It keeps its place in the queue.
func (l *Lobby) Renew(remote net.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place := l.byAddr[remote]; place != nil {
		place.Value.(*stranger).expiry.Reset(strangerTime)
	}
}

type welcomeKey struct{}

// Context is for the calls of one connection, so that Welcome can find it.
func (l *Lobby) Context(ctx context.Context, remote net.Addr) context.Context {
	return context.WithValue(ctx, welcomeKey{}, func() { l.Release(remote) })
}

// Welcome says that the connection of a call has shown a valid token.
func Welcome(ctx context.Context) {
	if release, ok := ctx.Value(welcomeKey{}).(func()); ok {
		release()
	}
}
