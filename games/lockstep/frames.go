package lockstep

import (
	"time"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	// firstInputTimeout is how long the match stands still for a player's first input
	// after the start, a change of host, or a pause.
	firstInputTimeout = 3 * time.Second
	// maxMissed is how many frames in a row a player may miss and still be waited for.
	maxMissed = 30
	// maxLead bounds Slot.Lead, so that a slot that is far off does not change at each tick.
	maxLead = 32
)

// queue holds the frames that are not yet confirmed. A new host starts it afresh.
type queue struct {
	frames [match.MaxAhead]pending // frame n is at n modulo the length
	feeds  [match.MaxPlayers]feed
	last   match.Inputs // the newest confirmed frame
	due    uint64       // frames below it are due
	ticks  uint64       // those in which the match did not stand still
}

type pending struct {
	inputs match.Inputs
	have   [match.MaxPlayers]bool
	dueAt  uint64 // in queue.ticks
}

// feed is how one slot's inputs are coming.
type feed struct {
	next      uint64        // past the highest frame that it has sent
	missed    int           // frames in a row
	holdUntil time.Duration // on the room's clock
}

func (q *queue) at(frame uint64) *pending { return &q.frames[frame%match.MaxAhead] }

// forget drops what a slot has sent, so that its next holder does not inherit it.
func (q *queue) forget(slot int) {
	q.feeds[slot] = feed{}
	for i := range q.frames {
		q.frames[i].have[slot] = false
	}
}

// restart readies the queue for the first frame, or the first on this host.
// Players come back to a new host one by one, which must not count as being late.
func (m *relay) restart(r *room.Room) {
	m.queue.due = m.head.Confirmed
	if m.head.Confirmed > 0 {
		block, _ := blocks.Get(r, match.BlockID(m.head.Confirmed-1))
		frames, err := block.Frames()
		if err != nil {
			panic(err) // Only confirm writes blocks.
		}
		m.queue.last = frames[len(frames)-1]
	}
	for i, slot := range m.slots {
		if slot.Status == match.Playing {
			m.queue.feeds[i].holdUntil = r.Now() + firstInputTimeout
		}
	}
}

// advance takes this tick's inputs, and confirms the frames that it can.
func (m *relay) advance(r *room.Room) {
	m.followSeats(r)
	for who, span := range room.Inputs[match.Span](r, match.InputSpan) {
		if slot := m.slotOf(who); slot >= 0 {
			m.take(slot, span)
		}
	}
	q := &m.queue
	var sent uint64
	m.head.Phase = match.Running
	for i, slot := range m.slots {
		sent = max(sent, q.feeds[i].next)
		if r.Now() < q.feeds[i].holdUntil || slot.Status == match.Dropped && m.head.OnDrop == match.Pause {
			m.head.Phase = match.Paused
		}
	}
	if m.head.Phase == match.Paused {
		return
	}
	// A frame that nobody has reached is not due, or a slow link would make everyone late.
	if q.ticks++; q.due < sent {
		q.at(q.due).dueAt = q.ticks
		q.due++
	}
	for m.head.Confirmed < q.due && m.mayConfirm(q.at(m.head.Confirmed)) {
		m.confirm(r)
	}
	for i, slot := range m.slots {
		if slot.Status == match.Playing || slot.Status == match.Away {
			slot.Lead = int(min(max(int64(q.feeds[i].next-q.due), -maxLead), maxLead))
		}
	}
}

// followSeats marks who has dropped and who is back.
func (m *relay) followSeats(r *room.Room) {
	for i, slot := range m.slots {
		seat, _ := r.Seat(room.Actor(slot.Actor))
		feed := &m.queue.feeds[i]
		switch {
		case slot.Status == match.Vacant || r.Now() < feed.holdUntil:
		case seat.InGrace:
			slot.Status = match.Dropped
		case slot.Status == match.Dropped && m.head.OnDrop == match.Pause:
			slot.Status, feed.holdUntil = match.Playing, r.Now()+firstInputTimeout
		case slot.Status == match.Dropped:
			slot.Status = match.Away
		}
	}
}

// take keeps the first input that a slot gives for each open frame.
func (m *relay) take(slot int, span match.Span) {
	open, limit := m.head.Confirmed, m.head.Confirmed+match.MaxAhead
	if len(span.Inputs) == 0 || len(span.Inputs) > match.MaxSpan || span.First >= limit {
		return
	}
	end := min(span.First+uint64(len(span.Inputs)), limit)
	for frame := max(span.First, open); frame < end; frame++ {
		if p := m.queue.at(frame); !p.have[slot] {
			p.inputs[slot], p.have[slot] = span.Inputs[frame-span.First], true
		}
	}
	feed := &m.queue.feeds[slot]
	if end > open {
		feed.holdUntil = 0
	}
	// A player who is nearly in time would be in time if frames waited.
	if m.slots[slot].Status == match.Away && end > feed.next && end+m.head.Wait > open {
		m.slots[slot].Status, feed.missed = match.Playing, 0
	}
	feed.next = max(feed.next, end)
}

func (m *relay) mayConfirm(p *pending) bool {
	for i, slot := range m.slots {
		if slot.Status == match.Playing && !p.have[i] {
			return m.queue.ticks-p.dueAt >= m.head.Wait
		}
	}
	return true
}

// confirm makes the next frame final.
func (m *relay) confirm(r *room.Room) {
	q := &m.queue
	p := q.at(m.head.Confirmed)
	var frame match.Inputs
	for i, slot := range m.slots {
		switch feed := &q.feeds[i]; {
		case slot.Status != match.Playing:
		case p.have[i]:
			frame[i], feed.missed = p.inputs[i], 0
		default:
			// This is what the other players predicted, so it costs them no rollback.
			frame[i] = q.last[i]
			slot.Late++
			if feed.missed++; feed.missed >= maxMissed {
				slot.Status = match.Away
			}
		}
	}
	id := match.BlockID(m.head.Confirmed)
	block, ok := blocks.Get(r, id)
	if !ok {
		block = blocks.Spawn(r, id, match.Block{})
	}
	block.Append(q.last, frame)
	*p, q.last = pending{}, frame
	m.head.Confirmed++
}
