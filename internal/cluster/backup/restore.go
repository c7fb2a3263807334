package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ErrNotEmpty is the refusal to restore over a cluster's own data.
var ErrNotEmpty = errors.New("a backup is restored only into an empty cluster")

// Restore loads a file into an empty cluster, and returns notes for the operator. It opens the
// file twice, and writes nothing until it has checked all of it and is about to open it again.
// With moved, the caller says that the old cluster did not run after the backup.
//
// From its first write to its last, no room runs or is created and no event is read. If it fails in
// between, the cluster stays so, and the next Restore starts afresh.
func (s Stores) Restore(ctx context.Context, open func() (io.Reader, error), moved bool) (notes []string, err error) {
	if _, err := s.checkEmpty(ctx); err != nil {
		return nil, err
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	contents, err := Check(file)
	if err == nil && moved {
		err = contents.CheckMove()
	}
	if err != nil {
		return nil, err
	}
	l := &loading{Stores: s, checked: contents, moved: moved}
	err = s.Records.WithRestoreLock(ctx, func(ctx context.Context) error { return l.run(ctx, open) })
	return l.notes, err
}

// checkEmpty passes a cluster that holds only what an interrupted restore left.
func (s Stores) checkEmpty(ctx context.Context) (presence.Survey, error) {
	survey, err := s.Records.Survey(ctx)
	if err != nil || survey.Restoring {
		return survey, err
	}
	logged, err := s.Logs.Rooms(ctx)
	if err != nil {
		return survey, err
	}
	if n := max(len(survey.Rooms)+len(survey.Unreadable), len(logged)); n > 0 {
		return survey, fmt.Errorf("%w, and this one has rooms (%d)", ErrNotEmpty, n)
	}
	had, err := s.Logs.HadEvents(ctx)
	if had {
		err = fmt.Errorf("%w, and this one has had events", ErrNotEmpty)
	}
	return survey, err
}

// loading is one restore under way.
type loading struct {
	Stores
	checked *Contents
	moved   bool
	notes   []string
}

func (l *loading) run(ctx context.Context, open func() (io.Reader, error)) error {
	survey, err := l.checkEmpty(ctx)
	if err != nil {
		return err
	}
	// Once a file is loaded, readers may have had its events. So it is never loaded again.
	switch survey.Loaded {
	case l.checked.checksum:
	case "":
		if err := l.begin(ctx, open); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%w, and this one holds another backup: restore that one again to finish", ErrNotEmpty)
	}
	if err := l.Logs.OpenEvents(ctx); err != nil {
		return err
	}
	return l.Records.EndRestore(ctx)
}

func (l *loading) begin(ctx context.Context, open func() (io.Reader, error)) error {
	file, err := open()
	if err != nil {
		return err
	}
	// A room's id names its stream, so the cluster needs as many as the old one had.
	if has := l.Logs.Streams(); has < l.checked.streams {
		if err := l.Logs.Raise(ctx, l.checked.streams); err != nil {
			return err
		}
		l.notes = append(l.notes, fmt.Sprintf("The number of streams is raised from %d to the old cluster's %d.", has, l.checked.streams))
	}
	if err := l.Records.BeginRestore(ctx); errors.Is(err, presence.ErrHasRooms) {
		return fmt.Errorf("%w, and this one has rooms", ErrNotEmpty)
	} else if err != nil {
		return err
	}
	events, err := l.Logs.LoadEvents(ctx, l.checked.trailer.GetCursors())
	if err != nil {
		return err
	}
	defer events.Close()
	if err := l.removeLogs(ctx); err != nil {
		return err
	}
	settings := l.checked.header.GetSettings()
	if err := l.Logs.ApplySettings(ctx, settings); errors.Is(err, snapshot.ErrNoSpace) {
		l.notes = append(l.notes, fmt.Sprintf("The old cluster kept up to %d MiB of events. %v, so this one keeps its own --event-mib, "+
			"and drops the oldest events beyond it.", settings.GetEventBytes()>>20, err))
	} else if err != nil {
		return err
	}
	if err := l.load(ctx, file, events); err != nil {
		return err
	}
	return l.Records.NoteLoaded(ctx, l.checked.checksum)
}

// removeLogs removes those that an interrupted restore left.
func (l *loading) removeLogs(ctx context.Context) error {
	ids, err := l.Logs.Rooms(ctx)
	for _, id := range ids {
		if err == nil {
			err = l.Logs.Remove(ctx, id)
		}
	}
	return err
}

func (l *loading) load(ctx context.Context, file io.Reader, events *snapshot.EventLoader) error {
	writes, writing := errgroup.WithContext(ctx)
	writes.SetLimit(parallel)
	now := time.Now()
	loaded, err := scan(file, func(item *clusterpb.BackupItem) (err error) {
		switch item := item.GetItem().(type) {
		case *clusterpb.BackupItem_Bundle:
			_, err = l.Logs.PutBundle(writing, item.Bundle)
		case *clusterpb.BackupItem_Room:
			writes.Go(func() error { return l.loadRoom(writing, item.Room, now) })
			err = writing.Err()
		case *clusterpb.BackupItem_Type:
			_, err = l.Records.ApplyTypes(writing, []*roomdv1.RoomType{item.Type})
		case *clusterpb.BackupItem_Deployment:
			err = l.Records.PutDeployment(writing, item.Deployment.GetGame(), item.Deployment.GetDeployment())
		case *clusterpb.BackupItem_Webhook:
			err = l.loadWebhook(writing, item.Webhook, events)
		case *clusterpb.BackupItem_Backend:
			err = loadEndpoint(writing, l.Records.Backends(), item.Backend)
		case *clusterpb.BackupItem_Event:
			err = events.Add(writing, item.Event)
		}
		return err
	})
	// A room's failure comes first, since it cancels the rest.
	if failed := writes.Wait(); failed != nil {
		return failed
	}
	if err != nil {
		return err
	}
	if loaded.checksum != l.checked.checksum {
		return badFile("it changed while it was being restored")
	}
	return events.Flush(ctx)
}
