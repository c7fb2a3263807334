package router

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var (
	backends  = []auth.Scope{auth.Operator, auth.Backend}
	deployers = []auth.Scope{auth.Operator, auth.Deploy}
	everyone  = []auth.Scope{auth.Operator, auth.Backend, auth.Player}
)

// scopes says who may make each call. One that is not listed is for operators.
var scopes = map[string][]auth.Scope{
	roomdv1.PlayService_Play_FullMethodName:            {auth.Player},
	roomdv1.BindingService_Bind_FullMethodName:         {auth.Player, auth.Authority},
	roomdv1.RoomService_CreateRoom_FullMethodName:      everyone,
	roomdv1.RoomService_GetRoom_FullMethodName:         everyone,
	roomdv1.RoomService_ListRooms_FullMethodName:       everyone,
	roomdv1.RoomService_WatchRoom_FullMethodName:       everyone,
	roomdv1.RoomService_WatchRooms_FullMethodName:      everyone,
	roomdv1.RoomService_ListActorRooms_FullMethodName:  everyone,
	roomdv1.RoomService_CloseRoom_FullMethodName:       backends,
	roomdv1.RoomService_SendCommand_FullMethodName:     backends,
	roomdv1.EventService_WatchEvents_FullMethodName:    backends,
	roomdv1.RoomService_GetSnapshot_FullMethodName:     backends,
	roomdv1.OperatorService_CreateToken_FullMethodName: backends,
	roomdv1.OperatorService_UploadBuild_FullMethodName: deployers,
	roomdv1.OperatorService_Deploy_FullMethodName:      deployers,
	roomdv1.OperatorService_ListBuilds_FullMethodName:  deployers,
	roomdv1.OperatorService_RemoveGame_FullMethodName:  deployers,
}

type claimsKey struct{}

// caller returns the claims of the token that authorized the call.
func caller(ctx context.Context) auth.Claims {
	claims, _ := ctx.Value(claimsKey{}).(auth.Claims)
	return claims
}

// tokenless reports whether a method needs no token: health, reflection, or a guest's sign-in.
func tokenless(method string) bool {
	return strings.HasPrefix(method, "/grpc.") || method == roomdv1.GuestService_SignInGuest_FullMethodName
}

// authorize checks a call's token.
func (r *Router) authorize(ctx context.Context, method string) (context.Context, error) {
	if from, overGRPC := peer.FromContext(ctx); overGRPC {
		if tokenless(method) {
			r.preAuth.Renew(from.Addr)
		}
		ctx = r.preAuth.Context(ctx, from.Addr)
		ctx = r.perAddress.from(ctx, from.Addr.String(), metadata.ValueFromIncomingContext(ctx, "x-forwarded-for"))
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
	if claims.Guest && !r.cfg.Guests {
		return nil, errNoGuests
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
	keepConnection(ctx, claims)
	return context.WithValue(ctx, claimsKey{}, claims), nil
}

// keepConnection exempts a connection from the limits on those with no token. Anyone can get a guest's
// token, so it keeps a connection only for a while, or while that has a stream, which counts against its address.
func keepConnection(ctx context.Context, who auth.Claims) {
	if who.Guest {
		secure.Extend(ctx, 0)
	} else {
		secure.MarkAuthenticated(ctx)
	}
}

// openStream counts a stream against its address, and keeps a guest's connection, until done is called.
func (r *Router) openStream(ctx context.Context) (done func(), _ error) {
	release, err := r.perAddress.openStream(ctx)
	if err != nil || !caller(ctx).Guest {
		return release, err
	}
	letGo := secure.Hold(ctx)
	return func() {
		letGo()
		release()
	}, nil
}

// authorizeUnary is for calls over HTTP. Those over gRPC pass through authorizingRegistrar.
func (r *Router) authorizeUnary(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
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

func (r *Router) authorizeStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, done, err := r.admitStream(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	defer done()
	return handle(service, authorizedStream{stream, ctx, limitedReceiver(ctx, info.FullMethod, stream.RecvMsg)})
}

// admitStream authorizes a stream, and counts it against its actor and its address until done is called.
func (r *Router) admitStream(ctx context.Context, method string) (_ context.Context, done func(), err error) {
	if ctx, err = r.authorize(ctx, method); err != nil {
		return nil, nil, err
	}
	uncount, err := r.quotas.stream(caller(ctx))
	if err != nil {
		return nil, nil, err
	}
	release, err := r.openStream(ctx)
	if err != nil {
		uncount()
		return nil, nil, err
	}
	return ctx, func() {
		release()
		uncount()
	}, nil
}

type authorizedStream struct {
	grpc.ServerStream
	ctx     context.Context
	receive func(any) error
}

func (s authorizedStream) Context() context.Context { return s.ctx }

func (s authorizedStream) RecvMsg(m any) error { return s.receive(m) }

// authorizingRegistrar registers services whose unary calls are authorized before their
// request is read. An interceptor would run only after that.
type authorizingRegistrar struct {
	*Router
	server *grpc.Server
}

func (g authorizingRegistrar) RegisterService(desc *grpc.ServiceDesc, service any) {
	own := *desc
	own.Methods = slices.Clone(desc.Methods)
	for i, m := range desc.Methods {
		method := "/" + desc.ServiceName + "/" + m.MethodName
		own.Methods[i].Handler = func(service any, ctx context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			ctx, err := g.authorize(ctx, method)
			if err != nil {
				return nil, err
			}
			return m.Handler(service, ctx, limitedReceiver(ctx, method, read), nil)
		}
	}
	g.server.RegisterService(&own, service)
}
