package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

var errPartyGone = errors.New("cancelled: the party is no longer in the queue")

func isGuest(j room.Join) bool { return j.Claims["guest"] == true }

func (q *queue) errGuests() error { return fmt.Errorf("queue %q takes no guests", q.Name) }

// entryFor is the ticket that a join would open. It has no members if the actor's party has one.
func (q *queue) entryFor(j room.Join) (e entry, err error) {
	t := q.ticketOf[j.Actor]
	switch from := j.Reservation; {
	case j.Spectator:
		return e, errors.New("a queue has no spectators")
	case isGuest(j) && !q.Guests:
		return e, q.errGuests()
	case from != nil && from.From.Type == partyType && (t == nil || t != q.parties[from.From.Room]):
		return e, errPartyGone
	case t != nil:
		return e, nil
	}
	var payload struct {
		Properties map[string]string
		Party      string // set by a member who is following it, and whose reservation may have run out
	}
	if err := j.Payload.Decode(&payload); err != nil {
		return e, fmt.Errorf("read the ticket: %w", err)
	}
	if payload.Party != "" {
		return e, errPartyGone
	}
	if e.Properties, err = q.keep(payload.Properties); err != nil {
		return e, err
	}
	e.Members = []member{{Actor: j.Actor}}
	return e, q.checkSpace(e)
}

func (q *queue) profile(_ *room.Room, j room.Join) *room.Lookup {
	if q.RatingBackend == "" {
		return nil
	}
	if _, err := q.entryFor(j); err != nil {
		return nil // Admit refuses it
	}
	return &room.Lookup{Backend: q.RatingBackend, Name: "rating", Body: map[string]any{"actor": j.Actor, "queue": q.Name}}
}

func (q *queue) ratingOf(j room.Join) (float64, error) {
	if !q.rated() {
		return 0, nil
	}
	given, source := j.Claims[q.RatingClaim], fmt.Sprintf("the token's claim %q", q.RatingClaim)
	if q.RatingBackend != "" {
		var answer struct{ Rating any }
		text, _ := j.Profile.MarshalJSON() // what cannot be rendered fails below
		if source = `the backend's "rating"`; len(j.Profile) > 0 && json.Unmarshal(text, &answer) != nil {
			return 0, fmt.Errorf(`queue %q needs its backend to answer as in {"rating": 1500}`, q.Name)
		}
		given = answer.Rating
	}
	switch {
	case given == nil && q.RatingDefault != nil:
		return *q.RatingDefault, nil
	case given == nil:
		return 0, fmt.Errorf("queue %q needs a rating, and %s is missing", q.Name, source)
	}
	// Some issuers of tokens make every claim a string.
	rating, err := strconv.ParseFloat(fmt.Sprint(given), 64)
	if err != nil || math.IsNaN(rating) || math.Abs(rating) > maxRating {
		return 0, fmt.Errorf("queue %q needs a rating, and %s is not a number from %.0f to %.0f", q.Name, source, -maxRating, maxRating)
	}
	return rating, nil
}

func (q *queue) admit(_ *room.Room, j room.Join) error {
	_, err := q.entryFor(j)
	if err == nil {
		_, err = q.ratingOf(j)
	}
	if t := q.ticketOf[j.Actor]; t != nil && err != nil {
		t.refusal = err.Error()
	}
	return err
}

func (q *queue) joined(r *room.Room, j room.Join) {
	t := q.ticketOf[j.Actor]
	if t == nil {
		e, _ := q.entryFor(j) // Admit has checked it, and the rating
		t = q.open(r, e)
	}
	rating, _ := q.ratingOf(j)
	i := t.find(j.Actor)
	t.setMember(r, i, member{j.Actor, seated, rating, isGuest(j)})
	shownTickets.Set(r, t.shownID(i), Status{q.Name, t.SinceMs, len(t.Members), t.Properties}, room.Only(j.Actor))
	q.restIfSpent(r, t, j.Actor)
	q.touch(t.pool)
}

func (q *queue) command(r *room.Room, c room.Command) (any, error) {
	if c.Name != "cancel" {
		return nil, fmt.Errorf("unknown command %q: a player can only cancel", c.Name)
	}
	if t := q.ticketOf[c.Actor]; t != nil {
		q.cancel(r, t, fmt.Sprintf("%s took the ticket out", c.Actor))
	}
	return nil, nil
}

func (q *queue) left(r *room.Room, seat room.Seat, why room.LeaveReason) {
	t := q.ticketOf[seat.Actor]
	if t == nil {
		return
	}
	i := t.find(seat.Actor)
	m := t.Members[i]
	if m.State == awaited {
		return // it was kicked from an earlier ticket, to make way for this one
	}
	q.release(r, t, i)
	if m.State = gone; why == room.LeaveMoved && t.matched {
		m.State = arrived
		delete(q.moving, m.Actor)
	}
	if t.setMember(r, i, m); m.State == gone {
		q.cancel(r, t, fmt.Sprintf("%s left the queue", seat.Actor))
	}
}

func (q *queue) graceStarted(r *room.Room, who room.Actor, _ time.Duration) {
	if t := q.ticketOf[who]; t != nil {
		q.away[who] = r.Now() + q.Grace.orDefault()
		wakeBy(r, sweepTimer, q.away[who])
		q.touch(t.pool) // others may have been kept for it
	}
}

func (q *queue) graceEnded(_ *room.Room, who room.Actor, returned bool) {
	if t := q.ticketOf[who]; t != nil && returned {
		delete(q.away, who)
		q.touch(t.pool)
	}
}

const sweepInterval = time.Second

// sweep cancels the tickets of those who have been away too long, and of parties that never gathered. It also ends rests.
func (q *queue) sweep(r *room.Room) {
	for _, t := range q.oldestFirst(r) {
		q.endRest(r, t)
		for _, m := range t.Members {
			deadline, late := q.away[m.Actor]
			why := "%s lost the connection"
			if m.State == awaited {
				deadline, late, why = r.Now()-t.waited(r.Now())+gatherWithin, true, "%s never came to the queue"
			}
			switch {
			case !late || t.ended || q.ticketOf[m.Actor] != t:
			case deadline <= r.Now() && !t.matched:
				q.cancel(r, t, fmt.Sprintf(why, m.Actor))
			default:
				wakeBy(r, sweepTimer, max(deadline, r.Now()+sweepInterval))
			}
		}
	}
}
