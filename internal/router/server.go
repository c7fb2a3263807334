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
	"google.golang.org/grpc/peer"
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
	// idleTimeout is how long a connection is kept with no call on it.
	idleTimeout = 5 * time.Minute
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
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: probeAfter, Timeout: probeTimeout, MaxConnectionIdle: idleTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(clientWindow),
		grpc.StaticConnWindowSize(4*clientWindow),
		grpc.ForceServerCodecV2(strictCodec{encoding.GetCodecV2("proto")}),
		grpc.MaxConcurrentStreams(limits.Streams),
		grpc.MaxRecvMsgSize(limits.BindRequest),
		grpc.MaxHeaderListSize(limits.Headers),
		grpc.StreamInterceptor(r.guardStream),
	)
	r.lobby = secure.NewLobby(r.cfg.Listener)
	r.Register(guarded{r, server})
	healthServer := health.NewServer()
	for name := range server.GetServiceInfo() {
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(guarded{r, server}, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() { served <- server.Serve(r.lobby) }()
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

// tokenless reports whether a method is one of health or reflection, which need no token.
func tokenless(method string) bool { return strings.HasPrefix(method, "/grpc.") }

// authorize checks a call's token.
func (r *Router) authorize(ctx context.Context, method string) (context.Context, error) {
	if from, overGRPC := peer.FromContext(ctx); overGRPC && tokenless(method) {
		r.lobby.Renew(from.Addr)
	} else if overGRPC {
		ctx = r.lobby.Context(ctx, from.Addr)
	}
	if tokenless(method) {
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
	if err := r.quotas.call(claims); err != nil {
		return nil, err
	}
	secure.Welcome(ctx)
	return context.WithValue(ctx, claimsKey{}, claims), nil
}

// guardCall is for calls over HTTP. Those over gRPC pass through guarded.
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
	done, err := r.quotas.stream(caller(ctx))
	if err != nil {
		return err
	}
	defer done()
	return handle(service, authorizedStream{stream, ctx, intake(ctx, info.FullMethod, stream.RecvMsg)})
}

type authorizedStream struct {
	grpc.ServerStream
	ctx     context.Context
	receive func(any) error
}

func (s authorizedStream) Context() context.Context { return s.ctx }

func (s authorizedStream) RecvMsg(m any) error { return s.receive(m) }

func invalid(err error) error { return apierr.New(apierr.Invalid, "%v", err) }

func unavailable(err error) error { return apierr.New(apierr.Unavailable, "%v", err) }
