package rooms

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// First makes the entry that begins a new room's log.
func First(spec *clusterpb.Spec, params []byte, properties map[string]string, reserved []string) (*clusterpb.Entry, error) {
	if err := value.CheckFinite(params); err != nil {
		return nil, fmt.Errorf("in the parameters, %w", err)
	}
	snapshot, err := proto.Marshal(&clusterpb.Snapshot{
		State:    &roomdv1.State{Properties: properties},
		Reserved: reserved,
		Params:   params,
	})
	if err != nil {
		return nil, fmt.Errorf("encode room %s: %w", spec.GetId(), err)
	}
	return &clusterpb.Entry{
		Kind:      clusterpb.EntryKind_ENTRY_KIND_CREATED,
		Spec:      spec,
		Snapshot:  snapshot,
		WrittenAt: spec.GetCreatedAt(),
	}, nil
}

// Decode reads the snapshot in an entry.
func Decode(entry *clusterpb.Entry) (*clusterpb.Snapshot, error) {
	snapshot := new(clusterpb.Snapshot)
	if err := proto.Unmarshal(entry.GetSnapshot(), snapshot); err != nil {
		return nil, fmt.Errorf("decode the snapshot of room %s: %w", entry.GetSpec().GetId(), err)
	}
	return snapshot, nil
}

// Export gives an entry, written under an epoch, as the API shows it.
func Export(entry *clusterpb.Entry, epoch uint32) (*roomdv1.Snapshot, error) {
	r, err := Open(entry, epoch)
	if err != nil {
		return nil, err
	}
	return &roomdv1.Snapshot{
		RoomId: r.spec.GetId(), Type: r.declared(), Epoch: epoch, Tick: r.tick, TimeUs: r.clock.reading.Microseconds(), WrittenAt: entry.GetWrittenAt(),
		State: r.restored, Seats: r.seatList(), Params: r.params, Ending: entry.GetEnding(),
	}, nil
}
