package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// helloTimeout is how long a new stream may stay quiet.
	helloTimeout = 10 * time.Second
	// lastWordsTimeout is how long a client gets to read what is left when its session ends.
	lastWordsTimeout = 30 * time.Second
)

var errNoHello = apierr.New(apierr.Invalid, "no Hello came within %s", helloTimeout)

// player is one connection of a session, which outlasts any change of host.
type player struct {
	outlet
	actor  string
	claims string
	// command is set for a backend, which comes only to have it answered.
	command    *roomdv1.SendCommandRequest
	attachment atomic.Pointer[attachment] // nil while it has no host
}

type playService struct {
	roomdv1.UnimplementedPlayServiceServer
	*Router
}

func (s playService) Play(stream roomdv1.PlayService_PlayServer) error {
	return s.metrics.playing("grpc", func() error {
		return s.play(stream.Context(), line{receive: stream.Recv, send: func(frame []byte) error {
			return stream.Send(encoded(new(roomdv1.PlayResponse), frame))
		}})
	})
}

// line is a player's stream, over any transport.
type line struct {
	// These must fail once play has returned.
	receive func() (*roomdv1.PlayRequest, error)
	send    func(frame []byte) error
	// These are socket.Conn's, or nil if there is no shortcut.
	skim  func(take func(link.Input) bool)
	offer func(frame []byte) bool
}

// play carries one connection of a session.
func (r *Router) play(ctx context.Context, l line) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	who := caller(ctx)
	p := &player{outlet: newOutlet(limits.ClientBacklog, end), actor: who.Subject, claims: string(who.Custom)}
	p.offer = l.offer
	greeted := make(chan *roomdv1.Hello, 1)
	task.Go(ctx, func() { end(r.listen(ctx, p, l, greeted)) })

	hello, ok := task.Receive(ctx, greeted, helloTimeout)
	if !ok {
		end(errNoHello)
		return context.Cause(ctx)
	}
	// Send may block until play has returned, so play cannot wait for it.
	task.Go(ctx, func() { end(cmp.Or(p.speak(ctx, l.send), errSpoken)) })
	defer task.When(ctx, r.stopping, func() { end(errStopping) })()
	p.push(outgoing{last: true, err: r.keepSeated(ctx, p, hello)}, 0)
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
			<-ctx.Done() // it has no more to say, and still listens
			return nil
		}
		if err != nil {
			return err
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
		err = errors.Join(limits.CheckText("a command's name", f.Command.GetName()), entity.CheckFromClient("a command's body", f.Command.GetBody(), limits.Body))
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
	err := errors.Join(limits.CheckText("an input's name", in.Name), entity.CheckFromClient("an input's body", in.Body, limits.InputBody))
	if at := p.attachment.Load(); err == nil && at != nil && at.entered.Load() {
		in.Conn = at.conn
		at.stream.Input(in)
	}
	return err
}
