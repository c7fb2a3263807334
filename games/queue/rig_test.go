package queue_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func gameOf(name string, hooks room.Hooks) room.Game {
	return room.Game{Name: name, Version: 1, New: func() room.Hooks { return hooks }, Types: []room.Type{{
		Name: name, Capacity: 200, Guests: true, Durability: room.DurabilitySeen, SnapshotInterval: time.Minute, Grace: time.Hour, EmptyTimeout: time.Hour,
		OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
	}}}
}

// rig is a queue, whose matches are of a game that notes what it hears.
type rig struct {
	*roomtest.Room
	t       *testing.T
	cluster *roomtest.Cluster
	placed  map[room.Actor]queue.Placement
	params  []string
	noShows []room.Actor
	replies []room.Reply // to the parties
}

// declared completes the keys of a declaration, given as JSON without the braces.
func declared(keys string) json.RawMessage {
	d := map[string]any{"name": "duel", "type": "match", "teams": 2, "team_size": 1}
	if err := json.Unmarshal([]byte("{"+keys+"}"), &d); err != nil {
		panic(err)
	}
	text, _ := json.Marshal(d)
	return text
}

func newRig(t *testing.T, keys string, more ...room.Game) *rig {
	g := &rig{t: t, placed: map[room.Actor]queue.Placement{}}
	match := gameOf("match", room.Hooks{
		Created: func(r *room.Room, params room.Body) error {
			if r.Properties()["map"] == "void" {
				return errors.New("there is no such map")
			}
			text, err := params.MarshalJSON()
			g.params = append(g.params, string(text))
			return err
		},
		Admit: func(_ *room.Room, j room.Join) error {
			var placement queue.Placement
			err := j.Reservation.Payload.Decode(&placement)
			g.placed[j.Actor] = placement
			return err
		},
		NoShow:         func(_ *room.Room, held room.Reservation) { g.noShows = append(g.noShows, held.Actor) },
		BackendCommand: func(r *room.Room, c room.Command) (any, error) { r.SetLocked(c.Name == "lock"); return nil, nil },
	})
	// These do only what a test says, in any order.
	puppet := room.Hooks{
		BackendCommand: func(r *room.Room, c room.Command) (any, error) {
			to := room.To{Key: queue.Key("duel")}
			if c.Name != "move" {
				return r.SendCommand(c.Name, to, c.Body, room.RequestOptions{}), nil
			}
			var members []room.Actor
			err := c.Body.Decode(&members)
			return r.Move("queue", to, room.Places(members...), room.RequestOptions{KeepSeats: true, Hold: 15 * time.Second}), err
		},
		Replied: func(_ *room.Room, reply room.Reply) { g.replies = append(g.replies, reply) },
	}
	g.cluster = roomtest.NewCluster(t, append(more, queue.Game(), match, gameOf("roomd.party", puppet), gameOf("stranger", puppet))...)
	g.Room = g.cluster.New(roomtest.Options{Type: queue.Name, Key: queue.Key("duel"), Params: declared(keys)})
	return g
}

func (g *rig) must(err error) {
	if g.t.Helper(); err != nil {
		g.t.Fatal(err)
	}
}

func (g *rig) enter(j roomtest.Join) *roomtest.Player {
	g.t.Helper()
	p, err := g.TryJoin(j)
	g.must(err)
	return p
}

func (g *rig) singles(actors ...room.Actor) (players []*roomtest.Player) {
	g.t.Helper()
	for _, who := range actors {
		players = append(players, g.Join(who))
	}
	return players
}

func rated(who room.Actor, rating any) roomtest.Join {
	return roomtest.Join{Actor: who, Claims: map[string]any{"mmr": rating}}
}

func with(who room.Actor, pairs ...string) roomtest.Join {
	properties := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		properties[pairs[i]] = pairs[i+1]
	}
	return roomtest.Join{Actor: who, Payload: map[string]any{"properties": properties}}
}

// tell has a party's room send the queue a command, and returns the refusal.
func (g *rig) tell(party *roomtest.Room, name string, attempt int, members ...room.Actor) error {
	g.t.Helper()
	_, err := party.SendCommand(name, map[string]any{"attempt": attempt, "members": members})
	g.must(err)
	if g.Advance(0); g.replies[len(g.replies)-1].Failure != nil {
		return g.replies[len(g.replies)-1].Failure
	}
	return nil
}

// gather has a new party name its members and send them to the queue. It returns their sessions in the party.
func (g *rig) gather(members ...room.Actor) (at []*roomtest.Player) {
	g.t.Helper()
	party := g.cluster.New(roomtest.Options{Type: "roomd.party"})
	for _, who := range members {
		at = append(at, party.Join(who))
	}
	g.must(g.tell(party, "party", 1, members...))
	_, err := party.SendCommand("move", members)
	g.must(err)
	return at
}

// party returns the members' sessions in the queue.
func (g *rig) party(members ...room.Actor) []*roomtest.Player {
	g.t.Helper()
	return g.follow(g.gather(members...)...)
}

func (g *rig) follow(players ...*roomtest.Player) (there []*roomtest.Player) {
	g.t.Helper()
	for _, p := range players {
		if g.Advance(0); p.Room() == g.Room && g.matchOf(p) == nil {
			g.t.Fatalf("player %d of %d has no match", len(there)+1, len(players))
		}
		next, err := p.Follow()
		g.must(err)
		there = append(there, next)
	}
	g.Advance(0)
	return there
}

func (g *rig) matchOf(p *roomtest.Player) *roomtest.Room {
	to, _ := p.Moving()
	return to
}

// play has players follow to their match, which must be one room with these teams.
func (g *rig) play(teams string, players ...*roomtest.Player) []*roomtest.Player {
	g.t.Helper()
	there := g.follow(players...)
	seated := there[0].Room().Seated()
	if got := fmt.Sprint(g.placed[seated[len(seated)-1]].Teams); got != teams {
		g.t.Fatalf("the teams are %s, want %s", got, teams)
	}
	for _, p := range there {
		if p.Room() != there[0].Room() {
			g.t.Fatalf("the players of %s are in two rooms", teams)
		}
	}
	return there
}

func (g *rig) wantWaiting(players ...*roomtest.Player) {
	g.t.Helper()
	g.Advance(0)
	for i, p := range players {
		if how, ended := p.Ended(); ended || g.matchOf(p) != nil || len(p.View().IDs()) != 1 {
			g.t.Fatalf("player %d does not wait: it ended as %+v, is sent on: %v, and sees %v", i+1, how, g.matchOf(p) != nil, p.View().IDs())
		}
	}
}

func (g *rig) wantCancelled(why string, players ...*roomtest.Player) {
	g.t.Helper()
	g.Advance(0)
	for i, p := range players {
		if how, _ := p.Ended(); how.Reason != client.LeaveKicked || !strings.HasPrefix(how.Detail, "cancelled") || !strings.Contains(how.Detail, why) {
			g.t.Fatalf("player %d ended as %+v, want it cancelled with %q", i+1, how, why)
		}
	}
}

func (g *rig) wantError(err error, want string) {
	if g.t.Helper(); err == nil || !strings.Contains(err.Error(), want) {
		g.t.Errorf("got the error %v, want %q", err, want)
	}
}

func (g *rig) wantRefused(j roomtest.Join, want string) {
	g.t.Helper()
	_, err := g.TryJoin(j)
	g.wantError(err, want)
}

// wantReport waits for the next report, and checks some of its properties. A long value may be only a part.
func (g *rig) wantReport(pairs ...string) {
	g.t.Helper()
	g.Advance(2 * time.Second)
	for i := 0; i < len(pairs); i += 2 {
		if got := g.Properties()[pairs[i]]; got != pairs[i+1] && (len(pairs[i+1]) < 10 || !strings.Contains(got, pairs[i+1])) {
			g.t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

func (g *rig) cancel(p *roomtest.Player) {
	g.t.Helper()
	p.Queue("cancel", nil)
	g.Advance(0)
}

func (g *rig) declare(keys string) {
	g.t.Helper()
	_, err := g.SendCommand("declare", declared(keys))
	g.must(err)
}
