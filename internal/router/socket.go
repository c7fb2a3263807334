package router

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The subprotocols of /v1/play.
const (
	protoSocket = "roomd.v1.proto"
	jsonSocket  = "roomd.v1.json"
)

const (
	// helloBytes is the most that is read of a client that has shown no token yet.
	helloBytes = 128 << 10
	// closeTimeout is how long a client gets to take the error that ends its stream.
	closeTimeout = 5 * time.Second
)

// socket is the play stream over WebSocket. Its calls take no deadline, since
// the library pays for one on every frame: closing the connection ends them.
type socket struct {
	conn *websocket.Conn
	view *entity.View // the client's, to name the fields in updates; nil unless it speaks JSON
}

func (r *Router) playSocket(w http.ResponseWriter, req *http.Request) {
	conn, err := websocket.Accept(w, req, &websocket.AcceptOptions{
		Subprotocols:       []string{protoSocket, jsonSocket},
		InsecureSkipVerify: true, // API has checked the origin
	})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	s := &socket{conn: conn}
	if conn.Subprotocol() != protoSocket {
		s.view = new(entity.View)
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	go s.probe(ctx)

	err = r.greetAndPlay(ctx, s)
	giveUp := time.AfterFunc(closeTimeout, func() { _ = conn.CloseNow() })
	defer giveUp.Stop()
	if err != nil {
		_ = s.write(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Error{Error: apierr.From(err).Detail}})
	}
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func (r *Router) greetAndPlay(ctx context.Context, s *socket) error {
	s.conn.SetReadLimit(helloBytes)
	silent := time.AfterFunc(helloTimeout, func() { _ = s.conn.Close(websocket.StatusPolicyViolation, "no Hello came") })
	first, err := s.receive()
	if silent.Stop(); err != nil {
		return err
	}
	if first.GetHello() == nil {
		return checkHello(nil)
	}
	if ctx, err = r.admit(ctx, first.GetHello().GetToken(), roomdv1.PlayService_Play_FullMethodName); err != nil {
		return err
	}
	s.conn.SetReadLimit(limits.Request)
	return r.play(ctx, func() (req *roomdv1.PlayRequest, err error) {
		if req, first = first, nil; req != nil {
			return req, nil
		}
		return s.receive()
	}, s.send)
}

// probe closes a connection that has gone silent. Browsers answer pings even for a page in the background.
func (s *socket) probe(ctx context.Context) {
	for {
		select {
		case <-time.After(probeAfter):
		case <-ctx.Done():
			return
		}
		pingCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		err := s.conn.Ping(pingCtx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			_ = s.conn.CloseNow()
		}
	}
}

func (s *socket) receive() (*roomdv1.PlayRequest, error) {
	_, data, err := s.conn.Read(context.Background())
	if err != nil {
		return nil, unavailable(err)
	}
	req := new(roomdv1.PlayRequest)
	if s.view != nil {
		err = plainjson.Unmarshal(data, req)
	} else {
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, req)
	}
	if err != nil {
		return nil, apierr.New(apierr.Invalid, "a frame does not decode as %s: %v", cmp.Or(s.conn.Subprotocol(), jsonSocket), err)
	}
	return req, nil
}

// send passes on an encoded PlayResponse.
func (s *socket) send(frame []byte) error {
	if s.view == nil {
		return s.conn.Write(context.Background(), websocket.MessageBinary, frame)
	}
	resp := new(roomdv1.PlayResponse)
	err := proto.Unmarshal(frame, resp)
	if update := resp.GetUpdate(); err == nil && update != nil {
		err = s.view.Expand(update)
	}
	if err != nil {
		return err
	}
	return s.write(resp)
}

func (s *socket) write(resp *roomdv1.PlayResponse) error {
	kind, marshal := websocket.MessageText, plainjson.Marshal
	if s.view == nil {
		kind, marshal = websocket.MessageBinary, proto.Marshal
	}
	data, err := marshal(resp)
	if err != nil {
		return err
	}
	return s.conn.Write(context.Background(), kind, data)
}
