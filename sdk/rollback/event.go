package rollback

import "fmt"

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	// Desynced: Peer's hash differs from ours at Frame, the first checksum frame to do so.
	Desynced EventKind = iota + 1
	// Loaded: the state at Frame came from Peer, for a join or a resync.
	Loaded
	// Dropped: Peer is out. For another player, Frame is the first without
	// its input, and is the same for all survivors.
	Dropped
	// Joined: Peer's inputs count from Frame on.
	Joined
	// Interrupted: Peer has been silent for half of the timeout.
	Interrupted
	// Resumed: an interrupted Peer is sending again.
	Resumed
)

// String returns the kind in lower case.
func (k EventKind) String() string {
	names := [...]string{"desynced", "loaded", "dropped", "joined", "interrupted", "resumed"}
	if k < Desynced || k > Resumed {
		return fmt.Sprintf("EventKind(%d)", int(k))
	}
	return names[k-Desynced]
}

// An Event is something that happened between peers.
type Event struct {
	Kind  EventKind
	Peer  int
	Frame int
	// LocalHash and RemoteHash are set for Desynced.
	LocalHash, RemoteHash uint64
}

// Stats are a session's counters.
type Stats struct {
	// Rollbacks counts restores after a wrong guess, Replayed the frames that
	// ran again, and MaxDepth the most of them at once.
	Rollbacks, Replayed, MaxDepth int
	// Stalls counts calls of Advance that had to wait for input.
	Stalls int
	// Skipped counts calls of Advance that time sync held back.
	Skipped int
	// PacketsSent and BytesSent count what Packets returned.
	PacketsSent, BytesSent int64
	// EventsLost counts events that were pushed out of a full queue.
	EventsLost int
}

const maxEvents = 256

// Events returns what happened since the last call, oldest first, and at most
// the latest 256. The slice is valid until the next call.
func (s *Session) Events() []Event {
	s.events, s.taken = s.taken[:0], s.events
	return s.taken
}

func (s *Session) emit(event Event) {
	if len(s.events) == maxEvents {
		s.events = append(s.events[:0], s.events[1:]...)
		s.stats.EventsLost++
	}
	s.events = append(s.events, event)
}

// Stats returns the counters.
func (s *Session) Stats() Stats {
	stats := s.stats
	stats.Rollbacks, stats.Replayed, stats.MaxDepth = s.timeline.Rollbacks, s.timeline.Replayed, s.timeline.MaxDepth
	return stats
}
