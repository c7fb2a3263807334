package binding

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAMasterGetsOnlyTheClaimsThatTheTypeNames(t *testing.T) {
	t.Parallel()
	const claims = `{"email":"bob@example.com","name":"<Bob>","rank":9007199254740993}`
	for _, c := range []struct {
		name   string
		option probe.Option
		want   string
	}{
		{"by default", playerRun, ""},
		{"named", func(t *roomdv1.RoomType) {
			playerRun(t)
			t.MasterClaims = []string{"rank", "name", "absent"}
		}, `{"name":"<Bob>","rank":9007199254740993}`},
		{"a dedicated server", func(*roomdv1.RoomType) {}, claims},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := start(t, c.option)
			var runner *authority
			var id string
			if c.want == claims {
				runner, id = r.serve("claims", script{}), r.create()
			} else {
				id = r.create()
				runner = r.attachMaster(id, "ann")
			}
			r.join(id, "ann")
			token := cluster.Must(r.Token(auth.Claims{Scope: auth.Player, Subject: "bob", Custom: []byte(claims)}))(t)
			cluster.Must(probe.Dial(t, token, r.Addrs()...).Join(probe.Context(t), id, client.JoinOptions{}))(t)
			join := next(t, &runner.events, func(e *roomdv1.TurnEvent) *roomdv1.TurnJoin {
				if e.GetJoin().GetActor() == "bob" {
					return e.GetJoin()
				}
				return nil
			})
			equal(t, "bob's claims", join.GetClaimsJson(), c.want)
		})
	}
}

func (suite) TestAnAuthoritysReasonReachesNoPlayer(t *testing.T) {
	const secret = "the deck begins with 9H"
	r := start(t)
	r.serve("refusing", script{refuses: secret})
	ctx := auth.WithToken(probe.Context(t), cluster.Must(r.PlayerToken("ann"))(t))
	_, err := r.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: r.roomType})
	contains(t, fmt.Sprint(err), "cannot start")
	listing := &roomdv1.ListRoomsRequest{Type: r.roomType}
	id := cluster.Must(r.Rooms.ListRooms(t.Context(), listing))(t).GetRooms()[0].GetId()
	r.awaitRoom(id, roomdv1.Phase_PHASE_STARTING, secret)

	play := cluster.Must(roomdv1.NewPlayServiceClient(r.Conn).Play(ctx))(t)
	cluster.Check(t, play.Send(probe.Hello(id)))
	if sent := fmt.Sprint(err, cluster.Must(play.Recv())(t), cluster.Must(r.Rooms.ListRooms(ctx, listing))(t)); strings.Contains(sent, secret) {
		t.Errorf("a player is told %s", sent)
	}
}
