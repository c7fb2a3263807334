package backend

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// reportEvery bounds how often a router writes a backend's status.
	reportEvery = time.Second
	// staleAfter is how far a stored time may fall behind while the state stays the same.
	staleAfter = 10 * time.Second
)

// State says whether calls are reaching a backend.
func State(record *clusterpb.Webhook) roomdv1.BackendState {
	switch {
	case webhook.Paused(record):
		return roomdv1.BackendState_BACKEND_STATE_PAUSED
	case failing(record.GetCalls()):
		return roomdv1.BackendState_BACKEND_STATE_FAILING
	}
	return roomdv1.BackendState_BACKEND_STATE_ACTIVE
}

// Describe is a backend as an operator sees it.
func Describe(record *clusterpb.Webhook, now time.Time) *roomdv1.Backend {
	return &roomdv1.Backend{
		Name: record.GetName(), Url: signed.Redact(record.GetUrl()),
		State: State(record), Status: record.GetCalls(), OldSecretUntil: webhook.OldSecretUntil(record, now),
	}
}

func failing(status *roomdv1.BackendStatus) bool {
	return later(status.GetFailedAt(), status.GetAnsweredAt(), 0)
}

// later reports whether a is after b by more than a margin. An unset time is long ago.
func later(a, b *timestamppb.Timestamp, margin time.Duration) bool {
	return a.AsTime().Sub(b.AsTime()) > margin
}

// merge gives the latest answer and the latest failure of the two.
func merge(old, news *roomdv1.BackendStatus) *roomdv1.BackendStatus {
	merged := &roomdv1.BackendStatus{AnsweredAt: old.GetAnsweredAt(), FailedAt: old.GetFailedAt(), Error: old.GetError()}
	if later(news.GetAnsweredAt(), old.GetAnsweredAt(), 0) {
		merged.AnsweredAt = news.GetAnsweredAt()
	}
	if later(news.GetFailedAt(), old.GetFailedAt(), 0) {
		merged.FailedAt, merged.Error = news.GetFailedAt(), news.GetError()
	}
	return merged
}

func worthStoring(stored, news *roomdv1.BackendStatus) bool {
	return failing(stored) != failing(merge(stored, news)) ||
		later(news.GetAnsweredAt(), stored.GetAnsweredAt(), staleAfter) || later(news.GetFailedAt(), stored.GetFailedAt(), staleAfter)
}

// note takes the end of a try, whose problem is "" if it went well.
func (c *Caller) note(name, problem string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := cmp.Or(c.news[name], new(roomdv1.BackendStatus))
	if c.news[name] = status; problem == "" {
		status.AnsweredAt = timestamppb.New(now)
	} else {
		status.FailedAt, status.Error = timestamppb.New(now), limits.CutReason(problem)
	}
	c.noted.Raise()
}

// Run keeps in each backend's record how calls to it are going, until ctx ends.
func (c *Caller) Run(ctx context.Context, store *presence.Store, cache *presence.Cache) {
	defer c.sender.Close()
	for ctx.Err() == nil {
		task.Receive(ctx, c.noted, task.Forever)
		c.mu.Lock()
		news := c.news
		c.news = map[string]*roomdv1.BackendStatus{}
		c.mu.Unlock()
		cached := cache.Backends()
		for _, name := range slices.Sorted(maps.Keys(news)) {
			if !worthStoring(cached[name].GetCalls(), news[name]) {
				continue
			}
			// If this fails, the next call brings the status up to date.
			_, _ = store.Backends().Change(ctx, name, func(record *clusterpb.Webhook) (*clusterpb.Webhook, error) {
				if record != nil {
					record.Calls = merge(record.GetCalls(), news[name])
				}
				return record, nil
			})
		}
		task.Sleep(ctx, reportEvery)
	}
}
