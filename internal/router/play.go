package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// helloTimeout is how long a new stream may stay quiet.
	helloTimeout = 10 * time.Second
	// lastWordsTimeout is how long a client gets to read what is left when its session ends.
	lastWordsTimeout = 30 * time.Second
	// playerSilence is how long a gRPC player may send no frame.
	playerSilence = probeAfter + probeTimeout
)

var errNoHello = apierr.New(apierr.Invalid, "no Hello came within %s", helloTimeout)

var errSilent = apierr.New(apierr.Unavailable, "no frame came for %s: a client sends Ping every second", playerSilence)

// player is one connection of a session, which outlasts any change of host.
type player struct {
	outlet
	actor  string
	claims string
	// command is set for a backend, which comes only to have it answered.
	command    *roomdv1.SendCommandRequest
	attachment atomic.Pointer[attachment] // nil while it has no host
	parts      *splitter                  // in use only if its Hello asks for parts
	monitor    heartbeat.Monitor
}

type playService struct {
	roomdv1.UnimplementedPlayServiceServer
	*Router
}

func (s playService) Play(stream roomdv1.PlayService_PlayServer) (err error) {
	_ = s.metrics.playing("grpc", func() error {
		err = s.play(stream.Context(), line{timed: true, receive: stream.Recv, write: func(frame []byte) error {
			return stream.Send(encoded(new(roomdv1.PlayResponse), frame))
		}})
		if errors.Is(err, errSilent) {
			return apierr.ErrGone // it counts as any other lost connection does
		}
		return err
	})
	return err
}

// line is a player's stream, over any transport.
type line struct {
	// These must fail once play has returned.
	receive func() (*roomdv1.PlayRequest, error)
	write   func(data []byte) error
	// toJSON is nil if the client speaks protobuf. It must be given each frame that is sent, in order.
	toJSON func(frame []byte) ([]byte, error)
	// timed says that only frames show life, since an HTTP/2 proxy answers gRPC's pings itself.
	// A WebSocket's pings reach the client, and a browser answers them while its page's timers stand still.
	timed bool
	// These are socket.Conn's, or nil if there is no shortcut.
	skim  func(take func(link.Input) bool)
	offer func(frame []byte) bool
}

// encode puts an encoded PlayResponse in the client's own encoding.
func (l line) encode(frame []byte) ([]byte, error) {
	if l.toJSON == nil {
		return frame, nil
	}
	return l.toJSON(frame)
}

func (l line) send(frame []byte) error {
	data, err := l.encode(frame)
	if err != nil {
		return err
	}
	return l.write(data)
}

// play carries one connection of a session.
func (r *Router) play(ctx context.Context, l line) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	who := caller(ctx)
	p := &player{outlet: newOutlet(limits.ClientBacklog, end), actor: who.Subject, claims: string(who.Custom)}
	p.offer, p.parts = l.offer, newSplitter(&p.outlet, l)
	greeted := make(chan *roomdv1.Hello, 1)
	task.Go(ctx, func() { end(r.listen(ctx, p, l, greeted)) })

	hello, ok := task.Receive(ctx, greeted, helloTimeout)
	if !ok {
		end(errNoHello)
		return context.Cause(ctx)
	}
	// Send may block until play has returned, so play cannot wait for it.
	if slices.Contains(hello.GetCapabilities(), limits.PartsCapability) {
		task.Go(ctx, func() { end(cmp.Or(p.parts.run(ctx), errSpoken)) })
	} else {
		task.Go(ctx, func() { end(cmp.Or(p.speak(ctx, l.send), errSpoken)) })
	}
	if l.timed {
		task.Go(ctx, func() {
			if p.monitor.Watch(ctx, playerSilence) != nil {
				end(errSilent)
			}
		})
	}
	defer task.When(ctx, r.stopping, func() { end(errStopping) })()
	refusal := r.keepSeated(ctx, p, hello)
	p.push(outgoing{last: true, err: refusal, voidsView: refusal != nil}, 0)
	if task.Sleep(ctx, lastWordsTimeout) {
		end(p.tooSlow())
	}
	if err := context.Cause(ctx); !errors.Is(err, errSpoken) {
		return err
	}
	return nil
}

// errSpoken ends a connection that has had its last frame.
var errSpoken = errors.New("the session has ended")

// listen reads the client's frames until one is wrong or the connection ends.
func (r *Router) listen(ctx context.Context, p *player, l line, greeted chan<- *roomdv1.Hello) error {
	req, err := l.receive()
	if errors.Is(err, io.EOF) {
		return apierr.New(apierr.Invalid, "the stream ended before its Hello")
	}
	if err == nil {
		err = checkHello(req.GetHello())
	}
	if err != nil {
		return err
	}
	greeted <- req.GetHello()
	limiter := rate.NewLimiter(limits.FramesPerSecond, limits.FramesPerSecond)
	if l.skim != nil {
		l.skim(func(in link.Input) bool { return limiter.Allow() && p.passInput(in) == nil })
	}
	for {
		req, err := l.receive()
		if errors.Is(err, io.EOF) {
			<-ctx.Done() // it has no more to say, and listens until its silence ends the stream
			return nil
		}
		if err != nil {
			return err
		}
		if p.monitor.Received(); req.GetPartTaken() != nil {
			p.parts.taken()
		}
		size, err := r.pass(p, req)
		if err != nil {
			return invalid(err)
		}
		if err := pace(ctx, limiter, size); err != nil {
			return err
		}
	}
}

// pass checks a frame and sends it on its way. It returns the size of its body.
func (r *Router) pass(p *player, req *roomdv1.PlayRequest) (size int, err error) {
	var frame clusterpb.ConnFrame
	switch f := req.GetFrame().(type) {
	case *roomdv1.PlayRequest_Input:
		return len(f.Input.GetBody()), p.passInput(link.Input{Seq: f.Input.GetSeq(), Name: f.Input.GetName(), Body: f.Input.GetBody()})
	case *roomdv1.PlayRequest_Command:
		frame.Frame, size = &clusterpb.ConnFrame_Command{Command: f.Command}, len(f.Command.GetBody())
		err = errors.Join(limits.CheckText("a command's name", f.Command.GetName()), value.CheckFromClient("a command's body", f.Command.GetBody(), limits.Body))
	case *roomdv1.PlayRequest_Leave:
		frame.Frame = &clusterpb.ConnFrame_Leave{Leave: true}
	case *roomdv1.PlayRequest_Ping:
		p.say(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Pong{Pong: &roomdv1.Pong{Nonce: f.Ping.GetNonce()}}})
	case *roomdv1.PlayRequest_Hello:
		err = errors.New("a stream has only one Hello")
	}
	if at := p.attachment.Load(); err == nil && frame.Frame != nil && at != nil && at.entered.Load() {
		frame.Conn = at.conn
		at.stream.Send(&frame, size)
	}
	return size, err
}

func (p *player) passInput(in link.Input) error {
	err := errors.Join(limits.CheckText("an input's name", in.Name), value.CheckFromClient("an input's body", in.Body, limits.InputBody))
	if at := p.attachment.Load(); err == nil && at != nil && at.entered.Load() {
		in.Conn = at.conn
		at.stream.Input(in)
	}
	return err
}
