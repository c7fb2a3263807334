// Command server is a dedicated server for the sidecar's tests. It counts
// commands, prints the frames that it receives, and misbehaves when a command tells it to.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var (
	transport = flag.String("transport", "json", "json or grpc")
	stubborn  = flag.Bool("stubborn", false, "ignore SIGTERM and requests to release")
)

type stream interface {
	Send(*roomdv1.BindRequest) error
	Recv() (*roomdv1.BindResponse, error)
}

type server struct {
	rooms map[string]*room

	sending sync.Mutex
	stream  stream
	hangUp  func()
}

type room struct {
	grant   uint32
	tick    uint64
	total   int
	applied map[string]uint64
}

func main() {
	flag.Parse()
	if *stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	for _, variable := range os.Environ() {
		fmt.Println("env", variable)
	}
	fmt.Println("pid", os.Getpid())
	s := &server{rooms: map[string]*room{}}
	s.connect()
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			s.send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
		}
	}()
	for {
		frame, err := s.stream.Recv()
		if err != nil {
			fmt.Println("disconnected:", err)
			s.hangUp()
			s.connect()
			continue
		}
		if frame.GetHeartbeat() == nil {
			fmt.Printf("heard %s\n", must(plainjson.Marshal(frame)))
			s.handle(frame)
		}
	}
}

func (s *server) connect() {
	s.sending.Lock()
	defer s.sending.Unlock()
	ctx, bearer := context.Background(), "Bearer "+os.Getenv("ROOMD_BINDING_SECRET")
	if *transport == "grpc" {
		conn := must(grpc.NewClient(os.Getenv("ROOMD_BINDING_GRPC"), grpc.WithTransportCredentials(insecure.NewCredentials())))
		s.stream = must(roomdv1.NewBindingServiceClient(conn).Bind(metadata.AppendToOutgoingContext(ctx, "authorization", bearer)))
		s.hangUp = func() { _ = conn.Close() }
	} else {
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {bearer}}}
		conn, _, err := websocket.Dial(ctx, os.Getenv("ROOMD_BINDING_WS"), options) //nolint:bodyclose // Dial closes it
		s.stream, s.hangUp = socket{must(conn, err)}, func() { _ = conn.CloseNow() }
	}
	attach := &roomdv1.Attach{ProtocolVersion: 1, MaxRooms: 10, Games: []*roomdv1.Game{
		{Name: "count", Schema: &roomdv1.Schema{Version: 1}, OldestVersion: 1, NewestVersion: 1},
	}}
	for id, r := range s.rooms {
		attach.Held = append(attach.Held, &roomdv1.HeldRoom{RoomId: id, Grant: r.grant})
	}
	_ = s.stream.Send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Attach{Attach: attach}})
}

// send leaves it to Recv to find a broken connection.
func (s *server) send(req *roomdv1.BindRequest) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.stream.Send(req)
}

func (s *server) handle(frame *roomdv1.BindResponse) {
	req := &roomdv1.BindRequest{RoomId: frame.GetRoomId(), Grant: frame.GetGrant()}
	r, offer := s.rooms[req.RoomId], frame.GetOffer()
	if offer != nil && (r == nil || r.grant != req.Grant) {
		total, _ := strconv.Atoi(string(offer.GetStart().GetState().GetBlob()))
		r = &room{grant: req.Grant, tick: offer.GetStart().GetTick(), total: total, applied: map[string]uint64{}}
		s.rooms[req.RoomId] = r
	}
	switch {
	case r == nil || r.grant != req.Grant:
	case offer != nil:
		req.Frame = &roomdv1.BindRequest_Accept{Accept: r.accept(offer)}
	case frame.GetTurn() != nil:
		req.Frame = &roomdv1.BindRequest_Changes{Changes: s.turn(req.RoomId, r, frame.GetTurn())}
	case frame.GetReleaseDue() != nil && !*stubborn:
		req.Frame = &roomdv1.BindRequest_Release{Release: &roomdv1.Changes{}}
		delete(s.rooms, req.RoomId)
	case frame.GetRevoked() != nil:
		delete(s.rooms, req.RoomId)
	}
	if req.Frame != nil {
		s.send(req)
	}
}

func (r *room) blob() []byte { return []byte(strconv.Itoa(r.total)) }

func (r *room) accept(offer *roomdv1.Offer) *roomdv1.Accept {
	accept := &roomdv1.Accept{Offer: offer.GetId(), Changes: &roomdv1.Changes{
		Tick: r.tick, State: &roomdv1.State{Schema: &roomdv1.Schema{Version: 1}, Blob: r.blob()},
	}}
	for session, seq := range r.applied {
		accept.Applied = append(accept.Applied, &roomdv1.Applied{Session: session, Seq: seq})
	}
	return accept
}

func (s *server) turn(id string, r *room, turn *roomdv1.Turn) *roomdv1.Changes {
	r.tick = turn.GetTick()
	changes := &roomdv1.Changes{Tick: r.tick}
	for _, event := range turn.GetEvents() {
		changes.Handled = event.GetId()
		if command := event.GetCommand(); command != nil {
			r.applied[command.GetSession()] = command.GetSeq()
			r.total++
			s.misbehave(command.GetName(), id, r)
		}
	}
	changes.Blob = r.blob()
	return changes
}

var misbehaved bool

// misbehave acts only once, since a command comes again when its effect is lost.
func (s *server) misbehave(how, id string, r *room) {
	if how == "add" || misbehaved {
		return
	}
	misbehaved = true
	switch how {
	case "exit":
		os.Exit(7)
	case "hang_up":
		s.hangUp()
	case "forget":
		clear(s.rooms)
		s.hangUp()
	case "garble":
		r.total += 100
		_ = s.stream.(socket).write(fmt.Appendf(nil, `{"roomId":%q,"grant":%d,"changes":{"tick":"soon"}}`, id, r.grant))
	case "omit_grant":
		r.total += 100
		s.send(&roomdv1.BindRequest{RoomId: id, Frame: &roomdv1.BindRequest_Changes{Changes: &roomdv1.Changes{}}})
	case "oversize":
		r.total += 100
		s.send(&roomdv1.BindRequest{RoomId: id, Grant: r.grant, Frame: &roomdv1.BindRequest_Changes{Changes: &roomdv1.Changes{Blob: make([]byte, 9<<20)}}})
	}
}

type socket struct{ conn *websocket.Conn }

func (s socket) write(text []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageText, text)
}

func (s socket) Send(req *roomdv1.BindRequest) error { return s.write(must(plainjson.Marshal(req))) }

func (s socket) Recv() (*roomdv1.BindResponse, error) {
	_, text, err := s.conn.Read(context.Background())
	if err != nil {
		return nil, err
	}
	frame := new(roomdv1.BindResponse)
	return frame, plainjson.Unmarshal(text, frame)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
