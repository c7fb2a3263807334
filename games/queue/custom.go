package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// asker is the queue's side of custom pairing. One request is out at a time.
type asker struct {
	changed bool          // the tickets have, since the last request
	again   time.Duration // when to ask though they have not, or 0
	after   uint64        // the last ticket sent, if not all could be
	backoff backoff
}

const (
	pairName    = "pair"
	askInterval = time.Second
)

// PairingKey is the key of the room that pairs a queue's tickets.
func PairingKey(name string) string { return "pairing/" + name }

func (q *queue) ask(r *room.Room) {
	a := &q.asker
	if q.Pairing == "" || q.ledger.Asking || !q.mayMove() || !a.changed && a.again == 0 {
		return
	}
	at := a.backoff.until
	if !a.changed {
		at = max(at, a.again)
	}
	if len(q.tickets) > smallPool {
		at = max(at, q.pace.readyAt())
	}
	if r.Now() < at {
		wakeBy(r, pairTimer, at)
		return
	}
	q.pace.spend(r.Now(), len(q.tickets))
	a.changed, a.again = false, 0
	if tickets := q.offer(r); len(tickets) > 0 {
		q.ledger.Asking, a.again = true, r.Now()+askInterval
		body := map[string]any{"queue": q.public(), "tickets": tickets}
		r.SendCommand(pairName, room.To{Key: PairingKey(q.Name), Type: q.Pairing}, body, room.RequestOptions{})
	}
}

// offer lists the tickets that may be paired. If they do not all fit in a
// request, half of it is for the oldest, and the others take turns in the rest.
func (q *queue) offer(r *room.Room) (offered []Ticket) {
	waiting := slices.DeleteFunc(q.oldestFirst(r), func(t *ticket) bool { return !q.ready(t) || r.Now() < t.pool.backoff.until })
	total, used := 0, 0
	for _, t := range waiting {
		total += offerBytes(t)
	}
	after := q.asker.after
	q.asker.after = 0
	for _, t := range waiting {
		if total > maxAskBytes && used > maxAskBytes/2 && t.serial <= after {
			continue
		}
		if used += offerBytes(t); used > maxAskBytes {
			q.asker.after = t.serial - 1
			break
		}
		offered = append(offered, Ticket{t.id(), t.actors(), t.rating(), t.Properties, t.waited(r.Now()).Milliseconds()})
	}
	return offered
}

func offerBytes(t *ticket) int {
	size := 72
	for _, m := range t.Members {
		size += 3 + len(m.Actor)
	}
	for name, value := range t.Properties {
		size += 4 + len(name) + len(value)
	}
	return size
}

func (q *queue) answered(r *room.Room, reply room.Reply) {
	q.ledger.Asking = false
	var matches []Match
	err := reply.Answer.Decode(&matches)
	if reply.Failure != nil {
		err = fmt.Errorf("%s: %w", reply.Failure.Code, reply.Failure)
	}
	switch {
	case q.Pairing == "":
		return
	case err != nil:
		q.asker.backoff.failed(r.Now(), time.Second, 10*time.Second)
		q.ledger.complain(pairingProblem + err.Error())
		return
	}
	q.asker.backoff = backoff{}
	q.ledger.solved(pairingProblem)
	used := map[string]bool{}
	for _, match := range matches {
		teams, err := q.accept(match, used)
		switch {
		case err == nil && q.mayMove():
			q.startMatch(r, teams)
		case err == nil || errors.Is(err, errGone):
			q.asker.again = r.Now() + askInterval
		default:
			q.ledger.complain(pairingProblem + "a match was refused: " + err.Error())
		}
	}
}

// errGone is nobody's fault: the ticket ended while the function ran.
var errGone = errors.New("a ticket has gone")

// accept checks a match from a studio's function, and marks its tickets as used.
func (q *queue) accept(match Match, used map[string]bool) ([][]*ticket, error) {
	if len(match.Teams) == 0 || len(match.Teams) > q.Teams {
		return nil, fmt.Errorf("it has %d teams, and the queue has %d", len(match.Teams), q.Teams)
	}
	teams := make([][]*ticket, len(match.Teams))
	var all []*ticket
	for team, ids := range match.Teams {
		players := 0
		for _, id := range ids {
			serial := serialOf(id)
			switch t := q.tickets[serial]; {
			case serial == 0 || serial > q.ledger.Serial:
				return nil, fmt.Errorf("there is no ticket %.40q", id)
			case used[id] || slices.Contains(all, t):
				return nil, fmt.Errorf("ticket %q is given twice", id)
			case t == nil || !q.ready(t):
				return nil, errGone
			case len(all) > 0 && t.pool != all[0].pool:
				return nil, fmt.Errorf("tickets %q and %q differ in a property that must be equal", all[0].id(), id)
			default:
				teams[team], all, players = append(teams[team], t), append(all, t), players+len(t.Members)
			}
		}
		if players == 0 || players > q.TeamSize {
			return nil, fmt.Errorf("a team has %d players, and must have 1 to %d", players, q.TeamSize)
		}
	}
	for _, t := range all {
		used[t.id()] = true
	}
	return teams, nil
}
