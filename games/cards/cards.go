// Package cards is crazy eights for two to four players. It is the model of a
// turn-based game: it has no tick rate, hides each hand and the deck, loses
// nothing that a player saw, and pays the winner through an event.
//
// Players send the commands "start", "play" and "draw". Backends send
// "announce" and "adjourn", and read the event "payout".
//
// # Rules
//
//  1. "start" deals five cards each, turns one up and locks the room. Play goes in
//     the order of joining. Up to 8 spectators may join before the deal.
//  2. On their turn, a player plays a card of the table's suit or the top card's
//     rank, or plays any eight and names the next suit.
//  3. Or they draw one card, which ends the turn. With the deck empty, that is a
//     pass. Played cards are never shuffled back, so every match ends.
//  4. When the turn's time is up, the game plays their first legal card, or draws.
//  5. A player who drops keeps the seat for 2 minutes while the timer moves for
//     them. One who leaves, or stays away longer, is out with their cards.
//
// The winner is the player who played their last card ("out"), or the last one left
// at the table ("forfeit"). If everyone passes in a row ("blocked"), it is the one
// with the fewest cards, and of those the first to have joined. The prize is 100
// coins. "adjourn" closes the room with no winner, and "announce" sets the table's
// announcement, of up to 200 bytes.
//
// # What to copy
//
//   - There is no tick rate, and no timer in the lobby, so a table that waits runs
//     no tick and makes no write.
//   - With [room.DurabilitySeen], a failover never takes back a card that anyone
//     saw. It can give a turn up to 30 s back, since waiting is stored only once
//     each snapshot interval.
//   - All state is in entities, so the game needs no Resumed hook.
//   - Each secret is an entity of its own, because visibility is per entity.
//   - The prize is a constant, because a player with the create grant sets a room's
//     parameters.
//   - The payout is an event: a hook may run twice, and its event still has one id.
package cards

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Table is the entity "table", which everyone sees.
type Table struct {
	Players      []Player      `json:"players"`   // in the order of play
	Turn         room.Actor    `json:"turn"`      // who is to move; empty before the deal and after the match
	TurnEnds     time.Duration `json:"turn_ends"` // on the room's clock
	TurnTime     time.Duration `json:"turn_time"`
	Top          Card          `json:"top"`    // the last card played
	Suit         Suit          `json:"suit"`   // the suit to follow
	Deck         int           `json:"deck"`   // cards left to draw
	Moves        int           `json:"moves"`  // made so far
	Passes       int           `json:"passes"` // in a row, with the deck empty
	Announcement string        `json:"announcement"`
}

// Player is what everyone knows of a player.
type Player struct {
	Actor room.Actor `json:"actor"`
	Cards int        `json:"cards"`
}

// Pile is the entity "hand/<actor>", which only that player sees, or "deck", which nobody sees.
type Pile struct {
	Cards []Card `json:"cards"`
}

func handID(who room.Actor) string { return "hand/" + string(who) }

// Params are a room's parameters. A player may be the one who sets them, so the
// prize is not among them.
type Params struct {
	TurnMS int64 `json:"turn_ms"` // time for a move, from 10 ms to an hour; 30 s if it is 0
}

// Announce is the body of the backend's command "announce".
type Announce struct {
	Text string `json:"text"`
}

// Payout is the body of the event "payout". A match that has a winner emits one.
type Payout struct {
	Actor room.Actor `json:"actor"`
	Coins int        `json:"coins"`
}

// Result is the room's result.
type Result struct {
	Winner room.Actor `json:"winner"` // empty if the match was adjourned or the platform closed the room
	How    string     `json:"how"`    // "out", "blocked", "forfeit", "adjourned", or a room.CloseReason
}

const (
	prize           = 100 // coins for the winner
	turnTimer       = "turn"
	maxAnnouncement = 200
)

var (
	tables = room.NewKind[Table]("table")
	hands  = room.NewKind[Pile]("hand")
	decks  = room.NewKind[Pile]("deck")
)

// Game returns the game, with a room type named "cards".
func Game() room.Game {
	return room.Game{
		Name:    "cards",
		Version: 1,
		Kinds:   []room.AnyKind{tables, hands, decks},
		Types: []room.Type{{
			Name: "cards", TickRate: 0, Capacity: 4, Spectators: 8,
			Durability: room.DurabilitySeen, SnapshotInterval: 30 * time.Second,
			Grace: 2 * time.Minute, EmptyTimeout: 10 * time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks {
			return room.Hooks{
				Created: created, Joined: joined, Left: left, Command: command,
				BackendCommand: backendCommand, Timer: timer, Closing: closing,
			}
		},
	}
}

func created(r *room.Room, body room.Body) error {
	var params Params
	if err := body.Decode(&params); err != nil {
		return errors.New(`the parameters must be such as {"turn_ms":30000}`)
	}
	if params.TurnMS == 0 {
		params.TurnMS = 30_000
	}
	if params.TurnMS < 10 || params.TurnMS > time.Hour.Milliseconds() {
		return fmt.Errorf("turn_ms is %d: it must be from 10 to 3600000", params.TurnMS)
	}
	tables.Spawn(r, "table", Table{TurnTime: time.Duration(params.TurnMS) * time.Millisecond})
	return nil
}

func joined(r *room.Room, j room.Join) {
	// The lock keeps newcomers from a match, but lets in an actor with a reserved seat, who only watches.
	if t := table(r); !j.Spectator && t.Turn == "" {
		t.Players = append(t.Players, Player{Actor: j.Actor})
	}
}

// left takes a player out of the lobby or the match. One who has only dropped
// keeps the seat through the grace window, and the timer moves for them.
func left(r *room.Room, seat room.Seat, _ room.LeaveReason) {
	t := table(r)
	i := t.place(seat.Actor)
	if i < 0 {
		return
	}
	t.Players, t.Passes = slices.Delete(t.Players, i, i+1), 0
	hands.Remove(r, handID(seat.Actor))
	switch {
	case t.Turn != "" && len(t.Players) == 1:
		win(r, t.Players[0].Actor, "forfeit")
	case t.Turn == seat.Actor:
		beginTurn(r, i)
	}
}

func command(r *room.Room, c room.Command) (any, error) {
	t := table(r)
	switch {
	case c.Name != "start" && c.Name != "play" && c.Name != "draw":
		return nil, fmt.Errorf("unknown command %q: cards has start, play and draw", c.Name)
	case t.place(c.Actor) < 0:
		return nil, errors.New("you are only watching")
	case c.Name == "start":
		return nil, deal(r)
	case t.Turn == "":
		return nil, errors.New("the match has not started")
	case t.Turn != c.Actor:
		return nil, fmt.Errorf("it is the turn of %s", t.Turn)
	case c.Name == "draw":
		draw(r)
		return nil, nil
	}
	var p Play
	if err := c.Body.Decode(&p); err != nil || len(p.Card) != 2 {
		return nil, errors.New(`play needs a body such as {"card":"QH"} or {"card":"8C","suit":"S"}`)
	}
	if err := p.check(*t, hand(r, c.Actor).Cards); err != nil {
		return nil, err
	}
	play(r, p)
	return nil, nil
}

func backendCommand(r *room.Room, c room.Command) (any, error) {
	switch c.Name {
	case "announce":
		var body Announce
		if err := c.Body.Decode(&body); err != nil || len(body.Text) > maxAnnouncement {
			return nil, fmt.Errorf(`announce needs a body such as {"text":"Last round"}, with up to %d bytes of text`, maxAnnouncement)
		}
		table(r).Announcement = body.Text
		return nil, nil
	case "adjourn":
		result := Result{How: "adjourned"}
		table(r).Turn = ""
		r.Close(result)
		return result, nil
	}
	return nil, fmt.Errorf("unknown command %q: a backend may announce or adjourn", c.Name)
}

// timer moves for a player who has run out of time.
func timer(r *room.Room, _ string) {
	t := table(r)
	if p, ok := choose(*t, hand(r, t.Turn).Cards); ok {
		play(r, p)
	} else {
		draw(r)
	}
}

func closing(r *room.Room, why room.CloseReason) any {
	table(r).Turn = ""
	return Result{How: string(why)}
}
