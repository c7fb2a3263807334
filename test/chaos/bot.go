package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
	"github.com/roomd-dev/roomd/test/promises"
)

const commandInterval = 300 * time.Millisecond

// seat is a place in a room, which one bot after another fills.
type seat struct {
	// group is whose links its bots use, and router the one that they try first.
	group  *node
	router int
	// visit is how long each bot stays before it leaves. With 0 it stays for good.
	visit time.Duration
	part  part
}

// part is what a bot does beside counting.
type part int

const (
	asker     part = iota + 1 // it has its room make requests
	emigrant                  // it has its room move it
	immigrant                 // it has been moved here
)

// bot is one actor's only session.
type bot struct {
	*roomDriver
	seat
	id, actor string
	record    *promises.Session
	// These two are a traveller's.
	follow   func(client.Moved)
	mayClose bool
}

// fill keeps a seat filled until the room closes.
func (t *roomDriver) fill(id string, s seat) {
	for t.life.Err() == nil {
		b := &bot{roomDriver: t, seat: s, id: id, actor: fmt.Sprintf("%s-%d", t.declared.GetName(), t.actors.Add(1))}
		history := t.history
		if b.isMaster() {
			// A master is sent all of the room's state, so only probe.Checker checks its events.
			history = new(promises.History)
		}
		b.record = history.Session(id, b.actor)
		switch err := b.joinAndPlay(); {
		case errors.Is(err, client.ErrRoomClosed) || t.life.Err() != nil:
			return
		case !errors.Is(err, client.ErrLeft) && !errors.Is(err, client.ErrExpired):
			t.fail(fmt.Errorf("%s in room %s: %w", b.actor, id, err))
		}
	}
}

func (b *bot) isMaster() bool { return b.group.role == mastersNode }

// joinAndPlay joins and plays, and returns why that ended.
func (b *bot) joinAndPlay() error { return b.dial(b.life, b.play) }

// dial runs use with a client that reaches the routers over the bot's links.
func (b *bot) dial(ctx context.Context, use func(context.Context, *client.Client) error) error {
	return b.dialAs(ctx, b.actor, b.seat, b.record.Received, use)
}

// dialAs is dial for any player. tap gets the bytes that the player is sent.
func (r *run) dialAs(ctx context.Context, actor string, s seat, tap func([]byte), use func(context.Context, *client.Client) error) error {
	life, end := context.WithCancel(ctx)
	defer end()
	var addrs []string
	routers := r.all(routerNode)
	for i := range routers {
		to := routers[(s.router+i)%len(routers)]
		d := &proxy{network: r.network, life: life, addr: "127.0.0.1:0", target: to.addr, tls: r.tls, from: s.group, to: to, tap: tap}
		if err := d.open(); err != nil {
			return err
		}
		defer d.close()
		addrs = append(addrs, d.addr)
	}
	c, err := client.Dial(client.Options{Addrs: addrs, Token: r.token(auth.Player, actor)})
	if err != nil {
		return err
	}
	defer c.Close()
	return use(life, c)
}

func (b *bot) play(ctx context.Context, c *client.Client) error {
	life, end := context.WithCancel(ctx)
	defer end()
	var options client.JoinOptions
	if b.isMaster() {
		options.Games = []room.Game{probe.WorldGame()}
	}
	session, err := c.Join(life, b.id, options)
	if err != nil {
		if life.Err() == nil {
			b.record.Leaving()
		}
		b.log.Info("not let in", "room", b.id, "actor", b.actor, "error", err)
		return err
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	defer end()
	sender.Go(func() { b.send(life, session) })
	var checker probe.Checker
	for event := range session.Events(life) {
		if err := checker.Check(event); err != nil {
			return err
		}
		b.note(event)
	}
	return errors.Join(session.Err(), life.Err())
}

func (b *bot) send(ctx context.Context, session *client.Session) {
	for began := time.Now(); b.visit == 0 || time.Since(began) < b.visit; {
		_, err := session.Command(b.command())
		if err != nil && session.Err() == nil {
			b.fail(fmt.Errorf("%s in room %s: %w", b.actor, b.id, err))
		}
		_, _ = session.Input(probe.InputName, 1) // fails only as the command does
		if err != nil || !pause(ctx, commandInterval) {
			return
		}
	}
	b.record.Leaving()
	_ = session.Leave(ctx) // the session's end gives the outcome
}

func (b *bot) note(event client.Event) {
	switch e := event.(type) {
	case client.Updated:
		b.record.Saw(promises.View{
			Tick: e.View.Tick, Time: e.View.Time,
			Clock: probe.Get[probe.Clock](e.View, probe.ClockID), Ledger: probe.Get[probe.Ledger](e.View, probe.LedgerID(b.actor)),
		})
		return
	case client.Durable:
		b.record.Durable(e.Seq)
		if b.follow == nil {
			b.durable.Store(true)
		}
		return
	case client.Result:
		return
	case client.Moved:
		b.follow(e)
	case client.Joined:
		b.record.Entered(e.Epoch, roomdv1.EntryCause_ENTRY_CAUSE_JOINED)
	case client.Resumed:
		b.record.Entered(e.Epoch, words.Value[roomdv1.EntryCause](string(e.Cause)))
	case client.ProtectionChanged:
		if e.Protection != client.Protected {
			b.record.Warned()
		}
	case client.Ended:
		if b.life.Err() == nil {
			b.record.Ended(endedOf(e))
		}
	}
	b.log.Info("event", "room", b.id, "actor", b.actor, "event", fmt.Sprintf("%T%+v", event, event))
}

// endedOf is the frame that an event came from.
func endedOf(e client.Ended) *roomdv1.Ended {
	ended := &roomdv1.Ended{Reason: words.Value[roomdv1.LeaveReason](string(e.Reason)), Detail: e.Detail}
	if e.Ending != nil {
		reason := words.Value[roomdv1.CloseReason](string(e.Ending.Reason))
		ended.Ending = &roomdv1.Ending{Reason: reason, Detail: e.Ending.Detail, Result: e.Ending.Result}
	}
	return ended
}
