package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// cutSeats puts the seats and CreateRoom's reservations in a frame.
// Under a hidden roster, a delta gets only what has changed of them.
func (r *Room) cutSeats(frame *clusterpb.Snapshot, delta *clusterpb.Delta) {
	ss := &r.seats
	ss.cut = ss.unlogged.Take()
	for _, s := range ss.cut {
		s.session.cut = s.session.saved
	}
	logged := ss.list
	if delta != nil && r.hidden() {
		logged, delta.SeatChanges = ss.cut, &clusterpb.SeatChanges{Gone: ss.gone, Unreserved: r.holds.firstGone}
	} else {
		frame.Reserved = r.holds.actors((*hold).cameFirst)
	}
	ss.gone, r.holds.firstGone = nil, nil
	frame.Seats = slices.Grow(frame.Seats, len(logged))
	for _, s := range logged {
		frame.Seats = append(frame.Seats, s.store())
	}
	trimResults(frame.GetSeats(), r.outbox.bytes)
}

const (
	// seatOverhead is the most that a stored seat takes beside its actor, results and ticket.
	seatOverhead = 96
	// usualSeatBytes is the most that a visible roster's seats take. Any more is taken from the kept results.
	usualSeatBytes = 2 * limits.Seats * (limits.Text + seatOverhead)
)

// trimResults drops kept results, which are optional, before they make an entry too large to write.
func trimResults(seats []*clusterpb.StoredSeat, outboxBytes int) {
	seatBytes := 0
	for _, s := range seats {
		seatBytes += len(s.GetActor()) + seatOverhead
	}
	spent := outboxBytes + max(0, seatBytes-usualSeatBytes)
	for _, s := range seats {
		for _, result := range s.GetResults() {
			spent += resultSize(result) + 8
		}
		if spent > limits.StoredResults {
			s.Results = nil
		}
	}
}

// ReplaySeats returns the seats and CreateRoom's reservations that a frame and the deltas after it amount to.
func ReplaySeats(base *clusterpb.Snapshot, deltas ...*clusterpb.Delta) (seats []*clusterpb.StoredSeat, reserved []string) {
	first := len(deltas)
	for first > 0 && deltas[first-1].GetSeatChanges() != nil {
		first--
	}
	if first > 0 {
		base = deltas[first-1].GetFrame()
	}
	placeOf, unreserved := make(map[string]int, len(base.GetSeats())), map[string]bool{}
	put := func(changed []*clusterpb.StoredSeat) {
		for _, s := range changed {
			if i, ok := placeOf[s.GetActor()]; ok {
				seats[i] = s
			} else {
				placeOf[s.GetActor()], seats = len(seats), append(seats, s)
			}
		}
	}
	put(base.GetSeats())
	for _, delta := range deltas[first:] {
		for _, actor := range delta.GetSeatChanges().GetGone() {
			if i, ok := placeOf[actor]; ok {
				seats[i] = nil
				delete(placeOf, actor)
			}
		}
		for _, actor := range delta.GetSeatChanges().GetUnreserved() {
			unreserved[actor] = true
		}
		put(delta.GetFrame().GetSeats())
	}
	return slices.DeleteFunc(seats, func(s *clusterpb.StoredSeat) bool { return s == nil }),
		slices.DeleteFunc(slices.Clone(base.GetReserved()), func(actor string) bool { return unreserved[actor] })
}
