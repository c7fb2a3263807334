package presence

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

var errNoLoginAsked = errors.New("it asks for no login, so whoever reaches it can rewrite any room: " +
	"turn logins on, as `roomd etcd-auth` does, or give --private-stores")

// Connect reaches etcd, trying until ctx ends.
func Connect(ctx context.Context, addrs []string, access secure.Access) (*Store, error) {
	c, err := dial(addrs, access)
	if err != nil {
		return nil, err
	}
	if err = c.logIn(ctx, access.LoginRequired); err == nil {
		_, err = c.etcd.Get(ctx, supervisorKey)
	}
	if err != nil {
		_ = c.etcd.Close()
		return nil, c.explain(ctx, err)
	}
	return NewStore(c.etcd), nil
}

type connection struct {
	listed    string
	etcd      *clientv3.Client
	login     *login // nil with no password
	handshake handshakeFailure
}

// dial does not wait for an answer.
func dial(addrs []string, access secure.Access) (*connection, error) {
	c := &connection{listed: strings.Join(addrs, ",")}
	user, password := access.Login.Reveal()
	switch {
	case strings.Contains(c.listed, "@"):
		return nil, errors.New("reach etcd: an address holds a login: give that in ROOMD_ETCD_LOGIN or --etcd-login-file")
	case (user == "") != (password == ""):
		return nil, errors.New("reach etcd: its login is not USER:PASSWORD")
	case access.TLS != nil && strings.Contains(strings.ToLower(c.listed), "http://"):
		return nil, fmt.Errorf("reach etcd at %s: http:// would turn TLS off: write HOST:PORT", c.listed)
	}
	options := []grpc.DialOption{grpc.WithChainUnaryInterceptor(c.handshake.note), grpc.WithConnectParams(grpc.ConnectParams{
		// gRPC's own back-off grows to two minutes, and an outage would last that much longer.
		Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
		MinConnectTimeout: callTimeout,
	})}
	if user != "" {
		c.login = &login{secret: access.Login}
		options = append(options, grpc.WithChainUnaryInterceptor(c.login.call), grpc.WithChainStreamInterceptor(c.login.stream))
	}
	var err error
	c.etcd, err = clientv3.New(clientv3.Config{
		Endpoints: addrs, TLS: access.TLS, DialOptions: options,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 3 * time.Second,
	})
	if err != nil {
		return nil, fmt.Errorf("reach etcd at %s: %w", c.listed, err)
	}
	if c.login != nil {
		c.login.etcd = c.etcd
	}
	return c, nil
}

// logIn gives up early only on a wrong password. A new etcd may have no leader yet, or be about to turn logins on.
func (c *connection) logIn(ctx context.Context, required bool) error {
	if c.login == nil {
		return nil
	}
	for open := false; ; {
		asked, err := c.login.first(ctx)
		if errors.Is(err, rpctypes.ErrAuthFailed) || err == nil && (asked || !required) {
			return err
		}
		open = open || err == nil
		if !task.Sleep(ctx, renewEvery) {
			if open {
				return errNoLoginAsked
			}
			return err
		}
	}
}

func (c *connection) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil && !errors.Is(err, errNoLoginAsked) {
		err = c.handshake.explain()
	}
	return fmt.Errorf("reach etcd at %s: %w", c.listed, err)
}

// handshakeFailure keeps gRPC's error from a failed handshake. etcd's client reports only a time-out.
type handshakeFailure struct{ last atomic.Pointer[string] }

func (h *handshakeFailure) note(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	err := invoke(ctx, method, req, reply, cc, opts...)
	if err != nil {
		if _, cause, found := strings.Cut(status.Convert(err).Message(), "tls: "); found {
			h.last.Store(new(strings.TrimRight(cause, `"\`)))
		}
	}
	return err
}

func (h *handshakeFailure) explain() error {
	if cause := h.last.Load(); cause != nil {
		return fmt.Errorf("tls: %s", *cause)
	}
	return errors.New("it does not answer")
}
