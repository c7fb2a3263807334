package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// A read that finds a log unreadable stops a room, and no write can confirm that the read was current.
// So the result counts only once it has repeated for longer than a deposed leader goes on answering.
const (
	unreadableFor   = time.Second
	unreadableReads = 5
)

// errWentBack means that JetStream has lost writes that it acknowledged. The
// room then resumes, under a new epoch, from what is left.
var errWentBack = errors.New("the log has gone back")

// badReads counts consecutive reads that have shown a log that cannot be written to.
type badReads struct {
	since time.Time // when the first of them was answered
	reads int
}

// confirmed takes the outcome of a read, and reports whether its error is now final. It measures
// up to when the read was sent, since an answer may have waited through a pause of this process.
func (d *badReads) confirmed(asked time.Time, err error) bool {
	switch {
	case !errors.Is(err, ErrUnreadable) && !errors.Is(err, errWentBack):
		*d = badReads{}
		return errors.Is(err, ErrNewerFormat)
	case d.reads == 0:
		d.since = time.Now()
	}
	d.reads++
	return d.reads >= unreadableReads && asked.Sub(d.since) >= unreadableFor
}

// readConfirmed reads until it has an entry, or a confirmed error.
func (s *Logs) readConfirmed(ctx context.Context, id string, size Size) (stored, error) {
	var bad badReads
	for wait := range retry.Attempts(ctx) {
		asked := time.Now()
		last, err := s.readWhole(ctx, id, size)
		if err == nil || bad.confirmed(asked, err) {
			return last, err
		}
		if !errors.Is(err, errNewLeader) && !hasCode(err, errClusterNotAvailable) {
			size = AnySize // too much in flight may be the cause
		}
		wait()
	}
	return stored{}, ctx.Err()
}

// ReadOpen is Read, but tries until ctx ends, and calls the log unreadable
// only once that has held for too long to be a stale read.
func (s *Logs) ReadOpen(ctx context.Context, id string) (Head, error) {
	last, err := s.readConfirmed(ctx, id, AnySize)
	return last.head(), err
}

// ReadClosed reads the log of a room that is known to be closed, trying until
// ctx ends. It gives an entry that is no tombstone, or calls the log
// unreadable, only once that has held for too long to be a stale read.
func (s *Logs) ReadClosed(ctx context.Context, id string) (Head, error) {
	var bad badReads
	for wait := range retry.Attempts(ctx) {
		asked := time.Now()
		last, err := s.readWhole(ctx, id, AnySize)
		suspect := err
		if err == nil && last.entry.GetKind() != clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE {
			suspect = errWentBack
		}
		if suspect == nil || bad.confirmed(asked, suspect) {
			return last.head(), err
		}
		wait()
	}
	return Head{}, ctx.Err()
}

// missingPoll is how often to look for a log that is missing.
const missingPoll = 2 * time.Second

// AwaitLog returns once a missing log is back, whatever is in it, or with ctx's error.
func (s *Logs) AwaitLog(ctx context.Context, id string) error {
	for task.Sleep(ctx, missingPoll) {
		_, err := s.readWhole(ctx, id, AnySize)
		if err == nil || errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrUnreadable) && !errors.Is(err, ErrMissing) {
			return nil
		}
	}
	return ctx.Err()
}
