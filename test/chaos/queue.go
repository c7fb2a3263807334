package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	queueName       = "pairs"
	teams, teamSize = 2, 2
	// ticketGap is the mean time from the end of a ticket to its lane's next.
	ticketGap = time.Second
)

// lanes has the size of each ticket that may be under way at once. They are enough for any that waits to get a match.
var lanes = []int{1, 1, 1, 1, teamSize, teamSize}

func matchKind() *roomdv1.RoomType {
	return kind("match", probe.TickRate(0), probe.Capacity(teams*teamSize, 0), probe.EmptyTimeout(2*time.Second))
}

func (r *run) createQueue() error {
	ctx, cancel := context.WithTimeout(r.life, callTimeout)
	defer cancel()
	// No fault lasts this long, so a player who comes alone has no excuse for losing a ticket.
	const patience = queue.Duration(5 * time.Minute)
	declared := queue.Declaration{Name: queueName, Type: matchKind().GetName(), Teams: teams, TeamSize: teamSize, Hold: patience, Grace: patience}
	_, _, err := r.backend.GetOrCreateRoom(ctx, queue.Name, client.CreateOptions{Key: queue.Key(queueName), Params: declared})
	return err
}

// keepQueueing has new players take one ticket after another. stop cancels those that wait, and is nil once all are over.
func (r *run) keepQueueing(workers *sync.WaitGroup) (stop func() error) {
	open, closeQueue := context.WithCancel(r.life)
	var running atomic.Int32
	for lane, size := range lanes {
		running.Add(1)
		workers.Go(func() {
			defer running.Add(-1)
			for serial := 1; pause(open, rand.N(2*ticketGap)); serial++ {
				q := queuers{run: r, open: open}
				for member := range size {
					q.actors = append(q.actors, fmt.Sprintf("queuer-%d-%d-%d", lane, serial, member))
				}
				if err := q.dialAndPlay(r.life, nil); err != nil && r.life.Err() == nil {
					r.fail(fmt.Errorf("one outcome: the ticket of %v: %w", q.actors, err))
				}
			}
		})
	}
	return func() error {
		closeQueue()
		if n := running.Load(); n > 0 {
			return fmt.Errorf("%d tickets are not over", n)
		}
		r.tickets.makeDue()
		return nil
	}
}

// queuers is the players of one ticket, the leader first.
type queuers struct {
	*run
	actors []string
	open   context.Context
}

// dialAndPlay dials those who have no client yet, each over links of its own.
func (q queuers) dialAndPlay(ctx context.Context, clients []*client.Client) error {
	if len(clients) == len(q.actors) {
		return q.play(ctx, clients)
	}
	groups := q.all(playersNode)
	s := seat{group: groups[rand.IntN(len(groups))], router: rand.IntN(len(q.routers))}
	return q.dialAs(ctx, q.actors[len(clients)], s, q.history.Replied, func(ctx context.Context, c *client.Client) error {
		return q.dialAndPlay(ctx, append(clients, c))
	})
}

func (q queuers) play(ctx context.Context, clients []*client.Client) (err error) {
	end := q.tickets.open(q.actors)
	var seats []*client.Session
	if len(clients) == 1 {
		seats, err = q.alone(ctx, clients[0])
	} else {
		seats, err = q.asParty(ctx, clients[0], clients[1])
	}
	if err != nil {
		return err
	}
	match := ""
	for _, session := range seats {
		if match = session.RoomID(); match != seats[0].RoomID() {
			return fmt.Errorf("the party is split between room %s and room %s", seats[0].RoomID(), match)
		}
	}
	end(match)
	q.log.Info("ticket over", "actors", q.actors, "match", match)
	for _, session := range seats {
		_ = session.Leave(ctx) // the seat may have expired meanwhile
	}
	return nil
}

// alone and asParty return each player's session in the match, or none after a cancellation.
func (q queuers) alone(ctx context.Context, c *client.Client) ([]*client.Session, error) {
	ticket, err := c.Queue(ctx, queueName, client.QueueOptions{})
	if err != nil {
		return nil, err
	}
	return q.await(ctx, ticket)
}

func (q queuers) asParty(ctx context.Context, leader, friend *client.Client) ([]*client.Session, error) {
	led, err := leader.CreateParty(ctx, client.PartyOptions{})
	if err != nil {
		return nil, fmt.Errorf("create a party: %w", err)
	}
	defer func() { _ = led.Leave(ctx) }() // it fails only if the party is over
	joined, err := friend.JoinParty(ctx, led.Code(), client.PartyOptions{})
	if err != nil {
		return nil, fmt.Errorf("join the party of room %s: %w", led.Session().RoomID(), err)
	}
	defer func() { _ = joined.Leave(ctx) }()
	ticket, err := led.Queue(ctx, queueName, client.QueueOptions{})
	var seats []*client.Session
	if err == nil {
		seats, err = q.await(ctx, ticket)
	}
	// A party gives up by itself while a member is out of contact, or when a fault outlasts its seats in the queue.
	if ticket == nil && (errors.Is(err, client.ErrRejected) || errors.Is(err, client.ErrRefused)) || errors.Is(err, client.ErrCancelled) {
		q.log.Info("the party gave up", "actors", q.actors, "error", err)
		return nil, nil
	}
	if len(seats) == 0 {
		return nil, err
	}
	for {
		switch event, err := joined.Next(ctx); e := event.(type) {
		case nil:
			return nil, err
		case client.PartyMatch:
			return append(seats, e.Session), nil
		case client.PartyFailed:
			return nil, fmt.Errorf("follow the leader to room %s: %w", seats[0].RoomID(), e.Err)
		}
	}
}

// await waits for a ticket's match. One holder in four cancels soon, and so races with it.
func (q queuers) await(ctx context.Context, ticket *client.QueueTicket) ([]*client.Session, error) {
	patience := time.Hour
	if rand.IntN(4) == 0 {
		patience = rand.N(ticketGap)
	}
	waiting, matched := context.WithTimeout(q.open, patience)
	defer matched()
	outcomes := make(chan client.CancelOutcome, 1)
	keep := context.AfterFunc(waiting, func() {
		outcome, _ := ticket.Cancel(ctx) // Match fails too, then
		outcomes <- outcome
	})
	session, err := ticket.Match(ctx, client.JoinOptions{})
	var outcome client.CancelOutcome
	if !keep() {
		outcome = <-outcomes
	}
	switch {
	case outcome == client.Cancelled && err == nil:
		return nil, fmt.Errorf("it was cancelled, and matched in room %s", session.RoomID())
	case outcome == client.Cancelled && errors.Is(err, client.ErrCancelled):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []*client.Session{session}, nil
}
