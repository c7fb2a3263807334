package webhook

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// saveEvery bounds the writes to etcd for one endpoint, and so what a crash repeats.
const saveEvery = time.Second

var (
	errRemoved   = errors.New("it has been removed")
	errOvertaken = errors.New("another router has got further, or the endpoint has been replaced")
)

// resume makes a worker that goes on from an endpoint's record. It reads etcd, since the cache may lack the last save.
func resume(ctx context.Context, cfg Config, name string) (*worker, error) {
	var oldest snapshot.Cursor
	var foreign bool
	hook, err := cfg.Store.Webhooks().Change(ctx, name, func(hook *clusterpb.Webhook) (_ *clusterpb.Webhook, err error) {
		if hook == nil {
			return nil, errRemoved
		}
		// Read after the record, so that a cursor from a newer stream is not taken for a foreign one.
		if oldest, _, err = cfg.Events.EventBounds(ctx); err == nil {
			foreign = adoptStream(hook, oldest, time.Now())
		}
		return hook, err
	})
	if err != nil {
		return nil, err
	}
	if foreign {
		cfg.Log.Error("a webhook may have lost events, since its cursor is from another event stream; going on from the oldest kept")
	}
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	return &worker{
		Config: cfg, hook: hook, stream: oldest, wake: task.NewSignal(), lossLog: rate.Sometimes{Interval: time.Minute},
		saved:    &clusterpb.Webhook{Cursor: hook.GetCursor(), Ahead: hook.GetAhead(), Status: hook.GetStatus()},
		schedule: newSchedule(storedMark(hook, oldest), hook.GetStatus().GetFailures(), random),
		status:   proto.CloneOf(cmp.Or(hook.GetStatus(), new(roomdv1.WebhookStatus))),
	}, nil
}

// adoptStream moves to the oldest event a record that has no place in this stream. It reports whether it had one in another.
func adoptStream(hook *clusterpb.Webhook, oldest snapshot.Cursor, now time.Time) (foreign bool) {
	if _, ours := sequence(hook.GetCursor(), oldest); ours {
		return false
	}
	if foreign = hook.GetCursor() != ""; foreign {
		hook.Status = &roomdv1.WebhookStatus{
			DeliveredAt: hook.GetStatus().GetDeliveredAt(), Lost: hook.GetStatus().GetLost(),
			LostAt: timestamppb.New(now), LostDetail: "the event stream was replaced, with any events that still waited in it",
		}
	}
	hook.Cursor, hook.Ahead = oldest.String(), nil
	return foreign
}

// storedMark reads a record's place in a stream. What is from another stream counts for nothing.
func storedMark(hook *clusterpb.Webhook, stream snapshot.Cursor) (m mark) {
	cursor, ours := sequence(hook.GetCursor(), stream)
	if !ours {
		return m
	}
	if ahead, ours := sequence(hook.GetAhead().GetCursor(), stream); ours {
		m = mark{ahead: ahead, held: hook.GetAhead().GetHeld(), waiting: uint64(hook.GetAhead().GetWaiting())}
	}
	m.cursor = cursor
	return m
}

// sequence reads a stored cursor, and reports whether it is from the same event stream as another.
func sequence(text string, other snapshot.Cursor) (uint64, bool) {
	cursor, err := snapshot.ParseCursor(text)
	return cursor.Seq(), err == nil && cursor.SameStream(other)
}

// progress is the part of the record that a worker writes, or nil if it knows too little yet.
func (w *worker) progress() *clusterpb.Webhook {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.informed {
		return nil
	}
	m := w.schedule.mark()
	p := &clusterpb.Webhook{Cursor: w.stream.At(m.cursor).String(), Status: proto.CloneOf(w.status)}
	if m.ahead > m.cursor {
		p.Ahead = &clusterpb.WebhookAhead{Cursor: w.stream.At(m.ahead).String(), Held: m.held, Waiting: uint32(m.waiting)}
	}
	p.Status.WaitingSince, p.Status.Failures = w.schedule.trouble()
	if w.bad != nil {
		p.Status.Failures = append(p.Status.Failures[:min(len(p.Status.Failures), maxFailures-1)], w.bad)
	}
	return p
}

// save stores the worker's progress, if it has made any. Calls must not overlap.
func (w *worker) save(ctx context.Context) error {
	progress := w.progress()
	if progress == nil || proto.Equal(progress, w.saved) {
		return nil
	}
	_, err := w.Store.Webhooks().Change(ctx, w.hook.GetName(), func(stored *clusterpb.Webhook) (*clusterpb.Webhook, error) {
		if stored == nil || !proto.Equal(stored.GetCreatedAt(), w.hook.GetCreatedAt()) || !advance(stored, progress, w.stream) {
			return nil, errOvertaken
		}
		return stored, nil
	})
	if err != nil {
		return err
	}
	switch was, is := failing(w.saved.GetStatus()), failing(progress.GetStatus()); {
	case was == "" && is != "":
		w.Log.Warn("a webhook is failing", "error", is)
	case was != "" && is == "":
		w.Log.Info("a webhook is no longer failing")
	}
	w.saved = progress
	return nil
}

// advance puts progress into a stored record, unless that would move its cursor back or to another stream.
func advance(stored, progress *clusterpb.Webhook, stream snapshot.Cursor) bool {
	from, ours := sequence(stored.GetCursor(), stream)
	if to, _ := sequence(progress.GetCursor(), stream); !ours || to < from {
		return false
	}
	old, status := stored.GetStatus(), proto.CloneOf(progress.GetStatus())
	// Another router may have counted a loss, and an operator may have skipped a failure.
	if old.GetLostAt().AsTime().After(status.GetLostAt().AsTime()) {
		status.LostAt, status.LostDetail = old.GetLostAt(), old.GetLostDetail()
	}
	status.Lost = max(status.GetLost(), old.GetLost())
	status.Failures = slices.DeleteFunc(status.Failures, func(f *roomdv1.WebhookFailure) bool { return slices.Contains(stored.GetSkipped(), f.GetEventId()) })
	stored.Cursor, stored.Ahead, stored.Status = progress.GetCursor(), progress.GetAhead(), status
	return true
}
