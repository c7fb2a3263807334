package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/sdk/client"
)

// leaveTimeout is how long an interrupted player waits for the room to confirm the leave.
const leaveTimeout = 2 * time.Second

// playTicket waits for a match, and plays in it. An interrupt cancels the ticket.
func playTicket(interrupt context.Context, env *Env, ticket *client.QueueTicket) error {
	ctx, stop := context.WithCancel(interrupt)
	defer stop()
	var match *client.Session
	var failure error
	var waiter sync.WaitGroup
	waiter.Go(func() { match, failure = ticket.Match(ctx, client.JoinOptions{Games: games.All()}) })
	unprinted := printWait(env, ticket)
	if unprinted != nil {
		stop()
	}
	waiter.Wait()
	switch {
	case failure == nil:
		return playRooms(interrupt, env, match)
	case unprinted != nil:
		return unprinted
	case interrupt.Err() == nil:
		return fmt.Errorf("wait in queue %s: %w", ticket.Queue(), failure)
	case !errors.Is(failure, client.ErrCancelled):
		report(env.Stderr, fmt.Errorf("cancel the ticket: %w: it may be held until its grace ends", failure))
	}
	return nil
}

// printWait prints what happens to a ticket, until it has a match or is over.
func printWait(env *Env, ticket *client.QueueTicket) error {
	if err := env.printJSON(newLine("queued", "queue", ticket.Queue(), "waitedMs", ticket.Waited().Milliseconds())); err != nil {
		return err
	}
	for event := range ticket.Session().Events(context.Background()) {
		switch event.(type) {
		case client.Moved, client.Ended:
			return printEvent(env, event)
		case client.Recovering, client.Resumed:
			if err := printEvent(env, event); err != nil {
				return err
			}
		}
	}
	return nil
}

// playRooms plays in a room, and in each that the player is moved to. At the end it gives up the seats that it still has.
func playRooms(interrupt context.Context, env *Env, session *client.Session) error {
	ctx, stop := context.WithCancel(interrupt)
	defer stop()
	input := newLineSource(ctx, env.Stdin)
	var earlier []*client.Session
	defer func() {
		for _, kept := range earlier {
			_ = leave(kept) // the seat then goes at the end of its grace
		}
	}()
	for {
		move, err := playSession(interrupt, env, session, input)
		if move == nil {
			return err
		}
		next, err := move.Follow(interrupt, client.JoinOptions{Games: games.All()})
		switch {
		case err == nil:
			earlier = slices.DeleteFunc(append(earlier, session), func(s *client.Session) bool { return s.Err() != nil })
			session = next
		case interrupt.Err() != nil:
		case errors.Is(session.Err(), client.ErrMoved):
			return err
		default:
			report(env.Stderr, fmt.Errorf("%w: staying in room %s", err, session.RoomID()))
		}
	}
}

// playSession sends standard input and prints events, until the session ends or a move comes.
// It leaves the room if it must stop first.
func playSession(interrupt context.Context, env *Env, session *client.Session, input *lineSource) (*client.Moved, error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	moving := errors.New("moving")
	ctx, stop := context.WithCancelCause(interrupt)
	defer stop(nil)
	helpers.Go(func() {
		input.sendLines(ctx, env, session)
		if <-ctx.Done(); errors.Is(context.Cause(ctx), moving) {
			return
		}
		if err := leave(session); err != nil && interrupt.Err() != nil {
			report(env.Stderr, fmt.Errorf("%w: the seat may be held until its grace ends", err))
		}
	})
	for event := range session.Events(context.WithoutCancel(ctx)) {
		if err := printEvent(env, event); err != nil {
			return nil, err
		}
		if moved, ok := event.(client.Moved); ok && interrupt.Err() == nil {
			stop(moving)
			return &moved, nil
		}
	}
	if err := session.Err(); interrupt.Err() == nil && !errors.Is(err, client.ErrRoomClosed) {
		return nil, fmt.Errorf("play in room %s: %w", session.RoomID(), err)
	}
	return nil, nil
}

func leave(session *client.Session) error {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	return session.Leave(ctx)
}

func printEvent(env *Env, event client.Event) error {
	for _, line := range eventLines(event) {
		if err := env.printJSON(line); err != nil {
			return err
		}
	}
	return nil
}
