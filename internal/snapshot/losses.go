package snapshot

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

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

func (m ledgerState) recentLoss(now time.Time) error {
	if m.GetLostAt() == nil || now.Sub(m.GetLostAt().AsTime()) > lossShownFor {
		return nil
	}
	return problemf(LostWrites, "JetStream lost writes that it had acknowledged, as was found at %s. Rooms resume from what is left, "+
		"and their games are notified: check the disk and sync_interval of NATS", m.GetLostAt().AsTime().Format(time.RFC3339))
}

// auditWrites looks for the first two signs. On a fresh connection it runs
// before this process writes, which would hide them.
func (s *Store) auditWrites(ctx context.Context, stream jetstream.Stream, before ledgerState, fresh bool) error {
	if before.GetIdentity() == "" {
		return nil
	}
	last := stream.CachedInfo().State.LastSeq
	lost, err := s.seemsTruncated(ctx, stream, before, fresh)
	if lost && stream.CachedInfo().Config.Replicas > 1 {
		if stream, err = s.afterBarrier(ctx, stream); err == nil {
			last = stream.CachedInfo().State.LastSeq
			lost, err = s.seemsTruncated(ctx, stream, before, fresh)
		}
	}
	if err != nil {
		return err
	}
	if lost {
		shorter := last < max(before.high, before.GetReached())
		s.recordLoss(ctx, func(l *clusterpb.Ledger) bool {
			// Another process may have found this loss first, or removed the newest log.
			if !before.sameHistory(l) || !shorter && l.GetVacant() >= last {
				return false
			}
			l.Kept, l.Reached, l.Vacant = last, last, last
			return true
		})
	}
	s.ledger.saw(last)
	return nil
}

func (s *Store) seemsTruncated(ctx context.Context, stream jetstream.Stream, before ledgerState, fresh bool) (bool, error) {
	last := stream.CachedInfo().State.LastSeq
	if last < max(before.high, before.GetReached()) {
		return true, nil
	}
	if !fresh || last <= before.GetVacant() {
		return false, nil
	}
	// This read is outside the budget, whose holders may be waiting for this very check.
	found, err := reaches(ctx, stream, subjectPrefix+"*", last)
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

// afterBarrier opens the stream again once a request has gone through its Raft
// log, which a leader that is deposed or still catching up cannot answer.
func (s *Store) afterBarrier(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	if err := stream.Purge(ctx, jetstream.WithPurgeSubject(unusedSubject)); err != nil {
		return nil, err
	}
	return s.js.Stream(ctx, streamName)
}

func (s *Store) recordLoss(ctx context.Context, edit func(*clusterpb.Ledger) (isNew bool)) {
	at := timestamppb.Now()
	s.ledger.updateOrDefer(context.WithoutCancel(ctx), func(l *clusterpb.Ledger) {
		if edit(l) {
			l.Losses, l.LostAt = l.GetLosses()+1, at
		}
	})
	s.findings.note("losses", s.ledger.state().recentLoss(time.Now()))
}

// noteWentBack takes the third sign: a log that ends at kept, though a write at written was acknowledged.
func (s *Logs) noteWentBack(ctx context.Context, id string, kept, written uint64) {
	if s.store == nil || s.store.ledger.state().GetKept() >= kept {
		return
	}
	err := s.reads.attempt(ctx, maxPayload, func(ctx context.Context) error {
		stream, err := s.store.checked(ctx)
		if err == nil {
			stream, err = s.store.afterBarrier(ctx, stream)
		}
		if err != nil {
			return err
		}
		if found, err := reaches(ctx, stream, subjectPrefix+id, written); found || err != nil {
			return err
		}
		return errWentBack
	})
	if errors.Is(err, errWentBack) {
		s.store.recordLoss(ctx, func(l *clusterpb.Ledger) bool {
			isNew := l.GetKept() < kept
			l.Kept = max(l.GetKept(), kept)
			return isNew
		})
	}
}

// mayHaveLost reports whether a log that ends at a sequence may once have gone
// further. The ledger is read after since, for another host may just have found that out.
func (s *Logs) mayHaveLost(ctx context.Context, seq uint64, since time.Time) bool {
	if s.store == nil {
		return false
	}
	_ = s.store.ledger.refresh(ctx, since) // it has been read before
	return seq <= s.store.ledger.state().GetKept()
}

// MayHaveLost reports whether JetStream is known to have lost writes that may have followed a log's last entry.
func (s *Logs) MayHaveLost(ctx context.Context, head Head) bool {
	return s.mayHaveLost(ctx, head.seq, time.Time{})
}

// notePurge records in the ledger that removing a room's log will leave the last
// sequence with no message, if it will. Otherwise that would look like a loss.
func (s *Store) notePurge(ctx context.Context, id string) error {
	if s.ledger.registry == nil {
		return nil
	}
	stream, err := s.js.Stream(ctx, streamName)
	if err != nil {
		return err
	}
	last := stream.CachedInfo().State.LastSeq
	if newest, err := reaches(ctx, stream, subjectPrefix+id, last); !newest {
		return err
	}
	return s.ledger.update(ctx, func(l *clusterpb.Ledger) { l.Vacant = max(l.GetVacant(), last) })
}

// RecordSequence writes the stream's last sequence to the ledger, so that a loss shows even
// after every process has restarted. One process calls it, whatever the number of rooms.
func (s *Logs) RecordSequence(ctx context.Context) {
	if s.store == nil || s.store.check(ctx) != nil {
		return
	}
	if known := s.store.ledger.state(); known.high > known.GetReached() {
		_ = s.store.ledger.update(ctx, func(l *clusterpb.Ledger) { // the next call tries again
			if known.sameHistory(l) {
				l.Reached = max(l.GetReached(), known.high)
			}
		})
	}
}
