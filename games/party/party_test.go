package party_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/party"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// matchGame has 8 seats, and an entity for each player with the place that a queue gave it.
func matchGame() room.Game {
	places := room.NewKind[queue.Placement]("place")
	return room.Game{
		Name: "match", Version: 1, Kinds: []room.AnyKind{places},
		Types: []room.Type{{
			Name: "match", Capacity: 8, SnapshotInterval: time.Minute, Grace: time.Minute, EmptyTimeout: 24 * time.Hour,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks {
			return room.Hooks{Joined: func(r *room.Room, j room.Join) {
				var place queue.Placement
				if j.Reservation != nil && j.Reservation.Payload.Decode(&place) == nil {
					places.Spawn(r, string(j.Actor), place)
				}
			}}
		},
	}
}

type world struct {
	t *testing.T
	*roomtest.Cluster
}

func newWorld(t *testing.T) world {
	return world{t, roomtest.NewCluster(t, party.Game(), queue.Game(), matchGame())}
}

// group is a party, and its members' sessions there.
type group struct {
	world
	room    *roomtest.Room
	members []*roomtest.Player
}

func (w world) gather(actors ...room.Actor) *group {
	g := &group{world: w, room: w.New(roomtest.Options{Type: party.Name})}
	for _, who := range actors {
		g.members = append(g.members, g.room.Join(who))
	}
	return g
}

func (g *group) state() party.Party { return roomtest.Get[party.Party](g.room.View(), "party") }

func (g *group) lead(name string, body any) {
	g.t.Helper()
	if _, err := g.room.Player(g.state().Leader).Command(name, body); err != nil {
		g.t.Fatalf("%s: %v", name, err)
	}
}

func (g *group) rejects(who room.Actor, name string, body any, words string) {
	g.t.Helper()
	if _, err := g.room.Player(who).Command(name, body); err == nil || !strings.Contains(err.Error(), words) {
		g.t.Errorf("%s by %s: got %v, want %q", name, who, err, words)
	}
}

// is checks where the party is going, and the words of its problem, after what is under way.
func (g *group) is(going, problem string) {
	g.t.Helper()
	g.Advance(time.Second)
	if s := g.state(); s.Going != going || !strings.Contains(s.Problem, problem) || problem == "" && s.Problem != "" {
		g.t.Fatalf("the party is %+v, want it going to %q with the problem %q", s, going, problem)
	}
}

func (g *group) ledBy(leader room.Actor, members ...room.Actor) {
	g.t.Helper()
	if s := g.state(); s.Leader != leader || !slices.Equal(s.Members, members) {
		g.t.Fatalf("the party is %+v, want %q led by %q", s, members, leader)
	}
}

func (w world) follow(players ...*roomtest.Player) (there []*roomtest.Player) {
	w.t.Helper()
	for _, p := range players {
		next, err := p.Follow()
		if err != nil {
			w.t.Fatal(err)
		}
		there = append(there, next)
	}
	return there
}

func TestTheLeadPassesToTheLongestPresentWhoIsConnected(t *testing.T) {
	g := newWorld(t).gather("ann", "bob", "cat", "dan")
	ann, bob, cat, dan := g.members[0], g.members[1], g.members[2], g.members[3]
	ann.Drop()
	g.Advance(2 * time.Minute)
	g.room.Failover()
	if err := ann.Return(); err != nil {
		t.Fatal(err)
	}
	g.ledBy("ann", "ann", "bob", "cat", "dan")

	bob.Drop()
	ann.Leave()
	g.ledBy("cat", "bob", "cat", "dan")
	g.rejects("cat", "promote", party.Member{Actor: "bob"}, "lost the connection")
	if err := bob.Return(); err != nil {
		t.Fatal(err)
	}
	cat.Drop()
	g.Advance(3*time.Minute + time.Second)
	g.ledBy("bob", "bob", "dan")

	g.lead("promote", party.Member{Actor: "dan"})
	g.ledBy("dan", "bob", "dan")
	bob.Leave()
	dan.Leave()
	g.room.Join("eve")
	g.ledBy("eve", "eve")
}

func TestBadCommandsChangeNothing(t *testing.T) {
	g := newWorld(t).gather("ann", "bob")
	for _, name := range []string{"queue", "follow", "promote", "remove"} {
		g.rejects("bob", name, nil, "only the leader, ann")
		for _, body := range []any{nil, 7, map[string]any{"name": 1, "room": 1, "actor": 1}} {
			g.rejects("ann", name, body, "needs a body such as")
		}
	}
	g.rejects("ann", "dance", nil, "unknown command")
	g.rejects("ann", "remove", party.Member{Actor: "ann"}, "leave the party instead")
	g.rejects("ann", "promote", party.Member{Actor: "zed"}, "not in the party")
	g.rejects("ann", "queue", party.Queue{Name: strings.Repeat("n", 65)}, "64 bytes")
	g.rejects("ann", "queue", party.Queue{Name: "duel", Properties: map[string]string{"p": strings.Repeat("v", 5000)}}, "the limit is 4096")
	g.rejects("ann", "follow", party.Follow{Room: g.room.ID()}, "own room")
	g.members[1].Drop()
	g.rejects("ann", "queue", party.Queue{Name: "duel"}, "bob has lost the connection")
	if s, seen := g.state(), g.members[0].View().IDs(); s.Attempt != 0 || !slices.Equal(seen, []string{"party"}) {
		t.Errorf("the party is %+v, and a member sees %q", s, seen)
	}
}

func TestAPartyHoldsSixteen(t *testing.T) {
	g := newWorld(t).gather()
	for i := range 16 {
		g.room.Join(room.Actor(fmt.Sprint(i)))
	}
	if _, err := g.room.TryJoin(roomtest.Join{Actor: "late"}); !errors.Is(err, client.ErrRoomFull) {
		t.Errorf("got %v", err)
	}
}

func TestARemovedMemberStaysOutForAWhile(t *testing.T) {
	g := newWorld(t).gather("ann", "bob")
	g.lead("remove", party.Member{Actor: "bob"})
	g.ledBy("ann", "ann")
	g.room.Failover()
	g.Advance(9 * time.Minute)
	if _, err := g.room.TryJoin(roomtest.Join{Actor: "bob"}); err == nil || !strings.Contains(err.Error(), "the leader removed bob") {
		t.Errorf("got %v", err)
	}
	g.Advance(time.Minute)
	g.room.Join("bob")
}

func TestAPartyFollowsIntoARoomWholeOrNotAtAll(t *testing.T) {
	w := newWorld(t)
	g, match := w.gather("ann", "bob", "cat"), w.New(roomtest.Options{Type: "match"})
	for i := range 6 {
		match.Join(room.Actor(fmt.Sprint(i)))
	}
	g.lead("follow", party.Follow{Room: match.ID()})
	g.is("", "2 free seats, and 3 are needed")
	g.lead("follow", party.Follow{Room: "none"})
	g.is("", "none")

	match.Player("0").Leave()
	g.lead("follow", party.Follow{Room: match.ID()})
	g.is("room", "")
	w.follow(g.members[0])
	g.room.Failover()
	w.follow(g.members[1:]...)
	g.is("", "")
	g.ledBy("ann", "ann", "bob", "cat")
	if seated := match.Seated(); len(seated) != 8 {
		t.Errorf("the room has %q", seated)
	}
}

func TestALeaderHoldsSeatsInOneRoomAtATimeAndNotOften(t *testing.T) {
	w := newWorld(t)
	g := w.gather("ann", "bob")
	var targets []*roomtest.Room
	for range 10 {
		targets = append(targets, w.New(roomtest.Options{Type: "match"}))
		g.lead("follow", party.Follow{Room: targets[len(targets)-1].ID()})
	}
	g.rejects("ann", "follow", party.Follow{Room: targets[0].ID()}, "too often")
	holding := func(want ...int) {
		t.Helper()
		var got []int
		for i, r := range targets {
			// Nine never fit, so this holds no seat, and its refusal counts the free ones.
			if err := r.Reserve(room.Sender{Room: "probe"}, room.Places("1", "2", "3", "4", "5", "6", "7", "8", "9")...); !strings.Contains(err.Error(), "8 free") {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("seats are held in rooms %v, want %v", got, want)
		}
	}
	holding(0)
	w.Advance(16 * time.Second)
	holding(9)
	w.Advance(16 * time.Second)
	holding()
	g.is("", "ann, bob did not get into the room")
}
