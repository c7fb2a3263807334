package rooms

import (
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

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
)

// mayAppend reports whether the next entry can be a delta.
func (r *Room) mayAppend(now time.Time) bool {
	s := &r.seen
	return s.on && r.stage == running && !r.state.wholeUnlogged && len(s.tail) < maxTail && s.tailBytes < maxTailBytes &&
		r.state.world.Removals() <= maxRemovals &&
		now.Sub(s.rolledAt) < r.declared().GetSnapshotInterval().AsDuration()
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
	r.seen.tail, r.seen.tailBytes = append(r.seen.tail, data), r.seen.tailBytes+len(data)
	entry.Kind, entry.Spec, entry.Delta = clusterpb.EntryKind_ENTRY_KIND_CHANGES, nil, data
	entry.SecondFormat = len(delta.GetSpliced())+len(delta.GetViewers()) > 0
}

// rollUpLastCut makes the last snapshot hold the deltas that were cut after it.
func (r *Room) rollUpLastCut() {
	if tail := r.seen.tail; len(tail) > 0 {
		r.log.amendLastCut(func(snapshot *clusterpb.Snapshot) {
			if err := replay(snapshot, tail); err != nil {
				panic(err) // cutDelta encoded them
			}
		})
		r.seen.tail = nil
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
	proto.Reset(snapshot)
	proto.Merge(snapshot, last)
	return nil
}
