package rooms

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// A router gets shortTry for work of its own, after which another may do better,
	// and longTry where it waits for a backend or for players.
	shortTry = 5 * time.Second
	longTry  = 30 * time.Second

	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// errand is one step of a request, which is tried until it has an answer or its time is up.
type errand struct {
	ask      *clusterpb.Ask
	deadline time.Duration
	done     func(*roomdv1.Reply)

	due     time.Duration // of the next try; never while one is under way
	triedAt time.Duration
	pause   time.Duration
	cause   string // why the last try failed
	over    bool
}

type errands struct {
	list       []*errand
	next       time.Duration // none needs attention before this
	underWay   map[uint64]*errand
	lastSerial uint64
}

func (r *Room) startErrand(ask *clusterpb.Ask, deadline time.Duration, done func(*roomdv1.Reply)) *errand {
	ask.From = &roomdv1.Sender{RoomId: r.spec.GetId(), Type: r.declared().GetName()}
	e := &errand{ask: ask, deadline: deadline, done: done}
	r.errands.list, r.errands.next = append(r.errands.list, e), 0
	return e
}

// Asks hands over the tries that are due, each for any router. The driver gives each one's outcome to Answer.
func (r *Room) Asks(now time.Time) (asks []*clusterpb.Ask) {
	es := &r.errands
	if len(es.list) == 0 || r.stage == claiming || r.stage > running {
		return nil
	}
	if r.binding != nil && !r.binding.serving && !r.Lingers() {
		return nil // its authority has yet to say which replies it has had
	}
	if r.observe(now); r.clock.reading < es.next {
		return nil
	}
	es.next = never
	for _, e := range es.list { // an errand that ends may start another, which the next call takes
		switch {
		case e.over:
			continue
		case r.clock.reading >= e.deadline:
			e.finish(e.timedOut())
			continue
		case r.clock.reading >= e.due:
			asks = append(asks, es.try(e, r.clock.reading))
		}
		es.next = min(es.next, e.due, e.deadline)
	}
	es.list = slices.DeleteFunc(es.list, func(e *errand) bool { return e.over })
	return asks
}

func (es *errands) try(e *errand, now time.Duration) *clusterpb.Ask {
	if es.underWay == nil {
		es.underWay = map[uint64]*errand{}
	}
	es.lastSerial++
	es.underWay[es.lastSerial], e.due, e.triedAt = e, never, now
	ask, within := e.ask, shortTry
	if kind := ask.GetRequest().GetKind(); kind == request.Call || kind == request.Watch || ask.GetReserved() {
		within = longTry
	}
	return &clusterpb.Ask{
		Serial: es.lastSerial, Id: ask.GetId(), From: ask.GetFrom(), Request: ask.GetRequest(), Reserved: ask.GetReserved(), MadeUs: ask.GetMadeUs(),
		WithinMs: uint32(min(within, e.deadline-now).Milliseconds()) + 1,
	}
}

// Answer takes the outcome of a try.
func (r *Room) Answer(now time.Time, answer *clusterpb.Answer) {
	r.observe(now)
	e := r.errands.underWay[answer.GetSerial()]
	delete(r.errands.underWay, answer.GetSerial())
	switch failure := answer.GetReply().GetError(); {
	case e == nil || e.over || r.stage > running:
	case !failure.GetRetryable():
		e.finish(answer.GetReply())
	default:
		if r.clock.reading-e.triedAt >= shortTry {
			e.pause = 0 // it only waited for as long as one try may
		}
		e.pause = min(max(2*e.pause, firstRetry), lastRetry)
		e.due, e.cause = r.clock.reading+e.pause, failure.GetMessage()
		r.errands.next = min(r.errands.next, e.due)
	}
}

func (e *errand) finish(reply *roomdv1.Reply) {
	e.over = true
	e.done(reply)
}

func (e *errand) timedOut() *roomdv1.Reply {
	message := "no answer came in time"
	if e.cause != "" {
		message += ": " + e.cause
	}
	return Failed(apierr.New(apierr.TimedOut, "%s", limits.CutReason(message)))
}

func (es *errands) deadline() time.Duration {
	if len(es.list) == 0 {
		return never
	}
	return es.next
}

// Failed is the reply to a try that failed.
func Failed(err *apierr.Error) *roomdv1.Reply { return &roomdv1.Reply{Error: err.Detail} }
