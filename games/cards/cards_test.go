package cards_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

var everyone = []room.Actor{"ana", "ben", "cat", "dan"}

func lobby(t *testing.T, players int) *roomtest.Room {
	r := roomtest.New(t, cards.Game(), roomtest.Options{})
	for _, who := range everyone[:players] {
		r.Join(who)
	}
	return r
}

func match(t *testing.T, players int) *roomtest.Room {
	r := lobby(t, players)
	send(t, r.Player("ana"), "start", nil)
	return r
}

func send(t *testing.T, p *roomtest.Player, name string, body any) {
	t.Helper()
	if _, err := p.Command(name, body); err != nil {
		t.Fatalf("%s %v: %v", name, body, err)
	}
}

func table(r *roomtest.Room) cards.Table { return roomtest.Get[cards.Table](r.View(), "table") }

func hand(r *roomtest.Room, who room.Actor) []cards.Card {
	return roomtest.Get[cards.Pile](r.Player(who).View(), cards.HandID(who)).Cards
}

func over(r *roomtest.Room) bool {
	_, closed := r.Ending()
	return closed
}

// move plays one turn from the player's own view.
func move(t *testing.T, r *roomtest.Room) {
	t.Helper()
	who := table(r).Turn
	p := r.Player(who)
	if play, ok := cards.Choose(roomtest.Get[cards.Table](p.View(), "table"), hand(r, who)); ok {
		send(t, p, "play", play)
	} else {
		send(t, p, "draw", nil)
	}
}

// result checks that the match ended so, and paid its winner, if any, once.
func result(t *testing.T, r *roomtest.Room, hows ...string) (result cards.Result) {
	t.Helper()
	ending, closed := r.Ending()
	if err := ending.Result.Decode(&result); err != nil || !closed || !slices.Contains(hows, result.How) {
		t.Fatalf("closed is %v with %+v and error %v, want one of %q", closed, result, err, hows)
	}
	paid, want := map[string]cards.Payout{}, map[string]cards.Payout{}
	for _, e := range r.Events() {
		var payout cards.Payout
		if e.Name == "payout" && e.Body.Decode(&payout) == nil {
			paid[e.ID] = payout
		}
	}
	if result.Winner != "" {
		want["test/1"] = cards.Payout{Actor: result.Winner, Coins: cards.Prize}
	}
	if diff := cmp.Diff(want, paid); diff != "" {
		t.Error("payouts:", diff)
	}
	return result
}

func expectState(t *testing.T, want map[string]any, got roomtest.View) {
	t.Helper()
	if diff := cmp.Diff(want, state(got), cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func state(v roomtest.View) map[string]any {
	all := map[string]any{"table": roomtest.Get[cards.Table](v, "table")}
	for _, id := range v.IDs("hand", "deck") {
		all[id] = roomtest.Get[cards.Pile](v, id)
	}
	return all
}

func TestAFailoverAtEveryStepChangesNothingAndShowsNoOtherHand(t *testing.T) {
	for round := range 12 {
		players := 2 + round%3
		r := lobby(t, players)
		watcher, err := r.TryJoin(roomtest.Join{Actor: "eve", Spectator: true})
		if err != nil {
			t.Fatal(err)
		}
		r.Failover()
		send(t, r.Player("ben"), "start", nil)
		for !over(r) {
			before := state(r.View())
			r.Failover()
			expectState(t, before, r.View())
			expectState(t, map[string]any{"table": before["table"]}, watcher.View())
			for _, who := range everyone[:players] {
				id := cards.HandID(who)
				expectState(t, map[string]any{"table": before["table"], id: before[id]}, r.Player(who).View())
			}
			move(t, r)
		}
		if got := result(t, r, "out", "blocked"); got.How == "out" && len(hand(r, got.Winner)) > 0 {
			t.Errorf("%s went out holding %v", got.Winner, hand(r, got.Winner))
		}
	}
}

func TestTheTimerPlaysAWholeMatchThroughFailovers(t *testing.T) {
	r := match(t, 3)
	for moves := 0; !over(r); moves++ {
		r.Advance(20 * time.Second)
		r.Failover()
		if got := table(r).Moves; got != moves {
			t.Fatalf("%d moves before the time is up, want %d", got, moves)
		}
		r.Advance(30 * time.Second) // Those 20 s were not stored, so the turn has begun again.
	}
	result(t, r, "out", "blocked")
}

func TestPlayersWhoOnlyDrawBlockTheMatch(t *testing.T) {
	r := match(t, 2)
	for range 41 + 2 {
		send(t, r.Player(table(r).Turn), "draw", nil)
	}
	if got := result(t, r, "blocked"); got.Winner != "ben" {
		t.Errorf("%s won, but ben drew one card fewer", got.Winner)
	}
	held := slices.Concat(hand(r, "ana"), hand(r, "ben"), []cards.Card{table(r).Top})
	if slices.Sort(held); len(slices.Compact(held)) != 52 {
		t.Errorf("the pack is %v", held)
	}
}

func TestBadCommandsChangeNothing(t *testing.T) {
	r := lobby(t, 1)
	ana := r.Player("ana")
	rejected := func(p *roomtest.Player, name string, body any, cause string) {
		t.Helper()
		before := state(r.View())
		if _, err := p.Command(name, body); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s %v: got %v, want %q", name, body, err, cause)
		}
		expectState(t, before, r.View())
	}
	rejected(ana, "start", nil, "at least two")
	rejected(ana, "draw", nil, "not started")
	ben := r.Join("ben")
	send(t, ana, "start", nil)
	rejected(ana, "start", nil, "already started")
	rejected(ben, "draw", nil, "turn of ana")
	rejected(ana, "adjourn", nil, "unknown command")
	rejected(ana, "play", nil, "needs a body")
	rejected(ana, "play", 7, "needs a body")
	rejected(ana, "play", cards.Play{Card: hand(r, "ben")[0]}, "do not hold")
	if _, err := r.TryJoin(roomtest.Join{Actor: "cat"}); err == nil {
		t.Error("a newcomer joined the match")
	}
}

func TestACardMustFollowUnlessItIsAnEight(t *testing.T) {
	for eights, strays := 0, 0; eights < 3 || strays < 3; {
		r := match(t, 2)
		ana, card, top := r.Player("ana"), hand(r, "ana")[0], table(r).Top
		_, err := ana.Command("play", cards.Play{Card: card})
		if legal := card[0] != '8' && (card[0] == top[0] || card[1] == top[1]); legal != (err == nil) {
			t.Fatalf("%s on %s with no suit named: %v", card, top, err)
		}
		if card[0] == '8' {
			eights++
			send(t, ana, "play", cards.Play{Card: card, Suit: "H"})
			if got := table(r); got.Suit != "H" || got.Top != card || got.Turn != "ben" {
				t.Fatalf("after %s naming hearts: %+v", card, got)
			}
		} else if err != nil {
			strays++
		}
	}
}

func TestLeaversForfeit(t *testing.T) {
	r := lobby(t, 4)
	r.Player("dan").Leave()
	send(t, r.Player("ana"), "start", nil)
	r.Player("ana").Leave()
	if got := table(r); got.Turn != "ben" || len(got.Players) != 2 || r.View().Has(cards.HandID("ana")) {
		t.Fatalf("after ana left on her turn: %+v", got)
	}
	r.Player("ben").Drop()
	r.Advance(31 * time.Second)
	if got := table(r); got.Turn != "cat" {
		t.Fatalf("the timer did not move for ben: %+v", got)
	}
	r.Advance(90 * time.Second)
	if got := result(t, r, "forfeit"); got.Winner != "cat" {
		t.Errorf("%s won, want cat", got.Winner)
	}
}

func TestAReservedActorWhoComesLateOnlyWatches(t *testing.T) {
	r := roomtest.New(t, cards.Game(), roomtest.Options{Reserved: []room.Actor{"cat"}})
	r.Join("ana")
	send(t, r.Join("ben"), "start", nil)
	if _, err := r.Join("cat").Command("draw", nil); err == nil || !strings.Contains(err.Error(), "only watching") {
		t.Errorf("got %v", err)
	}
	r.Player("cat").Leave()
	if got := table(r); len(got.Players) != 2 || got.Turn != "ana" {
		t.Errorf("the table is %+v", got)
	}
}

func TestALobbyThatWaitsRunsNoTick(t *testing.T) {
	r := lobby(t, 2)
	before := r.Tick()
	r.Advance(24 * time.Hour)
	if r.Tick() != before || over(r) {
		t.Errorf("%d ticks ran, and closed is %v", r.Tick()-before, over(r))
	}
}

func TestABackendAnnouncesAndAdjourns(t *testing.T) {
	r := match(t, 2)
	if _, err := r.SendCommand("announce", cards.Announce{Text: "Last round"}); err != nil {
		t.Fatal(err)
	}
	for name, body := range map[string]any{"announce": cards.Announce{Text: strings.Repeat("x", 201)}, "draw": nil} {
		if _, err := r.SendCommand(name, body); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	r.Failover()
	if got := roomtest.Get[cards.Table](r.Player("ben").View(), "table").Announcement; got != "Last round" {
		t.Errorf("ben reads %q", got)
	}
	if _, err := r.SendCommand("adjourn", nil); err != nil {
		t.Fatal(err)
	}
	if got := result(t, r, "adjourned"); got.Winner != "" {
		t.Errorf("%s won", got.Winner)
	}
}

func TestAClosedRoomPaysNobody(t *testing.T) {
	r := match(t, 2)
	r.Close()
	if got := result(t, r, "requested"); got.Winner != "" {
		t.Errorf("%s won", got.Winner)
	}
}

func TestTheTurnTimeIsAParameter(t *testing.T) {
	for _, params := range []any{cards.Params{TurnMS: -1}, cards.Params{TurnMS: 1 << 62}, "fast"} {
		if _, err := roomtest.TryNew(t, cards.Game(), roomtest.Options{Params: params}); err == nil {
			t.Errorf("%v was accepted", params)
		}
	}
	r := roomtest.New(t, cards.Game(), roomtest.Options{Params: cards.Params{TurnMS: 500}})
	r.Join("ana")
	send(t, r.Join("ben"), "start", nil)
	if r.Advance(time.Second); table(r).Moves != 2 {
		t.Errorf("%d moves in a second, want 2", table(r).Moves)
	}
}
