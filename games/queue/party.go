package queue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	partyType    = "roomd.party"
	gatherWithin = time.Minute // for a party that names its members, and then reserves no seats
	keptDisbands = 64
)

// attempt is one try of a party at the queue. Its commands may arrive in either order.
type attempt struct {
	Room   string `json:"r"`
	Number uint64 `json:"n"`
}

type partyCommand struct {
	Members    []room.Actor
	Properties map[string]string
	Attempt    uint64
}

func (q *queue) roomCommand(r *room.Room, c room.Command) (any, error) {
	if c.From.Type != partyType {
		return nil, fmt.Errorf("a queue takes commands only from rooms of type %s", partyType)
	}
	var body partyCommand
	if err := c.Body.Decode(&body); err != nil {
		return nil, err
	}
	switch from := (attempt{c.From.Room, body.Attempt}); c.Name {
	case "party":
		return nil, q.addParty(r, from, body)
	case "disband":
		q.disband(r, from)
		return nil, nil
	}
	return nil, fmt.Errorf("unknown command %q: a party can send party or disband", c.Name)
}

// addParty opens a ticket that waits for its members. It replaces any that they have.
func (q *queue) addParty(r *room.Room, from attempt, body partyCommand) error {
	earlier := q.parties[from.Room]
	if earlier != nil && earlier.Party.Number > from.Number ||
		slices.ContainsFunc(q.ledger.Disbanded, func(a attempt) bool { return a.Room == from.Room && a.Number >= from.Number }) {
		return errors.New("the party has given up this attempt")
	}
	if len(body.Members) == 0 {
		return errors.New("the party has no members")
	}
	properties, err := q.keep(body.Properties)
	if err := cmp.Or(q.checkSize(len(body.Members)), err); err != nil {
		return err
	}
	e := entry{Properties: properties, Party: &from}
	for i, who := range body.Members {
		if t := q.ticketOf[who]; t != nil && t.matched {
			return fmt.Errorf("%s has just been matched in queue %q", who, q.Name)
		}
		if slices.Contains(body.Members[:i], who) {
			return fmt.Errorf("the party names %s twice", who)
		}
		e.Members = append(e.Members, member{Actor: who})
	}
	if err := q.checkSpace(e); err != nil {
		return err
	}
	if earlier != nil {
		q.cancel(r, earlier, "the party has joined the queue again")
	}
	for _, who := range body.Members {
		if t := q.ticketOf[who]; t != nil {
			q.cancel(r, t, fmt.Sprintf("%s has joined the queue with a party", who))
		}
	}
	q.open(r, e)
	wakeBy(r, sweepTimer, r.Now()+gatherWithin)
	return nil
}

func (q *queue) disband(r *room.Room, from attempt) {
	t := q.parties[from.Room]
	if t != nil && (from.Number == 0 || t.Party.Number <= from.Number) {
		q.cancel(r, t, "the party has changed")
	}
	if from.Number != 0 && (t == nil || t.Party.Number < from.Number) {
		q.ledger.Disbanded = latest(append(q.ledger.Disbanded, from), keptDisbands)
	}
}

func (q *queue) noShow(r *room.Room, held room.Reservation) {
	if t := q.parties[held.From.Room]; t != nil && q.ticketOf[held.Actor] == t && t.Members[t.find(held.Actor)].State == awaited {
		why := fmt.Sprintf("%s never came to the queue", held.Actor)
		if t.refusal != "" {
			why = fmt.Sprintf("%s was refused: %s", held.Actor, t.refusal)
		}
		q.cancel(r, t, why)
	}
}

func latest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
