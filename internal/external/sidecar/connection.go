package sidecar

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	beat    = 250 * time.Millisecond
	silence = 2 * time.Second
	// backlog is how many bytes may wait for the server. Past it, the connection is ended.
	backlog = 64 << 20
)

var errGoodbye = errors.New("the server said goodbye")

// transport is a gRPC stream or a WebSocket.
type transport interface {
	Send(*roomdv1.BindResponse) error
	Recv() (*roomdv1.BindRequest, error)
}

// connection is one connection from the server.
type connection struct {
	end context.CancelCauseFunc

	// The relay's lock guards these.
	introduced bool // it has sent its Attach
	live       bool // a router has answered since, so no frame either way can follow a gap

	sendable chan struct{}
	mu       sync.Mutex
	queue    []*roomdv1.BindResponse
	queued   int
}

// serve runs a connection, and returns why it ended, or nil after a Goodbye.
func (r *relay) serve(ctx context.Context, t transport) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	c := &connection{end: end, sendable: make(chan struct{}, 1)}
	var pulse link.Pulse
	// Send and Recv end only when the caller returns, so this cannot wait for them.
	go func() { end(c.speak(ctx, t)) }()
	go func() { end(r.hear(c, t, &pulse)) }()
	if pulse.Watch(ctx, silence) != nil {
		end(apierr.New(apierr.Unavailable, "no frame came from the server for %s", silence))
	}
	cause := context.Cause(ctx)
	if r.disconnect(c, cause); errors.Is(cause, errGoodbye) {
		return nil
	}
	return cause
}

func (r *relay) hear(c *connection, t transport, pulse *link.Pulse) error {
	for {
		req, err := t.Recv()
		pulse.Heard()
		if bad, ok := errors.AsType[*malformed](err); ok {
			r.mu.Lock()
			r.reject(c, bad)
			r.mu.Unlock()
			continue
		}
		if errors.Is(err, io.EOF) {
			return apierr.New(apierr.Unavailable, "the server closed the connection")
		}
		if err == nil {
			err = r.fromServer(c, req)
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) push(frame *roomdv1.BindResponse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queued += proto.Size(frame); c.queued > backlog {
		c.end(apierr.New(apierr.TooSlow, "more than %d bytes wait for the server to read them", backlog))
		return
	}
	c.queue = append(c.queue, frame)
	select {
	case c.sendable <- struct{}{}:
	default:
	}
}

func (c *connection) speak(ctx context.Context, t transport) error {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case <-c.sendable:
		case <-ticker.C:
			c.push(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
		case <-ctx.Done():
			return nil
		}
		c.mu.Lock()
		batch := c.queue
		c.queue, c.queued = nil, 0
		c.mu.Unlock()
		for _, frame := range batch {
			if err := t.Send(frame); err != nil {
				return err
			}
		}
	}
}
