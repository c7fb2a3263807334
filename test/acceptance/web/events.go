package web

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// eventStream is an open GET /v1/events.
type eventStream struct {
	*http.Response
	t     *testing.T
	lines *bufio.Reader
}

func openEvents(t *testing.T, router *cluster.Process, token, query, lastID string) *eventStream {
	t.Helper()
	req := cluster.Must(http.NewRequestWithContext(probe.Context(t), http.MethodGet, "http://"+router.HTTP+"/v1/events?"+query, nil))(t)
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Last-Event-ID", lastID)
	resp, err := http.DefaultClient.Do(req)
	cluster.Check(t, err)
	t.Cleanup(func() { _ = resp.Body.Close() })
	return &eventStream{resp, t, bufio.NewReader(resp.Body)}
}

// block returns the fields up to the next empty line.
func (s *eventStream) block() map[string]string {
	s.t.Helper()
	fields := map[string]string{}
	for {
		line := strings.TrimSuffix(cluster.Must(s.lines.ReadString('\n'))(s.t), "\n")
		if line == "" {
			return fields
		}
		name, value, _ := strings.Cut(line, ": ")
		fields[name] = value
	}
}

// next passes over heartbeats.
func (s *eventStream) next() (fields map[string]string, data tree) {
	s.t.Helper()
	for fields["data"] == "" {
		fields = s.block()
	}
	return fields, parse(s.t, []byte(fields["data"]))
}

func (suite) TestServerSentEventsResumeOnAnotherRouter(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 2, Hosts: 1, Host: probe.Host(t)})
	token := cluster.Must(c.Token(auth.Claims{Scope: auth.Backend, Subject: "shop"}))(t)
	cluster.Check(t, c.Apply(t.Context(), probe.Type("paying"), probe.Type("other")))
	pay := func(room string) {
		call(t, c, "POST /v1/rooms/"+room+"/commands", `{"requestId":"`+rand.Text()+`","name":"Pay","body":{}}`)
	}
	room := call(t, c, "POST /v1/rooms", `{"type":"paying","requestId":"1"}`).text("room.id")
	other := call(t, c, "POST /v1/rooms", `{"type":"other","requestId":"2"}`).text("room.id")
	pay(room)
	_, first := openEvents(t, c.Routers[0], token, "roomId="+room, "").next()
	first.expect(t, "counter", "1")

	const query = "fromNow=true&type=paying"
	stream := openEvents(t, c.Routers[1], token, query, "")
	if h := stream.Header; h.Get("Content-Type") != "text/event-stream" || h.Get("X-Accel-Buffering") != "no" || !strings.Contains(h.Get("Cache-Control"), "no-transform") {
		t.Errorf("the headers are %v", h)
	}
	start := stream.block()
	if len(start) != 1 || start["id"] == "" {
		t.Fatalf("the stream begins with %v, want only an id", start)
	}
	pay(other)
	pay(room)
	fields, event := stream.next()
	event.expect(t, "id", `"`+room+`/2"`)
	event.expect(t, "emitted.body.N", "2")
	if len(fields) != 2 || fields["id"] == "" {
		t.Errorf("an event has %v, want an id and data", fields)
	}

	cluster.Check(t, c.Routers[1].Signal(syscall.SIGTERM))
	last, failure := stream.next()
	failure.refuses(t, "unavailable", "shutting down")
	if rest, err := io.ReadAll(stream.lines); last["event"] != "error" || len(rest) > 0 || err != nil {
		t.Errorf("the stream ends with %v, then %q and %v", last, rest, err)
	}

	call(t, c, "POST /v1/rooms/"+room+"/close", "")
	_, ending := openEvents(t, c.Routers[0], token, query+"&cursor="+start["id"], fields["id"]).next()
	ending.expect(t, "ending.reason", `"requested"`)
	_, again := openEvents(t, c.Routers[0], token, query+"&cursor="+start["id"], "").next()
	again.expect(t, "id", event.at("id"))
}

func (suite) TestServerSentEventsAreRefusedBeforeTheyBegin(t *testing.T) {
	t.Parallel()
	admin, player := shared.AdminToken, cluster.Must(shared.PlayerToken("ann"))(t)
	for _, c := range []struct {
		token, query string
		status       int
		code, words  string
	}{
		{"", "", 401, "bad_token", "required"},
		{player, "", 403, "forbidden", "backend"},
		{admin, "cursor=nonsense", 400, "invalid", "malformed"},
		{admin, "cursor=elsewhere.1", 400, "cursor_expired", "another cluster"},
		{admin, "room=x", 400, "invalid", "room"},
		{admin, "fromNow=maybe", 400, "invalid", "maybe"},
		{admin, "type=%zz", 400, "invalid", "escape"},
	} {
		got := request(t, shared, c.token, "GET /v1/events?"+c.query, "")
		if got.refuses(t, c.code, c.words); got.status != c.status {
			t.Errorf("%s: status %d, want %d", c.query, got.status, c.status)
		}
	}
}

// It is not parallel, since it takes every stream of the shared router.
func (suite) TestServerSentEventsAreBoundedInNumber(t *testing.T) {
	open := func() *eventStream { return openEvents(t, shared.Routers[0], shared.AdminToken, "fromNow=true", "") }
	var stream *eventStream
	for i := range limits.EventStreams {
		if stream = open(); stream.StatusCode != http.StatusOK {
			t.Fatalf("stream %d: %s", i, stream.Status)
		}
	}
	request(t, shared, shared.AdminToken, "GET /v1/events", "").refuses(t, "limit", fmt.Sprint(limits.EventStreams))
	cluster.Check(t, stream.Body.Close())
	cluster.Await(t, func() error {
		if again := open(); again.StatusCode != http.StatusOK {
			return fmt.Errorf("a closed stream still counts: %s", again.Status)
		}
		return nil
	})
}
