package router

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/presence"
)

// quotas is what each actor has lately asked of this router. They go by actor,
// since a client can open more connections, and a proxy may share one among many.
// Only player tokens have one.
type quotas struct {
	mu sync.Mutex
	// byActor also holds, under "", the streams that need no token.
	byActor map[string]*quota
}

type quota struct {
	calls, creates *rate.Limiter
	streams        int
	// guessesFullAt is when it has its whole allowance of wrong invite codes again.
	guessesFullAt time.Time
}

// of needs the lock.
func (q *quotas) of(actor string) *quota {
	if q.byActor == nil {
		q.byActor = map[string]*quota{}
	}
	if q.byActor[actor] == nil {
		q.byActor[actor] = &quota{
			calls:   rate.NewLimiter(limits.CallsPerSecond, limits.CallBurst),
			creates: rate.NewLimiter(limits.CreatesPerSecond, limits.CreateBurst),
		}
	}
	return q.byActor[actor]
}

// call counts a call or a new stream.
func (q *quotas) call(who auth.Claims) error {
	if who.Scope != auth.Player {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.of(who.Subject).calls.Allow() {
		return apierr.New(apierr.Limit, "actor %q calls too often: the limit is %d calls and connections a second", who.Subject, limits.CallsPerSecond)
	}
	return nil
}

func (q *quotas) create(actor string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.of(actor).creates.Allow() {
		return apierr.New(apierr.Limit, "actor %q creates rooms too often: the limit is %d a second", actor, limits.CreatesPerSecond)
	}
	return nil
}

// guess counts an invite code as wrong, until refund is called.
func (q *quotas) guess(actor string, now time.Time) (refund func(), _ error) {
	const cost = limits.WrongCodePeriod / limits.WrongCodes
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.of(actor)
	used := max(0, own.guessesFullAt.Sub(now)) + cost
	if wait := used - limits.WrongCodePeriod; wait > 0 {
		return nil, apierr.New(apierr.Limit, "actor %q has tried too many wrong invite codes: try again in %s", actor, wait.Truncate(time.Second)+time.Second)
	}
	own.guessesFullAt = now.Add(used)
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		own.guessesFullAt = own.guessesFullAt.Add(-cost)
	}, nil
}

// stream counts a stream until done is called.
func (q *quotas) stream(who auth.Claims) (done func(), _ error) {
	limit, whose := limits.ActorStreams, "of this actor"
	if who.Scope == "" {
		limit, whose = limits.TokenlessStreams, "that need no token"
	} else if who.Scope != auth.Player {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.of(who.Subject)
	if own.streams >= limit {
		return nil, apierr.New(apierr.Limit, "too many streams %s are open: the limit is %d", whose, limit)
	}
	own.streams++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		own.streams--
	}, nil
}

// prune drops the quotas that have no streams and a full allowance.
func (q *quotas) prune(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.byActor, func(_ string, own *quota) bool {
		return own.streams == 0 && !own.guessesFullAt.After(now) &&
			own.calls.TokensAt(now) >= limits.CallBurst && own.creates.TokensAt(now) >= limits.CreateBurst
	})
}

func (r *Router) pruneQuotas(ctx context.Context) {
	for task.Sleep(ctx, 5*time.Second) {
		r.quotas.prune(time.Now())
		r.roomQuotas.prune(time.Now())
		r.perAddress.prune(time.Now())
	}
}

// mayCreate holds a player to its rate and its number of rooms.
func (r *Router) mayCreate(who auth.Claims, toJoin bool) error {
	if who.Scope != auth.Player {
		return nil
	}
	if limit := r.cfg.RoomsPerActor; limit > 0 && r.cache.Created(creator(who)) >= limit {
		return tooManyRooms("actor %q has created too many rooms that are still open: the limit is %d", who.Subject, limit)
	}
	if toJoin {
		if err := r.mayTakeSeat(who.Subject, ""); err != nil {
			return err
		}
	}
	return r.quotas.create(who.Subject)
}

// mayTakeSeat goes by presence, so joins that are under way at once can pass the limit.
func (r *Router) mayTakeSeat(actor, id string) error {
	// A host reports a leave before etcd has it.
	held := slices.DeleteFunc(r.cache.ActorRooms(actor), func(room *presence.Room) bool { return !seated(r.roster(room), actor) })
	limit := r.cfg.RoomsPerActor
	if limit == 0 || len(held) < limit || slices.ContainsFunc(held, func(room *presence.Room) bool { return room.ID() == id }) {
		return nil
	}
	return tooManyRooms("actor %q has seats in too many rooms: the limit is %d, so leave one first", actor, limit)
}

// throttle slows a connection that sends faster than its limit.
func throttle(ctx context.Context, limiter *rate.Limiter, size int) error {
	if cost := min(1+size>>10, limiter.Burst()); !limiter.AllowN(time.Now(), cost) {
		if err := limiter.WaitN(ctx, cost); err != nil {
			return unavailable(err)
		}
	}
	return nil
}
