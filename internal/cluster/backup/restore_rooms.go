package backup

import (
	"cmp"
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/cluster/recovery"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// epochLeap takes a room past the epochs of its lost future, since a client ignores any below one that it has seen.
const epochLeap = 1000

func (l *loading) loadRoom(ctx context.Context, saved *clusterpb.BackupRoom, now time.Time) error {
	room, err := revive(saved, l.moved, now)
	if err != nil {
		return err
	}
	if entry := saved.GetEntry(); entry != nil {
		// A log does not record that its last events were published, and each would come again.
		if err := rooms.DropPublished(entry, l.checked.rooms[room.ID()]); err != nil {
			return err
		}
		if err := l.Logs.Put(ctx, saved.GetEpoch(), entry); err != nil {
			return err
		}
	}
	return l.Records.Replace(ctx, room.ID(), nil, room)
}

// revive gives a saved room's record in a cluster that has none of the old hosts, and edits its entry to match.
func revive(saved *clusterpb.BackupRoom, moved bool, now time.Time) (*presence.Room, error) {
	old, entry := &presence.Room{Record: saved.GetRecord(), Roster: cmp.Or(saved.GetRoster(), &clusterpb.Roster{})}, saved.GetEntry()
	if old.Closed() {
		return old, nil
	}
	room := recovery.Rebuild(now, old, snapshot.Head{Entry: entry, Epoch: saved.GetEpoch()})
	if room.Closed() {
		return room, nil
	}
	record := room.Record
	record.Detail, record.LastBuild = "it was restored from a backup", old.Record.GetLastBuild()
	if old.Record.GetHost().GetName() != "" && saved.GetEpoch() == old.Record.GetEpoch() {
		record.LastBuild = old.Record.GetBuild() // its host has claimed it, whether or not the record says so yet
	}
	lost := !moved || saved.GetLostWrites()
	// Any host may resume from each of these kinds, whatever the room's on_loss.
	switch {
	case entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_CREATED:
		record.Phase, record.Detail = roomdv1.Phase_PHASE_STARTING, ""
	case lost || entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT:
		entry.Kind = clusterpb.EntryKind_ENTRY_KIND_FAILED
	case entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_STOPPED:
		entry.Kind = clusterpb.EntryKind_ENTRY_KIND_RELEASED
	}
	if !lost {
		return room, nil
	}
	record.Epoch += epochLeap
	return room, rooms.Rewind(entry, now)
}
