package rooms

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Each part of a room has a limit of its own, but all at their limits would not fit in one entry.
// The store would refuse that entry for ever, so it is never cut.

const (
	// smallParts is the most that size does not count one by one: the spec, parameters,
	// schema, properties and grant, the ending, which a tombstone may hold twice, and headers.
	smallParts = limits.Params + limits.Games + 2*limits.GameBody + 32<<10
	// framing is the most that an item of a list takes beside its names and bodies.
	framing = 24
	// askersMargin is what other rooms' requests leave for the room's own game.
	askersMargin = 1 << 20
)

// size is the most that a snapshot of the room would take now, also one that is replayed from deltas.
func (r *Room) size() int {
	size := smallParts + r.state.world.Bytes() + len(r.state.blob) + r.requests.size() + r.received.size()
	for name := range r.state.timers {
		size += framing + len(name)
	}
	for _, request := range r.backend.requests {
		size += framing + len(request.GetRequestId()) + len(request.GetName()) + len(request.GetBody())
	}
	if s := r.backend.session; s != nil {
		size += s.resultBytes + framing*len(s.results)
	}
	seats := r.seats.nameBytes + seatOverhead*len(r.seats.list)
	size += max(seats+r.outbox.bytes, min(seats, usualSeatBytes)+limits.StoredResults) // as trimResults leaves it
	if r.binding != nil {
		size += (framing + r.longestRedeemID()) * len(r.seats.list)
	}
	return size + r.demands.total.nameBytes + framing*len(r.holds.list)
}

// deltaFits allows for the names of what is gone, which a snapshot would not hold.
func (r *Room) deltaFits() bool {
	gone := maxRemovals*(framing+limits.EntityID) + (len(r.requests.unlogged)+len(r.received.unlogged))*limits.Text
	return r.size()+gone <= limits.Entry
}

func (r *Room) checkSize() error {
	if size := r.size(); size > limits.Entry {
		return fmt.Errorf("the room is too large to store: its state, timers, seats, events and requests may take %d bytes, and the limit is %d", size, limits.Entry)
	}
	return nil
}

// failIfTooLarge takes the room back to its last entry, even from an end that is not stored yet.
func (r *Room) failIfTooLarge() {
	if r.stage == claiming || r.end.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED {
		return
	}
	err := r.checkSize()
	if err == nil {
		return
	}
	if r.stage, r.end.decided, r.end.ending = running, nil, nil; r.binding != nil {
		r.failAuthority(err.Error(), 0)
	} else {
		r.Fail(err.Error(), 0)
	}
}
