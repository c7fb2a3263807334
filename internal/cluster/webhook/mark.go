package webhook

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// These keep an endpoint's record small.
const (
	maxHeld     = 64
	maxFailures = 10
)

// mark says which events of the stream need no delivery, by their sequences. With a cursor alone,
// a restart would repeat all that the other rooms had delivered since one room got stuck.
type mark struct {
	cursor uint64 // all up to this one
	// And those up to ahead, except for each room in held, from its sequence there on.
	ahead   uint64
	held    map[string]uint64
	waiting uint64 // at most how many events those exceptions are
}

func (m mark) covers(room string, seq uint64) bool {
	from, held := m.held[room]
	return seq <= m.cursor || seq <= m.ahead && (!held || seq < from)
}

// undelivered is at most how many of the events after one sequence, and through another, the mark does not cover.
func (m mark) undelivered(after, through uint64) uint64 {
	border := min(max(m.ahead, after), through)
	return min(border-after, m.waiting) + through - border
}

// oldestFirst lists the lanes by their first events.
func (s *schedule) oldestFirst() []*lane {
	return slices.SortedFunc(maps.Values(s.lanes), func(a, b *lane) int { return cmp.Compare(a.queue[0].seq, b.queue[0].seq) })
}

// mark is where another schedule may go on.
func (s *schedule) mark() mark {
	m, lanes := mark{cursor: s.read, ahead: s.read, held: map[string]uint64{}}, s.oldestFirst()
	if len(lanes) > 0 {
		m.cursor = lanes[0].queue[0].seq - 1
	}
	if len(lanes) > maxHeld {
		m.ahead, lanes = lanes[maxHeld].queue[0].seq-1, lanes[:maxHeld]
	}
	for _, l := range lanes {
		m.held[l.room] = l.queue[0].seq
		within, _ := slices.BinarySearchFunc(l.queue, m.ahead+1, func(p pending, seq uint64) int { return cmp.Compare(p.seq, seq) })
		m.waiting += uint64(within)
	}
	// What has not been read again yet is as the earlier schedule left it.
	if s.read < s.resumed.ahead {
		m.ahead, m.waiting = s.resumed.ahead, s.resumed.waiting
		for room, from := range s.resumed.held {
			m.held[room] = cmp.Or(m.held[room], max(from, s.read+1))
		}
	}
	return m
}

// trouble is when the oldest undelivered event was published, and the failures of the oldest that have failed.
func (s *schedule) trouble() (waitingSince *timestamppb.Timestamp, failures []*roomdv1.WebhookFailure) {
	for _, l := range s.oldestFirst() {
		waitingSince = cmp.Or(waitingSince, l.queue[0].event.GetPublishedAt())
		if l.failure != nil && len(failures) < maxFailures {
			failures = append(failures, l.failure)
		}
	}
	return waitingSince, failures
}
