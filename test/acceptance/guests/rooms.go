package guests

import (
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const fix = `"guests: true"`

func (suite) TestAGuestPlaysInTypesThatAllowGuestsAndCreatesNothingAtWill(t *testing.T) {
	t.Parallel()
	ctx, filter := probe.Context(t), client.RoomFilter{Type: declare(t, forGuests)}
	guest, actor := dialGuest(t, nil, usual.GRPC)
	session := cluster.Must(guest.JoinOrCreate(ctx, filter, client.JoinOptions{}))(t)
	if listed := probe.List(t, guest, client.ListOptions{Type: filter.Type}); session.Actor() != actor || len(listed) != 1 {
		t.Errorf("%s plays as %s, and lists %+v", actor, session.Actor(), listed)
	}
	friend, _ := dialGuest(t, nil, usual.GRPC)
	_, err := friend.Join(ctx, session.RoomID(), client.JoinOptions{Payload: probe.Payload{ShowClaims: true}})
	refused(t, err, client.ErrRefused, "map[guest:true]")

	_, err = guest.Create(ctx, filter.Type, client.CreateOptions{})
	refused(t, err, client.ErrForbidden, "join-or-create")
	filter.Params = probe.Params{PadBytes: 1}
	_, err = friend.JoinOrCreate(ctx, filter, client.JoinOptions{})
	refused(t, err, client.ErrForbidden, "no parameters")
}

func (suite) TestAGuestIsKeptFromRoomsOfOtherTypes(t *testing.T) {
	t.Parallel()
	ctx, name := probe.Context(t), declare(t, probe.Capacity(4, 4))
	identity := signIn(t, usual, "")
	guest := probe.Dial(t, identity.Token, usual.GRPC)
	// A player's reservation opens no room.
	room := cluster.Must(probe.DialAs(t, shared, "ann", usual.GRPC).Create(ctx, name, client.CreateOptions{Key: name, Listed: true, Reserved: []string{identity.Actor}}))(t)
	refuses := func(_ any, err error) {
		t.Helper()
		refused(t, err, client.ErrForbidden, fix)
	}
	refuses(guest.Join(ctx, room.ID, client.JoinOptions{}))
	refuses(guest.JoinKey(ctx, room.Key, client.JoinOptions{}))
	refuses(guest.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))
	refuses(guest.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{Spectator: true}))
	refuses(guest.Get(ctx, room.ID))
	asGuest, conn := auth.WithToken(ctx, identity.Token), cluster.Connect(t, usual.GRPC)
	if _, err := cluster.Must(roomdv1.NewRoomServiceClient(conn).WatchRoom(asGuest, &roomdv1.WatchRoomRequest{Id: room.ID}))(t).Recv(); !apierr.Is(err, apierr.Forbidden) {
		t.Errorf("a watch got %v", err)
	}
	if slices.ContainsFunc(probe.List(t, guest, client.ListOptions{}), func(r client.Room) bool { return r.ID == room.ID }) {
		t.Error("the guest lists the room")
	}
	if _, err := guest.JoinOrCreate(ctx, client.RoomFilter{Type: "absent"}, client.JoinOptions{}); err == nil || strings.Contains(err.Error(), name) {
		t.Errorf("an unknown type got %v, which must not name %s", err, name)
	}

	cluster.Must(probe.Dial(t, shared.AdminToken, usual.GRPC).CloseRoom(ctx, room.ID, "for members"))(t)
	resume := probe.Hello(room.ID)
	resume.GetHello().Resume = true
	stream := cluster.Must(roomdv1.NewPlayServiceClient(conn).Play(asGuest))(t)
	cluster.Check(t, stream.Send(resume))
	if ending := cluster.Must(stream.Recv())(t).GetEnded().GetEnding(); ending == nil || ending.GetDetail() != "" {
		t.Errorf("a resume got the ending %v, want only its reason", ending)
	}
}

func (suite) TestABackendsReservationLetsAGuestIntoAnyRoom(t *testing.T) {
	t.Parallel()
	ctx, name, proxy := probe.Context(t), declare(t), cluster.Must(cluster.StartProxy(usual.GRPC))(t)
	defer proxy.Close()
	guest, actor := dialGuest(t, nil, proxy.Addr())
	create(t, name, client.CreateOptions{}) // join-or-create would prefer this one
	room := create(t, name, client.CreateOptions{Reserved: []string{actor}})
	player := probe.Record(t, cluster.Must(guest.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))(t))
	if got := cluster.Must(guest.Get(ctx, player.RoomID()))(t); got.ID != room.ID {
		t.Errorf("the guest is in room %s, and its seat in %s", got.ID, room.ID)
	}
	proxy.Cut()
	proxy.Heal()
	probe.Await[client.Resumed](player)
}

func (suite) TestAGuestIsMasterOnlyOfATypeThatAllowsGuests(t *testing.T) {
	t.Parallel()
	identity := signIn(t, usual, "")
	for _, allowed := range []bool{false, true} {
		name := declare(t, probe.Authority(roomdv1.Authority_AUTHORITY_PLAYER), func(t *roomdv1.RoomType) { t.Guests = allowed })
		room := create(t, name, client.CreateOptions{Reserved: []string{identity.Actor}})
		stream := cluster.Must(roomdv1.NewBindingServiceClient(cluster.Connect(t, usual.GRPC)).Bind(auth.WithToken(probe.Context(t), identity.Token)))(t)
		cluster.Check(t, stream.Send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Attach{Attach: &roomdv1.Attach{
			ProtocolVersion: limits.ProtocolVersion, Incarnation: "0123456789abcdef", MasterOf: room.ID,
			Games: []*roomdv1.Game{{Name: "probe", Schema: &roomdv1.Schema{Version: 1}, NewestVersion: 1}},
		}}}))
		if _, err := stream.Recv(); allowed && err != nil || !allowed && (!apierr.Is(err, apierr.Forbidden) || !strings.Contains(err.Error(), fix)) {
			t.Errorf("with guests: %t, got %v", allowed, err)
		}
	}
}
