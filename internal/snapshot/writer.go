package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// FencedError means that the log belongs to someone else.
type FencedError struct {
	// Epoch is the log's. The room must be assigned above it.
	Epoch uint32
}

func (e *FencedError) Error() string { return fmt.Sprintf("the log is claimed at epoch %d", e.Epoch) }

// ClosedError means that the log ends in a tombstone.
type ClosedError struct{ Ending *roomdv1.Ending }

func (e *ClosedError) Error() string { return "the log ends in a tombstone" }

// Writer appends to one room's log under one epoch, one write at a time.
type Writer struct {
	logs *Logs
	id   string
	last stamp
	seq  uint64
	// largest is the size of its largest message, by which it guesses that of a read.
	largest int
}

// Claim takes a room's log for an epoch. It reads the last entry, calls
// successor to make the next from it, and writes that in its place. If the
// log moves meanwhile it starts again. It keeps trying until ctx ends.
//
// Its errors are successor's own, *FencedError, *ClosedError, ErrUnreadable and
// ErrNewerFormat. After any of them the log is untouched.
func (s *Logs) Claim(ctx context.Context, id string, epoch uint32, successor func(last *clusterpb.Entry) (*clusterpb.Entry, error)) (*Writer, error) {
	return s.Resume(ctx, id, epoch, AnySize, func(last *clusterpb.Entry, _ bool) (*clusterpb.Entry, error) { return successor(last) })
}

// Resume is Claim for a host. It also passes successor whether the store has lost
// acknowledged writes that may have followed the last entry.
func (s *Logs) Resume(ctx context.Context, id string, epoch uint32, size Size, successor func(last *clusterpb.Entry, lost bool) (*clusterpb.Entry, error)) (*Writer, error) {
	for began := time.Now(); ; {
		last, err := s.readConfirmed(ctx, id, size)
		switch {
		case err != nil:
			return nil, err
		case last.entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE:
			return nil, &ClosedError{last.entry.GetEnding()}
		case last.epoch >= epoch:
			return nil, &FencedError{last.epoch}
		}
		entry, err := successor(last.entry, s.mayHaveLost(ctx, id, last.seq, began))
		if err != nil {
			return nil, err
		}
		w := &Writer{logs: s, id: id, last: stamp{epoch: epoch}, seq: last.seq}
		err = w.Write(ctx, entry, func() {})
		if err == nil {
			return w, nil
		}
		if _, moved := errors.AsType[*FencedError](err); !moved {
			return nil, err
		}
	}
}

// Write stores an entry: changes after the last, anything else in place of all.
// It sends the same bytes on the same expected sequence until they are acknowledged
// or read back, calling failed after each attempt that leaves this open.
//
// Its errors are *FencedError, ErrUnreadable, ErrNewerFormat and ctx's. After
// any of them the Writer is of no more use.
func (w *Writer) Write(ctx context.Context, entry *clusterpb.Entry, failed func()) error {
	next := stamp{epoch: w.last.epoch, counter: w.last.counter + 1}
	data, err := encode(next, entry)
	if err != nil {
		return fmt.Errorf("encode an entry for room %s: %w", w.id, err)
	}
	w.largest = max(w.largest, len(data), smallWrite)
	var bad badReads
	failing, excused := false, false
	for wait := range retry.Attempts(ctx) {
		seq, err := w.logs.swap(ctx, w.id, w.seq, data, entry.GetKind() != clusterpb.EntryKind_ENTRY_KIND_CHANGES)
		if err == nil {
			w.last, w.seq = next, seq
			return nil
		}
		// A failure would mark the host as unable to write, just when a dead machine's rooms need it.
		if errors.Is(err, errNewLeader) && !excused {
			excused = true
			continue
		}
		// Even a mismatch may be this very write, stored by an attempt that timed out.
		asked := time.Now()
		last, err := w.logs.last(ctx, w.id, w.largest)
		if err == nil && last.seq < w.seq {
			err = errWentBack
		}
		switch confirmed := bad.confirmed(asked, err); {
		case confirmed && errors.Is(err, errWentBack):
			w.logs.noteWentBack(ctx, w.id, last.seq, w.seq)
			return &FencedError{max(last.epoch, next.epoch)}
		case confirmed:
			return err
		case err == nil && last.stamp == next && last.checksum == checksum(data):
			w.last, w.seq = next, last.seq
			return nil
		case err == nil && last.seq > w.seq:
			return &FencedError{last.epoch}
		}
		if !failing {
			failing = true
			stream := w.logs.stream(logstream.Of(w.id))
			stream.failing.Add(1)
			defer stream.failing.Add(-1)
		}
		failed()
		wait()
	}
	return ctx.Err()
}

// Small reports whether all that it has written was Small.
func (w *Writer) Small() bool { return w.largest <= int(Small) }

// ReportOf turns an error from Claim or Write into a report for the
// supervisor. Any other error is the build's failure to restore the room.
func ReportOf(err error) *clusterpb.Report {
	if fenced, ok := errors.AsType[*FencedError](err); ok {
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_FENCED, LogEpoch: fenced.Epoch}
	}
	if closed, ok := errors.AsType[*ClosedError](err); ok {
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_CLOSED, Ending: closed.Ending}
	}
	if errors.Is(err, ErrMissing) {
		return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_MISSING}
	}
	if errors.Is(err, ErrUnreadable) {
		return &clusterpb.Report{
			State:  clusterpb.ReportState_REPORT_STATE_CLOSED,
			Ending: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_UNREADABLE, Detail: err.Error()},
		}
	}
	return &clusterpb.Report{State: clusterpb.ReportState_REPORT_STATE_REFUSED, Cause: limits.CutReason(err.Error())}
}
