package router

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/router/socket"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func FuzzASocketsFrameIsRefusedOrFitForAHost(f *testing.F) {
	for _, text := range []string{
		`{"hello":{"protocolVersion":1,"session":"0123456789abcdef","filter":{"type":"a","properties":{"b":"c"}},"payload":[1]}}`,
		`{"input":{"seq":1,"name":"move","body":{"x":1.5}}}`, `{"command":{"seq":"1","name":"add","body":{"n":1}}}`, `{"ping":{"nonce":1}}`,
	} {
		req := new(roomdv1.PlayRequest)
		if err := plainjson.Unmarshal([]byte(text), req); err != nil {
			f.Fatal(err)
		}
		data, _ := proto.Marshal(req)
		f.Add([]byte(text), true)
		f.Add(data, false)
	}
	jsonClient, jsonServer := socketPair(f, "roomd.v1.json")
	protoClient, protoServer := socketPair(f, "roomd.v1.proto")
	f.Fuzz(func(t *testing.T, frame []byte, isJSON bool) {
		client, server := protoClient, protoServer
		if isJSON {
			client, server = jsonClient, jsonServer
		}
		go func() { _ = client.Write(context.Background(), websocket.MessageBinary, frame) }()
		req, err := server.Receive(len(frame))
		if err != nil {
			if !apierr.Is(err, apierr.Invalid) {
				t.Fatal(err)
			}
			return
		}
		_, err = new(Router).forward(&player{sender: newSender(limits.ClientBacklog, func(error) {})}, req)
		if err != nil && checkHello(req.GetHello()) != nil {
			return
		}
		// A frame that does not encode would break a link that many players share.
		if _, err := proto.Marshal(req); err != nil {
			t.Fatal(err)
		}
		for _, body := range [][]byte{req.GetInput().GetBody(), req.GetCommand().GetBody(), req.GetHello().GetPayload()} {
			if _, err := value.ToJSON(body); err != nil || len(body) > limits.Body {
				t.Fatalf("it let through a body of %d bytes: %v", len(body), err)
			}
		}
	})
}

func socketPair(f *testing.F, subprotocol string) (*websocket.Conn, *socket.Conn) {
	accepted := make(chan *socket.Conn, 1)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		conn, _ := socket.Accept(w, req)
		accepted <- conn
	}))
	f.Cleanup(site.Close)
	client, _, err := websocket.Dial(f.Context(), site.URL, &websocket.DialOptions{Subprotocols: []string{subprotocol}}) //nolint:bodyclose // the library closes it
	if err != nil {
		f.Fatal(err)
	}
	server := <-accepted
	f.Cleanup(func() {
		_ = client.CloseNow()
		server.Close(nil)
	})
	return client, server
}

// recordedStream is a gRPC stream of given bytes.
type recordedStream struct {
	grpc.ServerTransportStream
	data *bytes.Buffer
}

func (w recordedStream) ReadMessageHeader(header []byte) error {
	_, err := io.ReadFull(w.data, header)
	return err
}

func (w recordedStream) Read(n int) (mem.BufferSlice, error) {
	if n > limits.Request {
		panic("asked to read more than the limit")
	} else if n > w.data.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	return mem.BufferSlice{mem.SliceBuffer(w.data.Next(n))}, nil
}

func FuzzReceiverReadsOneMessageWithinTheLimit(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 4, 0x2a, 2, 8, 1, 0})
	f.Add([]byte{0, 0, 0x10, 0, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		stream, req := recordedStream{data: bytes.NewBuffer(data)}, new(roomdv1.PlayRequest)
		if limitedReceiver(grpc.NewContextWithServerTransportStream(t.Context(), stream), roomdv1.PlayService_Play_FullMethodName, nil)(req) != nil {
			return
		}
		if size := int(binary.BigEndian.Uint32(data[1:])); data[0] != 0 || stream.data.Len() != len(data)-5-size || len(req.ProtoReflect().GetUnknown()) > 0 {
			t.Fatalf("it read %v, and left %d bytes", req, stream.data.Len())
		}
	})
}
