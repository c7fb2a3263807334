package rooms

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// logState is where the room stands with its log. One write is in flight at most.
type logState struct {
	// Only this file's methods set these two.
	changed bool // since the last cut
	urgent  bool // a change does not wait for the snapshot interval

	writing    bool
	cutAt      time.Time
	storedAt   time.Time
	lastCut    []byte // the snapshot that a failed game resumes from
	protection roomdv1.Protection
	// exposed is how much unprotected play the last write left for the next to store.
	exposed time.Duration

	afterNext []func() // run once the next entry is stored
	afterThis []func() // run once the entry in flight is stored
}

// noteChange records that the room differs from its last entry.
func (l *logState) noteChange() { l.changed = true }

// skipInterval has the next entry cut as soon as there is a change for it.
func (l *logState) skipInterval() { l.urgent = true }

// storeSoon has an entry cut as soon as no write is in flight.
func (l *logState) storeSoon() { l.changed, l.urgent = true, true }

// onceStored runs announce when all that has happened so far is in the log.
func (l *logState) onceStored(announce func()) {
	l.storeSoon()
	l.afterNext = append(l.afterNext, announce)
}

// inOrder runs announce now, unless earlier announcements still wait for the log.
func (l *logState) inOrder(announce func()) {
	switch {
	case len(l.afterNext) > 0:
		l.afterNext = append(l.afterNext, announce)
	case len(l.afterThis) > 0:
		l.afterThis = append(l.afterThis, announce)
	default:
		announce()
	}
}

// begin records that an entry has been cut, and is being written.
func (l *logState) begin(now time.Time) {
	l.afterThis, l.afterNext = l.afterNext, nil
	l.changed, l.urgent, l.writing, l.cutAt = false, false, true, now
}

func (l *logState) amendLastCut(amend func(*clusterpb.Snapshot)) {
	snapshot := new(clusterpb.Snapshot)
	if err := proto.Unmarshal(l.lastCut, snapshot); err != nil {
		panic(err) // cutSnapshot encoded it
	}
	amend(snapshot)
	l.lastCut = encode(snapshot)
}
