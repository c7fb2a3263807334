package queue

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/games/queue/pairing"
	"github.com/roomd-dev/roomd/sdk/room"
)

// pool is the tickets whose equal properties agree, and the running matches that they may join.
type pool struct {
	key     string
	tickets []*ticket // the oldest first, with some that have ended
	live    int
	running []*runningMatch

	stale   bool
	due     time.Duration // when time alone may give it a match, or 0
	backoff backoff       // after a room could not be made, which one pool's properties may have caused
}

func (q *queue) pool(key string) *pool {
	if q.pools[key] == nil {
		q.pools[key] = &pool{key: key}
	}
	return q.pools[key]
}

// touch has a pool paired at the end of the turn.
func (q *queue) touch(p *pool) {
	if q.asker.changed = true; !p.stale {
		p.stale, q.stale = true, append(q.stale, p)
	}
}

func (q *queue) dropFromPool(p *pool) {
	if p.live--; len(p.tickets) > 2*p.live {
		p.tickets = slices.DeleteFunc(p.tickets, func(t *ticket) bool { return t.ended })
	}
	q.touch(p) // others may have been kept for it
	q.closeIfEmpty(p)
}

func (q *queue) closeIfEmpty(p *pool) {
	if p.live == 0 && len(p.running) == 0 {
		delete(q.pools, p.key)
	}
}

// timerStep lets the pools that are due at nearly one time share a turn.
const timerStep = 50 * time.Millisecond

func (p *pool) wakeBy(r *room.Room, at time.Duration) {
	if at = (at + timerStep - 1).Truncate(timerStep); p.due == 0 || at < p.due {
		p.due = at
		wakeBy(r, pairTimer, at)
	}
}

func (q *queue) wake(r *room.Room) {
	for _, p := range q.pools {
		if p.due > r.Now() {
			wakeBy(r, pairTimer, p.due)
		} else if p.due != 0 {
			q.touch(p)
		}
	}
}

// pace bounds the time spent on large pools, in which each new ticket would otherwise cost a look at all the others.
type pace struct {
	busyUntil time.Duration
}

const (
	smallPool     = 100                   // tickets, which are paired whenever they change
	costOfTicket  = 10 * time.Microsecond // several times what one takes
	paceAllowance = time.Second
)

func (p *pace) readyAt() time.Duration { return p.busyUntil - paceAllowance }

func (p *pace) spend(now time.Duration, tickets int) {
	if tickets > smallPool {
		p.busyUntil = max(p.busyUntil, now) + time.Duration(tickets)*costOfTicket
	}
}

// pair makes the matches of each pool that has changed, as far as moves may be started.
func (q *queue) pair(r *room.Room) {
	for len(q.stale) > 0 && q.mayMove() {
		p := q.stale[0]
		q.stale, p.stale, p.due = q.stale[1:], false, 0
		switch {
		case p.live == 0:
		case r.Now() < p.backoff.until:
			p.wakeBy(r, p.backoff.until)
		case p.live > smallPool && r.Now() < q.pace.readyAt():
			p.wakeBy(r, q.pace.readyAt())
		default:
			q.pace.spend(r.Now(), p.live)
			if q.pairPool(r, p); !q.mayMove() {
				q.touch(p) // it goes on, after the others, once a move has ended
			}
		}
	}
}

func (q *queue) pairPool(r *room.Room, p *pool) {
	if q.Backfill {
		q.backfill(r, p)
	}
	if q.Pairing != "" {
		return
	}
	waiting, described := q.waiting(r, p)
	matches := pairing.Pair(q.rules(), described, maxTurnMoves)
	for _, match := range matches {
		if q.mayMove() {
			q.startMatch(r, ticketsOf(match, waiting))
		}
	}
	if len(matches) > 0 {
		_, described = q.waiting(r, p)
	}
	if after, ok := pairing.Next(q.rules(), described); ok {
		p.wakeBy(r, r.Now()+after)
	}
}

// waiting lists the tickets of a pool that may be paired now.
func (q *queue) waiting(r *room.Room, p *pool) ([]*ticket, []pairing.Ticket) {
	waiting, described := make([]*ticket, 0, p.live), make([]pairing.Ticket, 0, p.live)
	for _, t := range p.tickets {
		if q.ready(t) {
			waiting = append(waiting, t)
			described = append(described, pairing.Ticket{Size: len(t.Members), Rating: t.rating(), Waited: t.waited(r.Now())})
		}
	}
	return waiting, described
}

func ticketsOf(match pairing.Match, waiting []*ticket) [][]*ticket {
	teams := make([][]*ticket, len(match))
	for team, indexes := range match {
		for _, i := range indexes {
			teams[team] = append(teams[team], waiting[i])
		}
	}
	return teams
}
