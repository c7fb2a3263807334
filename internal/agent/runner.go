package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/engine"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/internal/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// hangAfter is how long one call of a game may last.
	hangAfter = 5 * time.Second
	// dozeFrom is how far off a room's next work must be for its runner to doze.
	dozeFrom = 2 * time.Second
	// tickGroups trades latency against batching: each group wakes this host and its routers once more.
	tickGroups = 4
)

var errDozing = errors.New("the room has nothing to do")

// runner drives one room under one epoch, on one goroutine at a time.
type runner struct {
	agent    *Agent
	id       string
	epoch    uint32
	revision int64
	declared *roomdv1.RoomType
	grant    *clusterpb.Grant // nil unless an external authority runs the room
	ctx      context.Context
	cancel   context.CancelFunc
	// The agent's lock guards these two.
	report    *clusterpb.Report
	suspended bool

	ticks bool // it has a tick rate
	inbox inbox

	room       *rooms.Room
	game       *engine.Guard
	writer     *snapshot.Writer
	writes     task.Group
	publishing bool
	fenced     error // why the last write was refused

	writingSince atomic.Pointer[time.Time] // nil unless a write is in flight
}

func newRunner(a *Agent, order *clusterpb.Order, spec *clusterpb.Spec) *runner {
	ctx, cancel := context.WithCancel(a.roomsCtx)
	return &runner{
		agent:    a,
		id:       order.GetRoomId(),
		epoch:    order.GetEpoch(),
		revision: order.GetRevision(),
		declared: spec.GetType(),
		grant:    order.GetGrant(),
		cancel:   cancel,
		ctx:      ctx,
		ticks:    spec.GetType().GetTickRate() > 0,
		inbox:    inbox{wake: task.NewSignal()},
	}
}

func (r *runner) log() *slog.Logger { return r.agent.cfg.Log.With("room", r.id, "epoch", r.epoch) }

// run claims the room, unless it has dozed, and plays it.
func (r *runner) run() {
	ctx, err := r.ctx, error(nil)
	if r.writer == nil {
		err = r.claim(ctx)
	}
	if err == nil {
		err = r.play(ctx)
	}
	if errors.Is(err, errDozing) {
		return
	}
	dropped := ctx.Err() != nil
	r.cancel()
	r.writes.Wait(ctx)
	r.inbox.close()
	r.room, r.game = nil, nil
	if err != nil && !dropped {
		r.log().Warn("giving up a room", append([]any{"error", err}, engine.StackOf(err)...)...)
		report := snapshot.Verdict(err)
		report.GameFailed = engine.Crashed(err)
		r.agent.report(r, report)
	}
}

// claim restores the room and writes it under this epoch. That write is the fence.
func (r *runner) claim(ctx context.Context) (err error) {
	r.writer, err = r.agent.logs.Claim(ctx, r.id, r.epoch, func(last *clusterpb.Entry) (_ *clusterpb.Entry, err error) {
		if r.room, err = rooms.Open(last, r.epoch); err != nil {
			return nil, fmt.Errorf("%w: %w", snapshot.ErrUnreadable, err)
		}
		if r.ticks {
			r.room.Stagger(int(r.agent.ticking.Add(1)%tickGroups), tickGroups)
		}
		if err := r.begin(); err != nil {
			return nil, err
		}
		return r.room.Cut(time.Now()), nil
	})
	if err == nil {
		r.room.Stored(time.Now())
		r.log().Info("running a room", "type", r.declared.GetName())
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
	r.game = &engine.Guard{HangAfter: hangAfter, OnHang: r.agent.noteHang}
	changes, err := r.game.Start(game, r.room.Start())
	if err != nil {
		return err
	}
	return r.room.Begin(changes)
}

// play returns nil once the room's last entry is stored and reported.
// After errDozing, another goroutine may be playing already.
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
		if idle >= dozeFrom && r.doze(idle) {
			return errDozing
		}
		task.Receive(ctx, r.inbox.wake, idle)
	}
	return ctx.Err()
}

func (r *runner) takeTurn(turn *roomdv1.Turn) {
	changes, err := r.game.Turn(turn)
	if err == nil {
		err = r.room.Apply(changes)
	}
	if err != nil {
		r.log().Error("the game failed; its room goes back to the last snapshot", append([]any{"error", err}, engine.StackOf(err)...)...)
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
