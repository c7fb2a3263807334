package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// begin makes a test parallel, and bounds all of its calls.
func begin(t *testing.T) context.Context {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*cluster.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// declare applies a new type of the probe game, with seats for two players and a spectator.
func declare(t *testing.T, c *cluster.Cluster, options ...probe.Option) string {
	t.Helper()
	return probe.Declare(t, c.API, append([]probe.Option{probe.Capacity(2, 1), probe.TickRate(0)}, options...)...)
}

func operator(t *testing.T) *client.Client {
	t.Helper()
	return probe.Dial(t, shared.AdminToken, shared.Addrs()...)
}

func player(t *testing.T, actor string) *client.Client {
	t.Helper()
	return probe.DialAs(t, shared, actor)
}

// sendHello opens a play stream, and returns nil once it gets a frame.
func sendHello(ctx context.Context, conn *grpc.ClientConn, hello *roomdv1.Hello) error {
	stream, err := roomdv1.NewPlayServiceClient(conn).Play(ctx)
	if err != nil {
		return err
	}
	_ = stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: hello}}) // Recv has the cause
	_, err = stream.Recv()
	return err
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// errorContains checks that there is an error, and that it holds each of the words.
func errorContains(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want one that says %q", words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not say %q: %v", word, err)
		}
	}
}

// refused checks an error of the SDK.
func refused(t *testing.T, err error, want *client.Error, words ...string) {
	t.Helper()
	if got, ok := errors.AsType[*client.Error](err); !ok || got.Code != want.Code || got.Retryable != want.Retryable {
		t.Errorf("got %#v, want code %s, retryable %t", err, want.Code, want.Retryable)
		return
	}
	errorContains(t, err, words...)
}

// refusedCall checks the error of a bare gRPC call.
func refusedCall(t *testing.T, call string, err error, want apierr.Code, words ...string) {
	t.Helper()
	if !apierr.Is(err, want) {
		t.Errorf("%s: got %v, want %s", call, err, want)
		return
	}
	errorContains(t, err, words...)
}

func ids(rooms []client.Room) (list []string) {
	for _, room := range rooms {
		list = append(list, room.ID)
	}
	return sorted(list...)
}

func sorted(items ...string) []string { return slices.Sorted(slices.Values(items)) }

func awaitActorRooms(ctx context.Context, t *testing.T, c *client.Client, actor string, want ...string) {
	t.Helper()
	cluster.Await(t, func() error {
		rooms, err := c.ActorRooms(ctx, actor)
		if err == nil && !slices.Equal(ids(rooms), sorted(want...)) {
			err = fmt.Errorf("%q is in %v, want %v", actor, ids(rooms), want)
		}
		return err
	})
}
