package router

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// A client that is quiet for probeAfter is pinged, and dropped if it stays
	// so for probeTimeout more. Its grace window starts then.
	probeAfter   = 2 * time.Second
	probeTimeout = 3 * time.Second
	// clientWindow is gRPC's flow-control window. Fixing it also stops gRPC's bandwidth pings.
	clientWindow = 256 << 10
	// stopTimeout is how long calls get to end at shutdown.
	stopTimeout = time.Second
)

var errStopping = apierr.New(apierr.Unavailable, "the router is shutting down: use another")

var (
	backends = []auth.Scope{auth.Operator, auth.Backend}
	everyone = []auth.Scope{auth.Operator, auth.Backend, auth.Player}
)

// scopes says who may make each call. One that is not listed is for operators.
var scopes = map[string][]auth.Scope{
	roomdv1.PlayService_Play_FullMethodName:            {auth.Player},
	roomdv1.BindingService_Bind_FullMethodName:         {auth.Player, auth.Authority},
	roomdv1.RoomService_CreateRoom_FullMethodName:      everyone,
	roomdv1.RoomService_GetRoom_FullMethodName:         everyone,
	roomdv1.RoomService_ListRooms_FullMethodName:       everyone,
	roomdv1.RoomService_WatchRoom_FullMethodName:       everyone,
	roomdv1.RoomService_ListActorRooms_FullMethodName:  everyone,
	roomdv1.RoomService_CloseRoom_FullMethodName:       backends,
	roomdv1.RoomService_SendCommand_FullMethodName:     backends,
	roomdv1.EventService_WatchEvents_FullMethodName:    backends,
	roomdv1.RoomService_GetSnapshot_FullMethodName:     backends,
	roomdv1.OperatorService_CreateToken_FullMethodName: backends,
}

// Register offers the API's services. Each call needs a context from Admit.
func (r *Router) Register(server grpc.ServiceRegistrar) {
	roomdv1.RegisterRoomServiceServer(server, roomService{Router: r})
	roomdv1.RegisterPlayServiceServer(server, playService{Router: r})
	roomdv1.RegisterBindingServiceServer(server, bindingService{Router: r})
	roomdv1.RegisterEventServiceServer(server, eventService{Router: r})
	roomdv1.RegisterOperatorServiceServer(server, operatorService{Router: r})
}

// serve runs the gRPC API until ctx ends.
func (r *Router) serve(ctx context.Context) error {
	server := grpc.NewServer(
		grpc.Creds(secure.Transport(r.cfg.TLS.Server("h2"))),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: probeAfter, Timeout: probeTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(clientWindow),
		grpc.StaticConnWindowSize(4*clientWindow),
		grpc.ForceServerCodecV2(strictCodec{encoding.GetCodecV2("proto")}),
		grpc.MaxConcurrentStreams(limits.Streams),
		grpc.MaxRecvMsgSize(limits.BindRequest),
		grpc.UnaryInterceptor(r.guardCall),
		grpc.StreamInterceptor(r.guardStream),
	)
	r.Register(server)
	healthServer := health.NewServer()
	for name := range server.GetServiceInfo() {
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() { served <- server.Serve(r.cfg.Listener) }()
	r.serving.Store(true)
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	r.unready.Store(true)
	healthServer.Shutdown()
	time.Sleep(r.cfg.StopDelay)
	r.Stop()
	deadline := time.Now().Add(stopTimeout)
	force := time.AfterFunc(stopTimeout, server.Stop)
	defer force.Stop()
	server.GracefulStop()
	<-served
	r.awaitRequests(deadline)
	return nil
}

type claimsKey struct{}

// caller is the holder of the token with which the call was let in.
func caller(ctx context.Context) auth.Claims {
	claims, _ := ctx.Value(claimsKey{}).(auth.Claims)
	return claims
}

// authorize checks a call's token. Health checks and reflection need none.
func (r *Router) authorize(ctx context.Context, method string) (context.Context, error) {
	if strings.HasPrefix(method, "/grpc.") {
		return ctx, nil
	}
	return r.Admit(ctx, auth.Bearer(ctx), method)
}

// Admit checks that a token may call a method, and returns the context for that call.
func (r *Router) Admit(ctx context.Context, token, method string) (context.Context, error) {
	claims, err := auth.Verify(ctx, r.cfg.Key, r.cfg.Issuer, token)
	if err != nil {
		return nil, err
	}
	allowed, listed := scopes[method]
	if !listed {
		allowed = []auth.Scope{auth.Operator}
	}
	if !slices.Contains(allowed, claims.Scope) {
		name := method[strings.LastIndex(method, "/")+1:]
		return nil, apierr.New(apierr.Forbidden, "%s needs a token of scope %s, and this one's is %s", name, allowed[len(allowed)-1], claims.Scope)
	}
	return context.WithValue(ctx, claimsKey{}, claims), nil
}

func (r *Router) guardCall(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, err := r.authorize(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	if m, ok := req.(proto.Message); ok {
		if err := limits.CheckSize("the request", proto.Size(m), limits.Request); err != nil {
			return nil, invalid(err)
		}
	}
	return handle(ctx, req)
}

func (r *Router) guardStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, err := r.authorize(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	return handle(service, authorizedStream{stream, ctx})
}

type authorizedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s authorizedStream) Context() context.Context { return s.ctx }

func invalid(err error) error { return apierr.New(apierr.Invalid, "%v", err) }

func unavailable(err error) error { return apierr.New(apierr.Unavailable, "%v", err) }
