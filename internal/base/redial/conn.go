package redial

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// Conn is a connection to a router that shows whether anything arrives on it.
type Conn struct {
	*grpc.ClientConn
	reads atomic.Int64
}

// Open prepares a connection, which is plain text if config is nil. It connects at its first call.
func (d *Dialer) Open(addr string, config *tls.Config, options ...grpc.DialOption) (_ *Conn, err error) {
	c, creds := new(Conn), insecure.NewCredentials()
	if config != nil {
		creds = credentials.NewTLS(config)
	}
	// Passthrough looks the name up at each connect; gRPC's resolver would keep a stale answer for 30 s.
	c.ClientConn, err = grpc.NewClient("passthrough:///"+addr,
		append(options, d.Option(addr), grpc.WithTransportCredentials(counting{creds, &c.reads}))...)
	return c, err
}

// Reads rises whenever bytes arrive, so a large frame on a slow link does not look like silence.
func (c *Conn) Reads() int64 { return c.reads.Load() }

var errStopping = errors.New("the router is shutting down")

// Answers returns nil once a router that is in service has answered on the connection.
func (c *Conn) Answers(ctx context.Context) error {
	resp, err := grpc_health_v1.NewHealthClient(c).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	switch {
	case status.Code(err) == codes.Unimplemented: // a proxy may pass only roomd's own services
		return nil
	case err == nil && resp.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
		return errStopping
	}
	return err
}

// counting counts in the handshake, since gRPC does its own dialling through a proxy.
type counting struct {
	credentials.TransportCredentials
	reads *atomic.Int64
}

func (c counting) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return c.TransportCredentials.ClientHandshake(ctx, authority, counted{raw, c.reads})
}

type counted struct {
	net.Conn
	reads *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.reads.Add(1)
	}
	return n, err
}
