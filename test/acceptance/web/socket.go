package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	jsonFrames   = "roomd.v1.json"
	binaryFrames = "roomd.v1.proto"
)

// socket takes and gives frames as JSON, whichever kind goes over the wire.
type socket struct {
	*websocket.Conn
	t    *testing.T
	ctx  context.Context
	kind websocket.MessageType
}

func tryDial(t *testing.T, c *cluster.Cluster, query, protocol, origin string) (*socket, error) {
	s := &socket{t: t, ctx: probe.Context(t), kind: websocket.MessageText}
	options := &websocket.DialOptions{HTTPHeader: http.Header{}}
	if origin != "" {
		options.HTTPHeader.Set("Origin", origin)
	}
	if protocol != "" {
		options.Subprotocols = []string{protocol}
	}
	if protocol == binaryFrames {
		s.kind = websocket.MessageBinary
	}
	var err error
	s.Conn, _, err = websocket.Dial(s.ctx, "ws://"+c.Routers[0].HTTP+"/v1/play"+query, options) //nolint:bodyclose // Dial closes it
	if err == nil {
		t.Cleanup(func() { _ = s.CloseNow() })
	}
	return s, err
}

func dial(t *testing.T, c *cluster.Cluster, protocol string) *socket {
	t.Helper()
	return cluster.Must(tryDial(t, c, "", protocol, ""))(t)
}

func hello(token, room string) string {
	return fmt.Sprintf(`{"hello":{"protocolVersion":1,"session":%q,"token":%q,"roomId":%q}}`, rand.Text(), token, room)
}

func join(t *testing.T, c *cluster.Cluster, protocol, room, actor string) *socket {
	t.Helper()
	s := dial(t, c, protocol)
	s.send(hello(cluster.Must(c.PlayerToken(actor))(t), room))
	s.await("entered").expect(t, "entered.actor", `"`+actor+`"`)
	return s
}

func (s *socket) send(frame string) {
	s.t.Helper()
	data := []byte(frame)
	if s.kind == websocket.MessageBinary {
		req := new(roomdv1.PlayRequest)
		cluster.Check(s.t, plainjson.Unmarshal(data, req))
		data = cluster.Must(proto.Marshal(req))(s.t)
	}
	cluster.Check(s.t, s.Write(s.ctx, s.kind, data))
}

// await returns the next frame that has something at the path.
func (s *socket) await(path string) tree {
	s.t.Helper()
	for {
		kind, data, err := s.Read(s.ctx)
		if err != nil || kind != s.kind {
			s.t.Fatalf("wait for %s: got %v, %v", path, kind, err)
		}
		if kind == websocket.MessageBinary {
			resp := new(roomdv1.PlayResponse)
			cluster.Check(s.t, proto.Unmarshal(data, resp))
			if update := resp.GetUpdate(); update != nil {
				update.Changed = nil // it has no JSON form
			}
			data = cluster.Must(plainjson.Marshal(resp))(s.t)
		}
		if frame := parse(s.t, data); frame.has(path) {
			return frame
		} else if frame.has("error") {
			s.t.Fatalf("wait for %s: got %s", path, data)
		}
	}
}

func (s *socket) closes() {
	s.t.Helper()
	if _, data, err := s.Read(s.ctx); websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		s.t.Errorf("got %q, %v, want a normal close", data, err)
	}
}

func (s *socket) endsWith(code, words string) tree {
	s.t.Helper()
	last := s.await("error")
	last.refuses(s.t, code, words)
	s.closes()
	return last
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	t.Parallel()
	for _, protocol := range []string{jsonFrames, binaryFrames} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

func (suite) TestASocketPlaysThroughAFailover(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 2})
		room := createRoom(t, c)
		s := join(t, c, protocol, room, "ann")
		s.await("update").expect(t, "update.full", "true")
		s.send(`{"ping":{"nonce":"18446744073709551615"}}`)
		s.await("pong").expect(t, "pong.nonce", `"18446744073709551615"`)
		s.send(`{"input":{"seq":7,"name":"idle"}}`)
		s.await("update.lastInput").expect(t, "update.lastInput", "7")
		s.send(`{"command":{"seq":1,"name":"add","body":{"n":5}}}`)
		s.await("result").expect(t, "result.answer", `{"value":5}`)
		s.await("durable").expect(t, "durable.seq", "1")

		cluster.Must(c.HostOf(s.ctx, room))(t).Kill()
		entered := s.await("entered")
		entered.expect(t, "entered.cause", `"failover"`)
		entered.expect(t, "entered.nextCommand", "2")
		s.await("update").expect(t, "update.shown.0.fields", `{"value":5}`)
		s.send(`{"leave":{}}`)
		s.await("ended").expect(t, "ended.reason", `"left"`)
		s.closes()
	})
}

func (suite) TestJSONIsTheDefaultAndNamesChangedFields(t *testing.T) {
	t.Parallel()
	update := join(t, shared, "", createRoom(t, shared), "ann").await("update.patched")
	update.expect(t, "update.patched.0.fields", `{"ticks":`+update.at("update.tick")+`}`)
	update.expect(t, "update.changed", "null")
}

func (suite) TestAWrongHelloIsRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		room, token := createRoom(t, shared), cluster.Must(shared.PlayerToken("ann"))(t)
		for _, c := range []struct{ query, frame, code, words string }{
			{"?token=" + token + "&access_token=" + token, hello("", room), "bad_token", "token"},
			{"", hello(shared.AdminToken, room), "forbidden", "scope player"},
			{"", hello(token, "nope"), "not_found", "nope"},
			{"", strings.Replace(hello(token, room), `"protocolVersion":1`, `"protocolVersion":2`, 1), "protocol_version", "version 2"},
			{"", `{"ping":{}}`, "invalid", "must be a Hello"},
			{"", hello(strings.Repeat("x", 200<<10), room), "invalid", "131072 bytes"},
		} {
			s := cluster.Must(tryDial(t, shared, c.query, protocol, ""))(t)
			s.send(c.frame)
			s.endsWith(c.code, c.words)
		}
	})
}

func (suite) TestABadFrameEndsOnlyItsOwnConnection(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		room := createRoom(t, shared)
		bystander := join(t, shared, protocol, room, "bystander")
		for i, c := range []struct{ frame, words string }{
			{"\xff\xff\xff", "does not decode as " + protocol},
			{strings.Repeat("[", 100_000), "does not decode as " + protocol},
			{strings.Repeat(" ", limits.Request+1), "1048576 bytes"},
		} {
			actor := fmt.Sprint("player-", i)
			s := join(t, shared, protocol, room, actor)
			cluster.Check(t, s.Write(s.ctx, s.kind, []byte(c.frame)))
			s.endsWith("invalid", c.words)
			bystander.await("graceStarted").expect(t, "graceStarted.actor", `"`+actor+`"`)
		}
		bystander.send(`{"input":{"seq":1,"name":"big","body":"` + strings.Repeat("x", limits.InputBody) + `"}}`)
		bystander.endsWith("invalid", "an input's body")
	})
}

func (suite) TestASocketThatSendsNoHelloIsClosed(t *testing.T) {
	t.Parallel()
	dial(t, shared, jsonFrames).endsWith("invalid", "no Hello came")
}

// A socket answers pings only while it is read, so one that is left alone is silent.
func (suite) TestASilentPlayerIsDroppedAndAQuietOneIsNot(t *testing.T) {
	t.Parallel()
	room := createRoom(t, shared)
	quiet := join(t, shared, jsonFrames, room, "quiet")
	silent := dial(t, shared, jsonFrames)
	silent.send(hello(cluster.Must(shared.PlayerToken("silent"))(t), room))
	quiet.await("graceStarted").expect(t, "graceStarted.actor", `"silent"`)
	quiet.send(`{"ping":{"nonce":1}}`)
	quiet.await("pong")
}

func (suite) TestAStoppingRouterSendsItsSocketsElsewhere(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	room := createRoom(t, c)
	sockets := []*socket{join(t, c, jsonFrames, room, "ann"), join(t, c, binaryFrames, room, "bob"), dial(t, c, jsonFrames)}
	cluster.Check(t, c.Routers[0].Signal(syscall.SIGTERM))
	for _, s := range sockets {
		s.endsWith("unavailable", "shutting down").expect(t, "error.retryable", "true")
	}
	cluster.Check(t, c.Routers[0].Wait())
}
