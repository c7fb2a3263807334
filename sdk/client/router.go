package client

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// answerTimeout is how long a router has to finish a handshake or answer a probe.
	answerTimeout = 3 * time.Second
	// beat is the time between a session's pings, and between a waiting call's probes.
	beat = time.Second
	// Fixed windows turn off gRPC's bandwidth pings, which double the writes per update.
	streamWindow     = 1 << 20
	connectionWindow = 4 << 20
)

// router is one address and the connection that its calls and sessions share.
type router struct {
	addr  string
	creds credentials.TransportCredentials

	mu     sync.Mutex
	conn   *conn
	closed bool
}

// conn is a connection to a router.
type conn struct {
	*grpc.ClientConn
	silent    atomic.Bool  // it was closed because the router stopped answering
	viewParts atomic.Int64 // counts the parts of views that have come on it
}

func newRouter(addr string, config *tls.Config) (*router, error) {
	addr = strings.TrimSpace(addr)
	if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.Contains(addr, "/") {
		return nil, refusal(ErrInvalid, "dial: router address %q is not host:port: gRPC takes no scheme and no path", addr)
	}
	r := &router{addr: addr, creds: insecure.NewCredentials()}
	if config != nil {
		r.creds = credentials.NewTLS(config)
	}
	return r, nil
}

func (r *router) connect() (*conn, *Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, refusal(ErrClosed, "the client is closed")
	}
	if r.conn != nil && !r.conn.silent.Load() {
		return r.conn, nil
	}
	// Passthrough looks the name up at each connect; gRPC's resolver would keep a stale answer for 30 s.
	cc, err := grpc.NewClient("passthrough:///"+r.addr,
		grpc.WithTransportCredentials(r.creds),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause / 2},
			MinConnectTimeout: answerTimeout,
		}),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Response), grpc.MaxCallSendMsgSize(limits.Request)),
	)
	if err != nil {
		return nil, refusal(ErrInvalid, "dial %s: %v", r.addr, err)
	}
	r.conn = &conn{ClientConn: cc}
	return r.conn, nil
}

func (r *router) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.conn != nil {
		_ = r.conn.Close() // fails only if it is closed already
	}
}

// explain turns an error from c into an Error, and names the router if the transport failed.
func (r *router) explain(c *conn, err error) *Error {
	s, isStatus := status.FromError(err)
	if !isStatus || hasDetail(err) {
		return fromStatus(err)
	}
	if c.silent.Load() {
		return refusal(ErrUnavailable, "router %s does not answer", r.addr)
	}
	cause := fromStatus(err)
	if s.Code() == codes.Internal {
		// This is how gRPC reports a stream that a proxy reset.
		cause = ErrUnavailable
	}
	if wrong := apierr.Misdialled(err); wrong != nil {
		return refusal(ErrWrongAddress, "router %s: %v", r.addr, wrong)
	}
	return refusal(cause, "router %s: %s", r.addr, s.Message())
}

// abandon fails everything that waits on the connection. TCP alone would take
// minutes to notice a frozen router or a black hole.
func (c *conn) abandon() {
	c.silent.Store(true)
	_ = c.Close() // fails only if it is closed already
}

// probe abandons the connection if the router stops answering before ctx ends.
// It tells a slow call from a dead one without a time limit on the call.
func (c *conn) probe(ctx context.Context) {
	for task.Sleep(ctx, beat) {
		// A deadline would reach the router, whose own report of it would look like an answer.
		check, giveUp := context.WithCancel(ctx)
		parts := c.viewParts.Load()
		late := time.AfterFunc(answerTimeout, func() {
			// On a slow link, the answer may wait behind a session's view.
			if giveUp(); c.viewParts.Load() == parts {
				c.abandon()
			}
		})
		_, _ = grpc_health_v1.NewHealthClient(c).Check(check, &grpc_health_v1.HealthCheckRequest{}) // a refusal is an answer too
		late.Stop()
		giveUp()
	}
}

// hasDetail reports whether a router made err, as opposed to the transport.
func hasDetail(err error) bool { return len(status.Convert(err).Details()) > 0 }
