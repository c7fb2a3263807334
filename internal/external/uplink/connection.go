package uplink

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// beat is the time between heartbeats. Silence is counted in beats, so that
	// a pause of this process is not held against a router.
	beat    = 250 * time.Millisecond
	silence = 2 * time.Second
	// Once every router has been tried, the pause between tries doubles from firstPause to longestPause.
	firstPause   = 25 * time.Millisecond
	longestPause = 400 * time.Millisecond
	// window is fixed, which turns off gRPC's bandwidth pings.
	window = 4 << 20
)

// connection is one Bind stream.
type connection struct {
	end      context.CancelCauseFunc
	sendable chan struct{}
	quiet    atomic.Int32 // beats since the last frame

	// The uplink's lock guards these.
	queue    []*roomdv1.BindRequest
	queued   int
	attached bool
}

// Run keeps the authority attached, and calls handle with each frame but
// heartbeats, one at a time; handle must not block. When a connection breaks,
// handle gets an Interrupted for each held room.
//
// When ctx ends, Run sends what is queued, says Goodbye and returns nil. It
// returns an error if the cluster refuses the authority for good.
func (u *Uplink) Run(ctx context.Context, handle func(*roomdv1.BindResponse)) error {
	if len(u.cfg.Addrs) == 0 {
		return errors.New("attach to the cluster: no router address is given")
	}
	failures, renewed, logged := 0, false, map[string]string{}
	for at := 0; ctx.Err() == nil; at++ {
		addr, opened := u.cfg.Addrs[at%len(u.cfg.Addrs)], time.Now()
		attached, err := u.connect(ctx, addr, handle)
		if ctx.Err() != nil {
			break
		}
		if renewed = renewed && !attached; apierr.Is(err, apierr.TokenExpired) && !renewed && u.cfg.Expired != nil && u.cfg.Expired() {
			renewed = true
			continue
		}
		if final(err) {
			return fmt.Errorf("attach through %s: %w", addr, apierr.From(err))
		}
		if failures++; attached && time.Since(opened) >= beat {
			failures = 0
			clear(logged)
		}
		if wrong := apierr.Misdialled(err); wrong != nil {
			err = wrong
		}
		if cause := status.Convert(err).Message(); cause != logged[addr] {
			logged[addr] = cause
			u.cfg.Log.Warn("not attached; trying again", "router", addr, "error", cause)
		}
		if extra := failures - len(u.cfg.Addrs); extra >= 0 {
			select {
			case <-time.After(min(firstPause<<min(extra, 10), longestPause)):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// final tells a refusal that will not change from a failure of the transport.
func final(err error) bool {
	s := status.Convert(err)
	return s.Code() == codes.Unimplemented || len(s.Details()) > 0 && !apierr.From(err).Detail.GetRetryable()
}

// connect runs one connection, and returns why it ended.
func (u *Uplink) connect(life context.Context, addr string, handle func(*roomdv1.BindResponse)) (attached bool, err error) {
	token, err := u.cfg.Token(life)
	if err != nil {
		return false, err
	}
	cc, err := u.dial(addr)
	if err != nil {
		return false, apierr.New(apierr.Invalid, "%v", err)
	}
	defer cc.Close()

	var helpers sync.WaitGroup
	defer helpers.Wait()
	// The stream outlives life by its Goodbye.
	ctx, end := context.WithCancelCause(metadata.NewOutgoingContext(context.WithoutCancel(life), metadata.Pairs("authorization", "Bearer "+token)))
	defer end(nil)
	c := &connection{end: end, sendable: make(chan struct{}, 1)}
	helpers.Go(func() { c.watch(ctx, life) })

	stopDialling := context.AfterFunc(life, func() { end(nil) })
	stream, err := roomdv1.NewBindingServiceClient(cc).Bind(ctx)
	if stopDialling(); err == nil {
		u.open(c)
		helpers.Go(func() { u.write(ctx, life, c, stream) })
		attached, err = u.read(c, addr, stream, handle)
		for _, frame := range u.close() {
			handle(frame)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return attached, err
}

func (u *Uplink) dial(addr string) (*grpc.ClientConn, error) {
	creds := insecure.NewCredentials()
	if u.cfg.TLS != nil {
		creds = credentials.NewTLS(u.cfg.TLS)
	}
	return grpc.NewClient("passthrough:///"+addr,
		grpc.WithTransportCredentials(creds),
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Response)),
	)
}

// watch ends a connection whose router is silent, or slow to take the Goodbye.
func (c *connection) watch(ctx, life context.Context) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for leaving := time.Duration(0); leaving < silence && time.Duration(c.quiet.Load())*beat <= silence; c.quiet.Add(1) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if life.Err() != nil {
			leaving += beat
		}
	}
	c.end(apierr.New(apierr.Unavailable, "no frame came for %s", silence))
}

func (u *Uplink) read(c *connection, addr string, stream roomdv1.BindingService_BindClient, handle func(*roomdv1.BindResponse)) (attached bool, _ error) {
	for {
		frame, err := stream.Recv()
		if err != nil {
			return attached, err
		}
		if c.quiet.Store(0); frame.GetHeartbeat() != nil {
			continue
		}
		if frame.GetAttached() != nil {
			attached = true
			u.cfg.Log.Info("attached", "router", addr)
		}
		next := u.note(frame)
		if handle(frame); next != nil {
			handle(next)
		}
	}
}

// write sends frames until the stream fails or life ends. The reader learns the cause.
func (u *Uplink) write(ctx, life context.Context, c *connection, stream roomdv1.BindingService_BindClient) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for leaving := false; !leaving; {
		var last *roomdv1.BindRequest
		select {
		case <-c.sendable:
		case <-ticker.C:
			last = &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}}
		case <-life.Done():
			last, leaving = &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Goodbye{Goodbye: &roomdv1.Goodbye{}}}, true
		case <-ctx.Done():
			return
		}
		u.mu.Lock()
		batch := c.queue
		c.queue, c.queued = nil, 0
		u.mu.Unlock()
		if last != nil {
			batch = append(batch, last)
		}
		for _, req := range batch {
			if stream.Send(req) != nil {
				return
			}
		}
	}
}
