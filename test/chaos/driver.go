package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/probe"
)

func kind(name string, options ...probe.Option) *roomdv1.RoomType {
	return probe.Type(name, append([]probe.Option{
		probe.FailsOverEarly,
		probe.InWorld,
		probe.TickRate(10), probe.Capacity(64, 0), probe.SnapshotInterval(500 * time.Millisecond),
		probe.Notice(200 * time.Millisecond), probe.MaxUnprotected(3 * time.Second), probe.Grace(time.Minute),
	}, options...)...)
}

// kinds lists the types of the rooms that the run creates.
func kinds() []*roomdv1.RoomType {
	seen := probe.DurabilitySeen
	external, player := probe.Authority(roomdv1.Authority_AUTHORITY_EXTERNAL), probe.Authority(roomdv1.Authority_AUTHORITY_PLAYER)
	typeScript := probe.OfGame(typeScriptGame)
	idle, wait := probe.TickRate(0), probe.WaitOnLoss(8*time.Second)
	return []*roomdv1.RoomType{
		kind("replace"),
		kind("replace-idle", idle),
		kind("replace-finish", probe.FinishOnDrain),
		kind("short-grace", probe.Grace(3*time.Second)),
		kind("wait", wait),
		kind("close", probe.CloseOnLoss),
		kind("close-finish", probe.CloseOnLoss, probe.FinishOnDrain),
		kind("seen", seen),
		kind("seen-idle-wait-finish", seen, idle, wait, probe.FinishOnDrain),
		kind("external", external),
		kind("external-idle-wait-finish", external, idle, wait, probe.FinishOnDrain),
		kind("player-run", player),
		kind("typescript", typeScript),
		kind("typescript-seen", typeScript, seen),
		kind("typescript-idle-wait-finish", typeScript, idle, wait, probe.FinishOnDrain),
	}
}

// roomDriver keeps one room of a kind in play, and replaces it when it closes.
type roomDriver struct {
	*run
	declared *roomdv1.RoomType
	draw     *rand.Rand
	actors   atomic.Int64
	// durable is set once a command in the newest room is.
	durable atomic.Bool
	// keepOpen keeps the driver from closing a room, which must then recover by itself.
	keepOpen atomic.Bool
	// lastRound is closed to have the driver close its room, play in a new one, close that too, and be done.
	lastRound chan struct{}
	done      atomic.Bool
	doing     atomic.Value // a string
}

func newRoomDriver(r *run, declared *roomdv1.RoomType, draw *rand.Rand) *roomDriver {
	return &roomDriver{run: r, declared: declared, draw: draw, lastRound: make(chan struct{})}
}

func (t *roomDriver) playing() error  { return t.unless(t.durable.Load()) }
func (t *roomDriver) finished() error { return t.unless(t.done.Load()) }

func (t *roomDriver) unless(ok bool) error {
	if ok {
		return nil
	}
	return fmt.Errorf("the driver of %s is still %v", t.declared.GetName(), t.doing.Load())
}

func (t *roomDriver) isLastRound() bool {
	select {
	case <-t.lastRound:
		return true
	default:
		return false
	}
}

func (t *roomDriver) keepPlaying() {
	for t.life.Err() == nil && !t.done.Load() {
		last := t.isLastRound()
		t.durable.Store(false)
		t.doing.Store("creating a room")
		room, err := t.backend.Create(t.life, t.declared.GetName(), client.CreateOptions{})
		if err != nil {
			t.history.Replied([]byte(err.Error()))
			t.log.Info("not created", "type", t.declared.GetName(), "error", err)
			pause(t.life, pollInterval)
			continue
		}
		t.log.Info("created", "type", t.declared.GetName(), "room", room.ID)
		t.history.Created(room.ID, t.declared)
		if last {
			t.play(room.ID, t.durable.Load)
		} else {
			due := time.Now().Add(between(t.draw, 15*time.Second, 2*time.Minute))
			t.play(room.ID, func() bool { return t.isLastRound() || !t.keepOpen.Load() && time.Now().After(due) })
		}
		t.done.Store(last && t.durable.Load() && t.life.Err() == nil)
	}
}

// play has bots play in a room until each has seen it close. It closes the room once enough returns true.
func (t *roomDriver) play(id string, enough func() bool) {
	t.doing.Store("playing in room " + id)
	players, masters := t.all(playersNode), t.all(mastersNode)
	seats := []seat{{group: players[0]}, {group: players[1], router: 1}, {group: players[0], router: 2, visit: between(t.draw, 2*time.Second, 10*time.Second)}}
	asks := t.declared.GetAuthority() != roomdv1.Authority_AUTHORITY_PLAYER // a master client may not
	if asks {
		seats[0].part = asker
	} else {
		for i, group := range masters {
			seats = append(seats, seat{group: group, router: i, visit: between(t.draw, 8*time.Second, 25*time.Second)})
		}
	}
	var bots, closer sync.WaitGroup
	defer closer.Wait()
	open, closed := context.WithCancel(t.life)
	defer closed()
	for _, s := range seats {
		bots.Go(func() { t.fill(id, s) })
	}
	closer.Go(func() { t.sabotage(open, id, seats[1]) })
	if asks {
		t.newest.Store(t, id)
		closer.Go(func() { t.sendTravellers(open, id, seats[1]) })
	}
	closer.Go(func() {
		for pause(open, pollInterval/5) {
			if enough() {
				t.closeRoom(id)
				return
			}
		}
	})
	bots.Wait()
}

func (t *roomDriver) closeRoom(id string) {
	t.doing.Store("closing room " + id)
	room, err := t.backend.CloseRoom(t.life, id, "enough")
	switch {
	case t.life.Err() != nil:
		t.history.MayClose(id)
	case err != nil:
		t.fail(fmt.Errorf("close room %s: %w", id, err))
	case room.Ending.Reason == client.CloseRequested:
		// Any other ending is still held to what the type allows.
		t.history.MayClose(id)
	}
}
