package promises

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// Session is what one client sent and saw. An actor has one session in a room, ever.
type Session struct {
	history *History
	room    *room
	actor   string

	stays   []*stay
	sent    []time.Time // of each command
	durable uint64
	wire    []byte
	leaving bool
	ended   *roomdv1.Ended
	endedAt time.Time
	late    int // what came after the end
}

// stay is a session's time from one entry until the next.
type stay struct {
	at     time.Time
	epoch  uint32
	cause  roomdv1.EntryCause
	warned bool // it was told that the store was failing
	views  []view
}

// View is what a client sees of the probe game after an update.
type View struct {
	Tick   uint64
	Time   time.Duration // the room's
	Clock  probe.Clock
	Ledger probe.Ledger // the actor's own
}

type view struct {
	View
	at            time.Time
	sent, durable uint64
}

// Session begins the record of an actor's session.
func (h *History) Session(roomID, actor string) *Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &Session{history: h, room: h.room(roomID), actor: actor}
	h.sessions = append(h.sessions, s)
	return s
}

func (s *Session) String() string { return s.actor + " in room " + s.room.id }

func (s *Session) note(record func()) {
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	record()
}

// noteFromRoom notes something that a room sent.
func (s *Session) noteFromRoom(record func()) {
	s.note(func() {
		if s.ended != nil {
			s.late++
		}
		record()
	})
}

func (s *Session) stay() *stay { return s.stays[len(s.stays)-1] }

// Entered notes a join or a resume.
func (s *Session) Entered(epoch uint32, cause roomdv1.EntryCause) {
	s.noteFromRoom(func() { s.stays = append(s.stays, &stay{at: time.Now(), epoch: epoch, cause: cause}) })
}

// Saw notes an update, which comes after an entry.
func (s *Session) Saw(v View) {
	s.noteFromRoom(func() { s.stay().views = append(s.stay().views, view{v, time.Now(), uint64(len(s.sent)), s.durable}) })
}

// Warned notes that the client was told, after an entry, that the room is unprotected or paused.
func (s *Session) Warned() { s.noteFromRoom(func() { s.stay().warned = true }) }

// Sent notes the next command before it is sent, and returns its number.
func (s *Session) Sent() (n uint64) {
	s.note(func() { s.sent = append(s.sent, time.Now()); n = uint64(len(s.sent)) })
	return n
}

// Durable notes that the commands up to n were reported durable.
func (s *Session) Durable(n uint64) { s.noteFromRoom(func() { s.durable = max(s.durable, n) }) }

// Received notes bytes as they came off the wire.
func (s *Session) Received(data []byte) { s.note(func() { s.wire = append(s.wire, data...) }) }

// Leaving notes that the client is about to leave, or to go away for good.
func (s *Session) Leaving() { s.note(func() { s.leaving = true }) }

// Ended notes the session's end.
func (s *Session) Ended(ended *roomdv1.Ended) {
	s.noteFromRoom(func() { s.ended, s.endedAt = ended, time.Now() })
}

// move is a session's last view under one epoch, and its first under a later one.
type move struct {
	from, to      *stay
	before, after view
}

func (s *Session) moves() (moves []move) {
	var last *stay
	warned := false
	for _, next := range s.stays {
		if warned = warned || next.warned && (last == nil || last.epoch == next.epoch); len(next.views) == 0 {
			continue
		}
		if last != nil && next.epoch > last.epoch {
			from := *last
			from.warned = warned
			m := move{&from, next, last.views[len(last.views)-1], next.views[0]}
			// An external authority keeps its state when only the host changes, so its game never resumes.
			// Nor does that of a room which has its ending.
			ended := slices.ContainsFunc(s.room.writes, func(w write) bool { return w.ending != nil && (w.epoch < next.epoch || !s.history.Complete) })
			if (ended || roomtype.Delegated(s.room.declared)) && m.after.Clock.ResumedAt == m.before.Clock.ResumedAt {
				m.after.Clock.ResumedAt = m.after.Clock.Ticks
			}
			moves, warned = append(moves, m), next.warned
		}
		last = next
	}
	return moves
}
