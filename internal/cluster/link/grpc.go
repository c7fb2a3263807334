package link

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/sweep"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// OverGRPC dials hosts over gRPC, with tokens that the key signs. With
// certificates, each end must show one.
func OverGRPC(key auth.Key, certificates *secure.Folder) Dialer {
	return func(ctx context.Context, host *clusterpb.HostRecord) (Conn, error) {
		c := &grpcConn{key: key, incarnation: host.GetRef().GetIncarnation()}
		var authority string // by which a mesh may route
		if _, local := secure.Socket(host.GetAddress()); !local {
			authority = host.GetAddress()
		}
		var err error
		c.conn, err = grpc.NewClient("passthrough:///"+cmp.Or(authority, "localhost"),
			grpc.WithTransportCredentials(secure.Transport(certificates.Client())),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
				network, address := secure.Network(host.GetAddress())
				conn, err := new(net.Dialer).DialContext(ctx, network, address)
				c.refused.Store(isRefusal(err))
				return sweep.Direct(conn), err
			}),
			grpc.WithStaticStreamWindowSize(Window),
			grpc.WithStaticConnWindowSize(Window),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
		)
		if err != nil {
			return nil, err
		}
		if ctx, err = c.authorize(ctx); err == nil {
			c.stream, err = clusterpb.NewLinkServiceClient(c.conn).Link(ctx)
		}
		if err != nil {
			c.Close()
			return nil, c.explain(err)
		}
		return c, nil
	}
}

type grpcConn struct {
	key         auth.Key
	incarnation string
	conn        *grpc.ClientConn
	stream      clusterpb.LinkService_LinkClient
	refused     atomic.Bool
}

func (c *grpcConn) Send(batch *clusterpb.RouterBatch) error { return c.stream.Send(batch) }

func (c *grpcConn) Recv() (*clusterpb.HostBatch, error) {
	batch, err := c.stream.Recv()
	if err != nil {
		return nil, c.explain(err)
	}
	return batch, nil
}

func (c *grpcConn) Probe(ctx context.Context, id string) (*roomdv1.Progress, error) {
	ctx, err := c.authorize(ctx)
	if err != nil {
		return nil, err
	}
	return clusterpb.NewLinkServiceClient(c.conn).Probe(ctx, &clusterpb.ProbeRequest{RoomId: id})
}

func (c *grpcConn) Try(ctx context.Context, req *clusterpb.TryRequest) (*clusterpb.TryResponse, error) {
	ctx, err := c.authorize(ctx)
	if err != nil {
		return nil, err
	}
	return clusterpb.NewLinkServiceClient(c.conn).Try(ctx, req)
}

func (c *grpcConn) Close() { _ = c.conn.Close() }

func (c *grpcConn) authorize(ctx context.Context) (context.Context, error) {
	// The hour allows for clocks that differ between machines.
	token, err := c.key.Sign(auth.Claims{Scope: auth.Link, Expires: time.Now().Add(time.Hour)})
	return metadata.AppendToOutgoingContext(auth.WithToken(ctx, token), IncarnationHeader, c.incarnation), err
}

func (c *grpcConn) explain(err error) error {
	if c.refused.Load() || status.Code(err) == codes.NotFound {
		return ErrRefused
	}
	return err
}

func isRefusal(err error) bool {
	const windowsRefused = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefused) || errors.Is(err, fs.ErrNotExist)
}
