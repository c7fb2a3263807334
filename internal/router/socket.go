package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/plainjson"
	"github.com/roomd-dev/roomd/internal/sweep"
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

var errGone = apierr.New(apierr.Unavailable, "the connection is closed")

// socket is the play stream over WebSocket. Its calls take no deadline, since
// the library pays for one on every frame: closing the connection ends them.
type socket struct {
	conn *websocket.Conn
	view *entity.View // the client's, to name the fields in updates; nil unless it speaks JSON

	shortcut *shortcut // nil unless it speaks binary, and the connection allows one

	opened time.Time
	heard  atomic.Int64 // when the client last showed life, as a time.Duration since opened

	writing sync.Mutex
	ended   bool // the last frame is written
}

func (r *Router) playSocket(w http.ResponseWriter, req *http.Request) {
	under := &hijacker{ResponseWriter: w}
	conn, err := websocket.Accept(under, req, &websocket.AcceptOptions{
		Subprotocols:       []string{protoSocket, jsonSocket},
		InsecureSkipVerify: true, // API has checked the origin
	})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1) // past its own limit, the library closes with no word of why
	s := &socket{conn: conn, opened: time.Now()}
	if conn.Subprotocol() != protoSocket {
		s.view = new(entity.View)
	} else if swept, ok := under.Conn.(sweep.Conn); ok {
		s.shortcut = &shortcut{swept, &under.follower}
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	go s.probe(ctx)

	err = r.metrics.playing("websocket", func() error { return r.greetAndPlay(ctx, s) })
	giveUp := time.AfterFunc(closeTimeout, func() { _ = conn.CloseNow() })
	defer giveUp.Stop()
	if err != nil {
		_ = s.write(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Error{Error: apierr.From(err).Detail}})
	}
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func (r *Router) greetAndPlay(ctx context.Context, s *socket) error {
	first, err := s.receiveFirst(r.stopping.Done())
	if err != nil {
		return err
	}
	if first.GetHello() == nil {
		return checkHello(nil)
	}
	if ctx, err = r.Admit(ctx, first.GetHello().GetToken(), roomdv1.PlayService_Play_FullMethodName); err != nil {
		return err
	}
	l := line{send: s.send, receive: func() (req *roomdv1.PlayRequest, err error) {
		if req, first = first, nil; req != nil {
			return req, nil
		}
		return s.receive(limits.Request)
	}}
	if s.shortcut != nil {
		l.skim, l.offer = s.skim, s.offer
	}
	return r.play(ctx, l)
}

func (s *socket) skim(take func(link.Input) bool) {
	var in link.Input
	decode := func(payload []byte) bool { return decodeInput(payload, &in) && take(in) }
	s.shortcut.Skim(func(data []byte) int {
		taken := s.shortcut.skim(data, decode)
		if taken > 0 {
			s.hear()
		}
		return taken
	})
}

func (s *socket) offer(o outgoing, scratch []byte) bool {
	if !s.writing.TryLock() {
		return false
	}
	defer s.writing.Unlock()
	return !s.ended && s.shortcut.offer(o, scratch)
}

// receiveFirst may leave a read behind, which ends with the connection.
func (s *socket) receiveFirst(stopping <-chan struct{}) (*roomdv1.PlayRequest, error) {
	var first *roomdv1.PlayRequest
	read := make(chan error, 1)
	go func() {
		var err error
		first, err = s.receive(helloBytes)
		read <- err
	}()
	select {
	case err := <-read:
		return first, err
	case <-time.After(helloTimeout):
		return nil, errNoHello
	case <-stopping:
		return nil, errStopping
	}
}

func (s *socket) hear() { s.heard.Store(int64(time.Since(s.opened))) }

func (s *socket) quiet() time.Duration { return time.Since(s.opened) - time.Duration(s.heard.Load()) }

// probe closes a connection that has gone silent. Browsers answer pings even for a page in the background.
// Any frame counts as an answer, since a pong may wait behind those of a client that is being slowed.
func (s *socket) probe(ctx context.Context) {
	for {
		select {
		case <-time.After(probeAfter - s.quiet()):
		case <-ctx.Done():
			return
		}
		if s.quiet() < probeAfter {
			continue
		}
		pingCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		err := s.conn.Ping(pingCtx)
		cancel()
		if err == nil {
			s.hear()
		} else if !errors.Is(err, context.DeadlineExceeded) || s.quiet() >= probeTimeout {
			_ = s.conn.CloseNow()
			return
		}
	}
}

func (s *socket) receive(limit int) (*roomdv1.PlayRequest, error) {
	_, frame, err := s.conn.Reader(context.Background())
	if err != nil {
		return nil, errGone
	}
	data, err := io.ReadAll(io.LimitReader(frame, int64(limit)+1))
	if err != nil {
		return nil, errGone
	}
	if len(data) > limit {
		return nil, apierr.New(apierr.Invalid, "a frame is too large: the limit is %d bytes", limit)
	}
	s.hear()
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
		return s.put(websocket.MessageBinary, frame, false)
	}
	resp := new(roomdv1.PlayResponse)
	err := proto.Unmarshal(frame, resp)
	if update := resp.GetUpdate(); err == nil && update != nil {
		err = s.view.Expand(update)
	}
	if err != nil {
		return apierr.New(apierr.Internal, "turn a frame into JSON: %v", err)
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
		return apierr.New(apierr.Internal, "encode a frame: %v", err)
	}
	return s.put(kind, data, resp.GetError() != nil)
}

// put writes nothing after the last frame, although play may still be sending.
func (s *socket) put(kind websocket.MessageType, data []byte, last bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.ended || s.conn.Write(context.Background(), kind, data) != nil {
		return errGone
	}
	s.ended = last
	return nil
}
