package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/roomd-dev/roomd/internal/base/logstream"
)

// Connect makes a gRPC connection that ends with the test. It has no TLS, and adds no token to its calls.
// Its play streams ping by themselves.
func Connect(t testing.TB, addr string, options ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	plain := []grpc.DialOption{grpc.WithNoProxy(), withPings(), grpc.WithTransportCredentials(insecure.NewCredentials())}
	conn := Must(grpc.NewClient(addr, append(plain, options...)...))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// ConnectNarrow is Connect with a fixed flow-control window, so that a stream that is not read soon stalls.
func ConnectNarrow(t testing.TB, addr string) *grpc.ClientConn {
	t.Helper()
	return Connect(t, addr, grpc.WithStaticStreamWindowSize(64<<10))
}

// ConnectEtcd makes a client of the cluster's etcd that ends with the test.
func (c *Cluster) ConnectEtcd(t testing.TB) *clientv3.Client {
	t.Helper()
	etcd := Must(clientv3.New(clientv3.Config{Endpoints: []string{c.Etcd.Addr()}}))(t)
	t.Cleanup(func() { _ = etcd.Close() })
	return etcd
}

// ConnectJetStream makes a client of the cluster's NATS that ends with the test.
// The library's own time-outs are too short for a busy machine.
func (c *Cluster) ConnectJetStream(t testing.TB) jetstream.JetStream {
	t.Helper()
	conn := Must(nats.Connect(c.NATS.Addr(), nats.Timeout(Timeout)))(t)
	t.Cleanup(conn.Close)
	return Must(jetstream.New(conn, jetstream.WithDefaultTimeout(Timeout)))(t)
}

// LastLogMessage returns the last message of a room's log, as the NATS at an address stores it.
func LastLogMessage(ctx context.Context, addr, room string) ([]byte, error) {
	conn, err := nats.Connect(addr, nats.Timeout(Timeout))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, logstream.Of(room).Name())
	if err != nil {
		return nil, err
	}
	message, err := stream.GetLastMsgForSubject(ctx, logstream.Subject(room))
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

// CountLogBytes counts what is sent to a room's log at the NATS at an address, until ctx ends.
func CountLogBytes(ctx context.Context, addr, room string) (count func() (int64, error), _ error) {
	conn, err := nats.Connect(addr, nats.Timeout(Timeout))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	var total atomic.Int64
	sub, err := conn.Subscribe(logstream.Subject(room), func(m *nats.Msg) { total.Add(int64(len(m.Data))) })
	if err != nil {
		return nil, err
	}
	return func() (int64, error) {
		counted := make(chan struct{})
		if err := errors.Join(conn.Flush(), conn.Barrier(func() { close(counted) })); err != nil {
			return 0, err
		}
		<-counted
		return total.Load(), nil
	}, errors.Join(sub.SetPendingLimits(-1, -1), conn.Flush())
}
