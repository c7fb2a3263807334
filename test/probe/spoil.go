package probe

import (
	"errors"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Spoil changes all that a hook can, and then fails. It is a command, the body of
// the input SpoilName, and a part of a join's Payload. Nothing of it may remain.
type Spoil struct{ How Failure }

// SpoilName names the input whose body is a Spoil. It panics, whatever How says.
const SpoilName = "spoil"

// SpoiledText is in everything that a Spoil makes.
const SpoiledText = "spoiled-by-a-player"

func (c Spoil) apply(_ *game, r *room.Room, from room.Actor) (any, error) {
	items.Spawn(r, SpoiledText, Item{})
	for _, item := range items.All(r) {
		item.Text = SpoiledText
	}
	for _, ledger := range ledgers.All(r) {
		ledger.Faults++
	}
	items.SetAudience(r, VaultID, room.Everyone())
	clocks.Remove(r, ClockID)
	note(r, SpoiledText)
	r.SetProperty(SpoiledText, "")
	r.SetTimer(SpoiledText, time.Millisecond)
	r.SetBlob([]byte(SpoiledText))
	r.SetLocked(true)
	r.Broadcast(SpoiledText, nil)
	r.Emit(SpoiledText, nil)
	for _, seat := range r.Seats() {
		if seat.Actor != from {
			r.Kick(seat.Actor, SpoiledText)
		}
	}
	r.Close(SpoiledText)
	switch c.How {
	case Panic:
		panic(PanicText)
	case Overflow:
		r.SetBlob(make([]byte, limits.State))
		return nil, nil
	}
	return nil, errors.New("it changed its mind")
}
