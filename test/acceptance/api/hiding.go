package api

import (
	"context"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// descriptions is a listed room as each call describes it.
func descriptions(ctx context.Context, t *testing.T, c *client.Client, room client.Room) []client.Room {
	t.Helper()
	rooms := append(probe.List(t, c, client.ListOptions{Type: room.Type}), cluster.Must(c.Get(ctx, room.ID))(t))
	for watched, err := range c.Watch(ctx, room.ID) {
		cluster.Check(t, err)
		return append(rooms, watched)
	}
	return rooms
}

func (suite) TestOnlyTheSeatedLearnWhoIsInARoom(t *testing.T) {
	ctx := begin(t)
	admin, ann := operator(t), player(t, "ann")
	room := cluster.Must(admin.Create(ctx, declare(t, shared, probe.Capacity(4, 1)), client.CreateOptions{Reserved: []string{"ann", "bob", "cy"}}))(t)
	cluster.Must(ann.Join(ctx, room.ID, client.JoinOptions{}))(t)
	cluster.Must(player(t, "dee").Join(ctx, room.ID, client.JoinOptions{Spectator: true}))(t)
	probe.AwaitRoom(t, admin, room.ID, func(r client.Room) bool { return len(r.Seats) == 2 })

	named, unnamed := []client.Seat{{Actor: "ann"}, {Actor: "dee", Spectator: true}}, []client.Seat{{}, {Spectator: true}}
	for who, want := range map[string]struct {
		c        *client.Client
		seats    []client.Seat
		reserved []string
	}{
		"an operator":      {admin, named, []string{"bob", "cy"}},
		"a seated player":  {ann, named, []string{"bob", "cy"}},
		"an awaited actor": {player(t, "cy"), unnamed, []string{"cy", ""}},
		"an outsider":      {player(t, "eve"), unnamed, []string{"", ""}},
	} {
		seen := descriptions(ctx, t, want.c, room)
		equal(t, "the descriptions for "+who, len(seen), 3)
		for _, got := range seen {
			equal(t, "the seats for "+who, actorsOf(got.Seats), actorsOf(want.seats))
			equal(t, "the reservations for "+who, got.Reserved, want.reserved)
		}
	}
}

func actorsOf(seats []client.Seat) (actors [][2]any) {
	for _, seat := range seats {
		actors = append(actors, [2]any{seat.Actor, seat.Spectator})
	}
	return actors
}

func (suite) TestAnOutsiderDoesNotLearnWhoFailedToReturn(t *testing.T) {
	ctx := begin(t)
	admin := operator(t)
	id := cluster.Must(admin.Create(ctx, declare(t, shared, probe.Grace(time.Millisecond), probe.CloseOnGraceEnd), client.CreateOptions{}))(t).ID
	cluster.Must(player(t, "ann").Join(ctx, id, client.JoinOptions{}))(t).Close()
	probe.AwaitRoom(t, admin, id, func(r client.Room) bool { return r.Ending != nil })
	equal(t, "an outsider's detail", cluster.Must(player(t, "eve").Get(ctx, id))(t).Ending.Detail, "a player did not return")
	equal(t, "an operator's detail", cluster.Must(admin.Get(ctx, id))(t).Ending.Detail, "ann did not return")
}
