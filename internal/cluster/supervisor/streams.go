package supervisor

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/presence"
)

// vacantAfter is how long after a room has closed its stream is still checked on, so that its last write is recorded.
const vacantAfter = 10 * markEvery

func (s *Supervisor) updateSickStreams() {
	if sick := s.Logs.Sick(); !slices.Equal(sick, s.sickStreams) {
		s.sickStreams = sick
		s.Changed(presence.Change{Fleet: true})
	}
}

// vacantStreams lists the streams after the first to which no room can be writing.
func (s *Supervisor) vacantStreams(now time.Time) (vacant []logstream.Number) {
	count := s.Logs.Streams()
	if count == logstream.First {
		return nil
	}
	var used [logstream.Max + 1]bool
	s.Cache.Rooms(func(room *presence.Room) bool {
		if !room.Record.GetPublished() || now.Sub(room.Record.GetClosedAt().AsTime()) < vacantAfter {
			used[logstream.Of(room.ID())] = true
		}
		return false
	})
	for n := logstream.First + 1; n <= count; n++ {
		if !used[n] {
			vacant = append(vacant, n)
		}
	}
	return vacant
}
