package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/authority"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/internal/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// hangAfter is how long one call of a game may last.
const hangAfter = 5 * time.Second

// runner drives one room under one epoch, on one goroutine.
type runner struct {
	agent    *Agent
	id       string
	epoch    uint32
	revision int64
	declared *roomdv1.RoomType
	grant    *clusterpb.Grant // nil unless an external authority runs the room
	cancel   context.CancelFunc
	// The agent's lock guards these two.
	report    *clusterpb.Report
	suspended bool

	// The inbox is bounded by the routers' limit on each connection's rate,
	// and by hangAfter: it is emptied before every turn.
	mu     sync.Mutex
	inbox  []mail
	closed bool
	wake   task.Signal

	room       *rooms.Room
	game       *authority.Guard
	writer     *snapshot.Writer
	writes     task.Group
	publishing bool
	fenced     error // why the last write was refused

	writingSince atomic.Pointer[time.Time] // nil unless a write is in flight
}

// mail is a frame from a connection, or else a function to run on the room.
type mail struct {
	conn  rooms.Conn
	frame *clusterpb.ConnFrame
	do    func(*rooms.Room, time.Time)
}

func newRunner(a *Agent, order *clusterpb.Order, spec *clusterpb.Spec) (*runner, context.Context) {
	ctx, cancel := context.WithCancel(a.roomsCtx)
	return &runner{
		agent:    a,
		id:       order.GetRoomId(),
		epoch:    order.GetEpoch(),
		revision: order.GetRevision(),
		declared: spec.GetType(),
		grant:    order.GetGrant(),
		cancel:   cancel,
		wake:     task.NewSignal(),
	}, ctx
}

func (r *runner) log() *slog.Logger { return r.agent.cfg.Log.With("room", r.id, "epoch", r.epoch) }

// post wakes a ticking room only for what cannot wait for its next tick.
func (r *runner) post(conn rooms.Conn, frame *clusterpb.ConnFrame) {
	canWait := r.declared.GetTickRate() > 0 && frame.GetInput() != nil
	r.send(mail{conn: conn, frame: frame}, !canWait)
}

func (r *runner) do(f func(*rooms.Room, time.Time)) { r.send(mail{do: f}, true) }

// wakeAt is how much mail wakes a room that is not ticking as it should, such as a paused one.
const wakeAt = 1024

func (r *runner) send(m mail, wake bool) {
	r.mu.Lock()
	if !r.closed {
		r.inbox = append(r.inbox, m)
	}
	wake = wake || len(r.inbox) >= wakeAt
	r.mu.Unlock()
	if wake {
		r.wake.Raise()
	}
}

func (r *runner) run(ctx context.Context) {
	err := r.claim(ctx)
	if err == nil {
		r.log().Info("running a room", "type", r.declared.GetName())
		err = r.play(ctx)
	}
	dropped := ctx.Err() != nil
	r.cancel()
	r.writes.Wait(ctx)
	r.mu.Lock()
	r.inbox, r.closed = nil, true
	r.mu.Unlock()
	r.room, r.game = nil, nil
	if err != nil && !dropped {
		r.log().Warn("giving up a room", append([]any{"error", err}, authority.StackOf(err)...)...)
		report := snapshot.Verdict(err)
		report.GameFailed = authority.Crashed(err)
		r.agent.report(r, report)
	}
}

// claim restores the room and writes it under this epoch. That write is the fence.
func (r *runner) claim(ctx context.Context) (err error) {
	r.writer, err = r.agent.logs.Claim(ctx, r.id, r.epoch, func(last *clusterpb.Entry) (_ *clusterpb.Entry, err error) {
		if r.room, err = rooms.Open(last, r.epoch); err != nil {
			return nil, fmt.Errorf("%w: %w", snapshot.ErrUnreadable, err)
		}
		if err := r.begin(); err != nil {
			return nil, err
		}
		return r.room.Cut(time.Now()), nil
	})
	if err == nil {
		r.room.Stored(time.Now())
	}
	return err
}

func (r *runner) begin() error {
	if r.grant != nil {
		return r.room.Delegate(&clusterpb.Grant{Id: r.grant.GetId(), Authority: r.grant.GetAuthority(), Secret: []byte(rand.Text())})
	}
	game, ok := r.agent.games[r.declared.GetGame()]
	if !ok {
		return fmt.Errorf("this build has no game %q", r.declared.GetGame())
	}
	r.game = &authority.Guard{HangAfter: hangAfter, OnHang: r.agent.noteHang}
	changes, err := r.game.Start(game, r.room.Start())
	if err != nil {
		return err
	}
	return r.room.Begin(changes)
}

// play returns nil once the room's last entry is stored and reported.
func (r *runner) play(ctx context.Context) error {
	var batch []mail
	var next time.Time
	for ctx.Err() == nil {
		batch = r.readMail(batch)
		if r.fenced != nil {
			return r.fenced
		}
		now := time.Now()
		if turn := r.room.Turn(now); turn != nil {
			began := now
			r.agent.deliver(r.room.Output()) // the game may take long
			r.takeTurn(turn)
			now = time.Now()
			r.agent.metrics.tick(r.declared.GetTickRate(), next, began, now)
		}
		if entry := r.room.Cut(now); entry != nil {
			r.writes.Go(ctx, func() { r.write(ctx, entry) })
		}
		r.publish(ctx)
		r.agent.deliver(r.room.Output())
		if report := r.room.Report(); report != nil {
			r.agent.report(r, report)
		}
		if r.room.Done() {
			return nil
		}
		idle := task.Forever
		if next = r.room.Next(now); !next.IsZero() {
			idle = next.Sub(now)
		}
		task.Receive(ctx, r.wake, idle)
	}
	return ctx.Err()
}

// readMail empties the inbox, leaving spare in its place, and returns the next spare.
func (r *runner) readMail(spare []mail) []mail {
	r.mu.Lock()
	batch := r.inbox
	r.inbox = spare
	r.mu.Unlock()
	now := time.Now()
	for _, m := range batch {
		switch frame := m.frame.GetFrame().(type) {
		case *clusterpb.ConnFrame_Input:
			r.room.Input(m.conn, frame.Input)
		case *clusterpb.ConnFrame_Command:
			r.room.Command(m.conn, frame.Command)
		case *clusterpb.ConnFrame_Attach:
			r.room.Attach(now, m.conn, frame.Attach)
		case *clusterpb.ConnFrame_Leave:
			r.room.Leave(m.conn)
		case *clusterpb.ConnFrame_Detach:
			switch {
			case frame.Detach.GetGone():
				r.room.Goodbye(now, m.conn)
			case frame.Detach.GetHandedOver():
				r.room.HandOver(now, m.conn)
			default:
				r.room.Detach(now, m.conn)
			}
		case *clusterpb.ConnFrame_Bind:
			r.room.Bind(now, m.conn, frame.Bind)
		}
		if m.do != nil {
			m.do(r.room, now)
		}
	}
	clear(batch)
	return batch[:0]
}

func (r *runner) takeTurn(turn *roomdv1.Turn) {
	changes, err := r.game.Turn(turn)
	if err == nil {
		err = r.room.Apply(changes)
	}
	if err != nil {
		r.log().Error("the game failed; its room goes back to the last snapshot", append([]any{"error", err}, authority.StackOf(err)...)...)
		r.agent.metrics.gameFailures.Inc()
		r.room.Fail(err.Error(), r.game.Handling())
	}
}

func (r *runner) write(ctx context.Context, entry *clusterpb.Entry) {
	began := time.Now()
	r.writingSince.Store(&began)
	warned := false
	err := r.writer.Write(ctx, entry, func() {
		if !warned {
			warned = true
			r.agent.metrics.writeFailures.Inc()
			r.log().Warn("a room's state is not reaching the store; trying until it does")
		}
		r.do(func(room *rooms.Room, _ time.Time) { room.WriteFailed() })
	})
	r.writingSince.Store(nil)
	if err == nil {
		r.agent.metrics.stored(entry, time.Since(began))
	}
	r.do(func(room *rooms.Room, now time.Time) {
		if r.fenced = err; err == nil {
			room.Stored(now)
		}
	})
}

// publish hands stored events to the event stream. What is left when the room
// stops here stays in its log, for its next host or the supervisor.
func (r *runner) publish(ctx context.Context) {
	if r.publishing {
		return
	}
	events := r.room.Unpublished()
	if r.publishing = len(events) > 0; !r.publishing {
		return
	}
	r.writes.Go(ctx, func() {
		if r.agent.logs.Publish(ctx, events) == nil {
			r.do(func(room *rooms.Room, now time.Time) {
				r.publishing = false
				room.Published(now, events[len(events)-1].GetCounter())
			})
		}
	})
}
