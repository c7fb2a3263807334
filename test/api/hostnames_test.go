package api_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// tap keeps every byte that a connection receives.
type tap struct {
	mu   sync.Mutex
	seen []byte
}

type tappedConn struct {
	net.Conn
	*tap
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, p[:n]...)
	return n, err
}

func (w *tap) holds(text string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return bytes.Contains(w.seen, []byte(text))
}

func (w *tap) dial(t *testing.T, addr string) *grpc.ClientConn {
	t.Helper()
	conn := cluster.Must(grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			return tappedConn{conn, w}, err
		})))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestNoRoomOrPlayResponseNamesAHost(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	host := cluster.Must(c.Operator.ListHosts(ctx, &roomdv1.ListHostsRequest{}))(t).GetHosts()[0]
	var wire tap
	conn := wire.dial(t, c.Addrs()[0])
	rooms := roomdv1.NewRoomServiceClient(conn)
	admin, ann := auth.WithToken(ctx, c.AdminToken), auth.WithToken(ctx, cluster.Must(c.PlayerToken("ann"))(t))

	var checks []func(roomdv1.Phase)
	for _, policy := range [][]probe.Option{nil, {probe.WaitOnLoss(time.Hour)}, {probe.CloseOnLoss}} {
		id := cluster.Must(rooms.CreateRoom(admin, &roomdv1.CreateRoomRequest{Type: declare(t, c, policy...)}))(t).GetRoom().GetId()
		cluster.Must(rooms.WatchRoom(admin, &roomdv1.WatchRoomRequest{Id: id}))(t)
		cluster.Check(t, greet(ann, conn, hello(id))) // the stream stays open, and the tap gets its frames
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
	// A status travels compressed, where the tap cannot read it.
	wire.mu.Lock()
	wire.seen = fmt.Append(wire.seen, err)
	wire.mu.Unlock()
	cluster.Must(c.AddHost(ctx, cluster.Spec{Name: host.GetName(), Binary: probe.Host(t).Binary}))(t)
	replaced(roomdv1.Phase_PHASE_RUNNING)
	waiting(roomdv1.Phase_PHASE_RUNNING)

	for _, name := range []string{host.GetName(), host.GetIncarnation(), c.Hosts[0].GRPC, c.Hosts[1].GRPC} {
		if wire.holds(name) {
			t.Errorf("a response holds %q", name)
		}
	}
	cluster.Must(roomdv1.NewOperatorServiceClient(conn).ListHosts(admin, &roomdv1.ListHostsRequest{}))(t)
	if !wire.holds(host.GetName()) {
		t.Error("the tap misses the name that the operator API returns")
	}
}
