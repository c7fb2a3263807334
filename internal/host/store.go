package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// claim is tryClaim, which waits for as long as the room's state is missing.
func (r *runner) claim(ctx context.Context) error {
	for {
		err := r.tryClaim(ctx)
		if !errors.Is(err, snapshot.ErrMissing) {
			return err
		}
		r.log().Error("a room's stored state is missing, so it waits: restore NATS, or close the room", "error", err)
		r.agent.report(r, snapshot.ReportOf(err))
		if err := r.agent.logs.AwaitLog(ctx, r.id); err != nil {
			return err
		}
		r.agent.report(r, &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLAIMING})
	}
}

// tryClaim restores the room and writes it under this epoch. That write is the fence.
func (r *runner) tryClaim(ctx context.Context) (err error) {
	var lost bool
	r.writer, err = r.agent.logs.Resume(ctx, r.id, r.epoch, r.logSize, func(last *clusterpb.Entry, mayHaveLost bool) (_ *clusterpb.Entry, err error) {
		// An external authority counts its own events, and may have played on.
		if mayHaveLost && r.grant == nil {
			err = rooms.Rewind(last, time.Now())
		}
		if err == nil {
			r.room, err = rooms.Open(last, r.epoch)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", snapshot.ErrUnreadable, err)
		}
		if lost = mayHaveLost; lost {
			r.room.NoteLostWrites()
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
		r.agent.noteSize(r)
		r.room.Stored(time.Now())
		r.log().Info("running a room", "type", r.declared.GetName())
		if lost {
			r.log().Error("a room resumed from a log that may have lost acknowledged writes")
		}
	}
	return err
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
	if errors.Is(err, snapshot.ErrMissing) {
		// Only a claim waits for a missing log, so report the room as fenced to get it a new epoch.
		err = fmt.Errorf("its log is gone: %w", &snapshot.FencedError{Epoch: r.epoch})
	}
	if err == nil {
		r.agent.metrics.stored(entry, time.Since(began))
	}
	r.do(func(room *rooms.Room, now time.Time) {
		if r.fenced = err; err == nil {
			r.agent.noteSize(r)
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
