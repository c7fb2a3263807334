package host

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type linkService struct {
	clusterpb.UnimplementedLinkServiceServer
	*Agent
}

func (a *Agent) newServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(secure.Transport(a.cfg.LinkTLS.Server("h2"))),
		grpc.StaticStreamWindowSize(link.Window),
		grpc.StaticConnWindowSize(link.Window),
		grpc.MaxRecvMsgSize(link.MaxMessage),
	)
	clusterpb.RegisterLinkServiceServer(server, linkService{Agent: a})
	return server
}

// authorize returns the incarnation that a router means to reach.
func (s linkService) authorize(ctx context.Context) (incarnation string, err error) {
	claims, err := s.cfg.Key.Verify(auth.Bearer(ctx))
	if err != nil {
		return "", err
	}
	if claims.Scope != auth.Link {
		return "", apierr.New(apierr.Forbidden, "only routers may call a host")
	}
	return strings.Join(metadata.ValueFromIncomingContext(ctx, link.IncarnationHeader), ""), nil
}

// authorizeHere also refuses a call that is meant for another incarnation.
func (s linkService) authorizeHere(ctx context.Context) error {
	incarnation, err := s.authorize(ctx)
	if err != nil {
		return err
	}
	return s.checkIncarnation(incarnation)
}

func (s linkService) Link(stream clusterpb.LinkService_LinkServer) error {
	incarnation, err := s.authorize(stream.Context())
	if err != nil {
		return err
	}
	return s.Serve(stream.Context(), incarnation, stream)
}

func (s linkService) Probe(ctx context.Context, req *clusterpb.ProbeRequest) (*roomdv1.Progress, error) {
	if err := s.authorizeHere(ctx); err != nil {
		return nil, err
	}
	r := s.runner(req.GetRoomId())
	if r == nil {
		return nil, apierr.New(apierr.NotFound, "room %s is not here", req.GetRoomId())
	}
	answer := make(chan *roomdv1.Progress, 1)
	r.do(func(room *rooms.Room, now time.Time) { answer <- room.Progress(now) })
	select {
	case progress := <-answer:
		return progress, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
