package router

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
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

// Register offers the API's services. Each call needs a context from Admit.
func (r *Router) Register(server grpc.ServiceRegistrar) {
	roomdv1.RegisterRoomServiceServer(server, roomService{Router: r})
	roomdv1.RegisterGuestServiceServer(server, guestService{Router: r})
	roomdv1.RegisterPlayServiceServer(server, playService{Router: r})
	roomdv1.RegisterBindingServiceServer(server, bindingService{Router: r})
	roomdv1.RegisterEventServiceServer(server, eventService{Router: r})
	roomdv1.RegisterBackupServiceServer(server, backupService{Router: r})
	roomdv1.RegisterOperatorServiceServer(server, operatorService{Router: r})
	roomdv1.RegisterWebhookServiceServer(server, webhookService{Router: r})
	roomdv1.RegisterBackendServiceServer(server, backendService{Router: r})
	roomdv1.RegisterStreamServiceServer(server, streamService{Router: r})
}

// serve runs the gRPC API until ctx ends.
func (r *Router) serve(ctx context.Context) error {
	server := grpc.NewServer(
		grpc.Creds(newGRPCOnly(r.cfg.TLS.Server("h2"))),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: probeAfter, Timeout: probeTimeout, MaxConnectionIdle: idleTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(clientWindow),
		grpc.StaticConnWindowSize(4*clientWindow),
		grpc.ForceServerCodecV2(strictCodec{encoding.GetCodecV2("proto")}),
		grpc.MaxConcurrentStreams(limits.Streams),
		grpc.MaxRecvMsgSize(limits.BindRequest),
		grpc.MaxHeaderListSize(limits.Headers),
		grpc.StreamInterceptor(r.authorizeStream),
	)
	r.preAuth = secure.NewPreAuthListener(r.cfg.Listener, r.PendingShare(), r.cfg.Log)
	r.Register(authorizingRegistrar{r, server})
	healthServer := health.NewServer()
	for name := range server.GetServiceInfo() {
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(authorizingRegistrar{r, server}, healthServer)
	reflection.Register(server)

	served := make(chan error, 1)
	go func() { served <- server.Serve(r.preAuth) }()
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
