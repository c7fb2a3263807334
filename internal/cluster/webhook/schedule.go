package webhook

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// The window holds only undelivered events, so one room that is stuck stops
	// the others only once its own events have filled it.
	windowEvents = 10_000
	windowBytes  = 8 << 20
	// maxTries is how many rooms have a request open at once. Only maxRetries of
	// those are retries, so that events on which the endpoint hangs leave room for others.
	maxTries   = 8
	maxRetries = 4
)

// eventBackoff paces the tries of one event.
var eventBackoff = task.Backoff{First: time.Second, Max: time.Minute}

// schedule decides which event goes to one endpoint, and when. It has no clock or I/O.
type schedule struct {
	random *rand.Rand
	read   uint64 // the sequence of the last event taken from the stream

	lanes         map[string]*lane // by room, for those with undelivered events
	untried       []*lane          // whose first event waits for its first try, longest first
	failed        []*lane          // whose first event waits for a retry
	events, bytes int

	// Retries have a gate of their own, so that events which always fail do not slow new ones.
	firstTries, retries gate

	resumed mark                               // where an earlier schedule had got to
	carried map[string]*roomdv1.WebhookFailure // its failures, by event id
}

// lane is one room's undelivered events. Only the first is ever tried.
// It is in schedule.untried, in schedule.failed, or in flight.
type lane struct {
	room    string
	queue   []pending
	failure *roomdv1.WebhookFailure // of the first event, if it has failed
	due     time.Time
}

type pending struct {
	seq   uint64
	event *roomdv1.Event
	size  int
}

func newSchedule(from mark, failures []*roomdv1.WebhookFailure, random *rand.Rand) *schedule {
	s := &schedule{random: random, read: from.cursor, lanes: map[string]*lane{}, resumed: from, carried: map[string]*roomdv1.WebhookFailure{}}
	for _, failure := range failures {
		s.carried[failure.GetEventId()] = failure
	}
	return s
}

// full reports whether to stop reading the stream.
func (s *schedule) full() bool { return s.events >= windowEvents || s.bytes >= windowBytes }

// add takes the stream's next event. One that is not wanted only moves the cursor.
func (s *schedule) add(event *roomdv1.Event, wanted bool) {
	s.read++
	room := event.GetRoomId()
	if !wanted || s.resumed.covers(room, s.read) {
		return
	}
	p := pending{s.read, event, proto.Size(event)}
	s.events, s.bytes = s.events+1, s.bytes+p.size
	if l := s.lanes[room]; l != nil {
		l.queue = append(l.queue, p)
		return
	}
	s.lanes[room] = &lane{room: room, queue: []pending{p}}
	s.enlist(s.lanes[room])
}

// enlist puts in line a lane that has a new first event, or forgets it if it has none.
func (s *schedule) enlist(l *lane) {
	if len(l.queue) == 0 {
		delete(s.lanes, l.room)
		return
	}
	id := l.queue[0].event.GetId()
	if l.failure, l.due = s.carried[id], (time.Time{}); l.failure != nil {
		delete(s.carried, id)
		s.failed = append(s.failed, l)
	} else {
		s.untried = append(s.untried, l)
	}
}

func (s *schedule) pop(l *lane) {
	s.events, s.bytes = s.events-1, s.bytes-l.queue[0].size
	l.queue[0] = pending{}
	l.queue = l.queue[1:]
}

// next begins a try, which the caller ends with finish. With none to begin, it returns
// when to ask again, or the zero time if only add or finish can change that.
func (s *schedule) next(now time.Time) (event *roomdv1.Event, again time.Time) {
	if s.firstTries.inFlight+s.retries.inFlight >= maxTries {
		return nil, again
	}
	ready := func(at time.Time) bool {
		if at.After(now) && (again.IsZero() || at.Before(again)) {
			again = at
		}
		return !at.After(now)
	}
	if len(s.failed) > 0 && s.retries.admits(maxRetries) && ready(s.retries.opens) {
		// The event that has failed least is the likeliest to be accepted.
		best := -1
		for i, l := range s.failed {
			if ready(l.due) && (best < 0 || l.failure.GetTries() < s.failed[best].failure.GetTries()) {
				best = i
			}
		}
		if best >= 0 {
			event = s.failed[best].queue[0].event
			s.failed = slices.Delete(s.failed, best, best+1)
			s.retries.inFlight++
			return event, time.Time{}
		}
	}
	if len(s.untried) > 0 && s.firstTries.admits(maxTries) && ready(s.firstTries.opens) {
		event, s.untried = s.untried[0].queue[0].event, s.untried[1:]
		s.firstTries.inFlight++
		return event, time.Time{}
	}
	return nil, again
}

// outcome is how a try ended.
type outcome int

const (
	accepted outcome = iota
	refused          // the endpoint is up, and may accept other events
	down             // it did not answer, or said that it can take nothing now
)

// finish ends the try of a room's first event.
func (s *schedule) finish(now time.Time, room string, result outcome, cause string) {
	l := s.lanes[room]
	through, pace := &s.retries, downBackoff
	if l.failure == nil {
		if through = &s.firstTries; result == refused {
			pace = refusedBackoff
		}
	}
	through.inFlight--
	if result == accepted {
		s.firstTries.reset()
		s.retries.reset()
		s.pop(l)
		s.enlist(l)
		return
	}
	through.fail(now, s.jittered(pace, through.pauses))
	since, tries := cmp.Or(l.failure.GetSince(), timestamppb.New(now)), l.failure.GetTries()
	l.failure = &roomdv1.WebhookFailure{EventId: l.queue[0].event.GetId(), Error: cause, Tries: tries + 1, Since: since}
	l.due = now.Add(s.jittered(eventBackoff, int(tries)))
	s.failed = append(s.failed, l)
}

func (s *schedule) jittered(backoff task.Backoff, n int) time.Duration {
	half := backoff.Pause(n) / 2
	return half + time.Duration(s.random.Int64N(int64(half)))
}

// expire gives up the events up to a sequence, which the stream no longer keeps, and returns at most how
// many were undelivered. Those in the window go too, so that what is lost does not depend on a restart.
// A room with a try in flight is left for a later call.
func (s *schedule) expire(through uint64) (lost uint64) {
	var cut []*lane
	expired := func(l *lane) bool {
		if l.queue[0].seq > through {
			return false
		}
		for len(l.queue) > 0 && l.queue[0].seq <= through {
			s.pop(l)
			lost++
		}
		cut = append(cut, l)
		return true
	}
	s.untried, s.failed = slices.DeleteFunc(s.untried, expired), slices.DeleteFunc(s.failed, expired)
	for _, l := range cut {
		s.enlist(l)
	}
	if through > s.read {
		lost += s.resumed.undelivered(s.read, through)
		s.read = through
	}
	return lost
}
