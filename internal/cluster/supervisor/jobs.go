package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// maxJobs is how many jobs run at once. The rest are asked for again in a later round.
	// Those that hang on a sick stream do not count.
	maxJobs    = 256
	jobTimeout = 10 * time.Second
	// missingRetryDelay keeps rooms whose logs are missing from taking every job.
	missingRetryDelay = 5 * time.Second
)

// jobs does work on rooms' logs, away from the planning loop.
type jobs struct {
	ctx    context.Context
	cancel context.CancelFunc
	logs   *snapshot.Logs
	try    func(context.Context, *clusterpb.Ask) *roomdv1.Reply
	log    *slog.Logger
	// hadKey lists the closed rooms that had a key.
	hadKey func(key string) []string
	done   func(id string)
	wg     task.Group
	// sending counts the jobs that are in sendLast.
	sending atomic.Int64

	mu       sync.Mutex
	running  map[string]bool
	inStream map[logstream.Number]int // how many of those are on each stream
	results  map[string]*clusterpb.Report
	retryAt  map[string]time.Time
}

func newJobs(ctx context.Context, cfg Config, done func(id string)) *jobs {
	ctx, cancel := context.WithCancel(ctx)
	return &jobs{
		ctx: ctx, cancel: cancel, logs: cfg.Logs, try: cfg.Try, log: cfg.Log, done: done,
		hadKey:  func(key string) []string { return closedWithKey(cfg.Cache, key) },
		running: map[string]bool{}, inStream: map[logstream.Number]int{}, results: map[string]*clusterpb.Report{}, retryAt: map[string]time.Time{},
	}
}

func (j *jobs) stop() {
	j.cancel()
	j.wg.Wait(j.ctx)
}

func (j *jobs) start(job drain.Job, record *clusterpb.RoomRecord) {
	id := record.GetSpec().GetId()
	j.mu.Lock()
	defer j.mu.Unlock()
	stream := logstream.Of(id)
	if j.running[id] || j.busy() || !j.logs.Usable(stream) || time.Now().Before(j.retryAt[id]) && !requested(record.GetClosing()) {
		return
	}
	j.running[id] = true
	j.inStream[stream]++
	j.wg.Go(j.ctx, func() {
		ctx, cancel := context.WithTimeout(j.ctx, jobTimeout)
		defer cancel()
		work := j.examine
		switch job {
		case drain.WriteTombstone:
			work = j.writeTombstone
		case drain.Publish:
			work = j.publish
		}
		report := work(ctx, record)
		j.mu.Lock()
		delete(j.running, id)
		j.inStream[stream]--
		if report != nil {
			report.Epoch = record.GetEpoch()
			j.results[id] = report
		}
		if report.GetState() == clusterpb.ReportState_REPORT_STATE_MISSING {
			j.retryAt[id] = time.Now().Add(missingRetryDelay)
		}
		j.mu.Unlock()
		if report != nil {
			j.done(id)
		}
	})
}

// busy is called with the lock held.
func (j *jobs) busy() bool {
	working := len(j.running) - int(min(j.sending.Load(), maxSending))
	if working >= maxJobs {
		for _, n := range j.logs.Sick() {
			working -= j.inStream[logstream.Number(n)]
		}
	}
	return working >= maxJobs
}

func (j *jobs) result(id string, epoch uint32) *clusterpb.Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	if report := j.results[id]; report != nil && report.GetEpoch() == epoch {
		return report
	}
	return nil
}

func (j *jobs) forget(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.results, id)
	delete(j.retryAt, id)
}

// examine returns nil if the log cannot be reached now.
func (j *jobs) examine(ctx context.Context, record *clusterpb.RoomRecord) *clusterpb.Report {
	head, err := j.logs.Read(ctx, record.GetSpec().GetId())
	switch {
	case errors.Is(err, snapshot.ErrUnreadable), errors.Is(err, snapshot.ErrNewerFormat):
		// Whoever claims the log decides what to do about it.
	case err != nil:
		return nil
	case head.Entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE:
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLOSED, Ending: head.Entry.GetEnding()}
	case resumable(head.Entry):
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_RELEASED}
	}
	return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_STOPPED}
}

var errResumable = errors.New("any host may resume the room")

func requested(ending *roomdv1.Ending) bool {
	return ending.GetReason() == roomdv1.CloseReason_CLOSE_REASON_REQUESTED
}

// writeTombstone returns nil if the log cannot be reached now. A room whose log is
// missing is closed only on request: the log might show that it can resume.
func (j *jobs) writeTombstone(ctx context.Context, record *clusterpb.RoomRecord) *clusterpb.Report {
	ending := record.GetClosing()
	_, err := j.logs.Resume(ctx, record.GetSpec().GetId(), record.GetEpoch(), snapshot.AnySize, func(last *clusterpb.Entry, lost bool) (*clusterpb.Entry, error) {
		ending = cmp.Or(rooms.Decided(last), record.GetClosing())
		if record.GetClosing().GetReason() == roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST && resumable(last) && !roomtype.Delegated(record.GetSpec().GetType()) {
			return nil, errResumable
		}
		if lost {
			_ = rooms.Rewind(last, time.Now()) // a state that does not decode has no counter to reuse
		}
		last.Kind, last.Ending = clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE, ending
		return last, nil
	})
	switch {
	case err == nil, errors.Is(err, snapshot.ErrMissing) && requested(ending):
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLOSED, Ending: ending}
	case errors.Is(err, errResumable):
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_RELEASED}
	case ctx.Err() != nil:
		return nil
	}
	return snapshot.ReportOf(err)
}

// publish returns nil if JetStream cannot be reached now.
func (j *jobs) publish(ctx context.Context, record *clusterpb.RoomRecord) *clusterpb.Report {
	var head snapshot.Head
	if record.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_UNREADABLE {
		var err error
		if head, err = j.logs.ReadClosed(ctx, record.GetSpec().GetId()); err != nil && !errors.Is(err, snapshot.ErrUnreadable) {
			return nil
		}
	}
	if j.logs.Publish(ctx, rooms.LastEvents(record.GetSpec(), record.GetEnding(), head.Entry)) != nil || !j.sendLast(rooms.LastAsks(head.Entry)) {
		return nil
	}
	return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_GONE}
}

// resumable reports whether any able host may go on from an entry, whatever the room's loss policy.
func resumable(entry *clusterpb.Entry) bool {
	switch entry.GetKind() {
	case clusterpb.EntryKind_ENTRY_KIND_CREATED, clusterpb.EntryKind_ENTRY_KIND_RELEASED, clusterpb.EntryKind_ENTRY_KIND_FAILED:
		return true
	}
	return false
}
