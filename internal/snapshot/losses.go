package snapshot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// NATS drops the damaged end of a file and notifies no client. Three signs are left:
//
//   - the stream's last sequence is below one that a process or the ledger has seen;
//   - the last sequence holds no message, and no log was removed to make it so;
//   - a room's owner finds its log older than its last write.
//
// The first two do not show whose writes were lost. So the ledger keeps where the
// stream ended, and every log that has not been written since is suspect.

// lossShownFor is how long a loss stays among the problems.
const lossShownFor = time.Hour

// noteLosses shows the latest loss of any stream, for a while.
func (s *Store) noteLosses() {
	ledger, since := s.ledger.whole().Ledger, time.Now().Add(-lossShownFor)
	var latest error
	for n := range logstream.UpTo(Pages(ledger)) {
		if at := Page(ledger, n).GetLostAt(); at != nil && at.AsTime().After(since) {
			since, latest = at.AsTime(), problemf(LostWrites, "JetStream lost writes that it had acknowledged, as was found in %s at %s. Rooms resume from what is left, "+
				"and their games are notified: check the disk and sync_interval of NATS", n.Name(), at.AsTime().Format(time.RFC3339))
		}
	}
	s.findings.note("losses", latest)
}

// auditWrites looks for the first two signs. On a fresh connection it runs
// before this process writes, which would hide them.
func (s *Store) auditWrites(ctx context.Context, n logstream.Number, stream jetstream.Stream, before ledgerState, fresh bool) error {
	if before.GetIdentity() == "" {
		return nil
	}
	last := stream.CachedInfo().State.LastSeq
	lost, err := s.seemsTruncated(ctx, n, stream, before, fresh)
	if lost && stream.CachedInfo().Config.Replicas > 1 {
		if stream, err = s.afterBarrier(ctx, n, stream); err == nil {
			last = stream.CachedInfo().State.LastSeq
			lost, err = s.seemsTruncated(ctx, n, stream, before, fresh)
		}
	}
	if err != nil {
		return err
	}
	if lost {
		shorter := last < max(before.high, before.GetReached())
		s.recordLoss(ctx, n, func(l *clusterpb.Ledger) bool {
			// Another process may have found this loss first, or removed the newest log.
			if !before.sameHistory(l) || !shorter && l.GetVacant() >= last {
				return false
			}
			l.Kept, l.Reached, l.Vacant = last, last, last
			return true
		})
	}
	s.ledger.saw(n, last)
	return nil
}

func (s *Store) seemsTruncated(ctx context.Context, n logstream.Number, stream jetstream.Stream, before ledgerState, fresh bool) (bool, error) {
	last := stream.CachedInfo().State.LastSeq
	if last < max(before.high, before.GetReached()) {
		return true, nil
	}
	if !fresh || last <= before.GetVacant() {
		return false, nil
	}
	// This read is outside the budget, whose holders may be waiting for this very check.
	found, err := reaches(ctx, stream, n.Prefix()+"*", last)
	return !found && err == nil, err
}

// reaches reports whether a subject has a message at or after a sequence.
func reaches(ctx context.Context, stream jetstream.Stream, subject string, seq uint64) (bool, error) {
	_, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil, err
}

// barrier sends a request through a stream's Raft log, which a leader that is deposed or still catching up cannot answer.
func barrier(ctx context.Context, n logstream.Number, stream jetstream.Stream) error {
	return stream.Purge(ctx, jetstream.WithPurgeSubject(unusedSubject(n)))
}

// afterBarrier opens the stream again after a barrier.
func (s *Store) afterBarrier(ctx context.Context, n logstream.Number, stream jetstream.Stream) (jetstream.Stream, error) {
	if err := barrier(ctx, n, stream); err != nil {
		return nil, err
	}
	return s.js.Stream(ctx, n.Name())
}

func (s *Store) recordLoss(ctx context.Context, n logstream.Number, edit func(*clusterpb.Ledger) (isNew bool)) {
	at := timestamppb.Now()
	s.ledger.updateOrDefer(context.WithoutCancel(ctx), onPage(n, func(l *clusterpb.Ledger) {
		if edit(l) {
			l.Losses, l.LostAt = l.GetLosses()+1, at
		}
	}))
	s.noteLosses()
}

// noteWentBack takes the third sign: a log that ends at kept, though a write at written was acknowledged.
func (s *Logs) noteWentBack(ctx context.Context, id string, kept, written uint64) {
	n := logstream.Of(id)
	if s.store == nil || s.store.ledger.state(n).GetKept() >= kept {
		return
	}
	err := s.attempt(ctx, id, reading, maxPayload, func(ctx context.Context) error {
		stream, err := s.store.checked(ctx, n)
		if err == nil {
			stream, err = s.store.afterBarrier(ctx, n, stream)
		}
		if err != nil {
			return err
		}
		if found, err := reaches(ctx, stream, logstream.Subject(id), written); found || err != nil {
			return err
		}
		return errWentBack
	})
	if errors.Is(err, errWentBack) {
		s.store.recordLoss(ctx, n, func(l *clusterpb.Ledger) bool {
			isNew := l.GetKept() < kept
			l.Kept = max(l.GetKept(), kept)
			return isNew
		})
	}
}

// mayHaveLost reports whether a log that ends at a sequence may once have gone
// further. The ledger is read after since, for another host may just have found that out.
func (s *Logs) mayHaveLost(ctx context.Context, id string, seq uint64, since time.Time) bool {
	if s.store == nil {
		return false
	}
	_ = s.store.ledger.refresh(ctx, since) // it has been read before
	return seq <= s.store.ledger.state(logstream.Of(id)).GetKept()
}

// MayHaveLost reports whether JetStream is known to have lost writes that may have followed a log's last entry.
func (s *Logs) MayHaveLost(ctx context.Context, id string, head Head) bool {
	return s.mayHaveLost(ctx, id, head.seq, time.Time{})
}

// notePurge records in the ledger that removing a room's log will leave the last
// sequence with no message, if it will. Otherwise that would look like a loss.
func (s *Store) notePurge(ctx context.Context, id string) error {
	if s.ledger.registry == nil {
		return nil
	}
	n := logstream.Of(id)
	stream, err := s.js.Stream(ctx, n.Name())
	if err != nil {
		return err
	}
	last := stream.CachedInfo().State.LastSeq
	if newest, err := reaches(ctx, stream, logstream.Subject(id), last); !newest {
		return err
	}
	return s.ledger.update(ctx, onPage(n, func(l *clusterpb.Ledger) { l.Vacant = max(l.GetVacant(), last) }))
}

// RecordSequence checks on every stream but those that are vacant, and writes their last sequences to the ledger,
// so that a loss shows even after every process has restarted. One process calls it, whatever the number of rooms.
func (s *Logs) RecordSequence(ctx context.Context, vacant ...logstream.Number) {
	var checks task.Group
	// Watch has the suspects, which might hang.
	s.startChecks(ctx, &checks, s.streamsThat(func(t *stream) bool { return !slices.Contains(vacant, t.number) && !t.suspect() }))
	if checks.Wait(ctx); s.store == nil {
		return
	}
	advanced := map[logstream.Number]ledgerState{}
	for _, t := range s.streamsThat(func(t *stream) bool { return !t.failedCheck() }) {
		if known := s.store.ledger.state(t.number); known.high > known.GetReached() {
			advanced[t.number] = known
		}
	}
	if len(advanced) > 0 {
		_ = s.store.ledger.update(ctx, func(l *clusterpb.Ledger) { // the next call tries again
			for n, known := range advanced {
				if page := Page(l, n); page != nil && known.sameHistory(page) {
					page.Reached = max(page.GetReached(), known.high)
				}
			}
		})
	}
}
