package main

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
)

// callTimeout bounds one of the run's own calls to one router.
const callTimeout = 2 * time.Second

// dial connects the run to the routers, past the network. The caller hangs up, even after an error.
func (r *run) dial() (hangUp func(), err error) {
	hangUp = func() {
		for _, conn := range r.routers {
			_ = conn.Close()
		}
		if r.backend != nil {
			r.backend.Close()
		}
	}
	redial := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, MaxDelay: 300 * time.Millisecond}
	secured := insecure.NewCredentials()
	if r.tls != nil {
		secured = credentials.NewTLS(r.tls)
	}
	for _, addr := range r.addrsOf(routerNode) {
		conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithNoProxy(), grpc.WithTransportCredentials(secured),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: callTimeout}))
		if err != nil {
			return hangUp, err
		}
		r.routers = append(r.routers, conn)
	}
	r.backend, err = client.Dial(client.Options{Addrs: r.addrsOf(routerNode), Token: r.token(auth.Backend, "chaos"), TLS: r.tls})
	return hangUp, err
}

// callOperator makes an operator's call through each router, until one succeeds.
func (r *run) callOperator(ctx context.Context, call func(context.Context, roomdv1.OperatorServiceClient) error) error {
	return r.callOperatorWithin(ctx, callTimeout, call)
}

func (r *run) callOperatorWithin(ctx context.Context, timeout time.Duration, call func(context.Context, roomdv1.OperatorServiceClient) error) error {
	return r.callOperatorConn(ctx, timeout, func(ctx context.Context, conn *grpc.ClientConn) error {
		return call(ctx, roomdv1.NewOperatorServiceClient(conn))
	})
}

func (r *run) callOperatorConn(ctx context.Context, timeout time.Duration, call func(context.Context, *grpc.ClientConn) error) (err error) {
	for _, conn := range r.routers {
		ctx, cancel := context.WithTimeout(auth.WithToken(ctx, r.token(auth.Operator, "chaos")), timeout)
		err = call(ctx, conn)
		cancel()
		if err == nil {
			break
		}
	}
	return err
}

// operatorDeadline is the deadline of the run's drains.
const operatorDeadline = 2 * time.Second

func (r *run) drain(name string) error {
	return r.callOperator(r.life, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
		_, err := operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: name, Deadline: durationpb.New(operatorDeadline)})
		return err
	})
}

// undrain withdraws an operator's drain. One that the cluster began, it must end by itself.
func (r *run) undrain(ctx context.Context, name string) error {
	return r.callOperator(ctx, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
		got, err := operator.GetDrain(ctx, &roomdv1.GetDrainRequest{Name: name})
		if got.GetDrain().GetReason() == "drain" {
			_, err = operator.UndrainHost(ctx, &roomdv1.UndrainHostRequest{Name: name})
		}
		return err
	})
}
