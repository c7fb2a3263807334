package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// orphanAge is how old a log that was never claimed, and has no record, must
// be for its creator to have given up on it. A drain waits as long past its
// deadline for a dedicated server to come back.
const orphanAge = 10 * time.Minute

// sweep removes what nobody needs any more, while this supervisor is elected.
func (s *Supervisor) sweep(ctx context.Context, every time.Duration, work func(context.Context, time.Time) error) {
	for task.Sleep(ctx, every) {
		if !s.elected.Load() || !s.Session.Connected() || !s.Logs.Healthy() || s.Cache.Restoring() {
			continue
		}
		if err := work(ctx, time.Now()); err != nil && ctx.Err() == nil {
			s.Log.Warn("old records cannot be removed; trying again later", "error", err)
		}
	}
}

// sweepClosed removes the log first, so that a failure leaves the record, and the next sweep tries again.
func (s *Supervisor) sweepClosed(ctx context.Context, now time.Time) (err error) {
	retention := cmp.Or(s.Logs.Retention(), s.Retention)
	rooms, _ := s.Cache.Rooms(func(room *presence.Room) bool {
		return room.Record.GetPublished() && now.Sub(room.Record.GetClosedAt().AsTime()) >= retention && !s.newer[room.ID()] && !mayBeAskedAgain(room, now)
	})
	slices.SortFunc(rooms, func(a, b *presence.Room) int { return strings.Compare(a.ID(), b.ID()) })
	var writes []presence.Write
	failed := map[logstream.Number]bool{}
	for _, room := range rooms {
		stream := logstream.Of(room.ID())
		if failed[stream] || !s.Logs.Usable(stream) {
			continue
		}
		switch removal := s.removeLog(ctx, room); {
		case errors.Is(removal, snapshot.ErrNewerFormat):
			s.Log.Warn("leaving alone a closed room", "room", room.ID(), "error", removal)
			s.newer[room.ID()] = true
		case removal != nil:
			failed[stream], err = true, cmp.Or(err, removal)
		default:
			writes = append(writes, presence.Write{Room: room, Remove: true})
		}
	}
	_, commitErr := s.Store.Commit(ctx, writes)
	return errors.Join(err, commitErr)
}

// mayBeAskedAgain reports whether the request of another room's that created this one could still be repeated.
func mayBeAskedAgain(room *presence.Room, now time.Time) bool {
	spec := room.Record.GetSpec()
	return strings.HasPrefix(spec.GetCreator(), rooms.RoomCreator("")) && now.Sub(spec.GetCreatedAt().AsTime()) < 2*limits.CreateWithin
}

// removeLog keeps the log for which a room was closed as unreadable, and refuses one in a newer format.
func (s *Supervisor) removeLog(ctx context.Context, room *presence.Room) error {
	if room.Record.GetEnding().GetReason() == roomdv1.CloseReason_CLOSE_REASON_UNREADABLE {
		return nil
	}
	if _, err := s.Logs.Read(ctx, room.ID()); err != nil && !errors.Is(err, snapshot.ErrUnreadable) {
		return err
	}
	return s.Logs.Remove(ctx, room.ID())
}

// sweepOrphans removes what a failed creation or a drained server has left behind.
func (s *Supervisor) sweepOrphans(ctx context.Context, now time.Time) error {
	return errors.Join(s.sweepLogs(ctx, now), s.Cache.SweepDrains(ctx, now.Add(-orphanAge)))
}

// sweepLogs leaves a claimed log with no record alone: it is a match that etcd has lost.
func (s *Supervisor) sweepLogs(ctx context.Context, now time.Time) (err error) {
	for stream := range logstream.UpTo(s.Logs.Streams()) {
		if s.Logs.Usable(stream) {
			err = cmp.Or(s.sweepStream(ctx, stream, now), err)
		}
	}
	return err
}

func (s *Supervisor) sweepStream(ctx context.Context, stream logstream.Number, now time.Time) error {
	ids, err := s.Logs.RoomsIn(ctx, stream)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !s.Cache.Gone(id, 0) {
			continue
		}
		head, err := s.Logs.Read(ctx, id)
		switch {
		case errors.Is(err, snapshot.ErrUnreadable), errors.Is(err, snapshot.ErrNewerFormat):
		case err != nil:
			return err
		case head.Epoch == 0 && now.Sub(head.Entry.GetWrittenAt().AsTime()) >= orphanAge:
			if err := s.Logs.Remove(ctx, id); err != nil {
				return err
			}
		}
	}
	return nil
}
