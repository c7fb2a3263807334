package rooms

import (
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// work is something that the authority must handle before it may change what
// is stored. A snapshot therefore never holds, say, a freed seat whose
// departure the game has not seen.
type work struct {
	// events go to the authority. Work with none only keeps its place in the queue.
	events []*roomdv1.TurnEvent
	// upTo is the id of its last event, or else of the last before it.
	upTo uint64
	seat *seat
	// session and seq are set for a command.
	session *session
	seq     uint64
	// handleBy is the binding's deadline for it, once an external authority has it.
	handleBy time.Duration
	// outlivesGame is set for work that is settled even if the room closes first.
	outlivesGame bool
	// settle makes the change, once the events are handled. The outcome may be nil.
	settle func(*roomdv1.Outcome)
}

func (w *work) lastID() uint64 {
	if len(w.events) == 0 {
		return 0
	}
	return w.events[len(w.events)-1].GetId()
}

// eventQueue holds work in order. Its length is bounded by the limits on
// seats, timers, requests and each session's pending commands.
type eventQueue struct {
	lastID    uint64
	handled   uint64
	sent      []*work
	sentBytes int
	unsent    []*work
	// deferred is whether the last answer handled some events and left others, which need a turn.
	deferred bool
}

func (q *eventQueue) add(s *seat, settle func(*roomdv1.Outcome), events ...*roomdv1.TurnEvent) *work {
	w := &work{events: events, seat: s, settle: settle}
	q.push(w)
	return w
}

// push gives work's events the next ids, and puts it last.
func (q *eventQueue) push(w *work) {
	for _, event := range w.events {
		q.lastID++
		event.Id = q.lastID
	}
	if w.upTo, q.unsent = q.lastID, append(q.unsent, w); w.seat != nil {
		w.seat.indexed.lastQueued = w.upTo
	}
}

// placeOf is where in a list the work with an event is, if it is there.
func placeOf(list []*work, id uint64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].upTo >= id })
}

// withdraw drops work that has events, and reports true, unless the authority has been given it.
func (q *eventQueue) withdraw(w *work) bool {
	if w == nil {
		return false
	}
	i := placeOf(q.unsent, w.upTo)
	if i == len(q.unsent) || q.unsent[i] != w {
		return false
	}
	q.unsent = slices.Delete(q.unsent, i, i+1)
	return true
}

// withdrawOf drops the matching work of a seat that the authority has not been given.
func (q *eventQueue) withdrawOf(s *seat, match func(*work) bool) {
	if len(q.unsent) > 0 && q.unsent[0].upTo <= s.indexed.lastQueued {
		q.unsent = slices.DeleteFunc(q.unsent, match)
	}
}

// A turn takes events up to turnBytes, and none while unhandledBytes are with the authority.
const (
	turnBytes      = 1 << 20
	unhandledBytes = 4 << 20
)

func (w *work) size() (size int) {
	for _, event := range w.events {
		size += proto.Size(event)
	}
	return size
}

// ready reports whether send would give anything.
func (q *eventQueue) ready() bool { return len(q.unsent) > 0 && q.sentBytes < unhandledBytes }

func (q *eventQueue) send() (events []*roomdv1.TurnEvent) {
	for before := q.sentBytes; q.ready() && q.sentBytes-before < turnBytes; q.unsent = q.unsent[1:] {
		w := q.unsent[0]
		q.unsent[0] = nil
		events, q.sent, q.sentBytes = append(events, w.events...), append(q.sent, w), q.sentBytes+w.size()
	}
	return events
}

// recall takes back all that the authority has not reported as handled, to be
// sent again. Work for which done has an outcome is settled with it instead.
func (q *eventQueue) recall(done func(*work) *roomdv1.Outcome) {
	all := append(q.sent, q.unsent...)
	q.sent, q.unsent, q.sentBytes, q.deferred = nil, nil, 0, false
	for _, w := range all {
		if outcome := done(w); outcome != nil {
			w.settle(outcome)
			continue
		}
		w.handleBy = 0
		q.push(w)
	}
}

func (q *eventQueue) settle(handled uint64, outcomes []*roomdv1.Outcome) {
	q.deferred = handled > q.handled
	q.handled = max(q.handled, handled)
	for len(q.sent) > 0 && q.sent[0].lastID() <= handled {
		w := q.sent[0]
		q.sent[0] = nil
		q.sent, q.sentBytes = q.sent[1:], q.sentBytes-w.size()
		for len(outcomes) > 0 && outcomes[0].GetEvent() < w.lastID() {
			outcomes = outcomes[1:]
		}
		var outcome *roomdv1.Outcome
		if len(outcomes) > 0 && outcomes[0].GetEvent() == w.lastID() {
			outcome = outcomes[0]
		}
		w.settle(outcome)
	}
	q.deferred = q.deferred && len(q.sent) > 0
}

// find returns the event with this id, and its work, if the authority has it and has not handled it.
func (q *eventQueue) find(id uint64) (*work, *roomdv1.TurnEvent) {
	if i := placeOf(q.sent, id); i < len(q.sent) {
		for _, event := range q.sent[i].events {
			if event.GetId() == id {
				return q.sent[i], event
			}
		}
	}
	return nil, nil
}
