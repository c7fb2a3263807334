package router

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// effectiveRecord is a room's record with the phase that its players see. The stored phase
// stays running while a lost external authority may return, so the host's report overrides it.
func (r *Router) effectiveRecord(room *presence.Room) *clusterpb.RoomRecord {
	record := room.Record
	if record.GetPhase() == roomdv1.Phase_PHASE_RUNNING && r.links.Owner(record).GetAuthorityMissing() {
		record = proto.CloneOf(record)
		record.Phase, record.Detail = roomdv1.Phase_PHASE_RECOVERING, "waiting for its authority to return"
	}
	return record
}

// gameFailed reports whether a room is stopped because its game kept failing.
func gameFailed(record *clusterpb.RoomRecord) bool {
	return record.GetHost() == nil && slices.ContainsFunc(record.GetBarred(), (*clusterpb.BarredBuild).GetGameFailed)
}
