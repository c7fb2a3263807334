package cards

import (
	"errors"
	"slices"

	"github.com/roomd-dev/roomd/sdk/room"
)

const handSize = 5

func table(r *room.Room) *Table {
	t, _ := tables.Get(r, "table")
	return t
}

func hand(r *room.Room, who room.Actor) *Pile {
	h, _ := hands.Get(r, handID(who))
	return h
}

// place is an actor's index in Players, or -1.
func (t *Table) place(who room.Actor) int {
	return slices.IndexFunc(t.Players, func(p Player) bool { return p.Actor == who })
}

func (p *Pile) take(n int) []Card {
	taken := slices.Clone(p.Cards[:n])
	p.Cards = p.Cards[n:]
	return taken
}

func deal(r *room.Room) error {
	t := table(r)
	switch {
	case t.Turn != "":
		return errors.New("the match has already started")
	case len(t.Players) < 2:
		return errors.New("a match needs at least two players")
	}
	r.SetLocked(true)
	cards := pack()
	r.Rand().Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
	deck := decks.SpawnFor(r, "deck", Pile{cards}, room.Nobody())
	for i, p := range t.Players {
		hands.SpawnFor(r, handID(p.Actor), Pile{deck.take(handSize)}, room.Only(p.Actor))
		t.Players[i].Cards = handSize
	}
	t.Top = deck.take(1)[0]
	t.Suit, t.Deck = t.Top.suit(), len(deck.Cards)
	beginTurn(r, 0)
	return nil
}

// play makes a checked play for the player whose turn it is.
func play(r *room.Room, p Play) {
	t := table(r)
	h := hand(r, t.Turn)
	h.Cards = slices.DeleteFunc(h.Cards, func(c Card) bool { return c == p.Card })
	t.Top, t.Suit, t.Passes = p.Card, p.Card.suit(), 0
	if p.Card.wild() {
		t.Suit = p.Suit
	}
	endTurn(r)
}

// draw takes a card, or passes if there is none. Played cards never come back,
// which is why every match ends.
func draw(r *room.Room) {
	t := table(r)
	if deck, _ := decks.Get(r, "deck"); len(deck.Cards) > 0 {
		h := hand(r, t.Turn)
		h.Cards = append(h.Cards, deck.take(1)...)
		t.Deck = len(deck.Cards)
	} else {
		t.Passes++
	}
	endTurn(r)
}

func endTurn(r *room.Room) {
	t := table(r)
	i := t.place(t.Turn)
	t.Players[i].Cards = len(hand(r, t.Turn).Cards)
	t.Moves++
	switch {
	case t.Players[i].Cards == 0:
		win(r, t.Turn, "out")
	case t.Passes == len(t.Players):
		fewest := slices.MinFunc(t.Players, func(a, b Player) int { return a.Cards - b.Cards })
		win(r, fewest.Actor, "blocked")
	default:
		beginTurn(r, i+1)
	}
}

func beginTurn(r *room.Room, place int) {
	t := table(r)
	t.Turn, t.TurnEnds = t.Players[place%len(t.Players)].Actor, r.Now()+t.TurnTime
	r.SetTimer(turnTimer, t.TurnTime)
}

// win pays by an event and not by a call, since this hook may run again, or in
// a history that a failover discards.
func win(r *room.Room, who room.Actor, how string) {
	table(r).Turn = ""
	r.Emit("payout", Payout{Actor: who, Coins: prize})
	r.Close(Result{Winner: who, How: how})
}
