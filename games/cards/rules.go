package cards

import (
	"errors"
	"fmt"
	"slices"
)

// Card is a rank, one of A23456789TJQK, and then a suit: "TH" is the ten of hearts.
type Card string

// Suit is "C", "D", "H" or "S".
type Suit string

var suits = []Suit{"C", "D", "H", "S"}

func (c Card) rank() byte { return c[0] }
func (c Card) suit() Suit { return Suit(c[1:]) }
func (c Card) wild() bool { return c.rank() == '8' }

func (c Card) follows(t Table) bool { return c.suit() == t.Suit || c.rank() == t.Top.rank() }

func pack() []Card {
	var cards []Card
	for _, suit := range suits {
		for _, rank := range "A23456789TJQK" {
			cards = append(cards, Card(string(rank)+string(suit)))
		}
	}
	return cards
}

// Play is the body of the command "play".
type Play struct {
	Card Card `json:"card"`
	Suit Suit `json:"suit"` // with an eight, the suit to follow next
}

func (p Play) check(t Table, hand []Card) error {
	switch {
	case !slices.Contains(hand, p.Card):
		return fmt.Errorf("you do not hold %q", p.Card)
	case p.Card.wild() && !slices.Contains(suits, p.Suit):
		return errors.New(`an eight needs a "suit": C, D, H or S`)
	case !p.Card.wild() && !p.Card.follows(t):
		return fmt.Errorf("%s does not follow: play suit %s, rank %c or an eight, or draw", p.Card, t.Suit, t.Top.rank())
	}
	return nil
}

// choose picks a legal play from what a player sees on their turn. If there is
// none, the move is to draw.
func choose(t Table, hand []Card) (p Play, ok bool) {
	for _, card := range hand {
		if card.wild() || card.follows(t) {
			return Play{Card: card, Suit: card.suit()}, true
		}
	}
	return Play{}, false
}
