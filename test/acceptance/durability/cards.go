package durability

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var players = []room.Actor{"ann", "bob", "cy"}

// safeMoves is how many moves three players can make with nobody going out.
const safeMoves = 12

// Each kill hits two matches. One is new, and is sure to be in play. The
// other has lived through the kill before, and now races to its payout.
func (suite) TestNoViewGoesBackAndNoHandLeaksOrChangesOverFiftyKills(t *testing.T) {
	r := start(t)
	rng, payouts := rand.New(rand.NewPCG(5, 0)), r.consume()
	var matches []*match
	for i := range 50 {
		move, delay := rng.IntN(safeMoves), time.Duration(rng.IntN(2000))*time.Microsecond
		m := r.seat(move)
		kill := r.addStandby()
		if matches = append(matches, m); i > 0 {
			matches[i-1].allow(math.MaxInt)
		}
		m.deal()
		select {
		case <-m.killDue:
			time.Sleep(delay) // places the kill within the move
		case <-time.After(cluster.Timeout):
			t.Fatalf("match %d did not reach move %d", i, move)
		}
		kill()
		m.await("every player resumes a match in play", func(p *hand) bool { return p.resumedInPlay })
		if i > 0 {
			matches[i-1].finish()
		}
	}
	matches[len(matches)-1].finish()

	for _, m := range matches {
		emitted, ending := payouts.await(m.id)
		winner := decode[cards.Result](t, ending.Result).Winner
		if len(emitted) != 1 || decode[cards.Payout](t, emitted[0].Body) != (cards.Payout{Actor: winner, Coins: 100}) {
			t.Errorf("%s won room %s, which emitted %+v", winner, m.id, emitted)
		}
		for _, p := range m.hands {
			if reported := decode[cards.Result](t, p.ending.Result).Winner; reported != winner {
				t.Errorf("%s was told that %q won room %s, and the backend that %q did", p.actor, reported, m.id, winner)
			}
		}
	}
	payouts.checkRepeats()
}

// match is one room of cards, whose players move as soon as they may.
type match struct {
	t       *testing.T
	id      string
	killAt  int
	killDue chan struct{} // closed once move killAt is sent; the deal is move 0
	readers sync.WaitGroup

	mu      sync.Mutex
	hands   []*hand
	allowed int
	sent    int
}

// hand is one player.
type hand struct {
	actor         room.Actor
	client        *client.Client
	session       *client.Session
	views         []cardView
	resumed       bool
	resumedInPlay bool
	ending        *client.Ending
}

// cardView is one view, as a player of cards reads it.
type cardView struct {
	tick  uint64
	clock time.Duration
	table cards.Table
	cards []cards.Card
	ids   []string
}

func (s cardView) dealt() bool { return s.table.Top != "" }

func (r *rig) seat(killAt int) *match {
	t, ctx := r.t, probe.Context(r.t)
	params := cards.Params{TurnMS: time.Hour.Milliseconds()}
	created := cluster.Must(r.backend.Create(ctx, "cards", client.CreateOptions{Params: params}))(t)
	m := &match{t: t, id: created.ID, killAt: killAt, killDue: make(chan struct{}), allowed: safeMoves}
	t.Cleanup(m.readers.Wait)
	for _, actor := range players {
		c := probe.DialAs(t, r.Cluster, string(actor))
		m.hands = append(m.hands, &hand{actor: actor, client: c, session: cluster.Must(c.Join(ctx, m.id, client.JoinOptions{}))(t)})
	}
	for _, p := range m.hands {
		m.readers.Go(func() {
			for event := range p.session.Events(context.Background()) {
				m.handle(p, event)
			}
		})
	}
	return m
}

func (m *match) handle(p *hand, event client.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch e := event.(type) {
	case client.Updated:
		s := cardView{
			tick: e.View.Tick, clock: e.View.Time,
			table: probe.Get[cards.Table](e.View, "table"), cards: probe.Get[cards.Pile](e.View, handID(p.actor)).Cards,
		}
		for entity := range e.View.All() {
			s.ids = append(s.ids, entity.ID)
		}
		p.views, p.resumedInPlay = append(p.views, s), p.resumedInPlay || p.resumed && s.table.Turn != ""
		m.move(p)
	case client.Resumed:
		p.resumed = p.resumed || e.Cause == client.CauseFailover
	case client.Result:
		if e.Rejection != "" || e.Revised {
			m.t.Errorf("%s in room %s moved on what it saw, and got %+v", p.actor, m.id, e)
		}
	case client.Ended:
		p.ending = e.Ending
	}
}

func (m *match) deal() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.send(m.hands[0], "start", nil)
}

func (m *match) move(p *hand) {
	if len(p.views) == 0 {
		return
	}
	s := p.views[len(p.views)-1]
	if s.table.Turn != p.actor || s.table.Moves < m.sent || s.table.Moves >= m.allowed {
		return
	}
	m.sent = s.table.Moves + 1
	for _, card := range s.cards {
		if rank, suit := card[0], cards.Suit(card[1:]); rank == '8' || rank == s.table.Top[0] || suit == s.table.Suit {
			m.send(p, "play", cards.Play{Card: card, Suit: suit})
			return
		}
	}
	m.send(p, "draw", nil)
}

func handID(who room.Actor) string { return "hand/" + string(who) }

func (m *match) send(p *hand, name string, body any) {
	if _, err := p.session.Command(name, body); err != nil && !m.t.Failed() {
		m.t.Errorf("%s in room %s: %s: %v", p.actor, m.id, name, err)
	}
	if m.sent == m.killAt {
		close(m.killDue)
	}
}

func (m *match) allow(moves int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.allowed = moves
	for _, p := range m.hands {
		m.move(p)
	}
}

func (m *match) await(what string, done func(*hand) bool) {
	m.t.Helper()
	cluster.Await(m.t, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, p := range m.hands {
			if !done(p) {
				return fmt.Errorf("in room %s, until %s: %s has seen %+v", m.id, what, p.actor, p.views)
			}
		}
		return nil
	})
}

// finish plays the match out, and checks all that its players saw.
func (m *match) finish() {
	m.t.Helper()
	m.allow(math.MaxInt)
	m.await("the match ends", func(p *hand) bool { return p.ending != nil })
	seen := map[room.Actor][]cardView{}
	for _, p := range m.hands {
		p.client.Close()
		seen[p.actor] = p.views
	}
	if err := checkViews(seen); err != nil {
		m.t.Fatalf("room %s: %v", m.id, err)
	}
}

// checkViews checks that players saw one history, in order, and of the hands only their own.
func checkViews(seen map[room.Actor][]cardView) error {
	tables, holders := map[int]cards.Table{}, map[cards.Card]room.Actor{}
	for actor, views := range seen {
		for _, s := range views {
			if slices.ContainsFunc(s.ids, func(id string) bool { return id != "table" && id != handID(actor) }) {
				return fmt.Errorf("private stays private: %s saw %q", actor, s.ids)
			}
			if other, ok := tables[s.table.Moves]; ok && s.dealt() && !reflect.DeepEqual(other, s.table) {
				return fmt.Errorf("the table was both %+v and %+v", other, s.table)
			} else if s.dealt() {
				tables[s.table.Moves] = s.table
			}
			for _, card := range s.cards {
				if holder, ok := holders[card]; ok && holder != actor {
					return fmt.Errorf("both %s and %s held %s", holder, actor, card)
				}
				holders[card] = actor
			}
		}
	}
	var err error
	for actor, views := range seen {
		for i := 1; i < len(views); i++ {
			err = errors.Join(err, checkStep(actor, views[i-1], views[i], tables))
		}
	}
	return err
}

func checkStep(actor room.Actor, was, is cardView, tables map[int]cards.Table) error {
	if is.tick < was.tick || is.clock < was.clock || is.table.Moves < was.table.Moves || was.dealt() && !is.dealt() {
		return fmt.Errorf("%s's view went back from %+v to %+v", actor, was, is)
	}
	want := was.cards
	for move := was.table.Moves; move < is.table.Moves; move++ {
		switch before, after := tables[move], tables[move+1]; {
		case before.Turn != actor:
		case after.Top != before.Top:
			want = slices.DeleteFunc(slices.Clone(want), func(c cards.Card) bool { return c == after.Top })
		case after.Deck < before.Deck && len(is.cards) > 0:
			want = append(slices.Clone(want), is.cards[len(is.cards)-1])
		}
	}
	if was.dealt() && !slices.Equal(is.cards, want) {
		return fmt.Errorf("%s's hand changed from %+v to %+v", actor, was, is)
	}
	return nil
}

func (suite) TestTheCheckOfViewsFindsPlantedFaults(t *testing.T) {
	for name, plant := range map[string]func(*cardView){
		"":                func(*cardView) {},
		"a tick back":     func(s *cardView) { s.tick = 1 },
		"a move back":     func(s *cardView) { s.table.Moves = 0 },
		"another table":   func(s *cardView) { s.table.Top = "9S" },
		"another hand":    func(s *cardView) { s.cards = []cards.Card{"KS"} },
		"a hand in sight": func(s *cardView) { s.ids = []string{handID("bob")} },
	} {
		first := cardView{tick: 2, table: cards.Table{Turn: "ann", Top: "2C"}, cards: []cards.Card{"3C", "4D"}}
		second := cardView{tick: 3, table: cards.Table{Turn: "bob", Top: "3C", Moves: 1}, cards: []cards.Card{"4D"}}
		resumed := second
		plant(&resumed)
		if err := checkViews(map[room.Actor][]cardView{"ann": {first, second, resumed}}); (err == nil) != (name == "") {
			t.Errorf("with the fault %q, the check gave %v", name, err)
		}
	}
}
