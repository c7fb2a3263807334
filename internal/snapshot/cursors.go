package snapshot

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Keys of the event stream's metadata, which a reader gets together with the stream's bounds.
const (
	// restoringKey is set while a backup is being loaded.
	restoringKey = "roomd.restoring"
	// startKey is the place before the first restored event. It is not 0 if an interrupted restore was purged.
	startKey = "roomd.start"
	// spansKey lists the streams that this one was restored from, newest first.
	spansKey   = "roomd.spans"
	spanFormat = "%s %d %d %d"
	maxSpans   = 8
)

// ErrRestoring is the refusal to read the events of a cluster that is half restored.
var ErrRestoring = errors.New("a restore of this cluster has not finished: wait for it, or run `roomd restore` again if it was interrupted")

// readableEvents is openEvents for a reader.
func (s *Store) readableEvents(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.openEvents(ctx)
	if err == nil && stream.CachedInfo().Config.Metadata[restoringKey] != "" {
		return nil, ErrRestoring
	}
	return stream, err
}

// Precedes reports whether a place comes before another in the same stream.
func (c Cursor) Precedes(other Cursor) bool { return c.seq < other.seq }

// resolve gives the place in this stream for a cursor of its own, or of one that it was restored from.
func resolve(metadata map[string]string, c Cursor) (Cursor, error) {
	own := metadata[identityKey]
	if c.identity == own {
		if c.seq == 0 {
			c.seq, _ = strconv.ParseUint(metadata[startKey], 10, 64)
		}
		return c, nil
	}
	for _, span := range parseSpans(metadata[spansKey]) {
		switch {
		case span.GetIdentity() != c.identity:
		case c.seq < span.GetFirst():
			return c, fmt.Errorf("%w: %d had expired before this cluster was restored from a backup", ErrCursorExpired, span.GetFirst()-c.seq)
		case c.seq > span.GetLast():
			return c, fmt.Errorf("%w: this cluster was restored from a backup that is older than the cursor, so events that you have handled were undone. "+
				"Begin again with no cursor, drop repeats by id, and check restored_after before you pay", ErrCursorExpired)
		default:
			return Cursor{own, span.GetPlace() + c.seq - span.GetFirst()}, nil
		}
	}
	return c, fmt.Errorf("%w: it is from another cluster or an earlier restore, or the event stream has been lost", ErrCursorExpired)
}

// Spans describes the cursors that a copy of the events from one place to another can serve,
// counting the copy's places from 0. They are this stream's, and those that it serves itself.
func (s *Store) Spans(ctx context.Context, first, last Cursor) ([]*clusterpb.CursorSpan, error) {
	stream, err := s.readableEvents(ctx)
	if err != nil {
		return nil, err
	}
	spans := []*clusterpb.CursorSpan{{Identity: first.identity, First: first.seq, Last: last.seq}}
	for _, old := range parseSpans(stream.CachedInfo().Config.Metadata[spansKey]) {
		from, to := max(old.GetPlace(), first.seq), min(old.GetPlace()+old.GetLast()-old.GetFirst(), last.seq)
		if from <= to && len(spans) < maxSpans {
			spans = append(spans, &clusterpb.CursorSpan{
				Identity: old.GetIdentity(), Place: from - first.seq,
				First: old.GetFirst() + from - old.GetPlace(), Last: old.GetFirst() + to - old.GetPlace(),
			})
		}
	}
	return spans, nil
}

func formatSpans(spans []*clusterpb.CursorSpan, start uint64) string {
	texts := make([]string, len(spans))
	for i, span := range spans {
		texts[i] = fmt.Sprintf(spanFormat, span.GetIdentity(), span.GetFirst(), span.GetLast(), start+span.GetPlace())
	}
	return strings.Join(texts, ",")
}

func parseSpans(list string) (spans []*clusterpb.CursorSpan) {
	for text := range strings.SplitSeq(list, ",") {
		span := new(clusterpb.CursorSpan)
		if _, err := fmt.Sscanf(text, spanFormat, &span.Identity, &span.First, &span.Last, &span.Place); err == nil {
			spans = append(spans, span)
		}
	}
	return spans
}
