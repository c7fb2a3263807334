package queue_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestTwoPlayersAreMovedToARoomOfTheirOwnAtOnce(t *testing.T) {
	g := newRig(t, `"params": {"rounds": 3}`)
	g.Advance(5 * time.Second)
	ann := g.Join("ann")
	g.wantWaiting(ann)
	if got, want := roomtest.Get[queue.Status](ann.View(), ann.View().IDs("ticket")[0]), (queue.Status{Queue: "duel", SinceMs: 5000, Size: 1, Properties: map[string]string{}}); !reflect.DeepEqual(got, want) {
		t.Errorf("ann sees %+v, want %+v", got, want)
	}
	g.Advance(3 * time.Second)
	match := g.play("[[ann] [bob]]", ann, g.Join("bob"))[0].Room()
	want := queue.Placement{Queue: "duel", Team: 1, Teams: [][]room.Actor{{"ann"}, {"bob"}}}
	if !reflect.DeepEqual(g.placed["bob"], want) || g.params[0] != `{"rounds":3}` || match.Properties()["queue"] != "duel" {
		t.Errorf("the match has %+v, %v and %v", g.placed["bob"], g.params, match.Properties())
	}
	if how, _ := ann.Ended(); how.Reason != client.LeaveMoved {
		t.Errorf("ann's ticket ended as %+v", how)
	}
	if _, err := match.TryJoin(roomtest.Join{Actor: "cat"}); err == nil {
		t.Error("a stranger got into the match")
	}
	g.wantReport("queue", "duel", "declaration", `{"name":"duel","type":"match","teams":2,"team_size":1}`, "tickets", "0",
		"matches_total", "1", "matched_total", "2", "cancelled_total", "0", "waited_ms_total", "3000", "typical_wait_ms", "3000", queue.ProblemProperty, "")
}

func TestOnlyAnOperatorOrABackendMakesAQueue(t *testing.T) {
	g := newRig(t, "")
	for _, scope := range []room.Scope{room.ScopePlayer, room.ScopeRoom} {
		_, err := g.cluster.TryNew(roomtest.Options{Type: queue.Name, Params: declared(""), Creator: room.Creator{Scope: scope}})
		g.wantError(err, "only an operator or a backend")
	}
	for keys, want := range map[string]string{`"teams": 0`: "teams must be from 1", `"tems": 2`: `"tems"`, `"name": "other"`: "cannot become", `"hold": 5`: "hold"} {
		_, err := g.SendCommand("declare", declared(keys))
		g.wantError(err, want)
	}
	_, err := g.Join("ann").Command("declare", declared(""))
	g.wantError(err, "a player can only cancel")
	g.wantError(g.tell(g.cluster.New(roomtest.Options{Type: "stranger"}), "party", 1, "bob"), "only from rooms of type roomd.party")
}

func TestAnIdleQueueDoesNothingAndStaysOpen(t *testing.T) {
	g := newRig(t, `"rating_claim": "mmr", "window": 1, "window_growth": 1`)
	g.cancel(g.enter(rated("ann", 1)))
	g.wantReport("cancelled_total", "1")
	tick := g.Tick()
	g.Advance(20 * 365 * 24 * time.Hour)
	if _, closed := g.Ending(); closed || g.Tick() != tick {
		t.Errorf("closed: %v, after %d more turns", closed, g.Tick()-tick)
	}
}

func TestFiguresChangeAtMostEveryTwoSeconds(t *testing.T) {
	g := newRig(t, `"team_size": 100`)
	changes, last := 0, g.Properties()
	for i := range 100 {
		g.Join(room.Actor(fmt.Sprint(i)))
		if g.Advance(100 * time.Millisecond); !maps.Equal(last, g.Properties()) {
			changes, last = changes+1, g.Properties()
		}
	}
	if changes != 5 || last["tickets"] != "100" || last["players"] != "100" || last["longest_wait_ms"] != "10000" {
		t.Errorf("%d changes in 10 s, to %v", changes, last)
	}
}

func TestPropertiesMustBeEqual(t *testing.T) {
	g := newRig(t, `"equal": ["region"]`)
	g.wantRefused(with("ann", "mode", "x"), `needs the property "region"`)
	g.wantRefused(with("ann", "region", strings.Repeat("x", 65)), "the limit is 64")
	g.wantRefused(roomtest.Join{Actor: "ann", Payload: map[string]any{"properties": 3}}, "read the ticket")
	ann, bob := g.enter(with("ann", "region", "eu", "undeclared", "1")), g.enter(with("bob", "region", "us"))
	match := g.play("[[ann] [cat]]", ann, g.enter(with("cat", "region", "eu")))[0].Room()
	if g.wantWaiting(bob); !maps.Equal(match.Properties(), map[string]string{"queue": "duel", "region": "eu"}) {
		t.Errorf("the match has %v", match.Properties())
	}
}

func TestGuestsNeedTheDeclarationsLeave(t *testing.T) {
	g, guest := newRig(t, ""), roomtest.Join{Actor: "guest", Claims: map[string]any{"guest": true}}
	g.wantRefused(guest, "takes no guests")
	g.declare(`"guests": true`)
	p := g.enter(guest)
	g.declare("")
	g.wantCancelled("takes no guests", p)
}

func TestSevenPlayersStartAsThreeAgainstThreeAfterTheWait(t *testing.T) {
	g := newRig(t, `"team_size": 4, "min_players": 4, "min_after": "20s"`)
	players := append(g.singles("a", "b", "c", "d", "e"), g.party("f", "g")...)
	g.Advance(20*time.Second - time.Millisecond)
	g.wantWaiting(players...)
	g.Advance(time.Millisecond)
	g.play("[[a f g] [b c d]]", append(players[:4:4], players[5:]...)...)
	g.wantWaiting(players[4])
	g.play("[[e h] [i j]]", append(g.singles("h", "i", "j"), players[4])...)
}

func TestNoMatchUntilBothWindowsHold(t *testing.T) {
	g := newRig(t, `"rating_claim": "mmr", "window": 100, "window_growth": 10, "max_window": 300`)
	ann, far := g.enter(rated("ann", 1000)), g.enter(rated("far", 1501))
	g.Advance(20 * time.Second)
	bob := g.enter(rated("bob", "1200"))
	g.Advance(10*time.Second - time.Millisecond)
	g.wantWaiting(ann, bob)
	g.Advance(time.Millisecond)
	g.play("[[ann] [bob]]", ann, bob)
	cat := g.enter(rated("cat", 1200))
	g.Advance(time.Minute)
	g.wantWaiting(far, cat)
}

func TestAnOutlierAmongAStreamOfOthersIsMatched(t *testing.T) {
	g := newRig(t, `"rating_claim": "mmr", "window": 100, "window_growth": 50`)
	far := g.enter(rated("far", 2000))
	for i := 0; g.matchOf(far) == nil; i++ {
		if i > 50 {
			t.Fatal("it is starved")
		}
		g.enter(rated(room.Actor(fmt.Sprint(i)), 1000))
		g.Advance(time.Second)
	}
}

func TestTeamsAreBalanced(t *testing.T) {
	g := newRig(t, `"team_size": 2, "rating_claim": "mmr"`)
	g.play("[[a d] [b c]]", g.enter(rated("a", 1)), g.enter(rated("b", 20)), g.enter(rated("c", 30)), g.enter(rated("d", 45.5)))
}

func TestRatingsComeFromTheTokenAndNeverFromTheClient(t *testing.T) {
	const keys = `"rating_claim": "mmr", "window": 10`
	g := newRig(t, keys)
	forged := roomtest.Join{Actor: "ann", Payload: map[string]any{"mmr": 5, "rating": 5, "properties": map[string]string{"mmr": "5"}}}
	g.wantRefused(forged, `the token's claim "mmr" is missing`)
	for _, rating := range []any{"gold", "NaN", 1e300, true, []int{1}} {
		g.wantRefused(rated("ann", rating), "is not a number")
	}
	g.declare(keys + `, "rating_default": 1000`)
	ann, low := g.enter(forged), g.enter(rated("low", 5))
	g.wantWaiting(ann, low)
	g.play("[[ann] [bob]]", ann, g.enter(rated("bob", 1005)))
}

func TestRatingsComeFromABackend(t *testing.T) {
	g := newRig(t, `"rating_backend": "ranks", "window": 10`)
	g.cluster.Backend("ranks", func(call roomtest.Call) (any, error) {
		var body struct{ Actor, Queue string }
		if g.must(call.Body.Decode(&body)); body.Queue != "duel" || body.Actor == "banned" {
			return nil, errors.New("not for you")
		}
		return map[string]any{"ann": map[string]int{"rating": 100}, "bob": map[string]int{"rating": 500}, "cat": map[string]float64{"rating": 104.5}, "odd": 7}[body.Actor], nil
	})
	g.wantRefused(rated("banned", 1), "not for you")
	g.wantRefused(rated("new", 1), `the backend's "rating" is missing`)
	g.wantRefused(rated("odd", 1), "needs its backend to answer as in")
	players := g.singles("ann", "bob", "cat")
	g.play("[[ann] [cat]]", players[0], players[2])
}

func TestCancelling(t *testing.T) {
	g := newRig(t, "")
	ann := g.Join("ann")
	g.cancel(ann)
	g.wantCancelled("ann took the ticket out", ann)

	players := g.singles("ann", "bob")
	g.cancel(players[0])
	g.play("[[ann] [bob]]", players...)

	g.cluster.SetNoHost(true)
	players = g.singles("cat", "dan")
	g.cancel(players[0])
	g.Failover()
	g.Advance(11 * time.Second)
	g.wantCancelled("cat took the ticket out", players[0])
	g.wantWaiting(players[1])
	g.wantReport("matched_total", "2", "cancelled_total", "2", "tickets", "1")
}

func TestTwoTabsHaveOneTicket(t *testing.T) {
	g := newRig(t, "")
	first := g.Join("ann")
	g.Advance(time.Second)
	second := g.Join("ann")
	g.wantWaiting(second)
	if _, ended := first.Ended(); !ended || roomtest.Get[queue.Status](second.View(), second.View().IDs()[0]).SinceMs != 0 {
		t.Error("the second tab has not taken over the ticket")
	}
	g.play("[[ann] [bob]]", second, g.Join("bob"))
}

func TestWhoLeavesAMatchOnTheWayAndComesBackIsNotInTwo(t *testing.T) {
	g := newRig(t, `"hold": "5s"`)
	players := g.singles("ann", "bob")
	g.Advance(0)
	first := g.follow(players[1])[0].Room()
	players[0].Leave()
	ann, cat := g.Join("ann"), g.Join("cat")
	g.Failover()
	g.Advance(4 * time.Second)
	if g.wantWaiting(cat); g.matchOf(ann) != first {
		t.Fatal("ann's first match no longer waits")
	}
	g.Advance(2 * time.Second)
	g.play("[[ann] [cat]]", ann, cat)
}

func TestWhoHasArrivedMayQueueAgainWhileTheOthersAreOnTheirWay(t *testing.T) {
	g := newRig(t, "")
	g.follow(g.singles("ann", "bob")[0])[0].Leave()
	g.play("[[ann] [cat]]", g.singles("ann", "cat")...)
}

func TestTicketsKeepTheirPlacesWhileNoHostCanTakeTheMatch(t *testing.T) {
	g := newRig(t, "")
	g.cluster.SetNoHost(true)
	players := g.singles("ann", "bob", "cat")
	g.Advance(2 * time.Minute)
	g.wantWaiting(players...)
	g.wantReport(queue.ProblemProperty, "cannot make a match's room: timed_out", "tickets", "3")
	g.cluster.SetNoHost(false)
	g.Advance(12 * time.Second)
	g.play("[[ann] [bob]]", players[:2]...)
	g.wantReport(queue.ProblemProperty, "", "tickets", "1")
}

func TestPropertiesThatTheGameRefusesHoldUpNobodyElse(t *testing.T) {
	g := newRig(t, `"equal": ["map"]`)
	stuck := []*roomtest.Player{g.enter(with("ann", "map", "void")), g.enter(with("bob", "map", "void"))}
	g.Advance(time.Minute)
	if g.wantReport(queue.ProblemProperty, "there is no such map"); len(g.cluster.Rooms()) > 12 {
		t.Errorf("%d rooms were tried in a minute", len(g.cluster.Rooms())-1)
	}
	g.play("[[cat] [dan]]", g.enter(with("cat", "map", "hill")), g.enter(with("dan", "map", "hill")))
	g.wantWaiting(stuck...)
}

func TestTheGameHearsWhoNeverArrives(t *testing.T) {
	g := newRig(t, `"hold": "10s"`)
	players := g.singles("ann", "bob")
	g.follow(players[0])
	g.Advance(10 * time.Second)
	if g.wantCancelled("did not take the seat", players[1]); fmt.Sprint(g.noShows) != "[bob]" {
		t.Errorf("the game missed %v", g.noShows)
	}
	g.wantReport("matched_total", "1", "cancelled_total", "1", "tickets", "0")
}

func TestATicketKeepsItsPlaceThroughAReconnectAFailoverAndADeploy(t *testing.T) {
	g := newRig(t, `"grace": "20s", "teams": 3`)
	ann, gone := g.Join("ann"), g.Join("gone")
	ann.Drop()
	gone.Drop()
	others := g.singles("bob", "cat")
	g.Failover()
	g.must(g.Upgrade(queue.Game()))
	g.Advance(15 * time.Second)
	g.wantWaiting(others...)
	g.must(ann.Return())
	g.play("[[ann] [bob] [cat]]", append(others, ann)...)
	if g.Advance(6 * time.Second); len(g.Seated()) > 0 {
		t.Errorf("%v still wait", g.Seated())
	}
}

func TestANewDeclarationKeepsTheTicketsThatCanStillPlay(t *testing.T) {
	g := newRig(t, `"team_size": 4`)
	party, players := g.party("x", "y"), g.singles("ann", "bob", "cat")
	g.declare("")
	g.wantCancelled("a party of 2 is larger than a team", party...)
	g.play("[[ann] [bob]]", players[:2]...)
	g.declare(`"rating_claim": "mmr", "rating_default": 7, "window": 0`)
	g.play("[[cat] [dan]]", players[2], g.enter(rated("dan", 7)))
	eve := g.Join("eve")
	g.declare(`"rating_claim": "rank"`)
	g.wantCancelled("ratings from elsewhere", eve)
	g.declare("")
	eve = g.Join("eve")
	g.declare(`"equal": ["region"]`)
	g.wantCancelled(`needs the property "region"`, eve)
}

func TestTheLargestMatchOfTheLongestNamesIsMade(t *testing.T) {
	g := newRig(t, `"team_size": 100`)
	var players []*roomtest.Player
	for i := range 200 {
		players = append(players, g.Join(room.Actor(fmt.Sprintf("%256d", i))))
	}
	if g.play("[]", players[199]); g.placed[room.Actor(fmt.Sprintf("%256d", 199))].Team != 1 {
		t.Error("the last player is not in the second team")
	}
}

func TestPlayersWhoLeaveEachMatchAtOnceGetRoomsAtABoundedRate(t *testing.T) {
	g := newRig(t, "")
	play := func(tickets []*roomtest.Player) {
		for _, p := range g.follow(tickets...) {
			p.Leave()
		}
	}
	for range 20 {
		play(g.singles("ann", "bob"))
	}
	for range 3 {
		held := g.singles("ann", "bob")
		play(g.singles("cat", "dan"))
		g.Advance(3*time.Second - time.Millisecond)
		g.wantWaiting(held...)
		g.Advance(time.Millisecond)
		play(held)
	}
}
