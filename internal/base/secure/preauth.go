package secure

import (
	"container/list"
	"context"
	"log/slog"
	"net"
	"net/netip"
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
	share   Share
	log     *slog.Logger
	warning rate.Sometimes

	mu     sync.Mutex
	queue  list.List                   // of *unauthenticatedConn, oldest first
	bySite map[netip.Prefix]*list.List // the same, for each network that has a share
	byAddr map[net.Addr]*unauthenticatedConn
}

// Share keeps one network from pushing out the connections of others. The zero Share is no limit.
type Share struct {
	// Limit is how many unauthenticated connections a network may have. One more
	// closes its oldest, or is itself closed if that is younger than minLifetime.
	Limit int
	// Of returns a peer's network, or the zero Prefix if it has no limit.
	Of func(remote net.Addr) netip.Prefix
	// Refused is called for each new connection that the limit closes.
	Refused func(site netip.Prefix)
}

type unauthenticatedConn struct {
	conn  net.Conn
	site  netip.Prefix
	holds int

	// These are set while it has no holds.
	arrived         time.Time
	expiry          *time.Timer
	inQueue, inSite *list.Element
}

// NewPreAuthListener wraps a TCP listener.
func NewPreAuthListener(listener net.Listener, share Share, log *slog.Logger) *PreAuthListener {
	return &PreAuthListener{
		Listener: listener, share: share, log: log, warning: rate.Sometimes{Interval: 10 * time.Second},
		bySite: map[netip.Prefix]*list.List{}, byAddr: map[net.Addr]*unauthenticatedConn{},
	}
}

// Accept waits for a connection, and then until the limit allows one more.
func (l *PreAuthListener) Accept() (net.Conn, error) {
	c, err := l.acceptWithinShare()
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
	l.byAddr[c.conn.RemoteAddr()] = c
	c.arrived = time.Now()
	l.enqueue(c, (*list.List).PushBack)
	return c.conn, nil
}

// acceptWithinShare never waits for a network that is at its limit, since all others would wait too.
func (l *PreAuthListener) acceptWithinShare() (*unauthenticatedConn, error) {
	for {
		conn, err := l.acceptWithFilesToSpare()
		if err != nil {
			return nil, err
		}
		c := &unauthenticatedConn{conn: conn}
		if l.share.Limit > 0 {
			c.site = l.share.Of(conn.RemoteAddr())
		}
		if l.makeRoom(c.site) {
			return c, nil
		}
		l.share.Refused(c.site)
		_ = conn.Close()
	}
}

// makeRoom closes a network's old connections until it is under its limit, and reports whether it is.
func (l *PreAuthListener) makeRoom(site netip.Prefix) bool {
	for {
		l.mu.Lock()
		oldest := front(l.bySite[site], l.share.Limit)
		l.mu.Unlock()
		if oldest == nil || time.Since(oldest.arrived) < minLifetime {
			return oldest == nil
		}
		l.evict(oldest.conn)
	}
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
	return front(&l.queue, count)
}

// front returns a copy, which can be read without the lock.
func front(queue *list.List, count int) *unauthenticatedConn {
	if queue == nil || queue.Len() < count {
		return nil
	}
	return new(*queue.Front().Value.(*unauthenticatedConn))
}

func (l *PreAuthListener) evict(conn net.Conn) {
	if l.forget(conn.RemoteAddr(), false) {
		_ = conn.Close()
	}
}

// Release stops watching a connection.
func (l *PreAuthListener) Release(remote net.Addr) { l.forget(remote, true) }

func (l *PreAuthListener) forget(remote net.Addr, evenIfHeld bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.byAddr[remote]
	if c == nil || c.holds > 0 && !evenIfHeld {
		return false
	}
	delete(l.byAddr, remote)
	l.dequeue(c)
	return true
}

// enqueue and dequeue need the lock.
func (l *PreAuthListener) enqueue(c *unauthenticatedConn, push func(*list.List, any) *list.Element) {
	c.expiry = time.AfterFunc(unauthenticatedTimeout, func() { l.evict(c.conn) })
	c.inQueue = push(&l.queue, c)
	if c.site.IsValid() {
		if l.bySite[c.site] == nil {
			l.bySite[c.site] = list.New()
		}
		c.inSite = push(l.bySite[c.site], c)
	}
}

func (l *PreAuthListener) dequeue(c *unauthenticatedConn) {
	if c.inQueue == nil {
		return
	}
	c.expiry.Stop()
	l.queue.Remove(c.inQueue)
	c.inQueue = nil
	if own := l.bySite[c.site]; own != nil {
		if own.Remove(c.inSite); own.Len() == 0 {
			delete(l.bySite, c.site)
		}
	}
}

// Renew restarts a connection's timeout, for a request that needs no token. It keeps its place in the queue.
func (l *PreAuthListener) Renew(remote net.Addr) { l.renew(remote, 0) }

func (l *PreAuthListener) renew(remote net.Addr, extra time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.byAddr[remote]; c != nil && c.inQueue != nil {
		c.expiry.Reset(unauthenticatedTimeout + extra)
	}
}

func (l *PreAuthListener) hold(remote net.Addr, change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.byAddr[remote]; c != nil {
		if c.holds += change; c.holds > 0 {
			l.dequeue(c)
		} else {
			c.arrived = time.Time{}
			l.enqueue(c, (*list.List).PushFront)
		}
	}
}

type watchedKey struct{}

type watched struct {
	listener *PreAuthListener
	remote   net.Addr
}

// Context is for the calls of one connection, so that MarkAuthenticated, Extend and Hold can find it.
func (l *PreAuthListener) Context(ctx context.Context, remote net.Addr) context.Context {
	return context.WithValue(ctx, watchedKey{}, watched{l, remote})
}

// MarkAuthenticated exempts a call's connection from the limits, once it has sent a valid token.
func MarkAuthenticated(ctx context.Context) {
	if w, ok := ctx.Value(watchedKey{}).(watched); ok {
		w.listener.Release(w.remote)
	}
}

// Extend restarts the timeout of a call's connection, this once longer by extra, and leaves it under the limits.
func Extend(ctx context.Context, extra time.Duration) {
	if w, ok := ctx.Value(watchedKey{}).(watched); ok {
		w.listener.renew(w.remote, extra)
	}
}

// Hold exempts a call's connection from the limits until done is called. It may be
// dead by then, so it is the first to make way for a new one.
func Hold(ctx context.Context) (done func()) {
	w, ok := ctx.Value(watchedKey{}).(watched)
	if !ok {
		return func() {}
	}
	w.listener.hold(w.remote, 1)
	return func() { w.listener.hold(w.remote, -1) }
}
