package router

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// transportStream is the reading side of gRPC's own stream. gRPC has one size limit for a
// whole server, which would let any caller send what only an authority may, so
// the router reads each message's length itself.
type transportStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// limitedReceiver returns a function that reads a call's messages. It refuses one that is
// too large for the method before reading it. Standard is gRPC's own function, the fallback.
func limitedReceiver(ctx context.Context, method string, standard func(any) error) func(any) error {
	stream, ok := grpc.ServerTransportStreamFromContext(ctx).(transportStream)
	if !ok {
		return standard
	}
	limit, kibPerSecond := limits.Request, limits.FramesPerSecond
	if tokenless(method) {
		limit = limits.TokenlessRequest
	} else if method == roomdv1.OperatorService_UploadBuild_FullMethodName || method == roomdv1.BackupService_Restore_FullMethodName {
		kibPerSecond = limits.BindFramesPerSecond
	} else if method == roomdv1.BindingService_Bind_FullMethodName {
		if limit, kibPerSecond = limits.BindRequest, limits.BindFramesPerSecond; caller(ctx).Scope == auth.Player {
			kibPerSecond = limits.MasterFramesPerSecond
		}
	}
	// Handlers count only what they decode, and a frame may be padded with unknown fields.
	limiter := rate.NewLimiter(rate.Limit(kibPerSecond), kibPerSecond)
	var header [5]byte // whether it is compressed, and its length
	return func(m any) error {
		if err := stream.ReadMessageHeader(header[:]); errors.Is(err, io.EOF) {
			return io.EOF
		} else if err != nil {
			return apierr.ErrGone
		}
		size := binary.BigEndian.Uint32(header[1:])
		switch {
		case header[0] != 0:
			return apierr.New(apierr.Invalid, "the request is compressed: send it plain")
		case size > uint32(limit):
			return apierr.New(apierr.Invalid, "the request is %d bytes: the limit is %d", size, limit)
		}
		if size >= 1<<10 {
			if err := throttle(ctx, limiter, int(size)); err != nil {
				return err
			}
		}
		data, err := stream.Read(int(size))
		if err != nil {
			return apierr.ErrGone
		}
		defer data.Free()
		if err := (strictCodec{}).Unmarshal(data, m); err != nil {
			return apierr.New(apierr.Invalid, "the request does not decode: %v", err)
		}
		return nil
	}
}
