package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// parallel is how many rooms are read or written at once.
	parallel = 8
	// readTimeout outlasts JetStream's election of a leader.
	readTimeout = 30 * time.Second
	// allEvents stands for the counter of a room whose every event belongs in the file.
	allEvents = math.MaxUint64
)

// listLogs lists the rooms that have a log. A stream that stays out of reach for
// longer than an election is reported, so that it does not cost the others their backup.
func (b *saving) listLogs(ctx context.Context) ([]string, error) {
	count := b.Logs.Streams()
	lists, errs := make([][]string, count), make([]error, count)
	var listing sync.WaitGroup
	for i := range count {
		listing.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			for again := true; again; again = errs[i] != nil && count > 1 && !snapshot.NeedsRepair(errs[i]) && task.Sleep(ctx, readTimeout/100) {
				lists[i], errs[i] = b.Logs.RoomsIn(ctx, logstream.First+i)
			}
		})
	}
	if listing.Wait(); !slices.Contains(errs, nil) {
		return nil, errs[0]
	}
	for i, err := range errs {
		if err != nil {
			b.giveUp(logstream.First + logstream.Number(i))
			b.report("%v", err)
		}
	}
	return slices.Concat(lists...), nil
}

// saveRooms saves the rooms of a survey. Logged lists those that had a log before it.
func (b *saving) saveRooms(ctx context.Context, survey presence.Survey, logged []string) error {
	for id, err := range survey.Unreadable {
		b.report("room %s: %v", id, err)
		b.emitted[id] = allEvents
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, id := range slices.Sorted(maps.Keys(survey.Rooms)) {
		group.Go(func() error { return b.saveRoom(ctx, survey.Rooms[id]) })
	}
	for _, id := range logged {
		if survey.Rooms[id] == nil && survey.Unreadable[id] == nil {
			group.Go(func() error { return b.reportIfForgotten(ctx, id) })
		}
	}
	return group.Wait()
}

func (b *saving) saveRoom(ctx context.Context, room *presence.Room) error {
	saved, emitted := &clusterpb.BackupRoom{Record: room.Record, Roster: room.Roster}, uint64(allEvents)
	head, state, err := b.readRoom(ctx, room)
	switch {
	case errors.Is(err, errSwept):
		saved = nil
	case unreadable(err):
		if room.Record.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_UNREADABLE { // that says so already
			b.report("room %s: %v", room.ID(), err)
		}
	case err != nil:
		return fmt.Errorf("read the log of room %s: %w", room.ID(), err)
	default:
		saved.Entry, saved.Epoch, saved.LostWrites = head.Entry, head.Epoch, b.Logs.MayHaveLost(ctx, room.ID(), head)
		if isOpen(saved) {
			emitted = state.GetEmitted()
		}
	}
	b.mu.Lock()
	b.emitted[room.ID()] = emitted
	b.mu.Unlock()
	if saved == nil {
		return nil
	}
	return b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Room{Room: saved}})
}

var errSwept = errors.New("the room has closed, published its events, and been removed")

func unreadable(err error) bool {
	return errors.Is(err, snapshot.ErrUnreadable) || errors.Is(err, snapshot.ErrNewerFormat)
}

// readLog bounds the reads of a room's log. A stream that falls sick during the backup is given up, unless it is the last.
func (b *saving) readLog(ctx context.Context, id string, read func(context.Context) (snapshot.Head, error)) (snapshot.Head, error) {
	stream := logstream.Of(id)
	b.mu.Lock()
	sick := b.sick[stream]
	b.mu.Unlock()
	if !sick {
		reading, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		head, err := read(reading)
		if err == nil || ctx.Err() != nil || reading.Err() == nil && !snapshot.NeedsRepair(err) || !b.giveUp(stream) {
			return head, err
		}
	}
	return snapshot.Head{}, fmt.Errorf("%w: its stream, %s, is sick", snapshot.ErrUnreadable, stream.Name())
}

// giveUp notes a sick stream, and reports whether any other is left.
func (b *saving) giveUp(stream logstream.Number) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sick[stream] = true
	return len(b.sick) < int(b.Logs.Streams())
}

func (b *saving) readRoom(ctx context.Context, room *presence.Room) (snapshot.Head, *clusterpb.Snapshot, error) {
	head, err := b.readLog(ctx, room.ID(), func(ctx context.Context) (snapshot.Head, error) {
		head, err := b.Logs.Read(ctx, room.ID())
		if snapshot.NeedsRepair(err) || err == nil && (!room.Closed() || head.Entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE) {
			return head, err
		}
		return b.readAgain(ctx, room, err)
	})
	if err != nil {
		return head, nil, err
	}
	state, err := rooms.Decode(head.Entry)
	if err != nil || head.Entry.GetSpec().GetId() != room.ID() {
		return head, nil, fmt.Errorf("%w: its state does not decode, or is another room's", snapshot.ErrUnreadable)
	}
	return head, state, nil
}

// readAgain follows a read that failed, or may have been stale.
func (b *saving) readAgain(ctx context.Context, room *presence.Room, failure error) (head snapshot.Head, err error) {
	if errors.Is(failure, snapshot.ErrMissing) && b.swept(ctx, room.ID()) {
		return head, errSwept
	}
	if room.Closed() {
		head, err = b.Logs.ReadClosed(ctx, room.ID())
	} else {
		head, err = b.Logs.ReadOpen(ctx, room.ID())
	}
	if errors.Is(err, snapshot.ErrMissing) && b.swept(ctx, room.ID()) {
		return head, errSwept
	}
	return head, err
}

// swept reports whether a room's log is missing for the usual reason. The sweep removes its record last.
func (b *saving) swept(ctx context.Context, id string) bool {
	record, err := b.Records.Record(ctx, id)
	return err == nil && (record == nil || record.GetPublished() && record.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_UNREADABLE)
}

// reportIfForgotten looks at a log that had no record. Most are of rooms that were just being created or removed.
func (b *saving) reportIfForgotten(ctx context.Context, id string) error {
	record, err := b.Records.Record(ctx, id)
	if record != nil || err != nil {
		return err
	}
	head, err := b.readLog(ctx, id, func(ctx context.Context) (snapshot.Head, error) {
		head, err := b.Logs.Read(ctx, id)
		if err == nil || unreadable(err) || snapshot.NeedsRepair(err) {
			return head, err
		}
		return b.Logs.ReadOpen(ctx, id)
	})
	if unreadable(err) {
		return nil
	}
	if err != nil || head.Epoch == 0 || head.Entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE {
		return err
	}
	if record, err = b.Records.Record(ctx, id); record == nil && err == nil { // a room gets its record before it runs
		b.report("room %s: etcd has lost its record: run `roomd recover`", id)
	}
	return err
}
