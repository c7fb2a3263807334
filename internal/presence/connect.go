package presence

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/secure"
)

// Connect reaches etcd, trying until ctx ends.
func Connect(ctx context.Context, addrs []string, access secure.Access) (*Store, error) {
	listed := strings.Join(addrs, ",")
	user, password := access.Login.Reveal()
	switch {
	case strings.Contains(listed, "@"):
		return nil, errors.New("reach etcd: an address holds a login: give that in ROOMD_ETCD_LOGIN or --etcd-login-file")
	case (user == "") != (password == ""):
		return nil, errors.New("reach etcd: its login is not USER:PASSWORD")
	case access.TLS != nil && strings.Contains(listed, "http://"):
		return nil, fmt.Errorf("reach etcd at %s: http:// would turn TLS off: write HOST:PORT", listed)
	}
	// The client logs in under the context that it then lives by.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	keep := context.AfterFunc(ctx, end)
	var handshake handshakeFailure
	etcd, err := clientv3.New(clientv3.Config{
		Context: life, Endpoints: addrs, TLS: access.TLS, Username: user, Password: password,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(handshake.note), grpc.WithConnectParams(grpc.ConnectParams{
			// gRPC's own back-off grows to two minutes, and an outage would last that much longer.
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: callTimeout,
		})},
	})
	if err == nil {
		if _, err = etcd.Get(ctx, supervisorKey); err == nil && keep() {
			return NewStore(etcd), nil
		}
		_ = etcd.Close()
	}
	if ctx.Err() != nil {
		err = handshake.explain()
	}
	return nil, fmt.Errorf("reach etcd at %s: %w", listed, err)
}

// handshakeFailure keeps what gRPC says of a failed handshake. etcd's client reports only a time-out.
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
