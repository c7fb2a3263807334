package uplink

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/redial"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// silence is how long a router may send nothing, and how long it gets to take the Goodbye.
	silence = 2 * time.Second
	// patience is how long it may send nothing before another is tried beside it. It sends at least every heartbeat.Interval.
	patience = 3 * heartbeat.Interval
	// window is fixed, which turns off gRPC's bandwidth pings.
	window = 4 << 20
)

// retry is the pause between tries, once every router has been tried.
var retry = task.Backoff{First: 25 * time.Millisecond, Max: 400 * time.Millisecond}

// connection is one Bind stream.
type connection struct {
	route
	end      context.CancelCauseFunc
	queue    *task.Queue[*roomdv1.BindRequest]
	monitor  heartbeat.Monitor
	attached atomic.Bool
	// successor is a router that answered while this one was silent.
	successor route
}

// route is a router, by its place in the list, and the connection to it if there is one yet.
type route struct {
	at int
	cc *redial.Conn
}

func (r route) close() {
	if r.cc != nil {
		_ = r.cc.Close() // fails only if it is closed already
	}
}

// Run keeps the authority attached, and calls handle with each frame but
// heartbeats, one at a time; handle must not block. When a connection breaks,
// handle gets an Interrupted for each held room.
//
// When ctx ends, Run sends what is queued, sends Goodbye and returns nil. It
// returns an error if the cluster refuses the authority for good.
func (u *Uplink[V]) Run(ctx context.Context, handle func(*roomdv1.BindResponse)) error {
	if len(u.cfg.Addrs) == 0 {
		return errors.New("attach to the cluster: no router address is given")
	}
	failures, renewed, logged := 0, false, map[string]string{}
	var next route
	defer func() { next.close() }()
	for ctx.Err() == nil {
		addr, opened := u.cfg.Addrs[next.at], time.Now()
		c := &connection{route: next, successor: route{at: (next.at + 1) % len(u.cfg.Addrs)}}
		err := u.connect(ctx, c, handle)
		attached := c.attached.Load()
		next = c.successor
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
		if failures++; attached && time.Since(opened) >= heartbeat.Interval {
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
			task.Sleep(ctx, retry.Pause(extra))
		}
	}
	return nil
}

// final reports whether err is a permanent refusal, as against a failure of the transport.
func final(err error) bool {
	s := status.Convert(err)
	return s.Code() == codes.Unimplemented || len(s.Details()) > 0 && !apierr.From(err).Detail.GetRetryable()
}

// connect runs one connection, and returns why it ended.
func (u *Uplink[V]) connect(life context.Context, c *connection, handle func(*roomdv1.BindResponse)) error {
	defer func() { c.close() }()
	token, err := u.cfg.Token(life)
	if err != nil {
		return err
	}
	if c.cc == nil {
		if c.route, err = u.dial(c.at); err != nil {
			return apierr.New(apierr.Invalid, "%v", err)
		}
	}

	var helpers sync.WaitGroup
	defer helpers.Wait()
	// The stream stays open after life ends, to send the Goodbye.
	ctx, end := context.WithCancelCause(metadata.NewOutgoingContext(context.WithoutCancel(life), metadata.Pairs("authorization", "Bearer "+token)))
	defer end(nil)
	c.end, c.queue = end, task.NewQueue[*roomdv1.BindRequest](backlog)
	helpers.Go(func() { u.overtake(ctx, life, c) })
	helpers.Go(func() { c.watch(ctx, life) })

	stopDialling := context.AfterFunc(life, func() { end(nil) })
	stream, err := roomdv1.NewBindingServiceClient(c.cc).Bind(ctx)
	if stopDialling(); err == nil {
		u.open(c)
		helpers.Go(func() { c.write(ctx, life, stream) })
		err = u.read(c, u.cfg.Addrs[c.at], stream, handle)
		for _, frame := range u.close() {
			handle(frame)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return err
}

func (u *Uplink[V]) dial(at int) (route, error) {
	cc, err := u.dialers[at].Open(u.cfg.Addrs[at], u.cfg.TLS,
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Response)),
	)
	if err != nil {
		return route{at: at}, err
	}
	return route{at, cc}, nil
}

// overtake ends a silent connection early, if another router answers before it does.
func (u *Uplink[V]) overtake(ctx, life context.Context, c *connection) {
	others := redial.Others(c.at, len(u.cfg.Addrs))
	for reads, quiet := c.cc.Reads(), time.Duration(0); task.Sleep(ctx, heartbeat.Interval) && life.Err() == nil; {
		if quiet += heartbeat.Interval; c.cc.Reads() != reads {
			reads, quiet = c.cc.Reads(), 0
		}
		if quiet != patience {
			continue
		}
		search, cancel := context.WithTimeout(ctx, silence)
		spare, err := redial.First(search, len(others), func(ctx context.Context, i int) (route, error) {
			spare, err := u.dial(others[i])
			if err == nil {
				if err = spare.cc.Answers(ctx); err != nil {
					spare.close()
				}
			}
			return spare, err
		}, route.close)
		if cancel(); err == nil && c.cc.Reads() == reads {
			c.successor = spare
			c.end(apierr.New(apierr.Unavailable, "nothing came for %s, and %s answers", patience, u.cfg.Addrs[spare.at]))
			return
		}
		spare.close()
	}
}

// watch ends a connection whose router is silent, or slow to take the Goodbye.
func (c *connection) watch(ctx, life context.Context) {
	leaving := time.Duration(0)
	err := c.monitor.WatchEvery(ctx, heartbeat.Interval, silence, func() {
		if life.Err() == nil {
			return
		}
		if leaving += heartbeat.Interval; leaving >= silence {
			c.end(nil)
		}
	})
	if err != nil {
		c.end(apierr.New(apierr.Unavailable, "no frame came for %s", silence))
	}
}

func (u *Uplink[V]) read(c *connection, addr string, stream roomdv1.BindingService_BindClient, handle func(*roomdv1.BindResponse)) error {
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		if c.monitor.Received(); frame.GetHeartbeat() != nil {
			continue
		}
		if frame.GetAttached() != nil {
			c.attached.Store(true)
			u.cfg.Log.Info("attached", "router", addr)
		}
		u.receive(frame, handle)
	}
}

// write sends frames until the stream fails, or until life ends and it has sent Goodbye. The reader learns the cause.
func (c *connection) write(ctx, life context.Context, stream roomdv1.BindingService_BindClient) {
	send := func(batch []*roomdv1.BindRequest, due bool) error {
		if due {
			batch = append(batch, &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
		}
		for _, req := range batch {
			if err := stream.Send(req); err != nil {
				return err
			}
		}
		return nil
	}
	pumping, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(life, stop)()
	if heartbeat.Pump(pumping, c.queue, send) == nil && ctx.Err() == nil {
		_ = send(append(c.queue.Take(nil, math.MaxInt), &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Goodbye{Goodbye: &roomdv1.Goodbye{}}}), false)
	}
}
