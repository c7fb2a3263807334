package api

import (
	"context"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func grantedPlayer(ctx context.Context, t *testing.T, grant client.TokenOptions) *client.Client {
	t.Helper()
	return probe.Dial(t, cluster.Must(operator(t).PlayerToken(ctx, unique("actor"), grant))(t), shared.Addrs()...)
}

func (suite) TestTypesAloneGrantOnlyJoinOrCreate(t *testing.T) {
	ctx := begin(t)
	name := declare(t, shared)
	guest := grantedPlayer(ctx, t, client.TokenOptions{Types: []string{"*"}})
	for _, options := range []client.CreateOptions{{}, {Key: unique("key")}, {Params: probe.Params{}}, {Reserved: []string{"bob"}}} {
		_, err := guest.Create(ctx, name, options)
		refused(t, err, client.ErrForbidden, `"create" grant`)
	}
	withParams := client.RoomFilter{Type: name, Params: probe.Params{PadBytes: 1}}
	_, err := guest.JoinOrCreate(ctx, withParams, client.JoinOptions{})
	refused(t, err, client.ErrForbidden, `"create" grant`, "parameters")
	equal(t, "the rooms", probe.List(t, operator(t), client.ListOptions{Type: name}), nil)

	id := cluster.Must(guest.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))(t).RoomID()
	equal(t, "who made the room", cluster.Must(guest.Get(ctx, id))(t).CreatedBy, "player")
	maker := grantedPlayer(ctx, t, client.TokenOptions{Types: []string{name}, Create: true})
	cluster.Must(maker.JoinOrCreate(ctx, withParams, client.JoinOptions{}))(t)
	cluster.Must(maker.Create(ctx, name, client.CreateOptions{Key: unique("key"), Params: probe.Params{}, Reserved: []string{"bob"}}))(t)

	_, err = operator(t).PlayerToken(ctx, "ann", client.TokenOptions{Create: true})
	refused(t, err, client.ErrInvalid, "names room types")
}

func (suite) TestARoomWithAKeyIsPrivateUnlessListed(t *testing.T) {
	ctx := begin(t)
	admin, name, outsider := operator(t), declare(t, shared), player(t, unique("outsider"))
	private := cluster.Must(admin.Create(ctx, name, client.CreateOptions{Key: unique("invite")}))(t)
	public := cluster.Must(admin.Create(ctx, name, client.CreateOptions{Key: unique("lobby"), Listed: true}))(t)
	equal(t, "listed", []bool{private.Listed, public.Listed}, []bool{false, true})
	equal(t, "an outsider's listing", ids(probe.List(t, outsider, client.ListOptions{Type: name})), []string{public.ID})
	equal(t, "an outsider's room", cluster.Must(outsider.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))(t).RoomID(), public.ID)

	_, err := admin.Create(ctx, name, client.CreateOptions{Listed: true, Unlisted: true})
	refused(t, err, client.ErrInvalid, "choose one")
}

func (suite) TestAPlayersKeyNeitherBlocksNorStandsInForABackends(t *testing.T) {
	ctx := begin(t)
	name, key, squatter := declare(t, shared), unique("lobby"), player(t, unique("squatter"))
	backend := probe.Dial(t, cluster.Must(shared.Token(auth.Claims{Scope: auth.Backend}))(t), shared.Addrs()...)
	joined := func(key string) string {
		return cluster.Must(player(t, unique("friend")).JoinKey(ctx, key, client.JoinOptions{}))(t).RoomID()
	}
	players := cluster.Must(squatter.Create(ctx, name, client.CreateOptions{Key: key}))(t)
	equal(t, "the player's key", players.Key, "~"+key)
	_, err := player(t, "ann").JoinKey(ctx, key, client.JoinOptions{})
	refused(t, err, client.ErrNotFound, `begins with "~"`)

	backends := cluster.Must(backend.Create(ctx, name, client.CreateOptions{Key: key}))(t)
	equal(t, "the rooms of the keys", []string{joined(backends.Key), joined(players.Key)}, []string{backends.ID, players.ID})
	_, err = squatter.Create(ctx, name, client.CreateOptions{Key: players.Key})
	refused(t, err, client.ErrKeyTaken, players.Key)
	_, err = shared.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: name, Key: "~other"})
	refusedCall(t, "a key with the players' mark", err, apierr.Invalid, "only a player's")
}

func (suite) TestAPlayersRoomDrawsNobodyFromABackends(t *testing.T) {
	ctx := begin(t)
	filter := client.RoomFilter{Type: declare(t, shared), Properties: map[string]string{"official": "true"}}
	match := func() string {
		return cluster.Must(player(t, unique("actor")).JoinOrCreate(ctx, filter, client.JoinOptions{}))(t).RoomID()
	}
	copied := match()
	official := cluster.Must(operator(t).Create(ctx, filter.Type, client.CreateOptions{Properties: filter.Properties}))(t)
	equal(t, "who made it", official.CreatedBy, "operator")
	equal(t, "the next three rooms", []string{match(), match(), match()}, []string{official.ID, official.ID, copied})
}
