package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/redial"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const (
	connectTimeout = 3 * time.Second
	retryWindow    = 3 * time.Second
	retryPause     = 200 * time.Millisecond
)

// Conn is a connection that spreads calls over the routers that answer. The
// errors of its unary calls read as plain sentences, and work with apierr.
type Conn struct {
	*grpc.ClientConn
	addrs   []string
	timeout time.Duration
}

// Dial prepares a connection to the cluster. Each unary call on it is given
// --timeout. The caller closes it.
func (e *Env) Dial() (*Conn, error) {
	target, err := e.Target()
	if err != nil {
		return nil, err
	}
	return target.dial(e.Timeout)
}

// dialOwn connects to a cluster that this process runs. The flags and variables may name another.
func (e *Env) dialOwn(file devfile.File) (*Conn, error) {
	return Target{file.Addrs(), file.AdminToken, file.TLS()}.dial(e.Timeout)
}

func (t Target) dial(timeout time.Duration) (_ *Conn, err error) {
	var state resolver.State
	for _, addr := range t.Addrs {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: addr, ServerName: addr}}})
	}
	routers := manual.NewBuilderWithScheme("roomd")
	routers.InitialState(state)
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = retryPause, time.Second

	conn := &Conn{addrs: t.Addrs, timeout: timeout}
	conn.ClientConn, err = grpc.NewClient("roomd:///routers",
		grpc.WithResolvers(routers),
		new(redial.Dialer).Option(t.Addrs...),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: connectTimeout}),
		grpc.WithTransportCredentials(secure.Transport(t.TLS)),
		grpc.WithPerRPCCredentials(bearer(t.Token)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Response)),
		// A stream has no deadline, and must not wait for ever on a router that is gone.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: conn.timeout}),
		grpc.WithUnaryInterceptor(conn.invoke),
	)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", strings.Join(t.Addrs, ", "), err)
	}
	return conn, nil
}

func (c *Conn) invoke(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.explain(invoke(ctx, method, req, reply, cc, opts...))
}

var (
	errUnreachable = errors.New("cannot reach the cluster")
	errInterrupted = errors.New("interrupted")
)

// explain turns a gRPC error into one for people.
func (c *Conn) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return apierr.New(apierr.Unavailable, "the router ended the stream early")
	}
	s, addrs := status.Convert(err), strings.Join(c.addrs, ", ")
	if len(s.Details()) > 0 {
		return apierr.From(err)
	}
	if wrong := apierr.Misdialled(err); wrong != nil {
		return fmt.Errorf("%w at %s: %w", errUnreachable, addrs, wrong)
	}
	switch s.Code() {
	case codes.Canceled:
		return errInterrupted
	case codes.DeadlineExceeded:
		return c.noAnswer()
	case codes.Unavailable:
		return fmt.Errorf("%w at %s: %w", errUnreachable, addrs, apierr.New(apierr.Unavailable, "%s", transportCause(s.Message())))
	default:
		return apierr.From(err)
	}
}

func (c *Conn) noAnswer() error {
	return apierr.New(apierr.Unavailable, "no answer from the cluster at %s within %s", strings.Join(c.addrs, ", "), c.timeout)
}

// transportCause drops the layers that gRPC wraps around a network error.
func transportCause(message string) string {
	if strings.Contains(message, "server preface") {
		return "nothing there answers in gRPC: check that this is a router's gRPC port, and give --tls if it has TLS"
	}
	if _, cause, found := strings.Cut(message, "x509: "); found {
		return "its certificate is not trusted (see --tls-ca): " + strings.Trim(cause, `"\`)
	}
	if i := strings.LastIndex(message, ": "); i >= 0 {
		message = message[i+len(": "):]
	}
	return strings.Trim(message, `"\`)
}

// rpc is a unary method of a generated client, such as RoomServiceClient.GetRoom.
type rpc[Client, Req, Resp any] = func(Client, context.Context, Req, ...grpc.CallOption) (Resp, error)

// call makes one call that is safe to repeat. For a few seconds it repeats
// after a retryable error, each time through the next router that answers.
func call[Client, Req, Resp any](
	ctx context.Context, c *Conn, service func(grpc.ClientConnInterface) Client, method rpc[Client, Req, Resp], req Req,
) (Resp, error) {
	giveUp := time.Now().Add(min(retryWindow, c.timeout))
	for attempt := 1; ; attempt++ {
		resp, err := method(service(c), ctx, req)
		if err == nil || !apierr.From(err).Detail.GetRetryable() || time.Now().Add(retryPause).After(giveUp) {
			return resp, err
		}
		// One router may die during a call, but a cluster that is not there should be reported at once.
		if errors.Is(err, errUnreachable) && attempt > 1 {
			return resp, err
		}
		task.Sleep(ctx, retryPause)
	}
}

// callOnce is call on a connection of its own, for a command that makes no other.
func callOnce[Client, Req, Resp any](
	ctx context.Context, env *Env, service func(grpc.ClientConnInterface) Client, method rpc[Client, Req, Resp], req Req,
) (resp Resp, err error) {
	conn, err := env.Dial()
	if err != nil {
		return resp, err
	}
	defer conn.Close()
	return call(ctx, conn, service, method, req)
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
