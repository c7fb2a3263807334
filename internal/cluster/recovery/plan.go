package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Action is what recovery does with a room.
type Action string

// The actions.
const (
	Rebuilt    Action = "rebuilt"    // it had no record, and will resume
	Updated    Action = "updated"    // it had a record, and will resume
	Closed     Action = "closed"     // its log ends in a tombstone
	Removed    Action = "removed"    // its record was open, and it has no log
	Unchanged  Action = "unchanged"  // it needs nothing
	Unreadable Action = "unreadable" // its log or record cannot be read, and both are left alone
)

// Room is what recovery found and did for one room.
type Room struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Action Action `json:"action"`
	Epoch  uint32 `json:"epoch"`
	Detail string `json:"detail"`
}

// step is the plan for one room. With next nil it writes nothing, unless the room is Removed.
type step struct {
	Room
	old, next *presence.Room
}

const recoveredDetail = "its record was rebuilt from its log"

// fromLog plans for a room whose log can be read.
func fromLog(now time.Time, id string, old *presence.Room, head snapshot.Head) step {
	entry, s := head.Entry, step{Room: Room{ID: id}, old: old}
	var was *clusterpb.RoomRecord
	if old != nil {
		was = old.Record
	}
	s.Type = entry.GetSpec().GetType().GetName()
	stored, err := rooms.Decode(entry)
	record := &clusterpb.RoomRecord{Spec: entry.GetSpec(), Epoch: max(head.Epoch, was.GetEpoch())}
	if spec := record.GetSpec(); spec != nil {
		spec.Key = presence.KeyOf(spec)
	}
	switch {
	case entry.GetSpec().GetId() != id:
		return s.as(Unreadable, fmt.Sprintf("its log describes room %q", entry.GetSpec().GetId()))
	case entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE:
		record.Phase, record.Ending, record.ClosedAt = roomdv1.Phase_PHASE_CLOSED, entry.GetEnding(), timestamppb.New(now)
		s.next = &presence.Room{Record: record, Roster: &clusterpb.Roster{Properties: stored.GetState().GetProperties()}}
		return s.as(Closed, "it ended as "+words.Of(entry.GetEnding().GetReason()))
	case err != nil:
		return s.as(Unreadable, err.Error())
	case old == nil && head.Epoch == 0:
		return s.as(Unchanged, "it never ran, and its log will be swept")
	}
	record.Epoch++
	record.Phase, record.Detail, record.Schema = roomdv1.Phase_PHASE_RECOVERING, recoveredDetail, stored.GetState().GetSchema()
	// Keep a requested close. One that the supervisor decided may be older than the log.
	if was.GetClosing().GetReason() == roomdv1.CloseReason_CLOSE_REASON_REQUESTED {
		record.Closing = was.GetClosing()
	}
	if was.GetDetail() == recoveredDetail && was.GetHost() == nil && was.GetEpoch() > head.Epoch {
		record.Epoch = was.GetEpoch() // an earlier run has raised it
	}
	s.next = &presence.Room{Record: record, Roster: rooms.RosterFor(record.GetSpec().GetType(), roster(stored))}
	detail := fmt.Sprintf("it resumes from tick %d", stored.GetTick())
	if old == nil {
		return s.as(Rebuilt, detail)
	}
	return s.as(Updated, detail)
}

// Rebuild gives the record that recovery would write for an open room. The head has no
// entry if the room's state is lost, and must otherwise decode and be this room's.
func Rebuild(now time.Time, old *presence.Room, head snapshot.Head) *presence.Room {
	if head.Entry == nil {
		return giveUp(now, old).next
	}
	room := fromLog(now, old.ID(), old, head).next
	room.Record.Spec = old.Record.GetSpec() // which may have lost its key to another room
	return room
}

// fromRecord plans for a room by its record alone.
func fromRecord(old *presence.Room, action Action, detail string) step {
	return step{Room: Room{ID: old.ID(), Type: old.Record.GetSpec().GetType().GetName()}, old: old}.as(action, detail)
}

func (s step) as(action Action, detail string) step {
	s.Action, s.Detail = action, detail
	if room := cmp.Or(s.next, s.old); room != nil {
		s.Epoch = room.Record.GetEpoch()
	}
	return s
}

func roster(stored *clusterpb.Snapshot) *clusterpb.Roster {
	roster := &clusterpb.Roster{
		Properties: stored.GetState().GetProperties(), Locked: stored.GetState().GetLocked(), Reserved: stored.GetReserved(),
	}
	for _, seat := range stored.GetSeats() {
		roster.Seats = append(roster.Seats, &roomdv1.Seat{Actor: seat.GetActor(), Spectator: seat.GetSpectator(), InGrace: seat.GraceEndsUs != nil})
	}
	return roster
}

// resolveDuplicates gives each key and request id to the newest room that has it, though
// to a player's room last, and then drops the writes that would change nothing.
// Two rooms share one if routers ran on an etcd that had forgotten the first.
func resolveDuplicates(steps []step) {
	var written []*step
	for i := range steps {
		if steps[i].next != nil {
			written = append(written, &steps[i])
		}
	}
	createdAt := func(s *step) time.Time { return s.next.Record.GetSpec().GetCreatedAt().AsTime() }
	byPlayer := func(s *step) int {
		if presence.PlayerMade(s.next.Record.GetSpec()) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(written, func(a, b *step) int { return cmp.Or(byPlayer(a)-byPlayer(b), createdAt(b).Compare(createdAt(a))) })
	keys, requests := map[string]string{}, map[[2]string]bool{}
	for _, s := range written {
		spec := s.next.Record.GetSpec()
		if holder, taken := keys[spec.GetKey()]; taken && !s.next.Closed() {
			spec.Key, spec.Listed, s.Detail = "", presence.Listed(spec), s.Detail+"; its key now belongs to room "+holder
		} else if spec.GetKey() != "" && !s.next.Closed() {
			keys[spec.GetKey()] = s.ID
		}
		request := [2]string{spec.GetCreator(), spec.GetRequestId()}
		if requests[request] {
			spec.RequestId = ""
		}
		requests[request] = true
		if s.old != nil && proto.Equal(s.old.Record, s.next.Record) && proto.Equal(s.old.Roster, s.next.Roster) {
			s.Action, s.next = Unchanged, nil
		}
	}
}
