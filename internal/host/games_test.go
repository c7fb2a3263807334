package host

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// counted is a game that counts its open instances.
type counted struct {
	engine.Game
	open *atomic.Int32
}

type countedInstance struct {
	engine.Instance
	open *atomic.Int32
}

func (c counted) Start(start *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
	instance, changes, err := c.Game.Start(start)
	c.open.Add(1)
	return countedInstance{instance, c.open}, changes, err
}

func (c countedInstance) Close() { c.open.Add(-1) }

func TestAClosedRoomsInstanceIsClosed(t *testing.T) {
	c := cluster.New(t, cluster.Options{Routers: 1})
	added := counted{engine.Of(tally.Game()), new(atomic.Int32)}
	a := cluster.Must(New(Config{
		Name: "host", Etcd: []string{c.Etcd.Addr()}, NATS: []string{c.NATS.Addr()}, StoreWait: time.Minute, Key: c.Key, MaxRooms: 10, Build: "one",
		Listener: cluster.Must(net.Listen("tcp", "127.0.0.1:0"))(t), Games: []engine.Game{added}, Log: slog.New(slog.DiscardHandler),
	}))(t)
	var running sync.WaitGroup
	running.Go(func() { _ = a.Run(t.Context()) })
	t.Cleanup(running.Wait)
	c.AwaitHost(t, "host", roomdv1.HostState_HOST_STATE_READY)
	id := cluster.Must(c.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "tally", RequestId: "one"}))(t).GetRoom().GetId()
	c.AwaitHost(t, "host", roomdv1.HostState_HOST_STATE_READY, id)

	cluster.Must(c.Rooms.SendCommand(t.Context(), &roomdv1.SendCommandRequest{
		Id: id, RequestId: "add", Name: "add", Body: cluster.Must(value.Marshal(tally.Add{N: 1}))(t),
	}))(t)
	if n := added.open.Load(); n != 1 {
		t.Fatalf("the room's game has %d open instances", n)
	}

	cluster.Must(c.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: id}))(t)
	cluster.Await(t, func() error {
		if added.open.Load() != 0 {
			return errors.New("the closed room's instance is still open")
		}
		return nil
	})
}
