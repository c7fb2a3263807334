package client

// What may wait unread in one session.
const (
	maxEvents     = 16384
	maxEventBytes = 16 << 20
)

// eventQueue holds events until they are read. When one does not fit, it drops
// all that it holds but the latest move, and only counts from then on, until the
// reader returns. So a session whose events are never read comes to hold no others.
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
		var kept []queuedEvent
		for _, queued := range append(q.events, queuedEvent{event: event}) {
			if _, ok := queued.event.(Moved); ok {
				kept = append(kept[:0], queued)
			}
		}
		*q = eventQueue{events: kept, missed: q.missed + len(q.events) + 1 - len(kept)}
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
