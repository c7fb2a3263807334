package sidecar

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// maxText bounds a frame as the server sends it. As protobuf it must also fit limits.BindRequest.
	maxText = 2 * limits.BindRequest

	bearer         = "Bearer "
	secretProtocol = "roomd-secret."
)

var errSecret = apierr.New(apierr.BadToken, "the secret is missing or wrong: send the value of ROOMD_BINDING_SECRET")

// listener is the binding on loopback.
type listener struct {
	roomdv1.UnimplementedBindingServiceServer
	relay  *relay
	secret string

	grpcAddr, httpAddr net.Addr
	close              func()
}

func listen(r *relay, secret string) (*listener, error) {
	forGRPC, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	forHTTP, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, forGRPC.Close())
	}
	l := &listener{relay: r, secret: secret, grpcAddr: forGRPC.Addr(), httpAddr: forHTTP.Addr()}
	ctx, cancel := context.WithCancel(context.Background())
	grpcServer := grpc.NewServer(grpc.MaxRecvMsgSize(maxText), grpc.MaxConcurrentStreams(limits.Streams))
	roomdv1.RegisterBindingServiceServer(grpcServer, l)
	httpServer := &http.Server{
		Handler: l, ReadHeaderTimeout: silence, IdleTimeout: silence,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = grpcServer.Serve(forGRPC) })
	serving.Go(func() { _ = httpServer.Serve(forHTTP) })
	l.close = func() {
		cancel()
		grpcServer.Stop()
		_ = httpServer.Close()
		serving.Wait()
	}
	return l, nil
}

func (l *listener) environment() []string {
	return []string{
		"ROOMD_BINDING_GRPC=" + l.grpcAddr.String(),
		"ROOMD_BINDING_WS=ws://" + l.httpAddr.String() + "/",
		"ROOMD_BINDING_SECRET=" + l.secret,
	}
}

// hasSecret reports whether one of the values is the prefix and then the secret.
func (l *listener) hasSecret(values []string, prefix string) bool {
	return slices.ContainsFunc(values, func(value string) bool {
		return subtle.ConstantTimeCompare([]byte(strings.TrimSpace(value)), []byte(prefix+l.secret)) == 1
	})
}

func (l *listener) Bind(stream roomdv1.BindingService_BindServer) error {
	if !l.hasSecret(metadata.ValueFromIncomingContext(stream.Context(), "authorization"), bearer) {
		return errSecret
	}
	return l.relay.serve(stream.Context(), stream)
}

func (l *listener) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	protocols := strings.Split(strings.Join(req.Header.Values("Sec-WebSocket-Protocol"), ","), ",")
	if !l.hasSecret(req.Header.Values("Authorization"), bearer) && !l.hasSecret(protocols, secretProtocol) {
		http.Error(w, errSecret.Error(), http.StatusUnauthorized)
		return
	}
	// The secret is the guard. Some WebSocket libraries outside browsers send an Origin of their own.
	conn, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{secretProtocol + l.secret}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	err = l.relay.serve(req.Context(), jsonSocket{req.Context(), conn})
	if err == nil {
		_ = conn.Close(websocket.StatusNormalClosure, "")
	} else if refusal, ok := errors.AsType[*apierr.Error](err); ok {
		ctx, cancel := context.WithTimeout(req.Context(), silence)
		defer cancel()
		_ = jsonSocket{ctx, conn}.Send(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Refused{Refused: refusal.Detail}})
		_ = conn.Close(websocket.StatusPolicyViolation, "see the last frame")
	}
}

// jsonSocket carries one frame in each WebSocket message.
type jsonSocket struct {
	ctx  context.Context
	conn *websocket.Conn
}

func (s jsonSocket) Send(frame *roomdv1.BindResponse) error {
	text, err := plainjson.Marshal(frame)
	if err != nil {
		return apierr.New(apierr.Internal, "write a frame of room %q as JSON: %v", frame.GetRoomId(), err)
	}
	return s.conn.Write(s.ctx, websocket.MessageText, text)
}

func (s jsonSocket) Recv() (*roomdv1.BindRequest, error) {
	_, message, err := s.conn.Reader(s.ctx)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(message, maxText+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxText {
		rest, err := io.Copy(io.Discard, message)
		if err != nil {
			return nil, err
		}
		return nil, parseMalformed(text, limits.CheckSize("its text", len(text)+int(rest), maxText))
	}
	req := new(roomdv1.BindRequest)
	if err := plainjson.Unmarshal(text, req); err != nil {
		return nil, parseMalformed(text, err)
	}
	if req.GetFrame() == nil {
		return nil, parseMalformed(text, errors.New("it has no key that says what kind of frame it is"))
	}
	return req, nil
}
