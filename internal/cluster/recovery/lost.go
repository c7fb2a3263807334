package recovery

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Lost is the action for a room whose state is missing, and which the operator has given up.
const Lost Action = "lost"

// giveUp closes a room whose state is gone for good, so that its players and backends receive an ending.
func giveUp(now time.Time, old *presence.Room) step {
	s := fromRecord(old, Lost, "NATS does not have its state, so it is closed as unreadable")
	s.next = &presence.Room{Roster: &clusterpb.Roster{Properties: old.Roster.GetProperties()}, Record: &clusterpb.RoomRecord{
		Spec: proto.CloneOf(old.Record.GetSpec()), Phase: roomdv1.Phase_PHASE_CLOSED, Epoch: old.Record.GetEpoch(), ClosedAt: timestamppb.New(now),
		Ending: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_UNREADABLE, Detail: "its stored state was lost"},
	}}
	return s
}
