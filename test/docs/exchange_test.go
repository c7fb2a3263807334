package docs_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	userfiles "github.com/roomd-dev/roomd/internal/game/files"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// varying matches the values that differ from run to run. A time of 0 is left out.
var varying = regexp.MustCompile(`"timeMs":\d+,|("(?:tick|ticks|graceLeft|detail|roomId|token|expiresAt)":)(?:[\d.]+|"[^"]*")`)

func normalize(frame string) string { return varying.ReplaceAllString(strings.TrimSpace(frame), "$1") }

// unshown matches the normalized form of frames that come a varying number of times.
var unshown = regexp.MustCompile(`^\{"recovering":|^\{"update":\{"tick":,"patched":\[\{"handle":2,"fields":\{"ticks":\}\}\]\}\}$`)

// exchange plays the client's part of the protocol page's example.
type exchange struct {
	*testing.T
	ctx                    context.Context
	url, token             string
	shownRoom, room, after string
	socket                 *websocket.Conn
}

func TestARealClusterAnswersAsTheProtocolPageShows(t *testing.T) {
	parts := blocksOf(t, "docs/protocol.md", "json")
	if len(parts) != 3 {
		t.Fatalf("the example has %d parts, want a join, a failover and a reconnect", len(parts))
	}
	shown := new(roomdv1.PlayResponse)
	cluster.Check(t, plainjson.Unmarshal([]byte(strings.Split(parts[0].text, "\n")[1][2:]), shown))
	c, ctx := cluster.New(t, cluster.Options{Routers: 1, Hosts: 2}), probe.Context(t)
	declared := cluster.Must(userfiles.ParseTypes("counter.yaml", []byte(blocksOf(t, "docs/protocol.md", "yaml")[0].text)))(t)
	cluster.Check(t, c.Apply(ctx, declared...))
	e := &exchange{
		T: t, ctx: ctx, url: "ws://" + c.Routers[0].HTTP + "/v1/play",
		token: cluster.Must(c.PlayerToken("ann"))(t), shownRoom: shown.GetEntered().GetRoomId(),
	}

	e.connect()
	e.play(parts[0])

	cluster.Must(c.HostOf(ctx, e.room))(t).Kill()
	e.play(parts[1])

	_ = e.socket.CloseNow()
	cluster.Await(t, func() error {
		got, err := c.Rooms.GetRoom(ctx, &roomdv1.GetRoomRequest{Id: e.room})
		if err == nil && !slices.ContainsFunc(got.GetRoom().GetSeats(), (*roomdv1.Seat).GetInGrace) {
			return errors.New("the seat is not in grace")
		}
		return err
	})
	e.connect()
	e.play(parts[2])
}

func (e *exchange) connect() {
	socket, _, err := websocket.Dial(e.ctx, e.url, &websocket.DialOptions{Subprotocols: []string{"roomd.v1.json"}}) //nolint:bodyclose // Dial closes it
	cluster.Check(e, err)
	e.Cleanup(func() { _ = socket.CloseNow() })
	e.socket = socket
}

func (e *exchange) play(part block) {
	for line := range strings.Lines(part.text) {
		switch arrow, frame, _ := strings.Cut(line, " "); {
		case arrow == ">":
			frame = strings.NewReplacer("TOKEN", e.token, e.shownRoom, e.room).Replace(frame)
			cluster.Check(e, e.socket.Write(e.ctx, websocket.MessageText, []byte(frame)))
		case arrow != "<":
			e.Fatalf("%s: no direction: %s", part.where, line)
		case normalize(frame) != e.after: // a repeat, which need not come every time
			e.expect(part.where, normalize(frame))
		}
	}
}

func (e *exchange) expect(where, want string) {
	for {
		_, data, err := e.socket.Read(e.ctx)
		if err != nil {
			e.Fatalf("%s: wait for %s: %v", where, want, err)
		}
		var frame struct{ Entered struct{ RoomID string } }
		if cluster.Check(e, json.Unmarshal(data, &frame)); frame.Entered.RoomID != "" {
			e.room = frame.Entered.RoomID
		}
		if e.after = normalize(string(data)); e.after == want {
			return
		}
		if !unshown.MatchString(e.after) {
			e.Fatalf("%s: the router sent\n%s\nwhere the page shows\n%s", where, data, want)
		}
	}
}

func TestARealRouterMakesTheTokenThatThePageShows(t *testing.T) {
	example := blocksOf(t, "docs/backends.md", "json")[0]
	body, want, found := strings.Cut(strings.TrimPrefix(example.text, "> "), "\n< ")
	if !found {
		t.Fatalf("%s should be a body and its answer", example.where)
	}
	c := cluster.New(t, cluster.Options{Routers: 1})
	post := func(scope auth.Scope, body string) (int, string) {
		req := cluster.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.Routers[0].HTTP+"/v1/tokens", strings.NewReader(body)))(t)
		req.Header.Set("Authorization", "Bearer "+cluster.Must(c.Token(auth.Claims{Scope: scope, Subject: "reader"}))(t))
		resp, err := http.DefaultClient.Do(req)
		cluster.Check(t, err)
		defer resp.Body.Close()
		return resp.StatusCode, string(cluster.Must(io.ReadAll(resp.Body))(t))
	}
	if _, got := post(auth.Backend, body); normalize(got) != normalize(want) {
		t.Errorf("%s: the router answered %s", example.where, got)
	}
	for scope, want := range map[auth.Scope]int{auth.Backend: http.StatusForbidden, auth.Operator: http.StatusOK} {
		if status, answer := post(scope, `{"scope":"backend"}`); status != want {
			t.Errorf("renewing a backend's token as %s: got %d %s, want %d", scope, status, answer, want)
		}
	}
}
