package queue

import (
	"math"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/games/queue/pairing"
	"github.com/roomd-dev/roomd/sdk/room"
)

// running is a match that the queue made, and may send more players to. It is
// kept until each of its players has left, which the queue hears from watches.
type running struct {
	Room    string       `json:"r"`
	Pool    string       `json:"p"`
	Players []player     `json:"m"`
	Left    []room.Actor `json:"l"` // lately; they are not sent back
	Watches uint32       `json:"w"` // the number of the last
	Closed  bool         `json:"c"` // nobody more is to be sent
}

type player struct {
	Actor  room.Actor `json:"a"`
	Team   int        `json:"t"`
	Rating float64    `json:"r"`
	Watch  uint32     `json:"w"`
}

var runningMatches = room.NewValueKind[running]("running")

type runningMatch struct {
	running
	backoff backoff
}

// watchContext says which players a watch is for.
type watchContext struct {
	Room  string
	Watch uint32
}

const (
	watchName       = "watch"
	keptLeavers     = 16
	backfillTimeout = 3 * time.Second
)

// bytes is at least what a match adds to the declared state, and to the waiting requests.
func (m running) bytes() (state, watches int) {
	state = 128 + len(m.Pool)
	for i, p := range m.Players {
		if i == 0 || p.Watch != m.Players[i-1].Watch {
			watches += requestBytes + len(m.Room)
		}
		state, watches = state+32+len(p.Actor), watches+8+len(p.Actor)
	}
	for _, who := range m.Left {
		state += 4 + len(who)
	}
	return state, watches
}

func (q *queue) count(m running, sign int) {
	state, watches := m.bytes()
	q.stateBytes, q.watchBytes = q.stateBytes+sign*state, q.watchBytes+sign*watches
}

func (q *queue) indexRunning(m *runningMatch) {
	p := q.pool(m.Pool)
	q.running[m.Room], p.running = m, append(p.running, m)
	q.count(m.running, 1)
}

// update stores a match, or forgets one that has no players.
func (q *queue) update(r *room.Room, m *runningMatch, next running) {
	p := q.pools[m.Pool]
	q.count(m.running, -1)
	if m.running = next; len(next.Players) > 0 {
		runningMatches.Set(r, "r/"+m.Room, next, room.Nobody())
		q.count(next, 1)
		q.touch(p)
		return
	}
	runningMatches.Remove(r, "r/"+m.Room)
	delete(q.running, m.Room)
	p.running = slices.DeleteFunc(p.running, func(other *runningMatch) bool { return other == m })
	q.closeIfEmpty(p)
}

// follow watches those whom a move has seated. A match for which there is no space is not filled.
func (q *queue) follow(r *room.Room, mv move, reply room.Reply) {
	m := q.running[reply.Room]
	next := running{Room: reply.Room, Pool: mv.Pool}
	if m != nil {
		next = m.running
	}
	next.Watches, next.Players = next.Watches+1, slices.Clone(next.Players)
	for team, serials := range mv.Teams {
		for _, serial := range serials {
			t := q.tickets[serial]
			for _, member := range t.Members {
				if slices.Contains(reply.Arrived, member.Actor) {
					next.Players = append(next.Players, player{member.Actor, team, t.rating(), next.Watches})
				}
			}
		}
	}
	switch state, watches := next.bytes(); {
	case len(reply.Arrived) == 0:
		return
	case q.stateBytes+state > maxStateBytes || q.watchBytes+watches > maxWatchBytes:
		if m != nil {
			q.stopFilling(r, m)
		}
		return
	case m == nil:
		m = &runningMatch{running: next}
		q.indexRunning(m)
	}
	q.update(r, m, next)
	watch(r, next, next.Watches)
}

func (q *queue) stopFilling(r *room.Room, m *runningMatch) {
	next := m.running
	next.Closed = true
	q.update(r, m, next)
}

func watch(r *room.Room, m running, number uint32) {
	var actors []room.Actor
	for _, p := range m.Players {
		if p.Watch == number {
			actors = append(actors, p.Actor)
		}
	}
	if len(actors) > 0 {
		r.Watch(watchName, room.To{Room: m.Room}, actors, room.RequestOptions{Context: watchContext{m.Room, number}})
	}
}

func (q *queue) watched(r *room.Room, reply room.Reply) {
	var context watchContext
	if err := reply.Context.Decode(&context); err != nil {
		panic(err)
	}
	m := q.running[context.Room]
	if m == nil {
		return
	}
	next := m.running
	next.Closed = next.Closed || !q.Backfill || reply.Failure != nil && reply.Failure.Code != room.FailureTimedOut
	next.Players = slices.DeleteFunc(slices.Clone(next.Players), func(p player) bool {
		return p.Watch == context.Watch && (next.Closed || slices.Contains(reply.Missing, p.Actor))
	})
	next.Left = latest(slices.Concat(next.Left, reply.Missing), keptLeavers)
	q.update(r, m, next)
	watch(r, next, context.Watch)
}

// backfill sends a pool's tickets to its running matches that have free places.
func (q *queue) backfill(r *room.Room, p *pool) {
	var (
		open     []*runningMatch
		openings []pairing.Opening
		filling  map[string]bool
	)
	for _, m := range p.running {
		if m.Closed || len(m.Players) >= q.Teams*q.TeamSize {
			continue
		}
		if filling == nil {
			filling = map[string]bool{}
			for _, mv := range moves.All(r) {
				filling[mv.Backfill] = true
			}
		}
		if r.Now() < m.backoff.until {
			p.wakeBy(r, m.backoff.until)
		} else if !filling[m.Room] {
			open, openings = append(open, m), append(openings, q.opening(m))
		}
	}
	if len(open) == 0 {
		return
	}
	waiting, described := q.waiting(r, p)
	q.pace.spend(r.Now(), len(waiting)*len(open)/smallPool)
	filled := pairing.Backfill(q.rules(), described, openings, func(ticket, opening int) bool { return open[opening].welcomes(waiting[ticket]) })
	for i, match := range filled {
		if match != nil && q.mayMove() {
			roster := make([][]room.Actor, q.Teams)
			for _, player := range open[i].Players {
				roster[player.Team] = append(roster[player.Team], player.Actor)
			}
			q.startMove(r, room.To{Room: open[i].Room}, ticketsOf(match, waiting), roster)
		}
	}
	if pairing.Nearing(q.rules(), described, openings) {
		p.wakeBy(r, r.Now()+pairing.WindowStep)
	}
}

func (q *queue) opening(m *runningMatch) pairing.Opening {
	o := pairing.Opening{Free: slices.Repeat([]int{q.TeamSize}, q.Teams), Lowest: math.Inf(1), Highest: math.Inf(-1)}
	for _, p := range m.Players {
		o.Free[p.Team]--
		o.Lowest, o.Highest = min(o.Lowest, p.Rating), max(o.Highest, p.Rating)
	}
	return o
}

func (m *runningMatch) welcomes(t *ticket) bool {
	return !slices.ContainsFunc(m.Left, func(who room.Actor) bool { return t.find(who) >= 0 }) &&
		!slices.ContainsFunc(m.Players, func(p player) bool { return t.find(p.Actor) >= 0 })
}

func (q *queue) backfilled(r *room.Room, mv move, reply room.Reply) {
	m := q.running[mv.Backfill]
	switch {
	case m == nil: // all who were in it have left, and it is not followed again
	case reply.Failure == nil:
		m.backoff = backoff{}
		q.touch(q.pools[m.Pool])
		q.follow(r, mv, reply)
	case reply.Failure.Code == room.FailureRoomClosed || reply.Failure.Code == room.FailureNotFound:
		q.stopFilling(r, m)
	default:
		m.backoff.failed(r.Now(), 5*time.Second, time.Minute)
	}
}
