package api

import (
	"fmt"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestPagesHoldEachRoomOnceWhileRoomsClose(t *testing.T) {
	ctx := begin(t)
	admin, name := operator(t), declare(t, shared)
	var all []string
	for range 6 {
		all = append(all, cluster.Must(admin.Create(ctx, name, client.CreateOptions{}))(t).ID)
	}
	slices.Sort(all)
	equal(t, "the SDK's listing", ids(probe.List(t, admin, client.ListOptions{Type: name, PageSize: 4})), all)

	req := &roomdv1.ListRoomsRequest{Type: name, PageSize: 2}
	for want := range slices.Chunk(all, 2) {
		page := cluster.Must(shared.Rooms.ListRooms(ctx, req))(t)
		var got []string
		for _, room := range page.GetRooms() {
			got = append(got, room.GetId())
			cluster.Must(admin.CloseRoom(ctx, room.GetId(), ""))(t)
		}
		equal(t, "a page", got, want)
		req.PageToken = page.GetNextPageToken()
	}
	equal(t, "the last page's token", req.GetPageToken(), "")

	_, err := shared.Rooms.ListRooms(ctx, &roomdv1.ListRoomsRequest{PageSize: 1001})
	refusedCall(t, "list", err, apierr.Invalid, "the limit is 1000")
}

func (suite) TestFiltersNarrowListingsAndJoinOrCreate(t *testing.T) {
	ctx := begin(t)
	type properties = map[string]string
	admin, name := operator(t), declare(t, shared)
	create := func(name string, p properties) string {
		return cluster.Must(admin.Create(ctx, name, client.CreateOptions{Properties: p}))(t).ID
	}
	closed, eu := create(name, properties{"region": "eu"}), create(name, properties{"region": "eu"})
	ranked, blank := create(name, properties{"region": "eu", "mode": "ranked"}), create(name, properties{"mode": ""})
	create(declare(t, shared), properties{"region": "eu"})
	cluster.Must(admin.CloseRoom(ctx, closed, ""))(t)
	for _, c := range []struct {
		options client.ListOptions
		want    []string
	}{
		{client.ListOptions{}, sorted(eu, ranked, blank)},
		{client.ListOptions{IncludeClosed: true}, sorted(closed, eu, ranked, blank)},
		{client.ListOptions{Properties: properties{"region": "eu"}, PageSize: 1}, sorted(eu, ranked)},
		{client.ListOptions{Properties: properties{"region": "eu", "mode": "ranked"}}, sorted(ranked)},
		{client.ListOptions{Properties: properties{"mode": ""}}, sorted(blank)},
		{client.ListOptions{Properties: properties{"region": "EU"}}, nil},
	} {
		c.options.Type = name
		equal(t, fmt.Sprintf("%+v", c.options), ids(probe.List(t, admin, c.options)), c.want)
	}

	match := func(p properties) *client.Session {
		return cluster.Must(player(t, unique("actor")).JoinOrCreate(ctx, client.RoomFilter{Type: name, Properties: p}, client.JoinOptions{}))(t)
	}
	equal(t, "the matched room", match(properties{"mode": "ranked"}).RoomID(), ranked)
	equal(t, "a new room's properties", match(properties{"region": "us"}).Properties(), properties{"region": "us"})
}

func (suite) TestAnActorIsFoundWhileConnectedOrInGrace(t *testing.T) {
	ctx := begin(t)
	admin, name, actor := operator(t), declare(t, shared), unique("ann")
	ann := player(t, actor)
	join := func() *client.Session {
		return cluster.Must(ann.Join(ctx, cluster.Must(admin.Create(ctx, name, client.CreateOptions{}))(t).ID, client.JoinOptions{}))(t)
	}
	dropped, leaving := join(), join()
	dropped.Close()
	probe.AwaitRoom(t, admin, dropped.RoomID(), func(r client.Room) bool { return len(r.Seats) == 1 && r.Seats[0].InGrace })
	awaitActorRooms(ctx, t, admin, actor, dropped.RoomID(), leaving.RoomID())
	awaitActorRooms(ctx, t, ann, "", dropped.RoomID(), leaving.RoomID())
	_, err := player(t, "bob").ActorRooms(ctx, actor)
	refused(t, err, client.ErrForbidden, "their own")

	cluster.Check(t, leaving.Leave(ctx))
	awaitActorRooms(ctx, t, admin, actor, dropped.RoomID())
	cluster.Must(admin.CloseRoom(ctx, dropped.RoomID(), ""))(t)
	awaitActorRooms(ctx, t, admin, actor)
}

func (suite) TestAPlayerFindsNoUnlistedOrClosedRoom(t *testing.T) {
	ctx := begin(t)
	admin, name, ann := operator(t), declare(t, shared), player(t, "ann")
	unlisted := cluster.Must(admin.Create(ctx, name, client.CreateOptions{Unlisted: true, Key: unique("invite")}))(t)
	closed := cluster.Must(admin.Create(ctx, name, client.CreateOptions{}))(t)
	cluster.Must(admin.CloseRoom(ctx, closed.ID, ""))(t)
	matched := cluster.Must(ann.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))(t).RoomID()

	everything := client.ListOptions{Type: name, IncludeClosed: true}
	equal(t, "an operator's listing", ids(probe.List(t, admin, everything)), sorted(unlisted.ID, closed.ID, matched))
	equal(t, "a player's listing", ids(probe.List(t, ann, everything)), sorted(matched))
	equal(t, "the invited room", cluster.Must(ann.JoinKey(ctx, unlisted.Key, client.JoinOptions{}))(t).RoomID(), unlisted.ID)
}

func (suite) TestAKeyIsShownOnlyToItsCreatorAndTheSeated(t *testing.T) {
	ctx := begin(t)
	name, key, ann, bob := declare(t, shared), unique("~secret"), player(t, "ann"), player(t, "bob")
	id := cluster.Must(ann.Create(ctx, name, client.CreateOptions{Key: key, Listed: true}))(t).ID
	keysSeenBy := func(c *client.Client) (keys []string) {
		for room, err := range c.Watch(ctx, id) {
			cluster.Check(t, err)
			keys = append(keys, room.Key)
			break
		}
		return append(keys, cluster.Must(c.Get(ctx, id))(t).Key, probe.List(t, c, client.ListOptions{Type: name})[0].Key)
	}
	equal(t, "an operator", keysSeenBy(operator(t)), []string{key, key, key})
	equal(t, "its creator", keysSeenBy(ann), []string{key, key, key})
	equal(t, "an outsider", keysSeenBy(bob), []string{"", "", ""})

	session := cluster.Must(bob.Join(ctx, id, client.JoinOptions{}))(t)
	probe.AwaitRoom(t, bob, id, func(r client.Room) bool { return r.Key == key })
	cluster.Check(t, session.Leave(ctx))
	probe.AwaitRoom(t, bob, id, func(r client.Room) bool { return r.Key == "" })
}

func (suite) TestARequestIDBelongsToItsCaller(t *testing.T) {
	ctx := begin(t)
	name, options, ann := declare(t, shared), client.CreateOptions{RequestID: unique("request")}, player(t, "ann")
	anns := cluster.Must(ann.Create(ctx, name, options))(t)
	equal(t, "a repeat", cluster.Must(ann.Create(ctx, name, options))(t).ID, anns.ID)
	if cluster.Must(player(t, "bob").Create(ctx, name, options))(t).ID == anns.ID {
		t.Error("bob got ann's room by using her request id")
	}
	_, err := ann.Create(ctx, declare(t, shared), options)
	refused(t, err, client.ErrInvalid, "another type")
}

func (suite) TestARepeatedCreateNeedsNoFreeHost(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: cluster.Spec{Flags: []string{"--max-rooms=1"}}})
	req := &roomdv1.CreateRoomRequest{Type: "tally", RequestId: "once"}
	id := cluster.Must(c.Rooms.CreateRoom(ctx, req))(t).GetRoom().GetId()
	_, err := c.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: "tally"})
	refusedCall(t, "another create", err, apierr.NoHost)
	equal(t, "the repeat's room", cluster.Must(c.Rooms.CreateRoom(ctx, req))(t).GetRoom().GetId(), id)
}

func (suite) TestAClosedRoomKeepsItsProperties(t *testing.T) {
	ctx := begin(t)
	admin, properties := operator(t), map[string]string{"cup": unique("final")}
	id := newRoom(ctx, t, client.CreateOptions{Properties: properties}).ID
	equal(t, "properties", cluster.Must(admin.CloseRoom(ctx, id, ""))(t).Properties, properties)
	equal(t, "the listing", ids(probe.List(t, admin, client.ListOptions{Properties: properties, IncludeClosed: true})), []string{id})
}
