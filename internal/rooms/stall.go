package rooms

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// stall times how long players have waited for the room's game. A host goes on
// answering its routers while a game hangs or an external authority is gone, so
// only the room knows when the pause began.
type stall struct {
	since, now time.Time
	tick       uint64 // the last that was answered by now
	halted     bool   // no turn will be issued
	missing    bool   // the external authority was lost, as against being on its way to this host
}

// watchStall counts from the oldest unanswered turn, or else from the halt.
func (r *Room) watchStall(now time.Time) {
	s, b := &r.stall, r.binding
	if r.tick != s.tick || r.issued == r.tick && !s.halted {
		s.since = now
	}
	away := b != nil && b.stored == serving && !b.serving
	halted := away || r.stage > running
	missing := away && (b.graceAnnounced || r.failoverEpoch == r.epoch) || b != nil && b.grant.GetState() == lost
	if (halted != s.halted || missing != s.missing) && (r.stage == holding || r.stage == running) {
		r.reportDue = true
	}
	s.now, s.tick, s.halted, s.missing = now, r.tick, halted, missing
}

func (s *stall) describe(report *clusterpb.Report) {
	if s.halted {
		report.StillFor, report.AuthorityMissing = durationpb.New(max(0, s.now.Sub(s.since))), s.missing
	}
}
