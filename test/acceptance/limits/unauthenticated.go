package limits

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func dial(t *testing.T, addr string) net.Conn {
	t.Helper()
	conn := cluster.Must(net.Dial("tcp", addr))(t)
	t.Cleanup(func() { _ = conn.Close() })
	cluster.Check(t, conn.SetDeadline(time.Now().Add(cluster.Timeout)))
	return conn
}

func awaitClose(t *testing.T, what string, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s is still open", what)
	}
}

func (suite) TestAConnectionWithNoTokenIsClosedAndOneWithATokenIsNot(t *testing.T) {
	t.Parallel()
	ctx, id := probe.Context(t), newRoom(t)
	// These come first, so that they would be closed first.
	ann := probe.Join(t, shared, id, "ann", router().GRPC)
	bob := transports["websocket"](ctx, t, cluster.Must(shared.PlayerToken("bob"))(t))
	cluster.Check(t, enter(bob, id))
	go func() { _ = end(bob) }()

	silent := map[string]net.Conn{"a silent gRPC connection": dial(t, router().GRPC), "a silent HTTP connection": dial(t, router().HTTP)}
	silent["a request whose body never comes"] = dial(t, router().HTTP)
	cluster.Must(io.WriteString(silent["a request whose body never comes"], "GET /healthz HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n"))(t)
	mute := transports["websocket"](ctx, t, "")
	alive := cluster.ConnectNarrow(t, router().GRPC) // it answers every ping
	_, err := roomdv1.NewRoomServiceClient(alive).GetRoom(ctx, &roomdv1.GetRoomRequest{Id: id})
	refused(t, err, apierr.BadToken, "a token is required")

	refused(t, end(mute), apierr.Invalid, "no Hello came")
	if !alive.WaitForStateChange(ctx, connectivity.Ready) {
		t.Error("a gRPC connection with no valid token is still open")
	}
	for what, conn := range silent {
		awaitClose(t, what, conn)
	}
	ann.AwaitTicks(3)
	if len(probe.Seen[client.Recovering](ann))+len(probe.Seen[client.GraceStarted](ann)) > 0 {
		t.Errorf("a player lost its connection: %s", ann.EventLog())
	}
}

func (suite) TestManyUnauthenticatedConnectionsLockNobodyOut(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1})
	const extra = 8
	for _, port := range []struct {
		addr string
		call func() error
	}{
		{c.Routers[0].GRPC, func() error {
			_, err := roomdv1.NewRoomServiceClient(cluster.ConnectNarrow(t, c.Routers[0].GRPC)).ListRooms(auth.WithToken(probe.Context(t), c.AdminToken), &roomdv1.ListRoomsRequest{})
			return err
		}},
		{c.Routers[0].HTTP, func() error {
			_, err := answer(dial(t, c.Routers[0].HTTP), "GET /readyz HTTP/1.1\r\nHost: x\r\n\r\n")
			return err
		}},
	} {
		var crowd []net.Conn
		for range limits.UnauthenticatedConns + extra {
			crowd = append(crowd, dial(t, port.addr))
		}
		cluster.Check(t, port.call())
		// The call came after the whole crowd, so the oldest are closed by now, long before their time.
		for _, conn := range crowd[:extra] {
			cluster.Check(t, conn.SetDeadline(time.Now().Add(time.Second)))
			awaitClose(t, "one of the oldest unauthenticated connections", conn)
		}
		for _, conn := range crowd {
			_ = conn.Close()
		}
	}
}

// answer sends the text of a request, and returns the status and body of the response.
func answer(conn net.Conn, request string) (string, error) {
	if _, err := io.WriteString(conn, request); err != nil {
		return "", err
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body), err
}

func (suite) TestHTTPRefusesWhatIsTooLargeOrHasNoToken(t *testing.T) {
	t.Parallel()
	post := fmt.Sprintf("POST /v1/rooms HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n", limits.Request+1)
	for want, request := range map[string]string{
		"a token is required": post + "\r\n", // and no body follows
		"at most 1048576":     post + "Authorization: Bearer " + shared.AdminToken + "\r\n\r\n" + strings.Repeat(" ", limits.Request+1),
		"431":                 post + "X: " + strings.Repeat("x", limits.Headers+8<<10) + "\r\n\r\n",
	} {
		if got, err := answer(dial(t, router().HTTP), request); err != nil || !strings.Contains(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

// announce starts a gRPC call whose first message claims a size and never comes. It returns the refusal.
func announce(t *testing.T, token, method string, size int) string {
	t.Helper()
	body, feed := io.Pipe()
	defer feed.Close()
	go func() { _, _ = feed.Write(binary.BigEndian.AppendUint32([]byte{0}, uint32(size))) }()
	req := cluster.Must(http.NewRequestWithContext(probe.Context(t), http.MethodPost, "http://"+router().GRPC+method, body))(t)
	req.Header.Set("Content-Type", "application/grpc")
	req.Header.Set("Authorization", "Bearer "+token)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	cluster.Check(t, err)
	_ = feed.Close()
	defer resp.Body.Close()
	return resp.Header.Get("Grpc-Message")
}

func (suite) TestGRPCRefusesBeforeItReads(t *testing.T) {
	t.Parallel()
	player := cluster.Must(shared.PlayerToken("announcer"))(t)
	if got := announce(t, "", roomdv1.RoomService_CreateRoom_FullMethodName, 100); !strings.Contains(got, "token") {
		t.Errorf("with no token: %q", got)
	}
	for method, limit := range map[string]int{
		roomdv1.RoomService_CreateRoom_FullMethodName: limits.Request,
		roomdv1.RoomService_WatchRoom_FullMethodName:  limits.Request,
		roomdv1.PlayService_Play_FullMethodName:       limits.Request,
		roomdv1.BindingService_Bind_FullMethodName:    limits.BindRequest,
		grpc_health_v1.Health_Check_FullMethodName:    limits.TokenlessRequest,
		grpc_health_v1.Health_Watch_FullMethodName:    limits.TokenlessRequest,
	} {
		if got := announce(t, player, method, limit+1); !strings.HasSuffix(got, fmt.Sprint("the limit is ", limit)) {
			t.Errorf("%s: %q", method, got)
		}
	}
	ctx := auth.WithToken(probe.Context(t), strings.Repeat("x", limits.Headers))
	if _, err := roomdv1.NewRoomServiceClient(cluster.ConnectNarrow(t, router().GRPC)).ListRooms(ctx, &roomdv1.ListRoomsRequest{}); err == nil || !strings.Contains(err.Error(), "header list size") {
		t.Errorf("with large headers: %v", err)
	}
}

func (suite) TestStreamsWithNoTokenAreFewAndHealthChecksStillPass(t *testing.T) {
	t.Parallel()
	health := grpc_health_v1.NewHealthClient(cluster.ConnectNarrow(t, shared.Routers[1].GRPC))
	ctx, hangUp := context.WithCancel(probe.Context(t))
	defer hangUp()
	watch := func() error {
		_, err := cluster.Must(health.Watch(ctx, &grpc_health_v1.HealthCheckRequest{}, grpc.WaitForReady(true)))(t).Recv()
		return err
	}
	for range limits.TokenlessStreams {
		cluster.Check(t, watch())
	}
	refused(t, watch(), apierr.Limit, "need no token")
	cluster.Must(health.Check(ctx, &grpc_health_v1.HealthCheckRequest{}))(t)
}
