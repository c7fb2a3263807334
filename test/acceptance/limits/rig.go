package limits

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// shared has a router with the default limits, and one on which an actor has few rooms.
var shared *cluster.Cluster

const (
	roomType = "probe"
	fewRooms = 3
)

func (suite) SetUp(t *testing.T) {
	shared = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	cluster.Must(shared.AddRouter(t.Context(), cluster.Spec{Flags: []string{fmt.Sprint("--rooms-per-actor=", fewRooms)}}))(t)
	cluster.Check(t, shared.Apply(t.Context(), probe.Type(roomType), probe.Type("still", probe.TickRate(0))))
}

func router() *cluster.Process { return shared.Routers[0] }

func newRoom(t *testing.T) string {
	t.Helper()
	return cluster.Must(shared.Rooms.CreateRoom(probe.Context(t), &roomdv1.CreateRoomRequest{Type: roomType}))(t).GetRoom().GetId()
}

// as is the context of an actor's calls.
func as(t *testing.T, actor string) context.Context {
	t.Helper()
	return auth.WithToken(probe.Context(t), cluster.Must(shared.PlayerToken(actor))(t))
}

func refused(t *testing.T, err error, code apierr.Code, words string) {
	t.Helper()
	if !apierr.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %.300v, want %s with %q", err, code, words)
	}
}

// stream is a play stream over either transport.
type stream interface {
	Send(*roomdv1.PlayRequest) error
	Recv() (*roomdv1.PlayResponse, error)
}

// transports open a stream that lasts until ctx ends.
var transports = map[string]func(ctx context.Context, t *testing.T, token string) stream{
	"grpc": func(ctx context.Context, t *testing.T, token string) stream {
		return cluster.Must(roomdv1.NewPlayServiceClient(cluster.ConnectNarrow(t, router().GRPC)).Play(auth.WithToken(ctx, token)))(t)
	},
	"websocket": func(ctx context.Context, t *testing.T, token string) stream {
		conn, _, err := websocket.Dial(ctx, "ws://"+router().HTTP+"/v1/play", &websocket.DialOptions{Subprotocols: []string{"roomd.v1.proto"}})
		cluster.Check(t, err)
		conn.SetReadLimit(limits.Response)
		context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
		return socket{ctx, conn, token}
	},
}

type socket struct {
	ctx   context.Context
	conn  *websocket.Conn
	token string
}

func (s socket) Send(req *roomdv1.PlayRequest) error {
	if hello := req.GetHello(); hello != nil {
		hello.Token = s.token
	}
	data, err := proto.Marshal(req)
	if err != nil {
		return err
	}
	return s.conn.Write(s.ctx, websocket.MessageBinary, data)
}

func (s socket) Recv() (*roomdv1.PlayResponse, error) {
	resp := new(roomdv1.PlayResponse)
	_, data, err := s.conn.Read(s.ctx)
	if err == nil {
		err = proto.Unmarshal(data, resp)
	}
	if resp.GetError() != nil {
		return nil, &apierr.Error{Detail: resp.GetError()}
	}
	return resp, err
}

// enter starts a new session on a stream.
func enter(s stream, room string) error {
	// If the stream is refused, Recv returns the cause.
	_ = s.Send(probe.Hello(room))
	for {
		if resp, err := s.Recv(); err != nil || resp.GetEntered() != nil {
			return err
		}
	}
}

// end reads to the end of a stream, and returns its error.
func end(s stream) error {
	for {
		if _, err := s.Recv(); err != nil {
			return err
		}
	}
}

func input(body []byte) *roomdv1.PlayRequest {
	return &roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Input{Input: &roomdv1.Input{Name: probe.InputName, Body: body}}}
}

func command(seq uint64, name string, body []byte) *roomdv1.PlayRequest {
	return &roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Command{Command: &roomdv1.Command{Seq: seq, Name: name, Body: body}}}
}
