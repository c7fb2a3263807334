package client

// What may wait unread in one session.
const (
	maxEvents     = 16384
	maxEventBytes = 16 << 20
)

// eventQueue holds events until they are read. When one does not fit, it drops
// all that it holds and only counts from then on, until the reader returns. So a
// session whose events are never read comes to hold none.
type eventQueue struct {
	events []queuedEvent
	bytes  int
	missed int
}

type queuedEvent struct {
	event Event
	bytes int
}

func (q *eventQueue) push(event Event, bytes int) {
	_, last := event.(Ended)
	full := len(q.events) >= maxEvents || len(q.events) > 0 && q.bytes+bytes > maxEventBytes
	if !last && (full || q.missed > 0) {
		*q = eventQueue{missed: q.missed + len(q.events) + 1}
		return
	}
	q.events = append(q.events, queuedEvent{event, bytes})
	q.bytes += bytes
}

// pop returns the next event, or nil.
func (q *eventQueue) pop() Event {
	if missed := q.missed; missed > 0 {
		q.missed = 0
		return Lagged{Missed: missed}
	}
	if len(q.events) == 0 {
		return nil
	}
	first := q.events[0]
	q.events[0] = queuedEvent{}
	q.events = q.events[1:]
	q.bytes -= first.bytes
	return first.event
}
