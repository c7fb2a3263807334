package seats

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAHundredJoinsAtOnceFillTenRooms(t *testing.T) {
	ctx := begin(t)
	name := probe.Declare(t, shared.API, probe.Capacity(10, 0), probe.TickRate(0))
	sessions, start := make([]*client.Session, 100), make(chan struct{})
	var joins errgroup.Group
	for i := range sessions {
		c := probe.DialAs(t, shared, fmt.Sprint("player-", i), router(i))
		joins.Go(func() (err error) {
			<-start
			sessions[i], err = c.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{})
			return err
		})
	}
	close(start)
	cluster.Check(t, joins.Wait())

	players := map[string]int{}
	for _, session := range sessions {
		players[session.RoomID()]++
	}
	admin := operator(t, shared)
	cluster.Await(t, func() error {
		rooms := probe.List(t, admin, client.ListOptions{Type: name, IncludeClosed: true})
		if len(rooms) != 10 || slices.ContainsFunc(rooms, func(r client.Room) bool { return len(r.Seats) != 10 || players[r.ID] != 10 }) {
			return fmt.Errorf("%d rooms are listed, and the players are spread as %v", len(rooms), players)
		}
		return nil
	})
}

func awaitReadyHosts(ctx context.Context, t *testing.T, c *cluster.Cluster) (hosts []*roomdv1.Host) {
	t.Helper()
	cluster.Await(t, func() error {
		hosts = cluster.Must(c.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{}))(t).GetHosts()
		if len(hosts) != len(c.Hosts) || slices.ContainsFunc(hosts, func(h *roomdv1.Host) bool { return h.GetState() != roomdv1.HostState_HOST_STATE_READY }) {
			return fmt.Errorf("the hosts are %v", hosts)
		}
		return nil
	})
	return hosts
}

// createOnFrozenHost freezes the only host and begins a create, which it abandons
// once the room is recorded. It starts over if the router noticed the freeze first.
func createOnFrozenHost(ctx context.Context, t *testing.T, c *cluster.Cluster, req *roomdv1.CreateRoomRequest) (id string) {
	t.Helper()
	admin := operator(t, c)
	for id == "" {
		cluster.Check(t, c.Hosts[0].Thaw())
		awaitReadyHosts(ctx, t, c)
		c.Hosts[0].MustFreeze(t)
		call, abandon := context.WithCancel(ctx)
		ended := make(chan error, 1)
		go func() {
			_, err := c.Rooms.CreateRoom(call, req)
			ended <- err
		}()
		cluster.Await(t, func() error {
			if rooms := probe.List(t, admin, client.ListOptions{}); len(rooms) > 0 {
				id = rooms[0].ID
			} else if len(ended) == 0 {
				return errors.New("no room is recorded")
			}
			return nil
		})
		abandon()
		if err := <-ended; !apierr.Is(err, apierr.Unavailable) && !apierr.Is(err, apierr.NoHost) {
			t.Fatalf("a create on a frozen host ended with %v", err)
		}
	}
	return id
}

func (suite) TestAHostFrozenDuringCreateLeavesOneRoom(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	admin, name := operator(t, c), probe.Declare(t, c.API)
	id := createOnFrozenHost(ctx, t, c, &roomdv1.CreateRoomRequest{Type: name, RequestId: "once"})
	cluster.Must(c.AddHost(ctx, probe.Host(t)))(t)
	if retried := cluster.Must(admin.Create(ctx, name, client.CreateOptions{RequestID: "once"}))(t); retried.ID != id {
		t.Fatalf("the retry made room %s beside %s", retried.ID, id)
	}
	ann := probe.Join(t, c, id, "ann")
	ann.KeepCounting(20 * time.Millisecond)

	cluster.Check(t, c.Hosts[0].Thaw())
	if hosts := awaitReadyHosts(ctx, t, c); len(hosts[0].GetRooms()) != 0 || !slices.Equal(hosts[1].GetRooms(), []string{id}) {
		t.Errorf("the thawed host has %v, and the other %v", hosts[0].GetRooms(), hosts[1].GetRooms())
	}
	view := ann.AwaitTicks(20)
	if hooks := probe.Hooks(view); !slices.Equal(hooks, []string{"created", "joined ann"}) {
		t.Errorf("the game saw %q", hooks)
	}
	ann.CheckLedger()
	ending := cluster.Must(admin.CloseRoom(ctx, id, ""))(t).Ending
	if seen := probe.Await[client.Ended](ann).Ending; !reflect.DeepEqual(seen, ending) || len(ending.Result) == 0 {
		t.Errorf("the player got the ending %+v, and the backend %+v", seen, ending)
	}
	if rooms := probe.List(t, admin, client.ListOptions{IncludeClosed: true}); len(rooms) != 1 {
		t.Errorf("the rooms are %+v", rooms)
	}
}

func (suite) TestRetriesOfACreateGiveTheSameRoom(t *testing.T) {
	ctx := begin(t)
	name := probe.Declare(t, shared.API, probe.TickRate(0))
	options := client.CreateOptions{RequestID: name, Key: name}
	// A retry may overtake the call whose reply is lost, or follow it, at either router.
	rooms := make([]client.Room, 8)
	var calls errgroup.Group
	calls.SetLimit(len(rooms) / 2)
	for i := range rooms {
		c := probe.Dial(t, shared.AdminToken, router(i))
		calls.Go(func() (err error) {
			rooms[i], err = c.Create(ctx, name, options)
			return err
		})
	}
	cluster.Check(t, calls.Wait())
	listed := probe.List(t, operator(t, shared), client.ListOptions{Type: name, IncludeClosed: true})
	if len(listed) != 1 || slices.ContainsFunc(rooms, func(r client.Room) bool { return r.ID != listed[0].ID }) {
		t.Errorf("the calls returned %+v, and the listing is %+v", rooms, listed)
	}
}

func (suite) TestARoomThatNobodyJoinsExpires(t *testing.T) {
	ctx := begin(t)
	admin, id := operator(t, shared), newRoom(ctx, t, probe.Params{}, probe.EmptyTimeout(time.Second), probe.TickRate(0))
	var last client.Room
	for room, err := range admin.Watch(ctx, id) {
		cluster.Check(t, err)
		last = room
	}
	if last.Ending == nil || last.Ending.Reason != client.CloseEmpty {
		t.Errorf("the room ended as %+v", last.Ending)
	}
}

func (suite) TestAReservationThatNobodyUsesExpires(t *testing.T) {
	ctx := begin(t)
	name := probe.Declare(t, shared.API, probe.Capacity(1, 0), probe.Grace(time.Second), probe.TickRate(0))
	id := cluster.Must(operator(t, shared).Create(ctx, name, client.CreateOptions{Reserved: []string{"absent"}}))(t).ID
	ann := probe.DialAs(t, shared, "ann")
	cluster.Await(t, func() error {
		_, err := ann.Join(ctx, id, client.JoinOptions{})
		return err
	})
	if _, err := probe.DialAs(t, shared, "absent").Join(ctx, id, client.JoinOptions{}); !errors.Is(err, client.ErrRoomFull) {
		t.Errorf("the late guest got %v", err)
	}
}

func (suite) TestJoinsThatRaceASlowCloseGetClosedOrANewRoom(t *testing.T) {
	ctx := begin(t)
	admin, name := operator(t, shared), probe.Declare(t, shared.API, probe.Capacity(64, 0))
	id := cluster.Must(admin.Create(ctx, name, client.CreateOptions{Key: name, Listed: true, Params: probe.Params{SlowClosing: 500 * time.Millisecond}}))(t).ID
	var race errgroup.Group
	pace := time.Tick(25 * time.Millisecond) // spreads the joins from before the close until after it
	for i := range 30 {
		<-pace
		if i == 3 {
			race.Go(func() error {
				_, err := admin.CloseRoom(ctx, id, "")
				return err
			})
		}
		c := probe.DialAs(t, shared, fmt.Sprint(name, i), router(i))
		race.Go(func() error { return joinClosing(ctx, c, i%3, id, name) })
	}
	cluster.Check(t, race.Wait())

	if room := cluster.Must(admin.Create(ctx, name, client.CreateOptions{Key: name}))(t); room.ID == id {
		t.Error("the key still leads to the closed room")
	}
	for _, addr := range shared.Addrs() {
		c := probe.Dial(t, shared.AdminToken, addr)
		cluster.Await(t, func() error {
			rooms := probe.List(t, c, client.ListOptions{Type: name})
			for i := range 30 {
				rooms = append(rooms, cluster.Must(c.ActorRooms(ctx, fmt.Sprint(name, i)))(t)...)
			}
			if slices.ContainsFunc(rooms, func(r client.Room) bool { return r.ID == id }) {
				return fmt.Errorf("the router at %s still lists the closed room", addr)
			}
			return nil
		})
	}
}

// joinClosing joins in one of three ways, and fails on any outcome but "closed"
// or another room. The room's key is the name of its type.
func joinClosing(ctx context.Context, c *client.Client, way int, id, name string) (err error) {
	var session *client.Session
	switch way {
	case 0:
		if session, err = c.Join(ctx, id, client.JoinOptions{}); errors.Is(err, client.ErrRoomClosed) {
			return nil
		}
	case 1:
		if session, err = c.JoinKey(ctx, name, client.JoinOptions{}); errors.Is(err, client.ErrRoomClosed) || errors.Is(err, client.ErrNotFound) {
			return nil
		}
	default:
		session, err = c.JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{})
	}
	if err != nil || session.RoomID() != id {
		return err
	}
	for range session.Events(ctx) {
	}
	if !errors.Is(session.Err(), client.ErrRoomClosed) {
		return fmt.Errorf("%s got in before the close, and then got %w", session.Actor(), errors.Join(session.Err(), ctx.Err()))
	}
	return nil
}
