package sidecar

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	silence = 2 * time.Second
	// backlog is how many bytes may wait for the server. Past it, the connection is ended.
	backlog = 64 << 20
)

var errGoodbye = errors.New("the server sent Goodbye")

// transport is a gRPC stream or a WebSocket.
type transport interface {
	Send(*roomdv1.BindResponse) error
	Recv() (*roomdv1.BindRequest, error)
}

// connection is one connection from the server.
type connection struct {
	end   context.CancelCauseFunc
	queue *task.Queue[*roomdv1.BindResponse]

	// The relay's lock guards these.
	sentAttach bool // it has sent its Attach
	live       bool // a router has answered since, so no frame either way can follow a gap
}

// serve runs a connection, and returns why it ended, or nil after a Goodbye.
func (r *relay) serve(ctx context.Context, t transport) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	c := &connection{end: end, queue: task.NewQueue[*roomdv1.BindResponse](backlog)}
	var monitor heartbeat.Monitor
	// Send and Recv end only when the caller returns, so this cannot wait for them.
	go func() { end(c.write(ctx, t)) }()
	go func() { end(r.read(c, t, &monitor)) }()
	if monitor.Watch(ctx, silence) != nil {
		end(apierr.New(apierr.Unavailable, "no frame came from the server for %s", silence))
	}
	cause := context.Cause(ctx)
	if r.disconnect(c, cause); errors.Is(cause, errGoodbye) {
		return nil
	}
	return cause
}

func (r *relay) read(c *connection, t transport, monitor *heartbeat.Monitor) error {
	for {
		req, err := t.Recv()
		monitor.Received()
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
	if !c.queue.Push(frame, proto.Size(frame)) {
		c.end(apierr.New(apierr.TooSlow, "more than %d bytes wait for the server to read them", backlog))
	}
}

func (c *connection) write(ctx context.Context, t transport) error {
	return heartbeat.Pump(ctx, c.queue, func(batch []*roomdv1.BindResponse, due bool) error {
		if due {
			batch = append(batch, &roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
		}
		for _, frame := range batch {
			if err := t.Send(frame); err != nil {
				return err
			}
		}
		return nil
	})
}
