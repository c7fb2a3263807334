package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestNoRoomOrPlayResponseNamesAHost(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	host := cluster.Must(c.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{}))(t).GetHosts()[0]
	wire := cluster.NewProxy(t, c.Addrs()[0])
	wire.Tap()
	conn := cluster.Connect(t, wire.Addr())
	rooms := roomdv1.NewRoomServiceClient(conn)
	admin, ann := auth.WithToken(ctx, c.AdminToken), auth.WithToken(ctx, cluster.Must(c.PlayerToken("ann"))(t))

	var checks []func(roomdv1.Phase)
	for _, policy := range [][]probe.Option{nil, {probe.WaitOnLoss(time.Hour)}, {probe.CloseOnLoss}} {
		id := cluster.Must(rooms.CreateRoom(admin, &roomdv1.CreateRoomRequest{Type: declare(t, c, policy...)}))(t).GetRoom().GetId()
		cluster.Must(rooms.WatchRoom(admin, &roomdv1.WatchRoomRequest{Id: id}))(t)
		cluster.Check(t, sendHello(ann, conn, probe.Hello(id).GetHello())) // the stream stays open, and the tap gets its frames
		checks = append(checks, func(phase roomdv1.Phase) {
			cluster.Await(t, func() error {
				got, err := rooms.GetRoom(admin, &roomdv1.GetRoomRequest{Id: id})
				if err == nil && got.GetRoom().GetPhase() != phase {
					err = fmt.Errorf("the room is %v, want %s", got, phase)
				}
				return err
			})
			cluster.Must(rooms.ListRooms(admin, &roomdv1.ListRoomsRequest{IncludeClosed: true}))(t)
			cluster.Must(rooms.ListActorRooms(ann, &roomdv1.ListActorRoomsRequest{}))(t)
			if phase == roomdv1.Phase_PHASE_RUNNING {
				cluster.Must(rooms.CloseRoom(admin, &roomdv1.CloseRoomRequest{Id: id}))(t)
			}
		})
	}
	replaced, waiting, closed := checks[0], checks[1], checks[2]

	c.Hosts[0].Kill()
	replaced(roomdv1.Phase_PHASE_RECOVERING)
	waiting(roomdv1.Phase_PHASE_RECOVERING)
	closed(roomdv1.Phase_PHASE_CLOSED)
	_, err := rooms.CreateRoom(admin, &roomdv1.CreateRoomRequest{Type: "tally"})
	refusedCall(t, "create", err, apierr.NoHost)
	cluster.Must(c.AddHost(ctx, cluster.Spec{Name: host.GetName(), Binary: probe.Host(t).Binary}))(t)
	replaced(roomdv1.Phase_PHASE_RUNNING)
	waiting(roomdv1.Phase_PHASE_RUNNING)

	for _, name := range []string{host.GetName(), host.GetIncarnation(), c.Hosts[0].GRPC, c.Hosts[1].GRPC} {
		// A status travels compressed, where the tap cannot read it.
		if wire.TargetSent(name) || strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("a response holds %q", name)
		}
	}
	cluster.Must(roomdv1.NewOperatorServiceClient(conn).ListHosts(admin, &roomdv1.ListHostsRequest{}))(t)
	if !wire.TargetSent(host.GetName()) {
		t.Error("the tap misses the name that the operator API returns")
	}
}
