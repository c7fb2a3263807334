package link

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// errRefused means that the incarnation no longer listens at its address.
var errRefused = errors.New("the host refused the connection")

// Stream is one link, from when it is dialled until it breaks.
type Stream struct {
	// Host is the incarnation at the other end.
	Host *clusterpb.HostRef

	key    auth.Key
	client clusterpb.LinkServiceClient
	queue  *Queue[upstream]
	cut    context.CancelCauseFunc
	heard  atomic.Int64 // in Unix nanoseconds
}

type upstream struct {
	order *clusterpb.Order
	frame *clusterpb.ConnFrame
}

// HeardAt is when the host last sent anything.
func (s *Stream) HeardAt() time.Time { return time.Unix(0, s.heard.Load()) }

// Order sends an order to the host.
func (s *Stream) Order(order *clusterpb.Order) { s.push(upstream{order: order}, 0) }

// Send passes on something that happened on a player's connection. Size is roughly its bytes.
func (s *Stream) Send(frame *clusterpb.ConnFrame, size int) { s.push(upstream{frame: frame}, size) }

func (s *Stream) push(item upstream, size int) {
	if !s.queue.Push(item, size) {
		s.cut(ErrOverflow)
	}
}

// Probe asks the host how far a room has come.
func (s *Stream) Probe(ctx context.Context, id string) (*roomdv1.Progress, error) {
	ctx, err := s.authorize(ctx)
	if err != nil {
		return nil, err
	}
	return s.client.Probe(ctx, &clusterpb.ProbeRequest{RoomId: id})
}

func (s *Stream) authorize(ctx context.Context) (context.Context, error) {
	// The hour allows for clocks that differ between machines.
	token, err := s.key.Sign(auth.Claims{Scope: auth.Link, Expires: time.Now().Add(time.Hour)})
	return metadata.AppendToOutgoingContext(auth.WithToken(ctx, token), IncarnationHeader, s.Host.GetIncarnation()), err
}

// run dials the host and carries the link until it breaks, and says why it did.
func (s *Stream) run(ctx context.Context, address string, received func(*clusterpb.HostBatch)) error {
	ctx, s.cut = context.WithCancelCause(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer s.cut(nil)

	var refused atomic.Bool
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			refused.Store(isRefusal(err))
			return conn, err
		}),
		grpc.WithStaticStreamWindowSize(Window),
		grpc.WithStaticConnWindowSize(Window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
	)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	s.client = clusterpb.NewLinkServiceClient(conn)

	var pulse Pulse
	wg.Go(func() { s.cut(pulse.Watch(ctx, HostSilence)) })
	err = s.carry(ctx, &wg, func(batch *clusterpb.HostBatch) {
		pulse.Heard()
		s.heard.Store(time.Now().UnixNano())
		received(batch)
	})
	switch {
	case refused.Load() || status.Code(err) == codes.NotFound:
		return errRefused
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

func (s *Stream) carry(ctx context.Context, wg *sync.WaitGroup, received func(*clusterpb.HostBatch)) error {
	callCtx, err := s.authorize(ctx)
	if err != nil {
		return err
	}
	stream, err := s.client.Link(callCtx)
	if err != nil {
		return err
	}
	wg.Go(func() {
		// Recv gives the cause of a failed Send.
		_ = Pump(ctx, s.queue, func(items []upstream, _ bool) error {
			batch := new(clusterpb.RouterBatch)
			for _, item := range items {
				if item.order != nil {
					batch.Orders = append(batch.Orders, item.order)
				} else {
					batch.Frames = append(batch.Frames, item.frame)
				}
			}
			return stream.Send(batch)
		})
	})
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		received(batch)
	}
}

func isRefusal(err error) bool {
	const windowsRefused = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsRefused)
}
