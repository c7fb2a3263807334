package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Placement is what a match's room gets with each player's join, as Join.Reservation.Payload.
type Placement struct {
	Queue string `json:"queue"`
	Team  int    `json:"team"` // from 0
	// Teams is everyone in the match. It is empty if a copy for each player would come to over 48 KiB.
	Teams    [][]room.Actor `json:"teams"`
	Party    string         `json:"party"`    // the id of the player's party's room, or ""
	Backfill bool           `json:"backfill"` // the match was running already
}

// move is a match whose players are on their way. Its entity has the request's id.
type move struct {
	Teams    [][]uint64 `json:"t"` // the tickets' serials
	AtMs     int64      `json:"a"`
	Pool     string     `json:"p"`
	Backfill string     `json:"b"` // the room, if it was running already
	Bytes    int        `json:"n"`
}

var moves = room.NewValueKind[move]("move")

// A room's waiting requests may take 512 KiB, and those of one hook 256 KiB. A move is
// started while there is any space, so the last may go over by its size, up to 136 KiB.
const (
	maxMoveBytes  = 288 << 10 // with the watches
	maxTurnBytes  = 96 << 10
	maxWatchBytes = 160 << 10
	maxAskBytes   = 80 << 10

	maxTurnMoves   = maxTurnBytes / requestBytes
	requestBytes   = 128 // one request with its name, room and context, at most
	maxRosterBytes = 48 << 10
	maxOneRoster   = 12 << 10
)

const (
	moveName       = "match"
	reserveTimeout = 10 * time.Second
)

func (q *queue) mayMove() bool {
	return q.moveBytes+q.watchBytes < maxMoveBytes && q.turnBytes < maxTurnBytes
}

func (q *queue) startMatch(r *room.Room, teams [][]*ticket) {
	to := room.To{Type: q.Type, ReservedOnly: true, Properties: map[string]string{"queue": q.Name}}
	if len(q.Params) > 0 {
		to.Params = q.Params
	}
	for _, name := range q.Equal {
		to.Properties[name] = teams[0][0].Properties[name]
	}
	for _, t := range slices.Concat(teams...) {
		for _, m := range t.Members {
			q.allowances.spend(m.Actor, r.Now())
		}
	}
	q.startMove(r, to, teams, make([][]room.Actor, len(teams)))
}

// startMove sends teams to a room, in which the roster may have players already.
func (q *queue) startMove(r *room.Room, to room.To, teams [][]*ticket, roster [][]room.Actor) {
	m := move{Teams: make([][]uint64, len(teams)), AtMs: r.Now().Milliseconds(), Backfill: to.Room, Bytes: requestBytes + len(to.Type)}
	players, rosterBytes := 0, 0
	for team := range teams {
		for _, t := range teams[team] {
			m.Teams[team], m.Pool = append(m.Teams[team], t.serial), t.pool.key
			roster[team], players = append(roster[team], t.actors()...), players+len(t.Members)
		}
		for _, who := range roster[team] {
			rosterBytes += len(who) + 4
		}
	}
	if rosterBytes > maxOneRoster || players*rosterBytes > maxRosterBytes {
		roster = nil
	}
	var places []room.Place
	for team := range teams {
		for _, t := range teams[team] {
			placement := Placement{Queue: q.Name, Team: team, Teams: roster, Backfill: to.Room != ""}
			if t.Party != nil {
				placement.Party = t.Party.Room
			}
			payload := mustBody(placement)
			for _, member := range t.Members {
				places = append(places, room.Place{Actor: member.Actor, Payload: payload})
				m.Bytes += 8 + len(member.Actor) + len(payload)
			}
		}
	}
	params := mustBody(to.Params)
	to.Params, m.Bytes = params, m.Bytes+len(params)+len(q.Name)+len(m.Pool)
	options := room.RequestOptions{Hold: q.Hold.orDefault(), Timeout: reserveTimeout}
	if to.Room != "" {
		options.Timeout = backfillTimeout
	}
	id := r.Move(moveName, to, places, options)
	moves.Set(r, id, m, room.Nobody())
	q.turnBytes += m.Bytes
	q.indexMove(id, m)
}

func (q *queue) indexMove(id string, m move) {
	q.moveBytes += m.Bytes
	for _, serial := range slices.Concat(m.Teams...) {
		t := q.tickets[serial]
		t.matched = true
		for _, member := range t.Members {
			if member.State != arrived {
				q.moving[member.Actor] = id
			}
		}
	}
}

// moved ends the tickets of a match or, if its room could not be had, puts them back.
func (q *queue) moved(r *room.Room, reply room.Reply) {
	m, ok := moves.Get(r, reply.ID)
	if !ok {
		return
	}
	moves.Remove(r, reply.ID)
	q.moveBytes -= m.Bytes
	// A much later failure is of the wait for the players, who have been told, and may be in the room.
	failed := reply.Failure != nil && len(reply.Arrived) == 0 && r.Now().Milliseconds()-m.AtMs < (6*reserveTimeout).Milliseconds()
	if m.Backfill != "" {
		q.backfilled(r, m, reply)
	} else if q.noteOutcome(r, m, reply, failed); q.Backfill && reply.Failure == nil {
		q.follow(r, m, reply)
	}
	for _, serial := range slices.Concat(m.Teams...) {
		t := q.tickets[serial]
		t.matched = false
		for _, member := range t.Members {
			if q.moving[member.Actor] == reply.ID {
				delete(q.moving, member.Actor)
			}
			if now := q.ticketOf[member.Actor]; now != nil {
				q.touch(now.pool)
			}
		}
		switch {
		case failed && t.Cancelled == "" && t.first(arrived) < 0:
		case failed && t.Cancelled != "":
			q.cancel(r, t, t.Cancelled)
		case slices.ContainsFunc(t.Members, func(member member) bool { return slices.Contains(reply.Arrived, member.Actor) }):
			q.ledger.noteWait(m.AtMs - t.SinceMs)
			q.end(r, t, didNotArrive)
		default:
			q.cancel(r, t, didNotArrive)
		}
	}
}

const didNotArrive = "a match was made, and the player did not take the seat in its room"

func (q *queue) noteOutcome(r *room.Room, m move, reply room.Reply, failed bool) {
	b := &q.tickets[slices.Concat(m.Teams...)[0]].pool.backoff
	if failed {
		b.failed(r.Now(), time.Second, 10*time.Second)
		q.ledger.complain(makingProblem + fmt.Sprintf("%s: %s", reply.Failure.Code, reply.Failure.Message))
		return
	}
	*b = backoff{}
	if q.ledger.solved(makingProblem); len(reply.Arrived) > 0 {
		q.ledger.Matches++
	}
}

func mustBody(v any) room.Body {
	body, err := room.NewBody(v)
	if err != nil {
		panic(err)
	}
	return body
}
