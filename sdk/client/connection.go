package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// receiveTimeout is how long a connection may go with no frame. The session closes it at the next beat.
const receiveTimeout = 4 * beat

// run carries the session over one connection after another until it is over.
func (s *Session) run(ctx context.Context, c *Client) {
	defer close(s.done)
	defer s.end(nil)
	retry := &retrier{client: c}
	err := retry.run(ctx,
		func(ctx context.Context, conn *conn) error { return s.play(ctx, conn, retry) },
		func(cause *Error) {
			s.change(func(c *core) {
				s.failure, s.arrived, c.recoveryDetail = cause, 0, ""
				c.interrupt(cause.Message)
			})
		})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	s.change(func(c *core) { c.end(Ended{}, fromStatus(err)) })
}

// play runs one connection, and returns why it ended.
func (s *Session) play(ctx context.Context, conn *conn, retry *retrier) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var monitor heartbeat.Monitor
	helpers.Go(func() {
		if monitor.WatchEvery(ctx, beat, receiveTimeout, func() { s.change(func(c *core) { c.beat(time.Now()) }) }) != nil {
			conn.abandon()
		}
	})
	// This comes before the stream, whose opening waits for the router.
	hello := read(s, (*core).connect)
	helpers.Go(func() { s.keepVigil(ctx, conn) })
	stream, err := roomdv1.NewPlayServiceClient(conn).Play(ctx)
	if err != nil {
		return err
	}
	helpers.Go(func() { s.write(ctx, stream, hello) })

	var parts assembly
	opened := time.Now()
	for {
		frame, err := stream.Recv()
		if err != nil {
			return cutShort(err)
		}
		monitor.Received()
		var refused *Error
		if part := frame.GetPart(); part != nil {
			s.ackPart(conn, part)
			if frame, refused = parts.add(part); refused != nil {
				return refused
			}
		}
		if frame == nil {
			continue
		}
		now := time.Now()
		var settled bool
		s.change(func(c *core) {
			refused = c.receive(frame, now)
			settled = c.settled()
		})
		if refused != nil {
			return refused
		}
		if frame.GetPlaced() != nil {
			s.placed.Raise()
		}
		if input := frame.GetInputRefused(); input != nil {
			slog.Warn("the game could not read an input", "room", s.RoomID(), "input", input.GetName(), "error", input.GetCause())
		}
		if settled {
			// A router that drops the session right after each entry must not cause a reconnect loop with no back-off.
			retry.progressed(now.Sub(opened) >= beat)
		}
	}
}

// keepVigil has the connection overtaken when the core finds its router overdue.
func (s *Session) keepVigil(ctx context.Context, conn *conn) {
	for reads, pause := conn.Reads(), quietBeforePing/2; task.Sleep(ctx, pause); {
		before := reads
		reads = conn.Reads()
		s.mu.Lock()
		overdue := s.core.look(pause, reads != before)
		if pause = s.core.untilLook(); s.core.pingDue {
			s.sendable.Raise()
		}
		s.mu.Unlock()
		if overdue {
			conn.overtake(ctx, reads)
		}
	}
}

// ackPart acknowledges a part, and reports progress if it belongs to the awaited view.
func (s *Session) ackPart(conn *conn, part *roomdv1.Part) {
	done, ofView := float64(part.GetIndex()+1)/float64(part.GetCount()), false
	s.change(func(c *core) {
		c.unackedParts++
		c.vigil.inParts = true
		if ofView = c.live && c.awaitsView; ofView {
			s.arrived = done
		}
	})
	if !ofView {
		return
	}
	if conn.viewParts.Add(1); s.progress != nil {
		s.progress(done)
	}
}

// write sends frames until the stream fails. The reader learns the cause.
func (s *Session) write(ctx context.Context, stream roomdv1.PlayService_PlayClient, hello *roomdv1.PlayRequest) {
	next := func(c *core) *roomdv1.PlayRequest { return c.next(time.Now()) }
	for frame := hello; ; frame = read(s, next) {
		if frame != nil {
			if stream.Send(frame) != nil {
				return
			}
			continue
		}
		select {
		case <-s.sendable:
		case <-ctx.Done():
			return
		}
	}
}
