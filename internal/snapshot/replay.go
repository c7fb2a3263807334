package snapshot

import (
	"context"
	"fmt"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
)

func (m stored) changes() bool { return m.entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_CHANGES }

// readWhole reads a log's last message. If that holds changes, its entry becomes
// the snapshot that the log amounts to.
func (s *Logs) readWhole(ctx context.Context, id string, size Size) (stored, error) {
	last, err := s.last(ctx, id, int(size))
	if err != nil || !last.changes() {
		return last, err
	}
	var base *clusterpb.Entry
	var changes []*clusterpb.Entry
	// A rollup meanwhile takes the walk past last, to a snapshot that is newer still.
	// After a crash of NATS, part of what a rollup replaced may be back before it.
	var broken error
	at := stored{}
	for at.seq < last.seq {
		next, err := s.get(ctx, id, int(size), func(ctx context.Context) (uint64, []byte, error) { return s.medium.After(ctx, id, at.seq) })
		switch {
		case next.seq == 0:
			return stored{}, err
		case err != nil:
			broken = err
		case !next.changes():
			base, changes, broken = next.entry, nil, nil
		case broken != nil:
		case base == nil || next.stamp != stamp{epoch: at.epoch, counter: at.counter + 1}:
			broken = fmt.Errorf("%w: the entry before number %d of epoch %d is missing", ErrMissing, next.counter, next.epoch)
		default:
			changes = append(changes, next.entry)
		}
		at = next
	}
	if broken != nil {
		return stored{}, broken
	}
	if len(changes) > 0 {
		if at.entry, err = rooms.Replay(base, changes); err != nil {
			return stored{}, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
	}
	return at, nil
}
