package lobbies

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/games/party"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAnyoneMakesAPartyAndNobodyStumblesOnOne(t *testing.T) {
	const addr = "192.0.2.30"
	ctx := begin(t)
	admin := backend(ctx, t, 0)
	for _, v := range []visitor{guest(ctx, t, addr), player(ctx, t, 1, addr)} {
		v.enter(byFilter(&roomdv1.RoomFilter{Type: party.Name, Code: true}))
	}
	stranger := player(ctx, t, 0, addr)
	stranger.refused(byFilter(&roomdv1.RoomFilter{Type: party.Name}), apierr.Invalid, "never listed")
	_, err := admin.CreateRoom(admin.ctx, &roomdv1.CreateRoomRequest{Type: party.Name, Code: true, Listed: true})
	refusal(t, err, apierr.Invalid, "never listed")
	equal(t, "the parties that a player lists", stranger.count(party.Name), 0)
}

func nextMatch(ctx context.Context, t *testing.T, member *client.Party) *client.Session {
	t.Helper()
	for {
		switch event := cluster.Must(member.Next(ctx))(t).(type) {
		case client.PartyMatch:
			return event.Session
		case client.PartyFailed:
			t.Fatal(event.Err)
		}
	}
}

func (suite) TestAPartyGoesToAMatchAndBackThroughAHostKill(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 2, Hosts: 1, Host: probe.Host(t)})
	admin := probe.Dial(t, c.AdminToken, c.Addrs()...)
	duo := queue.Declaration{Name: "duo", Type: probe.Declare(t, c.API), Teams: 2, TeamSize: 2}
	queueRoom := cluster.Must(admin.Create(ctx, queue.Name, client.CreateOptions{Key: queue.Key(duo.Name), Params: duo}))(t)
	gather := func(leader, friend string) []*client.Party {
		dial := func(actor string, router int) *client.Client { // with a token that grants no type
			return probe.Dial(t, cluster.Must(c.Token(auth.Claims{Scope: auth.Player, Subject: actor}))(t), c.Addrs()[router])
		}
		made := cluster.Must(dial(leader, 0).CreateParty(ctx, client.PartyOptions{}))(t)
		return []*client.Party{made, cluster.Must(dial(friend, 1).JoinParty(ctx, made.Code(), client.PartyOptions{}))(t)}
	}
	ours, theirs := gather("ann", "bob"), gather("cat", "dan")
	atRest := func(members []*client.Party, want ...string) {
		t.Helper()
		cluster.Await(t, func() error {
			for _, p := range members {
				if p.Going() != "" || p.Problem() != "" || p.Ticket() != nil || !slices.Equal(p.Members(), want) {
					return fmt.Errorf("%q are going to %q, with the problem %q", p.Members(), p.Going(), p.Problem())
				}
			}
			return nil
		})
	}

	var last string
	for round := range 2 {
		cluster.Must(ours[0].Queue(ctx, duo.Name, client.QueueOptions{}))(t)
		if round == 0 { // the host has both parties and the queue, and bob may be on his way
			cluster.Must(c.AddHost(ctx, probe.Host(t)))(t)
			c.Hosts[0].Kill()
		}
		cluster.Await(t, func() error { // a member is in grace until it is back
			_, err := theirs[0].Queue(ctx, duo.Name, client.QueueOptions{})
			if err != nil && !errors.Is(err, client.ErrRejected) {
				t.Fatal(err)
			}
			return err
		})
		var sessions []*client.Session
		for _, member := range slices.Concat(ours, theirs) {
			sessions = append(sessions, nextMatch(ctx, t, member))
		}
		for _, session := range sessions {
			if id := session.RoomID(); id != sessions[0].RoomID() || id == last {
				t.Fatalf("%s is in room %s, ann is in %s, and the last match was %q", session.Actor(), id, sessions[0].RoomID(), last)
			}
		}
		last = sessions[0].RoomID()
		atRest(ours, "ann", "bob")
		atRest(theirs, "cat", "dan")
		probe.AwaitRoom(t, admin, queueRoom.ID, func(r client.Room) bool { return r.Players == 0 }) // it has heard of every arrival
		cluster.Must(admin.CloseRoom(ctx, last, ""))(t)
	}
}
