package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/probe"
	"github.com/roomd-dev/roomd/test/promises"
)

const sabotageInterval = 3 * time.Second

// sabotage has one new player after another spoil a join, commands and an input,
// until ctx ends. Their own seats are not held to the promises.
func (t *roomDriver) sabotage(ctx context.Context, id string, s seat) {
	for ; ctx.Err() == nil; pause(ctx, sabotageInterval) {
		b := &bot{roomDriver: t, seat: s, id: id, actor: fmt.Sprintf("%s-saboteur-%d", t.declared.GetName(), t.actors.Add(1))}
		b.record = new(promises.History).Session(id, b.actor)
		if err := b.dial(ctx, b.spoil); err != nil {
			t.fail(fmt.Errorf("%s in room %s: %w", b.actor, id, err))
		}
	}
}

// spoil returns an error only for a broken promise.
func (b *bot) spoil(ctx context.Context, c *client.Client) error {
	_, err := c.Join(ctx, b.id, client.JoinOptions{Payload: probe.Payload{Spoil: &probe.Spoil{How: probe.Panic}}})
	if err == nil {
		return errors.New("contained: a join that failed was let in")
	} else if errors.Is(err, client.ErrRefused) {
		b.history.Spoiled()
	}
	session, err := c.Join(ctx, b.id, client.JoinOptions{})
	if err != nil {
		return nil //nolint:nilerr // the room has closed
	}
	defer func() { _ = session.Leave(ctx) }() // it may have been kicked by then
	for _, how := range []probe.Failure{probe.Refuse, probe.Overflow} {
		command, err := session.Command(probe.NameOf(probe.Spoil{}), probe.Spoil{How: how})
		if err == nil {
			err = command.Answer(ctx, nil)
		}
		if err == nil {
			return errors.New("contained: a command that failed was not rejected")
		} else if errors.Is(err, client.ErrRejected) {
			b.history.Spoiled()
		}
	}
	_, _ = session.Input(probe.SpoilName, nil) // fails only if the session has ended
	pause(ctx, commandInterval)
	return nil
}
