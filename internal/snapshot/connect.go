package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/sweep"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// Options configure Open. A setting left at zero stays as the
// cluster has it, or gets its default if the cluster has none.
type Options struct {
	Addrs  []string
	Access secure.Access
	// Registry remembers which store is this cluster's. With nil any store will
	// do, and lost writes go unnoticed.
	Registry Registry
	// Replicas is the least number of copies of each stream.
	Replicas int
	// Retention is how long closed rooms are kept.
	Retention time.Duration
	// EventRetention is how long events are kept, and EventBytes how much of them.
	EventRetention time.Duration
	EventBytes     int64
	// LeaveEvents leaves it to routers to create the event stream, since only they know its size.
	LeaveEvents bool
	Log         *slog.Logger
}

// Store is the logs and the event stream, in JetStream.
type Store struct {
	*Logs
	options Options
	opened  time.Time
	conn    *nats.Conn
	// down stands in for conn.IsConnected, which waits out a redial. A host's heartbeat must not.
	down   *atomic.Bool
	js     jetstream.JetStream
	ledger ledger
	terms  terms

	checks     singleflight.Group
	lastChecks [logstream.Max + 1]atomic.Pointer[checkResult] // by stream
	fullAt     atomic.Pointer[time.Time]                      // when a write was last refused for want of space
	sawEvents  atomic.Bool                                    // whether it has ever opened the event stream

	// Only maintain uses these.
	syncAsked  uint64 // the connection on which NATS was asked how it syncs
	raiseAfter map[string]time.Time
}

// Connect is Open for tools, which take whatever store they are pointed at.
func Connect(ctx context.Context, addrs []string, access secure.Access, replicas int) (*Store, error) {
	return Open(ctx, Options{Addrs: addrs, Access: access, Replicas: replicas})
}

// Open reaches NATS, creates the streams of a new cluster and repairs those of
// an old one. It keeps trying until ctx ends.
//
// A store that is full, or is not this cluster's, may come right with no change
// here. Open returns such a store, and Problems lists what is wrong with it. So it
// does whatever is wrong with some streams of logs, if another is well.
func Open(ctx context.Context, options Options) (*Store, error) {
	if err := checkLogins(options.Addrs); err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	var cause error
	for wait := range retry.Attempts(ctx) {
		s, err := open(ctx, options)
		if err == nil {
			return s, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if code := codeOf(err); code == Unsupported || code == BadSetting || errors.Is(err, nats.ErrAuthorization) {
			break
		}
		wait()
	}
	return nil, fmt.Errorf("reach NATS at %s: %w", redacted(options.Addrs), cause)
}

func open(ctx context.Context, options Options) (*Store, error) {
	down := new(atomic.Bool)
	conn, err := dial(options, down)
	if err != nil {
		return nil, err
	}
	if options.Access.LoginRequired && !conn.AuthRequired() {
		conn.Close()
		return nil, errors.New("it asks for no login, so whoever reaches it can rewrite any room: set authorization in its configuration, or give --private-stores")
	}
	s := &Store{options: options, opened: time.Now(), conn: conn, down: down, raiseAfter: map[string]time.Time{}}
	s.Logs = NewLogs(jetStream{s})
	s.store, s.findings.log, s.ledger.registry = s, options.Log, options.Registry
	if s.js, err = jetstream.New(conn); err == nil {
		err = s.terms.follow(conn)
	}
	if err == nil {
		err = s.checkAll(ctx)
	}
	if err == nil {
		err = s.maintain(ctx)
	}
	if code := codeOf(err); err != nil && code != WrongStore && code != DiskFull {
		conn.Close()
		return nil, err
	}
	s.opened = time.Now()
	s.reached.Store(new(time.Now()))
	return s, nil
}

// checkAll returns nil if any stream passes its check, and else the first one's error.
func (s *Store) checkAll(ctx context.Context) error {
	if err := s.countStreams(ctx); err != nil {
		return err
	}
	streams := s.streamsThat(anyStream)
	errs := make([]error, len(streams))
	var checks sync.WaitGroup
	for i, t := range streams {
		checks.Go(func() { errs[i] = s.checkStream(ctx, t) })
	}
	if checks.Wait(); slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}

func dial(options Options, down *atomic.Bool) (*nats.Conn, error) {
	var through dialer
	addrs := strings.Join(options.Addrs, ",")
	if _, ok := secure.Socket(addrs); ok {
		through.socket, addrs = addrs, "127.0.0.1" // the client wants an address, which is never dialled
	}
	return nats.Connect(addrs,
		withAccess(options.Access),
		nats.Name("roomd"),
		nats.SetCustomDialer(through),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		// A write must fail while the connection is down, not be stored much later.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(attemptTimeout),
		nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if down.Store(true); err != nil {
				options.Log.Warn("lost the connection to NATS; dialling again", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { down.Store(false) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			options.Log.Warn("NATS reports an error", "error", err)
		}),
	)
}

type dialer struct{ socket string }

func (d dialer) Dial(_, address string) (net.Conn, error) {
	network, address := secure.Network(cmp.Or(d.socket, address))
	conn, err := net.DialTimeout(network, address, attemptTimeout)
	return sweep.Direct(conn), err
}

// Close ends the connection.
func (s *Store) Close() { s.conn.Close() }

// retry paces every call that is repeated until NATS answers.
var retry = task.Backoff{First: 10 * time.Millisecond, Max: 500 * time.Millisecond}
