package cluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// API calls a cluster through any router that answers. Calls carry an
// operator's token, unless their context has one from auth.WithToken.
type API struct {
	Key        auth.Key
	AdminToken string
	Operator   roomdv1.OperatorServiceClient
	Rooms      roomdv1.RoomServiceClient
	Conn       *grpc.ClientConn

	routers *manual.Resolver
}

func newAPI(key auth.Key, config *tls.Config) (*API, error) {
	a := &API{Key: key, routers: manual.NewBuilderWithScheme("cluster")}
	var err error
	if a.AdminToken, err = a.Token(auth.Claims{Scope: auth.Operator, Subject: "test"}); err != nil {
		return nil, err
	}
	a.routers.InitialState(resolver.State{})
	redial := backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, MaxDelay: 200 * time.Millisecond}
	a.Conn, err = grpc.NewClient("cluster:///routers",
		grpc.WithResolvers(a.routers),
		grpc.WithNoProxy(),
		withPings(),
		grpc.WithTransportCredentials(secure.Transport(config)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 5 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(limits.Response)),
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			ctx, cancel := context.WithTimeout(a.authorize(ctx), Timeout)
			defer cancel()
			return invoke(ctx, method, req, reply, cc, opts...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, cc *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			return open(a.authorize(ctx), desc, cc, method, opts...)
		}),
	)
	if err != nil {
		return nil, err
	}
	a.Operator, a.Rooms = roomdv1.NewOperatorServiceClient(a.Conn), roomdv1.NewRoomServiceClient(a.Conn)
	return a, nil
}

func (a *API) authorize(ctx context.Context) context.Context {
	if md, _ := metadata.FromOutgoingContext(ctx); len(md.Get("authorization")) > 0 {
		return ctx
	}
	return auth.WithToken(ctx, a.AdminToken)
}

func (a *API) setRouters(addrs []string) {
	var state resolver.State
	for _, addr := range addrs {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: addr, ServerName: addr})
	}
	a.routers.UpdateState(state)
}

// Token signs a token, which lasts a day unless the claims say otherwise.
func (a *API) Token(claims auth.Claims) (string, error) {
	if claims.Expires.IsZero() {
		claims.Expires = time.Now().Add(24 * time.Hour)
	}
	return a.Key.Sign(claims)
}

// PlayerToken signs a token with which an actor may play and create every room type.
func (a *API) PlayerToken(actor string) (string, error) {
	return a.Token(auth.Claims{Scope: auth.Player, Subject: actor, Types: []string{"*"}, Create: true})
}

// Apply declares room types.
func (a *API) Apply(ctx context.Context, types ...*roomdv1.RoomType) error {
	_, err := a.Operator.ApplyRoomTypes(ctx, &roomdv1.ApplyRoomTypesRequest{Types: types})
	return err
}

// HostOf waits until a host lists the room, and returns that host.
func (a *API) HostOf(ctx context.Context, room string) (host *roomdv1.Host, err error) {
	err = Eventually(ctx, func() error {
		listed, err := a.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{})
		if err != nil {
			return err
		}
		for _, host = range listed.GetHosts() {
			if slices.Contains(host.GetRooms(), room) {
				return nil
			}
		}
		host = nil
		return fmt.Errorf("no host has room %s", room)
	})
	return host, err
}

// Listed is the operator API's entry for a host or a dedicated server, or nil if it has none of that name.
func (a *API) Listed(ctx context.Context, name string) (*roomdv1.Host, error) {
	listed, err := a.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{})
	for _, host := range listed.GetHosts() {
		if host.GetName() == name {
			return host, nil
		}
	}
	return nil, err
}

// Drain begins to drain a host or a dedicated server, and does not wait.
func (a *API) Drain(ctx context.Context, name string, deadline time.Duration) (*roomdv1.Drain, error) {
	resp, err := a.Operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: name, Deadline: durationpb.New(deadline)})
	return resp.GetDrain(), err
}

// DrainOf is the drain in force on a host, or nil.
func (a *API) DrainOf(ctx context.Context, name string) (*roomdv1.Drain, error) {
	resp, err := a.Operator.GetDrain(ctx, &roomdv1.GetDrainRequest{Name: name})
	return resp.GetDrain(), err
}

// Undrain ends an operator's drain.
func (a *API) Undrain(ctx context.Context, name string) error {
	_, err := a.Operator.UndrainHost(ctx, &roomdv1.UndrainHostRequest{Name: name})
	return err
}

// Snapshot is a room's stored state.
func (a *API) Snapshot(ctx context.Context, room string) (*roomdv1.Snapshot, error) {
	resp, err := a.Rooms.GetSnapshot(ctx, &roomdv1.GetSnapshotRequest{Id: room})
	return resp.GetSnapshot(), err
}
