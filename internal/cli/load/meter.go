package load

import (
	"cmp"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

// maxInputs is how many unconfirmed inputs a meter remembers. The oldest are dropped.
const maxInputs = 4096

// meter turns what one session sends and sees into figures.
type meter struct {
	tally                        *tally
	inputs, unanswered, unstored queue

	updated time.Time
	tick    uint64
	resumed bool // the next update ends a pause
}

type sent struct {
	seq uint64
	at  time.Time
}

// queue is in the order of sending.
type queue []sent

// takeUpTo removes and returns all that are numbered seq or lower.
func (q *queue) takeUpTo(seq uint64) (taken queue) {
	n := 0
	for n < len(*q) && (*q)[n].seq <= seq {
		n++
	}
	taken, *q = (*q)[:n], (*q)[n:]
	return taken
}

func (m *meter) input(seq uint32, now time.Time) {
	m.inputs = append(m.inputs[max(0, len(m.inputs)+1-maxInputs):], sent{uint64(seq), now})
	m.tally.add(func(s *Summary) { s.Inputs.Sent++ })
}

func (m *meter) command(seq uint64, now time.Time) {
	m.unanswered = append(m.unanswered, sent{seq, now})
	m.unstored = append(m.unstored, sent{seq, now})
	m.tally.add(func(s *Summary) { s.Commands.Sent++ })
}

func (m *meter) observe(event client.Event, now time.Time) {
	t := m.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := event.(type) {
	case client.Updated:
		m.update(event.View, now)
	case client.Result:
		for _, command := range m.unanswered.takeUpTo(event.Seq) {
			if command.seq != event.Seq {
				continue // its answer was lost
			}
			t.answers.add(now.Sub(command.at))
			if event.Rejection != "" {
				t.counts.Commands.Rejected++
				t.counts.Commands.FirstRejection = cmp.Or(t.counts.Commands.FirstRejection, event.Rejection)
			}
		}
	case client.Durable:
		m.durable(event.Seq, now)
	case client.Resumed:
		// Those that were dropped meanwhile must not be counted as slow.
		m.inputs, m.resumed = nil, true
		t.counts.Resumes[string(event.Cause)]++
	case client.Lagged:
		m.inputs, m.updated = nil, time.Time{}
		m.durable(event.Durable, now)
		t.counts.MissedEvents += event.Missed
	case client.Ended:
		m.stop(now)
		reason := cmp.Or(string(event.Reason), "disconnected")
		if event.Ending != nil {
			reason = string(event.Ending.Reason)
		}
		t.counts.Ended[reason]++
	}
}

// stop counts the time since the last update as a gap. The caller holds the tally's lock.
func (m *meter) stop(now time.Time) {
	m.gap(now)
	m.updated = time.Time{}
}

func (m *meter) durable(seq uint64, now time.Time) {
	for _, command := range m.unstored.takeUpTo(seq) {
		m.tally.durables.add(now.Sub(command.at))
	}
}

func (m *meter) update(view *client.View, now time.Time) {
	t := m.tally
	for _, input := range m.inputs.takeUpTo(uint64(view.LastInput)) {
		t.inputs.add(now.Sub(input.at))
	}
	if !t.began.IsZero() && t.ended.IsZero() {
		t.counts.Updates++
	}
	if gap, counts := m.gap(now); counts && m.resumed {
		t.pauses.add(gap)
	}
	if view.Tick < m.tick {
		t.counts.MostTicksLost = max(t.counts.MostTicksLost, m.tick-view.Tick)
	}
	m.updated, m.tick, m.resumed = now, view.Tick, false
}

// gap counts the time since the last update, as far as it lies within the play.
func (m *meter) gap(now time.Time) (gap time.Duration, counts bool) {
	t, from := m.tally, m.updated
	if t.began.IsZero() || from.IsZero() {
		return 0, false
	}
	if from.Before(t.began) {
		from = t.began
	}
	if !t.ended.IsZero() {
		now = t.ended
	}
	if !now.After(from) {
		return 0, false
	}
	t.gaps.add(now.Sub(from))
	return now.Sub(from), true
}
