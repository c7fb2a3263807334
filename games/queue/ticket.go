package queue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Status is the one entity that a waiting player sees. Its kind is "ticket".
type Status struct {
	Queue   string `json:"queue"`
	SinceMs int64  `json:"sinceMs"` // on the room's clock
	Size    int    `json:"size"`    // of the party
	// Properties are those that the queue has kept.
	Properties map[string]string `json:"properties"`
}

// entry is a ticket as it is stored. The names are short since there may be 10,000.
type entry struct {
	Members    []member          `json:"m"`
	SinceMs    int64             `json:"t"`
	Properties map[string]string `json:"p"`
	Party      *attempt          `json:"a"`
	Cancelled  string            `json:"c"` // why it ends, if the match that it is in cannot be made
}

type member struct {
	Actor  room.Actor `json:"a"`
	State  state      `json:"s"`
	Rating float64    `json:"r"`
	Guest  bool       `json:"g"`
}

type state uint8

const (
	awaited state = iota // its party has named it
	seated
	arrived // in its match's room
	gone    // it left while its match was being made
)

var (
	shownTickets = room.NewValueKind[Status]("ticket")
	entries      = room.NewValueKind[entry]("entry")
)

// ticket is one player, or one party.
type ticket struct {
	entry
	serial  uint64
	pool    *pool
	matched bool   // a move has it
	ended   bool   // and its pool has yet to drop it
	refusal string // why a member was not let in

	restsUntil time.Duration // 0 unless a member has lately had too many rooms
}

const entryPrefix = "e"

func (t *ticket) id() string { return entryPrefix + strconv.FormatUint(t.serial, 10) }

func (t *ticket) shownID(member int) string { return fmt.Sprintf("t%d.%d", t.serial, member) }

// serialOf is 0 for what is not a ticket's id.
func serialOf(id string) uint64 {
	digits, ok := strings.CutPrefix(id, entryPrefix)
	if serial, err := strconv.ParseUint(digits, 10, 64); ok && err == nil {
		return serial
	}
	return 0
}

func (t *ticket) waited(now time.Duration) time.Duration {
	return now - time.Duration(t.SinceMs)*time.Millisecond
}

func (t *ticket) rating() (mean float64) {
	for _, m := range t.Members {
		mean += m.Rating
	}
	return mean / float64(len(t.Members))
}

func (t *ticket) actors() []room.Actor {
	actors := make([]room.Actor, len(t.Members))
	for i, m := range t.Members {
		actors[i] = m.Actor
	}
	return actors
}

func (t *ticket) find(who room.Actor) int {
	return slices.IndexFunc(t.Members, func(m member) bool { return m.Actor == who })
}

func (t *ticket) first(s state) int {
	return slices.IndexFunc(t.Members, func(m member) bool { return m.State == s })
}

func (t *ticket) save(r *room.Room) { entries.Set(r, t.id(), t.entry, room.Nobody()) }

func (t *ticket) setMember(r *room.Room, i int, m member) {
	t.Members = slices.Clone(t.Members)
	t.Members[i] = m
	t.save(r)
}

// maxStateBytes is how much of a room's 4 MiB tickets and running matches may take. The rest is for moves.
const maxStateBytes = 3700 << 10

// bytes is at least what a ticket adds to the declared state.
func (q *queue) bytes(e entry) int {
	size := 100
	if e.Party != nil {
		size += 64
	}
	for _, m := range e.Members {
		size += 132 + 2*len(m.Actor) + len(q.Name)
	}
	for name, value := range e.Properties {
		size += (1 + len(e.Members)) * (4 + len(name) + len(value))
	}
	return size
}

func (q *queue) checkSpace(e entry) error {
	if q.stateBytes+q.bytes(e) > maxStateBytes {
		return fmt.Errorf("queue %q holds all the tickets that it can: %w", q.Name, room.ErrFull)
	}
	return nil
}

func (q *queue) open(r *room.Room, e entry) *ticket {
	q.ledger.Serial++
	e.SinceMs = r.Now().Milliseconds()
	t := &ticket{entry: e, serial: q.ledger.Serial}
	t.save(r)
	q.index(t)
	return t
}

func (q *queue) index(t *ticket) {
	q.tickets[t.serial], q.stateBytes = t, q.stateBytes+q.bytes(t.entry)
	for _, m := range t.Members {
		if m.State <= seated {
			q.ticketOf[m.Actor] = t
		}
	}
	if t.Party != nil {
		q.parties[t.Party.Room] = t
	}
	t.pool = q.pool(q.poolOf(t.Properties))
	t.pool.tickets, t.pool.live = append(t.pool.tickets, t), t.pool.live+1
	q.touch(t.pool)
}

func (q *queue) oldestFirst(r *room.Room) []*ticket {
	all := make([]*ticket, 0, len(q.tickets))
	for id := range entries.All(r) {
		all = append(all, q.tickets[serialOf(id)])
	}
	return all
}

// ready reports whether a ticket may be paired now.
func (q *queue) ready(t *ticket) bool {
	return !t.matched && !t.ended && t.restsUntil == 0 && !slices.ContainsFunc(t.Members, func(m member) bool {
		_, away := q.away[m.Actor]
		return m.State != seated || away || q.moving[m.Actor] != ""
	})
}

// cancel takes a ticket out. If it has a match, that wins, unless its room cannot be made.
func (q *queue) cancel(r *room.Room, t *ticket, why string) {
	switch {
	case !t.matched:
		q.ledger.Cancelled++
		q.end(r, t, why)
	case t.Cancelled == "":
		t.Cancelled = why
		t.save(r)
	}
}

// end forgets a ticket, and kicks those of its members who are still here.
func (q *queue) end(r *room.Room, t *ticket, why string) {
	for i, m := range t.Members {
		if q.ticketOf[m.Actor] == t {
			q.release(r, t, i)
			r.Kick(m.Actor, "cancelled: "+why)
		}
	}
	if t.Party != nil && q.parties[t.Party.Room] == t {
		delete(q.parties, t.Party.Room)
	}
	entries.Remove(r, t.id())
	delete(q.tickets, t.serial)
	t.ended, q.stateBytes = true, q.stateBytes-q.bytes(t.entry)
	q.dropFromPool(t.pool)
}

// release frees a member to have another ticket.
func (q *queue) release(r *room.Room, t *ticket, i int) {
	delete(q.ticketOf, t.Members[i].Actor)
	delete(q.away, t.Members[i].Actor)
	shownTickets.Remove(r, t.shownID(i))
}

// recheck fits a ticket to a new declaration, or says why it can no longer play.
func (q *queue) recheck(r *room.Room, t *ticket, was Declaration) error {
	if _, err := q.keep(t.Properties); err != nil {
		return err
	}
	for i, m := range t.Members {
		if m.Guest && !q.Guests {
			return q.errGuests()
		}
		if m.State != seated || q.RatingClaim == was.RatingClaim && q.RatingBackend == was.RatingBackend {
			continue
		}
		// The old rating is on another scale, and the new one is read only at a join.
		if m.Rating = 0; q.RatingDefault != nil {
			m.Rating = *q.RatingDefault
		} else if q.rated() {
			return fmt.Errorf("queue %q now takes its ratings from elsewhere: join it again", q.Name)
		}
		t.setMember(r, i, m)
	}
	return q.checkSize(len(t.Members))
}
