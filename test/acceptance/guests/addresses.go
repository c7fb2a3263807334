package guests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// The addresses here are only text in X-Forwarded-For. All traffic is on loopback.

func from(ctx context.Context, addr, token string) context.Context {
	return metadata.AppendToOutgoingContext(auth.WithToken(ctx, token), "x-forwarded-for", addr)
}

// ownRouter is for a test that uses up what loopback's own address may have.
func ownRouter(t *testing.T, flags ...string) *cluster.Process {
	return cluster.New(t, cluster.Options{Routers: 1, Router: cluster.Spec{Flags: flags}}).Routers[0]
}

func newToken(t *testing.T) string { return cluster.Must(shared.Key.NewGuest(time.Now()))(t).Token }

// enter sends a first frame to tight, and pings until ctx ends. It returns the refusal, if any.
func enter(ctx context.Context, t *testing.T, hello *roomdv1.PlayRequest) error {
	stream := cluster.Must(roomdv1.NewPlayServiceClient(cluster.Connect(t, tight.GRPC)).Play(ctx))(t)
	_ = stream.Send(hello) // Recv has the cause
	go func() {
		for task.Sleep(ctx, time.Second) {
			_ = stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: &roomdv1.Ping{}}})
		}
	}()
	for {
		switch frame, err := stream.Recv(); {
		case frame.GetEnded() != nil:
			return fmt.Errorf("the session ended: %v", frame)
		case err != nil || frame.GetEntered() != nil:
			return err
		}
	}
}

func (suite) TestSignUpsAreLimitedByTheAddressThatAProxyReports(t *testing.T) {
	t.Parallel()
	var guest answer
	for i := range few {
		// What the client wrote is on the left, and a second proxy is on the right.
		if guest = signIn(t, tight, "", fmt.Sprintf("203.0.113.%d, 192.0.2.1", i), "10.0.0.7"); guest.Actor == "" {
			t.Fatalf("sign-up %d: %+v", i+1, guest)
		}
	}
	if got := signIn(t, tight, "", "192.0.2.1"); got.Status != http.StatusTooManyRequests || got.Error.Code != "limit" || !got.Error.Retryable {
		t.Errorf("past the limit: %+v", got)
	}
	_, err := roomdv1.NewGuestServiceClient(cluster.Connect(t, tight.GRPC)).SignInGuest(from(probe.Context(t), "192.0.2.1", ""), &roomdv1.SignInGuestRequest{})
	limited(t, err, "--signups-per-address")
	if signIn(t, tight, renewal(guest.Credential), "192.0.2.1").Actor != guest.Actor || signIn(t, tight, "", "192.0.2.2").Actor == "" {
		t.Error("the limit stops a renewal, or another address")
	}
	counted(t, tight, `roomd_router_address_refusals_total{limit="signups"}`)
}

func (suite) TestASchoolSignsUpAtOnceAndCannotClaimOtherAddresses(t *testing.T) {
	t.Parallel()
	router := ownRouter(t, "--guests")
	const school, most = 1000, 1200 // the allowance comes back slowly while this runs
	for n := range most {
		if got := signIn(t, router, "", fmt.Sprintf("2001:db8:%x::1", n)); got.Actor == "" {
			if n < school || !strings.Contains(got.Error.Message, "127.0.0.1") {
				t.Errorf("sign-up %d: %+v", n+1, got)
			}
			return
		}
	}
	t.Errorf("%d sign-ups passed, each with an address of its own making", most)
}

func (suite) TestConnectionsAreLimitedButResumesPass(t *testing.T) {
	t.Parallel()
	const addr = "192.0.2.10"
	ctx, room := probe.Context(t), create(t, declare(t, forGuests, probe.Capacity(16, 0)), client.CreateOptions{}).ID
	token, hello := newToken(t), probe.Hello(room)
	cluster.Check(t, enter(from(ctx, addr, token), t, hello))
	leaving, leave := context.WithCancel(ctx)
	defer leave()
	for range few - 1 {
		cluster.Check(t, enter(from(leaving, addr, newToken(t)), t, probe.Hello(room)))
	}
	limited(t, enter(from(ctx, addr, newToken(t)), t, probe.Hello(room)), "--connections-per-address")
	limited(t, enter(from(ctx, addr, cluster.Must(shared.PlayerToken("ann"))(t)), t, probe.Hello(room)), addr)
	cluster.Check(t, enter(from(ctx, "192.0.2.11", newToken(t)), t, probe.Hello(room)))

	socket, _, err := websocket.Dial(ctx, "ws://"+tight.HTTP+"/v1/play", &websocket.DialOptions{HTTPHeader: http.Header{"X-Forwarded-For": {addr}}}) //nolint:bodyclose // Dial closes it
	cluster.Check(t, err)
	defer func() { _ = socket.CloseNow() }()
	text := fmt.Sprintf(`{"hello":{"protocolVersion":1,"token":%q,"session":"a-session-of-the-test","roomId":%q}}`, newToken(t), room)
	cluster.Check(t, socket.Write(ctx, websocket.MessageText, []byte(text)))
	if _, frame, err := socket.Read(ctx); !strings.Contains(string(frame), `"limit"`) {
		t.Errorf("a WebSocket got %s and %v", frame, err)
	}
	_ = socket.CloseNow()

	watch := func(token string) error {
		_, err := cluster.Must(roomdv1.NewRoomServiceClient(cluster.Connect(t, tight.GRPC)).WatchRoom(from(ctx, addr, token), &roomdv1.WatchRoomRequest{Id: room}))(t).Recv()
		return err
	}
	limited(t, watch(token), addr)
	cluster.Check(t, watch(shared.AdminToken))

	// The router has not noticed that the first connection is dead.
	resume := proto.CloneOf(hello)
	resume.GetHello().Resume, resume.GetHello().Attempt = true, 2
	cluster.Check(t, enter(from(ctx, addr, token), t, resume))
	leave()
	cluster.Check(t, cluster.Eventually(ctx, func() error { return enter(from(ctx, addr, newToken(t)), t, probe.Hello(room)) }))
	counted(t, tight, `roomd_router_address_refusals_total{limit="connections"}`)
}

func (suite) TestRoomsAreLimitedForPlayersAndNotForBackends(t *testing.T) {
	t.Parallel()
	const addr = "192.0.2.20"
	ctx, name := probe.Context(t), declare(t, forGuests, probe.TickRate(0))
	create := func(token string, req *roomdv1.CreateRoomRequest) error {
		_, err := roomdv1.NewRoomServiceClient(cluster.Connect(t, tight.GRPC)).CreateRoom(from(ctx, addr, token), req)
		return err
	}
	cluster.Check(t, create(cluster.Must(shared.PlayerToken("first"))(t), &roomdv1.CreateRoomRequest{Type: name, Key: name}))
	for i := range few - 1 {
		token := cluster.Must(shared.PlayerToken(fmt.Sprint("creator-", i)))(t)
		if err := create(token, &roomdv1.CreateRoomRequest{Type: name, Key: name}); !apierr.Is(err, apierr.KeyTaken) { // which costs nothing
			t.Fatalf("got %v, want the key to be taken", err)
		}
		cluster.Check(t, create(token, &roomdv1.CreateRoomRequest{Type: name}))
	}
	search := func(properties map[string]string) error {
		hello := probe.Hello("")
		hello.GetHello().Target = &roomdv1.Hello_Filter{Filter: &roomdv1.RoomFilter{Type: name, Properties: properties}}
		return enter(from(ctx, addr, newToken(t)), t, hello)
	}
	limited(t, search(map[string]string{"map": "new"}), "--rooms-per-address")
	cluster.Check(t, search(nil))
	cluster.Check(t, create(cluster.Must(shared.Token(auth.Claims{Scope: auth.Backend}))(t), &roomdv1.CreateRoomRequest{Type: name}))
	counted(t, tight, `roomd_router_address_refusals_total{limit="rooms"}`)
}

func (suite) TestAnAddressHasFewConnectionsWithNoTokenAndAProxyHasMany(t *testing.T) {
	t.Parallel()
	router := ownRouter(t, "--address-limits=on", fmt.Sprint("--pending-per-address=", few))
	crowd := func(addr string, wait time.Duration) (someClosed bool) {
		var conns []net.Conn
		for range few + 1 {
			conns = append(conns, cluster.Must(net.Dial("tcp", addr))(t))
			defer conns[len(conns)-1].Close()
		}
		ends := make(chan error, len(conns))
		for _, conn := range conns {
			cluster.Check(t, conn.SetDeadline(time.Now().Add(wait)))
			go func() {
				_, err := io.Copy(io.Discard, conn)
				ends <- err
			}()
		}
		return !errors.Is(<-ends, os.ErrDeadlineExceeded)
	}
	const beforeAnyTimeout = 8 * time.Second
	if !crowd(router.HTTP, beforeAnyTimeout) || !crowd(router.GRPC, beforeAnyTimeout) {
		t.Error("every connection was kept")
	}
	if crowd(tight.HTTP, 200*time.Millisecond) {
		t.Error("a proxy's connection was closed")
	}
	// The port that serves the metrics has room again once the crowd is gone.
	cluster.Check(t, cluster.Eventually(probe.Context(t), func() error { return risen(t, router, `roomd_router_address_refusals_total{limit="pending"}`) }))
}

func (suite) TestARouterRefusesLimitsThatWouldBeUnsafe(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--guests --tls-proxy":            "--trusted-proxies",
		"--trusted-proxies=0.0.0.0/0":     "any address",
		"--trusted-proxies=proxy.example": "not an address",
		"--signups-per-address=-1":        "0 for no limit",
	} {
		router := exec.CommandContext(probe.Context(t), cluster.Must(cluster.Build("./cmd/router"))(t), append(strings.Fields(flags),
			"--etcd", shared.Etcd.Addr(), "--nats", shared.NATS.Addr(), "--key-file", shared.KeyFile, "--grpc=127.0.0.1:0", "--http=127.0.0.1:0")...)
		if out, err := router.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v and %q, want %q", flags, err, out, want)
		}
	}
}
