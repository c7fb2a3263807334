package probe

import (
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Command is the body of one of the game's commands, whose name is that of its type.
type Command interface {
	apply(g *game, r *room.Room, from room.Actor) (answer any, err error)
}

// NameOf is the name under which a command is sent.
func NameOf(c Command) string { return reflect.TypeOf(c).Name() }

var commands = []Command{
	Count{}, Scratch{}, Put{}, Spawn{}, Show{}, Remove{}, Timer{}, Say{}, Kick{}, Lock{},
	SetProperty{}, Close{}, Pad{}, Reject{}, Stall{}, Fail{}, FailTicks{}, Pay{}, Save{}, Spoil{},
	Call{},
}

func (g *game) command(r *room.Room, c room.Command) (any, error) {
	for _, known := range commands {
		if NameOf(known) == c.Name {
			body := reflect.New(reflect.TypeOf(known)).Interface().(Command)
			if err := c.Body.Decode(body); err != nil {
				return nil, err
			}
			return body.apply(g, r, c.Actor)
		}
	}
	return nil, fmt.Errorf("unknown command %q", c.Name)
}

// Count enters a number in the sender's Ledger, and answers with that ledger.
type Count struct{ N uint64 }

func (c Count) apply(_ *game, r *room.Room, from room.Actor) (any, error) {
	ledger, _ := ledgers.Get(r, LedgerID(string(from)))
	if c.N != ledger.Last+1 {
		ledger.Faults++
	}
	ledger.Applied++
	ledger.Last = c.N
	return ledger, nil
}

// Scratch adds to a counter that is not declared, and answers with its value.
type Scratch struct{ Add uint64 }

func (c Scratch) apply(g *game, _ *room.Room, _ room.Actor) (any, error) {
	g.scratch += c.Add
	return g.scratch, nil
}

// Put sets an Item's text. If there is none it spawns one: for everyone or,
// if Private, for the actors in To.
type Put struct {
	ID, Text string
	Private  bool
	To       []room.Actor
}

func (c Put) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	if item, ok := items.Get(r, c.ID); ok {
		item.Text = c.Text
	} else {
		items.SpawnFor(r, c.ID, Item{Text: c.Text}, audience(!c.Private, c.To))
	}
	return nil, nil
}

// Spawn spawns N empty Items that nobody sees.
type Spawn struct{ N int }

func (c Spawn) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	for i := range c.N {
		items.SpawnFor(r, fmt.Sprint(i), Item{}, room.Nobody())
	}
	return nil, nil
}

// Show sets an Item's audience: everyone, or the actors in To, who may be none.
type Show struct {
	ID       string
	Everyone bool
	To       []room.Actor
}

func (c Show) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	return nil, found(items.SetAudience(r, c.ID, audience(c.Everyone, c.To)), "item", c.ID)
}

func audience(everyone bool, actors []room.Actor) room.Audience {
	if everyone {
		return room.Everyone()
	}
	return room.Only(actors...)
}

func found(ok bool, what, name string) error {
	if !ok {
		return fmt.Errorf("there is no %s %q", what, name)
	}
	return nil
}

// Remove removes an Item.
type Remove struct{ ID string }

func (c Remove) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	return nil, found(items.Remove(r, c.ID), "item", c.ID)
}

// Timer sets or cancels a timer, and answers with the room's clock. The
// HookLog shows when it fires.
type Timer struct {
	Name   string
	After  time.Duration
	Cancel bool
}

func (c Timer) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	if c.Cancel {
		return r.Now(), found(r.CancelTimer(c.Name), "timer", c.Name)
	}
	r.SetTimer(c.Name, c.After)
	return r.Now(), nil
}

// Say sends N messages in one tick, to one actor or, if To is empty, to all.
// Each is named MessageName and holds a Said with Bytes of text.
type Say struct {
	N, Bytes int
	To       room.Actor
}

// MessageName names the messages of Say.
const MessageName = "said"

// Said is one message of a Say. I counts from 0.
type Said struct {
	I    int
	Text string
}

func (c Say) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	text := strings.Repeat("x", c.Bytes)
	for i := range c.N {
		if c.To == "" {
			r.Broadcast(MessageName, Said{I: i, Text: text})
		} else {
			r.Send(c.To, MessageName, Said{I: i, Text: text})
		}
	}
	return nil, nil
}

// Kick takes an actor's seat away.
type Kick struct {
	Actor  room.Actor
	Reason string
}

func (c Kick) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	return nil, found(r.Kick(c.Actor, c.Reason), "seat for", string(c.Actor))
}

// Lock locks or unlocks the room.
type Lock struct{ Locked bool }

func (c Lock) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	r.SetLocked(c.Locked)
	return nil, nil
}

// SetProperty sets a property, or deletes it if Value is empty.
type SetProperty struct{ Name, Value string }

func (c SetProperty) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	if c.Value == "" {
		r.DeleteProperty(c.Name)
	} else {
		r.SetProperty(c.Name, c.Value)
	}
	return nil, nil
}

// Close closes the room with a result.
type Close struct{ Result string }

func (c Close) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	r.Close(c.Result)
	return nil, nil
}

// Pad replaces the room's blob with that many bytes, which do not compress. It
// answers with the size of the blob before.
type Pad struct{ Bytes int }

func (c Pad) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	before := len(r.Blob())
	pad(r, c.Bytes)
	return before, nil
}

func pad(r *room.Room, size int) {
	blob := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
	r.SetBlob(blob)
}

// Reject is rejected with its reason.
type Reject struct{ Reason string }

func (c Reject) apply(*game, *room.Room, room.Actor) (any, error) { return nil, errors.New(c.Reason) }

// Stall makes its tick take that long.
type Stall struct{ For time.Duration }

func (c Stall) apply(*game, *room.Room, room.Actor) (any, error) {
	time.Sleep(c.For)
	return nil, nil
}

// Fail makes the game fail while it handles this command, and so makes its hooks anew.
type Fail struct{ How Failure }

func (c Fail) apply(g *game, _ *room.Room, _ room.Actor) (any, error) {
	g.fail(c.How)
	return nil, nil
}

// FailTicks makes every tick fail, also after a resume, until a fixed build
// takes the room. The failure begins with the first tick after the next resume,
// so that the command can become durable: follow it with a Fail.
type FailTicks struct{ How Failure }

func (c FailTicks) apply(g *game, r *room.Room, _ room.Actor) (any, error) {
	paramsOf(r).EveryTick, g.spared = c.How, true
	return nil, nil
}

// Pay emits a Payout, and answers with it. A backend may send it too.
type Pay struct{}

// PayoutName names the events of Pay.
const PayoutName = "payout"

// Payout is one Pay.
type Payout struct {
	// N counts the room's payouts from 1.
	N uint64
	// Mark is random, so no two histories share it.
	Mark string
}

func (Pay) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	const id = "payouts"
	ledger, ok := ledgers.Get(r, id)
	if !ok {
		ledger = ledgers.SpawnFor(r, id, Ledger{}, room.Nobody())
	}
	ledger.Applied++
	payout := Payout{N: ledger.Applied, Mark: cryptorand.Text()}
	r.Emit(PayoutName, payout)
	return payout, nil
}

// Save asks for a write now.
type Save struct{}

func (Save) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	r.SaveNow()
	return nil, nil
}
