package rooms

import (
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// A snapshot follows once the deltas since the last are this many or this
// large, whatever the interval. That bounds the log, and a claim's reading.
const (
	maxTail      = 64
	maxTailBytes = 1 << 20
	// maxRemovals keeps a delta, which also names what is gone, within what the store takes.
	maxRemovals = 500
	// Under a hidden roster, the deltas may be as many as the seats divided by this, and
	// take any time. So each pays for this many seats of the next snapshot, in a room of any size.
	seatsPerDelta = 16
)

// tail is the deltas since the last snapshot.
type tail struct {
	deltas   [][]byte
	bytes    int
	rolledAt time.Time
}

// appends reports whether the room's log takes deltas between its snapshots.
func (r *Room) appends() bool { return r.seen.on || r.hidden() }

// mayAppend reports whether the next entry can be a delta.
func (r *Room) mayAppend(now time.Time) bool {
	t := &r.tail
	switch {
	case !r.appends() || r.stage != running || r.state.wholeUnlogged || t.bytes >= maxTailBytes || !r.deltaFits():
		return false
	case r.hidden():
		return len(t.deltas) < max(maxTail, len(r.seats.list)/seatsPerDelta) && r.state.world.Removals()+len(r.seats.gone) <= maxRemovals
	}
	return len(t.deltas) < maxTail && r.state.world.Removals() <= maxRemovals && now.Sub(t.rolledAt) < r.declared().GetSnapshotInterval().AsDuration()
}

// shedGarbage gives up on a delta once that needs too much memory of removed entities. A `seen` room stands still instead.
func (r *Room) shedGarbage() {
	if !r.seen.on && r.state.world.Garbage() > limits.State {
		r.state.world.MarkLogged()
		r.state.wholeUnlogged = true
	}
}

func (r *Room) cutDelta(entry *clusterpb.Entry) {
	fresh := r.outbox.after(r.outbox.cut)
	backendChanged := r.backend.unlogged || r.backend.session != nil && r.backend.session.cut != r.backend.session.saved
	delta := &clusterpb.Delta{Published: r.outbox.published()}
	delta.Frame = r.cutFrame(delta)
	delta.Frame.State, delta.Frame.Outbox = r.state.storeSmall(), fresh
	if !backendChanged {
		delta.Frame.Backend, delta.Frame.Requests = nil, nil
	}
	if r.state.blobUnlogged {
		delta.Blob = append([]byte{}, r.state.blob...)
	}
	r.state.world.WriteDelta(delta)
	data := encode(delta)
	r.state.markLogged()
	r.tail.deltas, r.tail.bytes = append(r.tail.deltas, data), r.tail.bytes+len(data)
	entry.Kind, entry.Spec, entry.Delta = clusterpb.EntryKind_ENTRY_KIND_CHANGES, nil, data
	entry.SecondFormat = len(delta.GetSpliced())+len(delta.GetViewers()) > 0
}

// rollUpLastCut makes the last snapshot hold the deltas that were cut after it.
func (r *Room) rollUpLastCut() {
	if deltas := r.tail.deltas; len(deltas) > 0 {
		r.log.amendLastCut(func(snapshot *clusterpb.Snapshot) {
			if err := replay(snapshot, deltas); err != nil {
				panic(err) // cutDelta encoded them
			}
		})
		r.tail.deltas = nil
	}
}

// Replay joins a snapshot's entry and the entries of changes that follow it
// into the one snapshot that they amount to.
func Replay(base *clusterpb.Entry, changes []*clusterpb.Entry) (*clusterpb.Entry, error) {
	snapshot, err := Decode(base)
	if err != nil {
		return nil, err
	}
	deltas := make([][]byte, len(changes))
	for i, entry := range changes {
		deltas[i] = entry.GetDelta()
	}
	if err := replay(snapshot, deltas); err != nil {
		return nil, err
	}
	return &clusterpb.Entry{
		Kind: clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, Spec: base.GetSpec(), Snapshot: encode(snapshot), WrittenAt: changes[len(changes)-1].GetWrittenAt(),
		SecondFormat: secondFormat(base.GetSpec(), micros(snapshot.GetReservedForUs()), snapshot.GetRequested() > 0 || len(snapshot.GetReceived()) > 0),
	}, nil
}

func replay(snapshot *clusterpb.Snapshot, encoded [][]byte) error {
	blob, outbox := snapshot.GetState().GetBlob(), snapshot.GetOutbox()
	var deltas []*clusterpb.Delta
	var delta *clusterpb.Delta
	var sent table[*clusterpb.SentRequest]
	var received table[*receipt]
	sent.replay(snapshot.GetSent(), nil)
	received.replay(snapshot.GetReceived(), nil)
	for _, data := range encoded {
		delta = new(clusterpb.Delta)
		if err := proto.Unmarshal(data, delta); err != nil || delta.GetFrame().GetState() == nil {
			return errors.New("an entry of changes does not decode")
		}
		deltas = append(deltas, delta)
		if delta.Blob != nil {
			blob = delta.GetBlob()
		}
		if frame := delta.GetFrame(); frame.GetBackend() != nil {
			snapshot.Backend, snapshot.Requests = frame.GetBackend(), frame.GetRequests()
		}
		sent.replay(delta.GetFrame().GetSent(), delta.GetSettled())
		received.replay(delta.GetFrame().GetReceived(), delta.GetForgotten())
		outbox = append(outbox, delta.GetFrame().GetOutbox()...)
	}
	last := delta.GetFrame()
	last.State.Entities, last.State.Viewers = snapshot.GetState().GetEntities(), snapshot.GetState().GetViewers()
	if err := world.Replay(last.GetState(), deltas); err != nil {
		return err
	}
	last.Outbox = slices.DeleteFunc(outbox, func(e *roomdv1.Emit) bool { return e.GetCounter() <= delta.GetPublished() })
	last.State.Schema, last.State.Blob, last.Params = snapshot.GetState().GetSchema(), blob, snapshot.GetParams()
	last.Backend, last.Requests = snapshot.GetBackend(), snapshot.GetRequests()
	last.Sent, last.Received = byID(sent.byID), byID(received.byID)
	last.Seats, last.Reserved = ReplaySeats(snapshot, deltas...)
	trimResults(last.GetSeats(), restoreOutbox(last).bytes)
	proto.Reset(snapshot)
	proto.Merge(snapshot, last)
	return nil
}
