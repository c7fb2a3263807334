package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	tryTimeout = 15 * time.Second
	// stopGrace is how long a stopping worker waits for its tries, and again for its last save. Both only spare repeats.
	stopGrace = 500 * time.Millisecond
	// readPoll is how often a worker that has caught up, or whose window is full, looks again.
	readPoll = 100 * time.Millisecond
	// expiryPoll is how often it looks for events that have expired in its window.
	expiryPoll = time.Second
	// readPatience is how long reads may fail, as when JetStream changes its leader, before the status says so.
	readPatience = 10 * time.Second
)

// worker delivers to one endpoint, under the settings that it began with. That of a
// paused endpoint sends nothing, and goes on reporting what waits and what expires.
type worker struct {
	Config
	hook   *clusterpb.Webhook
	stream snapshot.Cursor // any place in the event stream
	wake   task.Signal     // there may be something to send
	saved  *clusterpb.Webhook

	mu       sync.Mutex
	schedule *schedule
	status   *roomdv1.WebhookStatus  // without what the schedule knows
	bad      *roomdv1.WebhookFailure // the next events cannot be read; its id is the cursor after them
	informed bool                    // it has read the stream, or given up on that, so its status is worth saving
	lossLog  rate.Sometimes
}

var errOtherStream = errors.New("the event stream has been replaced")

// run returns when ctx ends, or when the stored progress is a better place to go on from.
func (w *worker) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	group.Go(func() {
		defer stop()
		w.keepReading(ctx)
	})
	group.Go(func() {
		defer stop()
		for task.Sleep(ctx, saveEvery) && !errors.Is(w.save(ctx), errOvertaken) {
			continue // a save that fails is made up for by the next
		}
	})
	if State(w.hook) != roomdv1.WebhookState_WEBHOOK_STATE_PAUSED {
		w.keepSending(ctx)
	}
	group.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	_ = w.save(last)
}

func (w *worker) keepReading(ctx context.Context) {
	var checkedAt time.Time
	for goodAt := time.Now(); ctx.Err() == nil; {
		var more bool
		var err error
		if time.Since(checkedAt) >= expiryPoll {
			checkedAt, err = time.Now(), w.dropExpired(ctx)
		}
		if err == nil {
			more, err = w.read(ctx)
		}
		switch {
		case errors.Is(err, errOtherStream), ctx.Err() != nil:
			return
		case err == nil:
			goodAt = time.Now()
			w.setProblem("")
		case time.Since(goodAt) >= readPatience:
			w.setProblem(limits.CutReason(err.Error()))
		}
		if err != nil {
			checkedAt = time.Time{} // expiry is the usual cause
		}
		if !more {
			task.Sleep(ctx, readPoll)
		}
	}
}

func (w *worker) setProblem(problem string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.Problem, w.informed = problem, true
}

// read takes a batch from the stream, if the window has room, and reports whether there was one.
func (w *worker) read(ctx context.Context) (bool, error) {
	w.mu.Lock()
	full, after := w.schedule.full(), w.stream.At(w.schedule.read)
	w.mu.Unlock()
	if full {
		return false, nil
	}
	batch, err := w.Events.Events(ctx, after)
	w.mu.Lock()
	defer w.mu.Unlock()
	if bad, ok := errors.AsType[*snapshot.BadEvents](err); ok {
		return w.meet(bad), nil
	}
	if err != nil {
		return false, err
	}
	if w.bad = nil; len(batch) == 0 {
		return false, nil
	}
	for _, published := range batch {
		event := published.Event
		ofType := w.hook.GetType() == "" || w.hook.GetType() == event.GetRoomType()
		w.schedule.add(event, ofType && !slices.Contains(w.hook.GetSkipped(), event.GetId()))
	}
	w.wake.Raise()
	return true, nil
}

// meet passes unreadable events if an operator has skipped them, and otherwise reports them as a failure.
// Nobody knows their rooms, so they hold up all.
func (w *worker) meet(bad *snapshot.BadEvents) (passed bool) {
	id := bad.Through.String()
	if slices.Contains(w.hook.GetSkipped(), id) {
		w.schedule.read, w.bad = bad.Through.Seq(), nil
		return true
	}
	if w.bad.GetEventId() != id {
		w.bad = &roomdv1.WebhookFailure{EventId: id, Error: bad.Cause.Error() + "; every room waits until it is skipped", Tries: 1, Since: timestamppb.Now()}
	}
	return false
}

func (w *worker) dropExpired(ctx context.Context) error {
	oldest, _, err := w.Events.EventBounds(ctx)
	if err != nil {
		return err
	}
	if !oldest.SameStream(w.stream) {
		return errOtherStream
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if lost := w.schedule.expire(oldest.Seq()); lost > 0 {
		w.status.Lost += lost
		w.status.LostAt, w.status.LostDetail = timestamppb.Now(), "they expired before they were delivered"
		w.lossLog.Do(func() {
			w.Log.Error("a webhook has lost events, which expired before they were delivered", "total", w.status.GetLost())
		})
		w.wake.Raise()
	}
	return nil
}

func (w *worker) keepSending(ctx context.Context) {
	sender := signed.NewSender(tryTimeout, maxTries)
	defer sender.Close()
	tryCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var tries sync.WaitGroup
	for ctx.Err() == nil {
		w.mu.Lock()
		event, again := w.schedule.next(time.Now())
		w.mu.Unlock()
		switch {
		case event != nil:
			tries.Go(func() { w.try(tryCtx, sender, event) })
		case again.IsZero():
			task.Receive(ctx, w.wake, task.Forever)
		default:
			task.Receive(ctx, w.wake, time.Until(again))
		}
	}
	defer time.AfterFunc(stopGrace, abandon).Stop()
	tries.Wait()
}

func (w *worker) try(ctx context.Context, sender *signed.Sender, event *roomdv1.Event) {
	result, cause := refused, ""
	body, err := plainjson.Marshal(event)
	if err != nil {
		err = fmt.Errorf("it has no JSON form: %w", err)
	} else {
		err = sender.Post(ctx, Endpoint(w.hook, time.Now()), event.GetId(), body)
		result = outcomeOf(err)
	}
	if err != nil {
		if cause = limits.CutReason(err.Error()); ctx.Err() != nil {
			return // the endpoint is not to blame
		}
	}
	w.Tried(result == accepted)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.schedule.finish(time.Now(), event.GetRoomId(), result, cause); result == accepted {
		w.status.DeliveredAt = timestamppb.Now()
	}
	w.wake.Raise()
}

var overloaded = []signed.StatusError{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

func outcomeOf(err error) outcome {
	if err == nil {
		return accepted
	}
	if status, answered := errors.AsType[signed.StatusError](err); answered && !slices.Contains(overloaded, status) {
		return refused
	}
	return down
}
