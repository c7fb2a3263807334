package queue

import (
	"maps"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// A match's room counts toward no player's limits, so players who left each one at once could
// fill the hosts, and use up the rate at which all queues create rooms. Their next tickets wait instead.
const (
	matchEvery = 3 * time.Second
	matchBurst = 20
)

// allowances holds when each actor has its whole burst of new rooms again. A failover forgets them.
type allowances map[room.Actor]time.Duration

func (a allowances) spend(who room.Actor, now time.Duration) { a[who] = max(a[who], now) + matchEvery }

func (a allowances) prune(now time.Duration) {
	maps.DeleteFunc(a, func(_ room.Actor, whole time.Duration) bool { return whole <= now })
}

// restIfSpent keeps a ticket from being paired until a member may have another room.
func (q *queue) restIfSpent(r *room.Room, t *ticket, who room.Actor) {
	if until := q.allowances[who] - (matchBurst-1)*matchEvery; until > r.Now() {
		t.restsUntil = max(t.restsUntil, (until + sweepInterval - 1).Truncate(sweepInterval))
		wakeBy(r, sweepTimer, t.restsUntil)
	}
}

func (q *queue) endRest(r *room.Room, t *ticket) {
	if t.restsUntil > r.Now() {
		wakeBy(r, sweepTimer, t.restsUntil)
	} else if t.restsUntil != 0 {
		t.restsUntil = 0
		q.touch(t.pool)
	}
}
