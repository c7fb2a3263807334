//go:build unix

package sidecar

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// This grace window outlasts cluster.Timeout, so that running it out cannot be what loses a room.
const closes = `"onDrain":"transfer","onLoss":"close","authorityGrace":120`

func (suite) TestTheServerGetsTheSecretAndNotTheToken(t *testing.T) {
	w := newWorld(t, 1)
	p := w.server("one", time.Hour)
	p.await(`env STUDIO=ours`)
	given := regexp.MustCompile(`env (ROOMD_|COPY)\w*`).FindAllString(p.printed(), -1)
	if want := []string{"env ROOMD_BINDING_GRPC", "env ROOMD_BINDING_WS", "env ROOMD_BINDING_SECRET"}; !slices.Equal(given, want) {
		t.Errorf("the server has %q", given)
	}
	if strings.Contains(p.printed(), w.token) {
		t.Error("the token was printed")
	}

	url, secret := p.await(`ROOMD_BINDING_WS=(.*)\n`), p.await(`ROOMD_BINDING_SECRET=(.*)\n`)
	for _, try := range []struct {
		query, header, protocol string
		want                    int
	}{
		{want: http.StatusUnauthorized},
		{header: "Bearer wrong", protocol: "roomd-secret.wrong", want: http.StatusUnauthorized},
		{query: "?secret=" + secret, want: http.StatusUnauthorized},
		{header: "Bearer " + secret, want: http.StatusSwitchingProtocols},
		{protocol: "roomd-secret." + secret, want: http.StatusSwitchingProtocols},
	} {
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {try.header}}, Subprotocols: []string{"other", try.protocol}}
		conn, resp, err := websocket.Dial(t.Context(), url+try.query, options) //nolint:bodyclose // Dial closes it
		if resp == nil || resp.StatusCode != try.want {
			t.Errorf("%+v: got %v", try, err)
		}
		if err == nil {
			_ = conn.CloseNow()
		}
	}
	conn := cluster.Connect(t, p.await(`ROOMD_BINDING_GRPC=(.*)\n`))
	stream := cluster.Must(roomdv1.NewBindingServiceClient(conn).Bind(auth.WithToken(t.Context(), "wrong")))(t)
	if _, err := stream.Recv(); !apierr.Is(err, apierr.BadToken) {
		t.Errorf("a wrong secret over gRPC: got %v", err)
	}
}

func (suite) TestAServerThatExitsIsLostAtOnce(t *testing.T) {
	overBoth(t, func(t *testing.T, transport string) {
		w := newWorld(t, 1)
		p, m := w.server("one", time.Hour, transport), w.play(closes)
		m.count("add", 1)
		m.send("exit")
		p.expectExit(7)
		m.expectLost()
	})
}

func (suite) TestSIGTERMMovesTheRoomsAndThenStopsTheServer(t *testing.T) {
	overBoth(t, func(t *testing.T, transport string) {
		w := newWorld(t, 1)
		p, m := w.server("one", time.Hour, transport), w.play(closes)
		m.count("add", 1)
		p.signal(syscall.SIGTERM)
		p.await(`"draining":{"reason":"shutdown"`)
		p.await(`"notice":{"action":"transfer"`)
		m.count("add", 2) // It plays on while there is nowhere to go.
		w.server("two", time.Hour, transport)
		p.expectExit(128 + int(syscall.SIGTERM))
		m.count("add", 3)
	})
}

func (suite) TestAServerThatIgnoresItsNoticeMeetsItsPolicy(t *testing.T) {
	w := newWorld(t, 1)
	p, m := w.server("one", 2*time.Second, "-stubborn"), w.play(closes)
	spare := w.server("two", time.Hour)
	signalled := time.Now()
	p.signal(syscall.SIGTERM)
	p.await(`"releaseDue"`)
	for range 3 {
		created := cluster.Must(w.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "count"}))(t)
		spare.await(created.GetRoom().GetId() + `.*"offer"`)
	}
	m.expectLost()
	if after := time.Since(signalled); after < 2*time.Second {
		t.Errorf("the room closed after %s, before the deadline", after)
	}
	p.expectExit(128 + int(syscall.SIGKILL))
	if offers := strings.Count(p.printed(), `"offer"`); offers != 1 {
		t.Errorf("the draining server has had %d offers", offers)
	}
}

func (suite) TestASecondSignalSkipsTheDrain(t *testing.T) {
	w := newWorld(t, 1)
	p, m := w.server("one", time.Hour), w.play(closes)
	p.signal(syscall.SIGTERM)
	p.await(`"draining"`)
	p.signal(syscall.SIGINT)
	p.expectExit(128 + int(syscall.SIGTERM))
	m.expectLost()
}

func (suite) TestLosingTheRouterCostsNoCommand(t *testing.T) {
	overBoth(t, func(t *testing.T, transport string) {
		w := newWorld(t, 2)
		p, m := w.server("one", time.Hour, transport), w.play(closes)
		m.count("add", 1)
		for range 20 {
			m.send("add")
		}
		w.Routers[0].Kill()
		m.count("add", 22)
		p.await(`(?s)"interrupted".*"offer"`)
		if printed := p.printed(); strings.Count(printed, `{"attached"`) != 1 || strings.Contains(printed, "disconnected:") {
			t.Error("the server saw the reconnect")
		}
	})
}

func (suite) TestAServerMayConnectAgain(t *testing.T) {
	overBoth(t, func(t *testing.T, transport string) {
		w := newWorld(t, 1)
		p, m := w.server("one", time.Hour, transport), w.play(closes)
		m.count("hang_up", 1)
		p.await(`(?s)disconnected:.*"offer"`)
		m.count("add", 2)
	})
}

func (suite) TestAServerThatComesBackWithoutItsRoomHasLostIt(t *testing.T) {
	w := newWorld(t, 1)
	w.server("one", time.Hour)
	m := w.play(closes)
	m.send("forget")
	m.expectLost()
}

func (suite) TestASilentServerIsNotKeptAttached(t *testing.T) {
	w := newWorld(t, 1)
	p, m := w.server("one", time.Hour), w.play(closes)
	freeze := func() {
		cluster.Check(t, cluster.Freeze(p.serverPID()))
		for event := range m.session.Events(probe.Context(t)) {
			if _, ok := event.(client.GraceStarted); ok {
				return
			}
		}
		t.Fatal("the authority's grace never started")
	}
	freeze()
	cluster.Check(t, cluster.Thaw(p.serverPID()))
	m.count("add", 1)

	// The sidecar has no router now, and must find one to send Goodbye.
	freeze()
	cluster.Check(t, cluster.Signal(p.serverPID(), syscall.SIGKILL))
	p.expectExit(128 + int(syscall.SIGKILL))
	m.expectLost()
}

func (suite) TestAFrameThatCannotBePassedOnLeavesNoGap(t *testing.T) {
	t.Parallel()
	for _, bad := range []struct{ how, transport, cause string }{
		{"garble", "json", "changes.tick: expected an unsigned 64-bit integer"},
		{"omit_grant", "json", "it lacks its room's id or its grant"},
		{"oversize", "grpc", "the limit is 8388608"},
	} {
		t.Run(bad.how, func(t *testing.T) {
			w := newWorld(t, 1)
			p, m := w.server("one", time.Hour, "-transport="+bad.transport), w.play(closes)
			m.count("add", 1)
			m.count(bad.how, 2) // It is 102 if the changes after the bad frame count.
			p.await(fmt.Sprintf(`(?s)"refused":{"code":"invalid"[^\n]*%s.*"revoked":{"reason":"failed"`, bad.cause))
		})
	}
}

func (suite) TestARefusalByTheClusterStopsTheServer(t *testing.T) {
	w := newWorld(t, 1)
	w.token = cluster.Must(w.Token(auth.Claims{Scope: auth.Authority, Subject: "studio", Types: []string{"*"}, Expires: time.Now().Add(-time.Hour)}))(t)
	p := w.sidecar("one", "--", w.serverBinary())
	p.expectExit(1)
	p.await(`expired`)
	cluster.AwaitGone(t, p.serverPID())
}

func (suite) TestAKilledSidecarLeavesNoProcess(t *testing.T) {
	w := newWorld(t, 1)
	p := w.sidecar("one", "--", "sh", "-c", `"$0" -stubborn; exit`, w.serverBinary())
	m := w.play(`"onDrain":"transfer","onLoss":"replace","authorityGrace":0.5`)
	m.count("add", 1)
	grandchild := cluster.Must(strconv.Atoi(p.await(`(?m)^pid (\d+)\n`)))(t)
	cluster.Check(t, cluster.Freeze(grandchild)) // Otherwise it would end by itself, on finding no sidecar.
	p.signal(syscall.SIGKILL)
	cluster.AwaitGone(t, grandchild)
	w.server("two", time.Hour)
	m.count("add", 2)
}
