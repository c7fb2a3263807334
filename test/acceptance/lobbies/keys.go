package lobbies

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// crowd makes 100 calls at once, and returns the one room that they all got.
func crowd(t *testing.T, call func(i int) (id string, _ error)) string {
	t.Helper()
	var ids [100]string
	var errs [len(ids)]error
	var calls sync.WaitGroup
	for i := range ids {
		calls.Go(func() { ids[i], errs[i] = call(i) })
	}
	calls.Wait()
	for i, id := range ids {
		if errs[i] != nil || id != ids[0] {
			t.Fatalf("caller %d got room %q and error %v, and the first got room %q", i, id, errs[i], ids[0])
		}
	}
	return ids[0]
}

func (v visitor) count(roomType string) int {
	return len(cluster.Must(v.ListRooms(v.ctx, &roomdv1.ListRoomsRequest{Type: roomType}))(v.t).GetRooms())
}

func (suite) TestAHundredBackendsGetOneRoom(t *testing.T) {
	ctx := begin(t)
	roomType, admin := probe.Declare(t, shared.API), backend(ctx, t, 0)
	made := make(chan int, 100)
	getOrCreate := func(i int) (string, error) {
		v := backend(ctx, t, i)
		resp, err := v.CreateRoom(v.ctx, &roomdv1.CreateRoomRequest{Type: roomType, Key: roomType, OrGet: true, RequestId: fmt.Sprint(roomType, i)})
		if err == nil && resp.GetRoom().GetPhase() != roomdv1.Phase_PHASE_RUNNING {
			err = fmt.Errorf("the room is %s", resp.GetRoom().GetPhase())
		}
		if !resp.GetExisted() {
			made <- i
		}
		return resp.GetRoom().GetId(), err
	}
	id := crowd(t, getOrCreate)
	equal(t, "the callers who created it", len(made), 1)
	equal(t, "the rooms", admin.count(roomType), 1)
	equal(t, "a repeat of its creator's request", cluster.Must(getOrCreate(<-made))(t), id)
	equal(t, "the repeats that created it", len(made), 1)

	_, err := admin.CreateRoom(admin.ctx, &roomdv1.CreateRoomRequest{Type: probe.Declare(t, shared.API), Key: roomType, OrGet: true})
	refusal(t, err, apierr.KeyTaken, "another type")
	_, err = admin.CreateRoom(admin.ctx, &roomdv1.CreateRoomRequest{Type: roomType, OrGet: true})
	refusal(t, err, apierr.Invalid, "by its key")

	admin.close(id)
	if cluster.Must(getOrCreate(101))(t) == id {
		t.Error("the other router gave out the closed room")
	}
}

func (suite) TestAHundredPlayersMeetByName(t *testing.T) {
	const addr = "192.0.2.10" // it may create only a few rooms
	ctx := begin(t)
	roomType, admin := probe.Declare(t, shared.API, probe.Capacity(100, 1)), backend(ctx, t, 0)
	named := func(name string) *roomdv1.Hello { return byFilter(&roomdv1.RoomFilter{Type: roomType, Key: name}) }
	watching := func(name string) *roomdv1.Hello {
		return &roomdv1.Hello{Target: named(name).GetTarget(), Spectator: true}
	}
	id := crowd(t, func(i int) (string, error) {
		entered, err := player(ctx, t, i, addr, roomType).join(named("plaza"))
		return entered.GetRoomId(), err
	})
	equal(t, "the key", admin.get(id).GetKey(), "~"+roomType+"/plaza")
	late := player(ctx, t, 0, addr, roomType)
	late.refused(named("plaza"), apierr.RoomFull, "")
	equal(t, "the spectator's room", late.enter(watching("plaza")).GetRoomId(), id)
	late.refused(watching("other"), apierr.NotFound, "a spectator creates none")
	player(ctx, t, 0, addr).refused(named("other"), apierr.Forbidden, `"types" grant`)
	stranger := guest(ctx, t, addr)
	equal(t, "a guest's answer", stranger.refused(named("plaza"), apierr.Forbidden, "no guests"), stranger.refused(named("other"), apierr.Forbidden, ""))
	equal(t, "the rooms", admin.count(roomType), 1)

	admin.close(id)
	if player(ctx, t, 1, addr, roomType).enter(named("plaza")).GetRoomId() == id {
		t.Error("the closed room was entered")
	}
}

func (suite) TestAKeysRoomIsGivenWithNoSpaceAndReplacedOnceClosed(t *testing.T) {
	ctx := begin(t)
	host := probe.Host(t)
	host.Flags = append(host.Flags, "--max-rooms=1")
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: host})
	req := &roomdv1.CreateRoomRequest{Type: probe.Declare(t, c.API), Key: "lobby", OrGet: true}
	id := cluster.Must(c.Rooms.CreateRoom(ctx, req))(t).GetRoom().GetId()
	_, err := c.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: req.GetType(), Key: "other", OrGet: true})
	refusal(t, err, apierr.NoHost, "full")
	equal(t, "the room", cluster.Must(c.Rooms.CreateRoom(ctx, req))(t).GetRoom().GetId(), id)

	// The host cannot close the room until it thaws.
	c.Hosts[0].MustFreeze(t)
	var calls sync.WaitGroup
	defer calls.Wait()
	const why = "closed for the test"
	calls.Go(func() { _, _ = c.Rooms.CloseRoom(ctx, &roomdv1.CloseRoomRequest{Id: id, Detail: why}) })
	etcd := c.ConnectEtcd(t)
	cluster.Await(t, func() error {
		if all := cluster.Must(etcd.Get(ctx, "", clientv3.WithPrefix()))(t); !strings.Contains(fmt.Sprint(all.Kvs), why) {
			return errors.New("the request to close is not stored")
		}
		return nil
	})
	short, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	_, err = c.Rooms.CreateRoom(short, req)
	refusal(t, err, apierr.Unavailable, "")
	cluster.Check(t, c.Hosts[0].Thaw())
	cluster.Await(t, func() error { // the host may have been given up for lost meanwhile
		resp, err := c.Rooms.CreateRoom(ctx, req)
		if err == nil && resp.GetRoom().GetId() == id {
			t.Errorf("got the closing room: %v", resp)
		}
		return err
	})
}
