package client

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/redial"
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
	client *Client
	index  int // among the client's routers
	addr   string
	dialer redial.Dialer

	mu     sync.Mutex
	conn   *conn
	closed bool
}

// conn is a connection to a router.
type conn struct {
	*redial.Conn
	router    *router
	silent    atomic.Bool            // it was closed because the router stopped answering
	searching atomic.Bool            // another router is being tried
	successor atomic.Pointer[router] // the router that answered while this one did not
	viewParts atomic.Int64           // counts the parts of views that have come on it
}

func (c *Client) addRouter(addr string) error {
	addr = strings.TrimSpace(addr)
	if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.Contains(addr, "/") {
		return refusal(ErrInvalid, "dial: router address %q is not host:port: gRPC takes no scheme and no path", addr)
	}
	c.routers = append(c.routers, &router{client: c, index: len(c.routers), addr: addr})
	return nil
}

// connect returns the shared connection.
func (r *router) connect() (_ *conn, err *Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, refusal(ErrClosed, "the client is closed")
	}
	if r.conn == nil || r.conn.silent.Load() {
		r.conn, err = r.open()
	}
	return r.conn, err
}

func (r *router) open() (*conn, *Error) {
	cc, err := r.dialer.Open(r.addr, r.client.tls,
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
	return &conn{Conn: cc, router: r}, nil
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

// hasDetail reports whether a router made err, as opposed to the transport.
func hasDetail(err error) bool { return len(status.Convert(err).Details()) > 0 }
