package lobbies

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// What one address may do at the shared routers.
const (
	wrongCodes  = 30
	newRooms    = 3
	connections = 110
)

var (
	shared  *cluster.Cluster
	routers [2]*grpc.ClientConn
)

func (suite) SetUp(t *testing.T) {
	flags := fmt.Sprintf("--guests --trusted-proxies=127.0.0.1 --wrong-codes-per-address=%d --rooms-per-address=%d --connections-per-address=%d",
		wrongCodes, newRooms, connections)
	shared = cluster.New(t, cluster.Options{Routers: 2, Hosts: 1, Host: probe.Host(t), Router: cluster.Spec{Flags: strings.Fields(flags)}})
	for i := range routers {
		routers[i] = cluster.Connect(t, shared.Routers[i].GRPC)
	}
}

// begin makes a test parallel, and bounds all of its calls.
func begin(t *testing.T) context.Context {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*cluster.Timeout)
	t.Cleanup(cancel)
	return ctx
}

func forGuests(t *roomdv1.RoomType) { t.Guests = true }

// visitor is a caller at one router. Its address is only text in X-Forwarded-For: all traffic is on loopback.
type visitor struct {
	t           *testing.T
	ctx         context.Context
	conn        *grpc.ClientConn
	token, addr string
	roomdv1.RoomServiceClient
}

func visit(ctx context.Context, t *testing.T, router int, addr, token string) visitor {
	ctx, conn := metadata.AppendToOutgoingContext(auth.WithToken(ctx, token), "x-forwarded-for", addr), routers[router%len(routers)]
	return visitor{t, ctx, conn, token, addr, roomdv1.NewRoomServiceClient(conn)}
}

func backend(ctx context.Context, t *testing.T, router int) visitor {
	return visit(ctx, t, router, "192.0.2.255", shared.AdminToken)
}

// player has a token that names these types, and lacks the create grant.
func player(ctx context.Context, t *testing.T, router int, addr string, types ...string) visitor {
	return visit(ctx, t, router, addr, cluster.Must(shared.Token(auth.Claims{Scope: auth.Player, Subject: rand.Text(), Types: types}))(t))
}

func guest(ctx context.Context, t *testing.T, addr string) visitor {
	return visit(ctx, t, 0, addr, cluster.Must(shared.Key.NewGuest(time.Now()))(t).Token)
}

func (v visitor) actor() string { return cluster.Must(shared.Key.Verify(v.token))(v.t).Subject }

func (v visitor) create(req *roomdv1.CreateRoomRequest) *roomdv1.Room {
	v.t.Helper()
	return cluster.Must(v.CreateRoom(v.ctx, req))(v.t).GetRoom()
}

func (v visitor) get(id string) *roomdv1.Room {
	v.t.Helper()
	return cluster.Must(v.GetRoom(v.ctx, &roomdv1.GetRoomRequest{Id: id}))(v.t).GetRoom()
}

func (v visitor) close(id string) {
	v.t.Helper()
	cluster.Must(v.CloseRoom(v.ctx, &roomdv1.CloseRoomRequest{Id: id}))(v.t)
}

// join stays connected until the test ends.
func (v visitor) join(hello *roomdv1.Hello) (*roomdv1.Entered, error) {
	if hello.ProtocolVersion = limits.ProtocolVersion; hello.GetSession() == "" {
		hello.Session = rand.Text()
	}
	stream, err := roomdv1.NewPlayServiceClient(v.conn).Play(v.ctx)
	if err != nil {
		return nil, err
	}
	_ = stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: hello}}) // Recv has the cause
	for {
		if frame, err := stream.Recv(); err != nil || frame.GetEntered() != nil {
			return frame.GetEntered(), err
		}
	}
}

func (v visitor) enter(hello *roomdv1.Hello) *roomdv1.Entered {
	v.t.Helper()
	return cluster.Must(v.join(hello))(v.t)
}

// refused returns the refusal's text.
func (v visitor) refused(hello *roomdv1.Hello, code apierr.Code, words string) string {
	v.t.Helper()
	_, err := v.join(hello)
	return refusal(v.t, err, code, words)
}

func refusal(t *testing.T, err error, code apierr.Code, words string) string {
	t.Helper()
	if !apierr.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
	return err.Error()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func byCode(code string) *roomdv1.Hello {
	return &roomdv1.Hello{Target: &roomdv1.Hello_Code{Code: code}}
}

func byKey(key string) *roomdv1.Hello { return &roomdv1.Hello{Target: &roomdv1.Hello_Key{Key: key}} }

func byFilter(filter *roomdv1.RoomFilter) *roomdv1.Hello {
	return &roomdv1.Hello{Target: &roomdv1.Hello_Filter{Filter: filter}}
}
