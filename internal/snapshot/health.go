package snapshot

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	checkEvery = 500 * time.Millisecond
	// A stream that has passed no check for suspectAfter since one began gets no new rooms. After sickAfter it is sick.
	suspectAfter = 250 * time.Millisecond
	sickAfter    = attemptTimeout - checkEvery
	// avoidFor is how long new rooms avoid a stream that failed to take one, whatever its checks show.
	avoidFor = 10 * time.Second
)

// stream is what a process knows of one stream of logs.
type stream struct {
	number   logstream.Number
	findings findings
	failing  atomic.Int64 // writes that are being repeated
	share    budgets

	mu           sync.Mutex
	checking     bool
	askedAt      time.Time // when the first check began that has not passed, if there is one
	failed       bool      // whether the last check did
	doubted      bool      // whether a request has failed since the last check began
	avoidedUntil time.Time
}

func (s *Logs) stream(n logstream.Number) *stream {
	slot := &s.streams[n-logstream.First]
	if slot.Load() == nil {
		made := &stream{number: n, findings: findings{log: s.findings.log.With("stream", n.Name())}}
		made.share.fill()
		slot.CompareAndSwap(nil, made)
	}
	return slot.Load()
}

// streamsThat lists those of the cluster's streams that pass a test.
func (s *Logs) streamsThat(test func(*stream) bool) (passed []*stream) {
	for n := range logstream.UpTo(s.Streams()) {
		if t := s.stream(n); test(t) {
			passed = append(passed, t)
		}
	}
	return passed
}

func anyStream(*stream) bool { return true }

func (t *stream) unansweredFor(d time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.askedAt.IsZero() && time.Since(t.askedAt) >= d
}

func (t *stream) failedCheck() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failed
}

// problem is what checks have found wrong with the stream, or nil.
func (t *stream) problem() *problem {
	if found := t.findings.list(); len(found) > 0 {
		return found[0]
	}
	if t.unansweredFor(sickAfter) {
		return errNoAnswer
	}
	return nil
}

func (t *stream) sick() bool { return t.failing.Load() > 0 || t.problem() != nil }

// suspect reports whether there is any sign that the stream may be sick.
func (t *stream) suspect() bool {
	t.mu.Lock()
	signs := t.failed || t.doubted
	t.mu.Unlock()
	return signs || t.unansweredFor(suspectAfter) || t.sick()
}

func (t *stream) doubt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.doubted = true
}

func (t *stream) avoid() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.doubted, t.avoidedUntil = true, time.Now().Add(avoidFor)
}

func (t *stream) avoided() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.avoidedUntil)
}

// checkStream checks on a stream, unless that is being done.
func (s *Logs) checkStream(ctx context.Context, t *stream) error {
	thorough := t.suspect()
	t.mu.Lock()
	if t.checking {
		t.mu.Unlock()
		return nil
	}
	if t.checking, t.doubted = true, false; t.askedAt.IsZero() {
		t.askedAt = time.Now()
	}
	t.mu.Unlock()

	err := s.medium.Check(ctx, t.number, thorough)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.checking, t.failed = false, err != nil; err == nil {
		t.askedAt = time.Time{}
		s.reached.Store(new(time.Now()))
	}
	return err
}

// startChecks checks on streams side by side, so that one that hangs holds up no other.
func (s *Logs) startChecks(ctx context.Context, checks *task.Group, streams []*stream) {
	for _, t := range streams {
		checks.Go(ctx, func() {
			attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			_ = s.checkStream(attempt, t) // the stream keeps the outcome
		})
	}
}

// Watch checks on the medium until ctx ends, so that Healthy, Sick and Problems stay
// current and the streams' settings stay right. It checks the suspects and one
// other stream at a time, in turn, so its cost does not grow with the number that are well.
func (s *Logs) Watch(ctx context.Context) {
	var tasks task.Group
	defer tasks.Wait(ctx)
	if s.store != nil {
		tasks.Go(ctx, func() {
			for task.Sleep(ctx, maintainEvery) {
				_ = s.store.maintain(ctx) // Problems lists any error that persists
			}
		})
	}
	var before []*stream
	for turn := 0; task.Sleep(ctx, checkEvery); turn++ {
		suspects := s.streamsThat((*stream).suspect)
		others := s.streamsThat(func(t *stream) bool { return !slices.Contains(suspects, t) })
		// What has just befallen one stream, such as a node's death, may have befallen any other.
		news := slices.ContainsFunc(suspects, func(t *stream) bool { return !slices.Contains(before, t) })
		if before = suspects; !news && len(others) > 0 {
			others = others[turn%len(others):][:1]
		}
		s.startChecks(ctx, &tasks, slices.Concat(suspects, others))
	}
}

// Streams is how many streams of logs the cluster has. A raise shows within a second.
func (s *Logs) Streams() logstream.Number { return s.medium.Streams() }

func (s *Logs) answers() bool {
	return s.medium.Connected() && time.Since(*s.reached.Load()) < attemptTimeout
}

// Healthy reports whether the medium answered lately, can be used, and has a stream that is not sick.
func (s *Logs) Healthy() bool {
	for n := range logstream.UpTo(s.Streams()) {
		if s.Usable(n) {
			return true
		}
	}
	return false
}

// Usable is Healthy for one stream.
func (s *Logs) Usable(n logstream.Number) bool {
	return s.answers() && !s.findings.failing() && !s.stream(n).sick()
}

// InSickStream reports whether a room's stream is sick, while others are usable.
func (s *Logs) InSickStream(id string) bool { return s.stream(logstream.Of(id)).sick() && s.Healthy() }

// Sick lists the streams that have a problem, or on which a write is failing, while others are usable.
func (s *Logs) Sick() (numbers []uint32) {
	if s.Healthy() {
		for _, t := range s.streamsThat((*stream).sick) {
			numbers = append(numbers, uint32(t.number))
		}
	}
	return numbers
}

// Doubt takes streams that another process finds sick. They get no new rooms until a thorough check has begun.
func (s *Logs) Doubt(numbers []uint32) {
	for _, n := range numbers {
		if n := logstream.Number(n); n >= logstream.First && n <= s.Streams() {
			s.stream(n).doubt()
		}
	}
}

// NewRoomID makes an id, and so chooses a stream. Streams take turns, except those that may be sick.
func (s *Logs) NewRoomID() string {
	able := s.streamsThat(func(t *stream) bool { return !t.suspect() && !t.avoided() })
	if len(able) == 0 {
		able = s.streamsThat(func(t *stream) bool { return !t.sick() })
	}
	if len(able) == 0 {
		able = s.streamsThat(anyStream)
	}
	return able[(s.created.Add(1)-1)%uint64(len(able))].number.NewID()
}
