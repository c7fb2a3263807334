package client_test

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// scripted is a router that does what a test says, faults included.
type scripted struct {
	roomdv1.UnimplementedPlayServiceServer
	roomdv1.UnimplementedRoomServiceServer
	roomdv1.UnimplementedBindingServiceServer
	bind   func(roomdv1.BindingService_BindServer) error
	play   func(peer) error
	create func(context.Context, *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error)
	list   func(*roomdv1.ListRoomsRequest) *roomdv1.ListRoomsResponse
	watch  func(roomdv1.RoomService_WatchRoomServer) error
}

func (s *scripted) start() (addr string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := grpc.NewServer()
	roomdv1.RegisterPlayServiceServer(server, s)
	roomdv1.RegisterRoomServiceServer(server, s)
	roomdv1.RegisterBindingServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), server.Stop
}

func (s *scripted) Play(stream roomdv1.PlayService_PlayServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	return s.play(peer{stream, first.GetHello()})
}

func (s *scripted) Bind(stream roomdv1.BindingService_BindServer) error { return s.bind(stream) }

func (s *scripted) CreateRoom(ctx context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
	return s.create(ctx, req)
}

func (s *scripted) ListRooms(_ context.Context, req *roomdv1.ListRoomsRequest) (*roomdv1.ListRoomsResponse, error) {
	return s.list(req), nil
}

func (s *scripted) WatchRoom(_ *roomdv1.WatchRoomRequest, stream roomdv1.RoomService_WatchRoomServer) error {
	return s.watch(stream)
}

// peer is the router's end of one connection.
type peer struct {
	roomdv1.PlayService_PlayServer
	hello *roomdv1.Hello
}

func (p peer) send(format string, args ...any) {
	var resp roomdv1.PlayResponse
	if err := prototext.Unmarshal(fmt.Appendf(nil, format, args...), &resp); err != nil {
		panic(err)
	}
	_ = p.Send(&resp) // the next Recv fails too
}

func (p peer) enter(nextCommand int) {
	p.send(`entered{room_id:"r1" actor:"ada" epoch:3 cause:ENTRY_CAUSE_RECONNECT next_command:%d}`, nextCommand)
	p.send(`update{full:true shown{handle:1 id:"total" kind:"total" fields{name:"value" value:"\x00"}}}`)
}

// receive answers pings, and returns the next other frame, or nil at the end.
func (p peer) receive() *roomdv1.PlayRequest {
	for {
		req, _ := p.Recv()
		if req.GetPing() == nil {
			return req
		}
		p.send(`pong{nonce:%d}`, req.GetPing().GetNonce())
	}
}

// tally adds 2 for each command.
func tally(p peer) error {
	p.enter(1)
	for req := p.receive(); req != nil; req = p.receive() {
		if req.GetLeave() != nil {
			p.send(`ended{reason:LEAVE_REASON_LEFT}`)
			return nil
		}
		if seq := req.GetCommand().GetSeq(); seq > 0 {
			p.send(`update{changed:"\x01\x01\x%02x"}`, 2*seq)
			p.send(`result{seq:%d answer:"\x%02x"}`, seq, 2*seq)
			p.send(`durable{seq:%d}`, seq)
		}
	}
	return nil
}
