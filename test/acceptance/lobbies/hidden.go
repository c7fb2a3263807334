package lobbies

import (
	"fmt"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func hideRoster(t *roomdv1.RoomType) { t.HideRoster = true }

func (suite) TestAHiddenRosterIsOnlyCountsToTheCluster(t *testing.T) {
	ctx, name := begin(t), probe.Declare(t, shared.API, hideRoster, probe.Capacity(3, 0))
	owner := backend(ctx, t, 0)
	id := owner.create(&roomdv1.CreateRoomRequest{Type: name}).GetId()
	var last visitor
	for i := range 3 {
		last = player(ctx, t, 0, "192.0.2.201", name)
		entered := last.enter(byFilter(&roomdv1.RoomFilter{Type: name}))
		equal(t, fmt.Sprint("the room of player ", i), entered.GetRoomId(), id)
		equal(t, "the seats in its entry", len(entered.GetSeats()), 1)
		equal(t, "that seat", entered.GetSeats()[0].GetActor(), last.actor())
		// From here on the counts hold the player, which must not count again as one on its way.
		cluster.Await(t, func() error {
			if room := owner.get(id); int(room.GetPlayers()) != i+1 || len(room.GetSeats())+len(room.GetReserved()) > 0 {
				return fmt.Errorf("the room is %v, want only a count of %d", room, i+1)
			}
			return nil
		})
	}
	equal(t, "an actor's rooms", len(cluster.Must(last.ListActorRooms(last.ctx, &roomdv1.ListActorRoomsRequest{}))(t).GetRooms()), 0)
	if player(ctx, t, 0, "192.0.2.201", name).enter(byFilter(&roomdv1.RoomFilter{Type: name})).GetRoomId() == id {
		t.Error("a fourth player got one of three seats")
	}
}

func (suite) TestTheHostOfAHiddenRosterDecidesOnGuests(t *testing.T) {
	ctx, name := begin(t), probe.Declare(t, shared.API, hideRoster)
	invited, stranger := guest(ctx, t, "192.0.2.202"), guest(ctx, t, "192.0.2.202")
	room := backend(ctx, t, 0).create(&roomdv1.CreateRoomRequest{Type: name, Reserved: []string{invited.actor()}})
	equal(t, "the reserved actors shown", len(room.GetReserved()), 0)
	equal(t, "the players", room.GetPlayers(), 1)
	hello := func() *roomdv1.Hello { return &roomdv1.Hello{Target: &roomdv1.Hello_RoomId{RoomId: room.GetId()}} }
	stranger.refused(hello(), apierr.Forbidden, "takes no guests")
	invited.enter(hello())
	invited.enter(hello()) // by its seat, as after a reload
}
