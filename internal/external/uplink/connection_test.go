package uplink

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/memnet"
)

type router struct {
	roomdv1.UnimplementedBindingServiceServer
}

func (router) Bind(stream roomdv1.BindingService_BindServer) error {
	err := stream.Send(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Attached{Attached: &roomdv1.Attached{}}})
	for err == nil && task.Sleep(stream.Context(), heartbeat.Interval) {
		err = stream.Send(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
	}
	return err
}

func TestAnAuthorityLeavesASilentRouterOnlyForOneThatAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		addrs    string
		silent   int
		attaches int
	}{
		"the next in the list":         {"a:1 b:1 c:1", 1, 2},
		"past another that is dead":    {"a:1 b:1 c:1", 2, 2},
		"another address of its name":  {"all:1", 2, 2},
		"not if its own network fails": {"a:1 b:1 c:1", 3, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var network memnet.Network
				for _, name := range []string{"a", "b", "c"} {
					network = append(network, memnet.Serve(t, name, func(s *grpc.Server) { roomdv1.RegisterBindingServiceServer(s, router{}) }))
				}
				u := New[int](Config{Addrs: strings.Fields(test.addrs), Attach: &roomdv1.Attach{}, Token: func(context.Context) (string, error) { return "t", nil }})
				for i := range u.dialers {
					u.dialers[i].Network = network
				}
				ctx, stop := context.WithCancel(t.Context())
				attaches := make(chan struct{}, 100)
				var running sync.WaitGroup
				running.Go(func() { _ = u.Run(ctx, func(*roomdv1.BindResponse) { attaches <- struct{}{} }) })
				defer running.Wait()
				defer stop()
				time.Sleep(1100 * time.Millisecond)
				for _, m := range network[:test.silent] {
					m.Silence(1500 * time.Millisecond)
				}
				for _, wait := range []time.Duration{1300 * time.Millisecond, 10 * time.Second} {
					if time.Sleep(wait); len(attaches) != test.attaches || !u.Attached() {
						t.Fatalf("after %s more, it has attached %d times, want %d", wait, len(attaches), test.attaches)
					}
				}
			})
		})
	}
}
