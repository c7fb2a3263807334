package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// limitedReceiver reads through methods that grpc-go does not promise to keep. Should a
// release rename them, it would fall back to gRPC's reading, with no limit of its own.
func TestLimitedReceiverReadsGRPCsOwnStream(t *testing.T) {
	const method = roomdv1.PlayService_Play_FullMethodName
	type reading struct {
		sizes []int
		err   error
	}
	readings := make(chan reading, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		read := limitedReceiver(stream.Context(), method, func(any) error { return errors.New("gRPC's stream is no longer a wire") })
		var got reading
		for req := new(roomdv1.PlayRequest); got.err == nil; {
			if got.err = read(req); got.err == nil {
				got.sizes = append(got.sizes, len(req.GetInput().GetBody()))
			}
		}
		readings <- got
		return nil
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	// 200 KiB is past the first flow-control window, which the reads must reopen.
	const fitting = "[0 1 204800 204800 2]"
	for last, want := range map[int]string{0: io.EOF.Error(), limits.Request: fmt.Sprint("the limit is ", limits.Request)} {
		ctx, cancel := context.WithCancel(t.Context())
		stream, err := roomdv1.NewPlayServiceClient(conn).Play(ctx)
		if err != nil {
			t.Fatal(err)
		}
		sizes := []int{0, 1, 200 << 10, 200 << 10, 2}
		if last > 0 {
			sizes = append(sizes, last)
		}
		for _, size := range sizes {
			_ = stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Input{Input: &roomdv1.Input{Body: make([]byte, size)}}}) // the reading has the cause
		}
		_ = stream.CloseSend()
		if got := <-readings; fmt.Sprint(got.sizes) != fitting || !strings.Contains(got.err.Error(), want) {
			t.Errorf("read %v, then %q; want %s, then %q", got.sizes, got.err, fitting, want)
		}
		cancel()
	}
}
