package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestMain(m *testing.M) {
	cluster.Parallel(16)
	goleak.VerifyTestMain(m)
}

// exampleCluster starts `roomd dev`, and signs a token for the player ada.
func exampleCluster() (addr, token string, stop func()) {
	dev, err := cluster.StartDev(context.Background(), cluster.DevOptions{})
	if err != nil {
		panic(err)
	}
	if token, err = dev.PlayerToken("ada"); err != nil {
		panic(err)
	}
	return dev.Addrs()[0], token, func() { _ = dev.Close() }
}

func serve(t *testing.T, router *scripted) string {
	addr, stop := router.start()
	t.Cleanup(stop)
	return addr
}

func dial(t *testing.T, options client.Options) (context.Context, *client.Client) {
	if options.TokenSource == nil {
		options.Token = "token"
	}
	c := cluster.Must(client.Dial(options))(t)
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Timeout)
	t.Cleanup(cancel)
	return ctx, c
}

func join(t *testing.T, addrs ...string) (context.Context, *client.Session) {
	ctx, c := dial(t, client.Options{Addrs: addrs})
	return ctx, cluster.Must(c.JoinKey(ctx, "key", client.JoinOptions{}))(t)
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func created(context.Context, *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
	return &roomdv1.CreateRoomResponse{Room: &roomdv1.Room{Id: "r1"}}, nil
}

func TestASessionLeavesASilentRouterForTheNext(t *testing.T) {
	t.Parallel()
	hellos := make(chan *roomdv1.Hello, 8)
	addr := serve(t, &scripted{play: func(p peer) error { hellos <- p.hello; return tally(p) }})
	proxy := cluster.NewProxy(t, addr)
	ctx, session := join(t, proxy.Addr(), addr)
	proxy.BlackHole()
	command := cluster.Must(session.Command("add", nil))(t)
	var answer int
	if err := command.Answer(ctx, &answer); err != nil || answer != 2 {
		t.Fatalf("got %d, %v", answer, err)
	}
	first, second := <-hellos, <-hellos
	if first.GetResume() || !second.GetResume() || second.GetRoomId() != "r1" || second.GetEpoch() != 3 ||
		second.GetSession() != first.GetSession() || second.GetAttempt() <= first.GetAttempt() {
		t.Errorf("sent %v, then %v", first, second)
	}
	expect(t, session.Leave(ctx), nil)
	var got []string
	for event := range session.Events(ctx) {
		got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", event), "client."))
	}
	if want := "Joined Updated Recovering Resumed Updated Updated Result Durable Ended"; strings.Join(got, " ") != want {
		t.Errorf("got events %v, want %s", got, want)
	}
}

func TestACallLeavesASilentRouterForTheNext(t *testing.T) {
	t.Parallel()
	addr := serve(t, &scripted{create: created})
	proxy := cluster.NewProxy(t, addr)
	ctx, c := dial(t, client.Options{Addrs: []string{proxy.Addr(), addr}})
	cluster.Must(c.Create(ctx, "t", client.CreateOptions{}))(t)
	proxy.BlackHole()
	cluster.Must(c.Create(ctx, "t", client.CreateOptions{}))(t)
}

func TestEveryCommandGetsAnOutcome(t *testing.T) {
	ctx, session := join(t, serve(t, &scripted{play: func(p peer) error {
		if !p.hello.GetResume() {
			p.enter(1)
			for range 3 {
				p.receive()
			}
			return apierr.New(apierr.TooSlow, "slow")
		}
		p.enter(3)
		p.send(`result{seq:2 rejection:"not your turn"}`)
		p.send(`durable{seq:2}`)
		p.send(`ended{reason:LEAVE_REASON_ROOM_CLOSED ending{reason:CLOSE_REASON_FINISHED}}`)
		return nil
	}}))
	_, err := session.Command("add", make([]byte, limits.Body))
	expect(t, err, client.ErrInvalid)
	_, err = session.Command("add", json.RawMessage(strings.Repeat("[", limits.ClientNesting+1)+strings.Repeat("]", limits.ClientNesting+1)))
	expect(t, err, client.ErrInvalid)
	var commands []*client.Command
	for range 3 {
		commands = append(commands, cluster.Must(session.Command("add", nil))(t))
	}
	expect(t, commands[0].Answer(ctx, nil), client.ErrAnswerLost)
	expect(t, commands[1].Answer(ctx, nil), client.ErrRejected)
	expect(t, commands[1].Durable(ctx), nil)
	expect(t, commands[2].Answer(ctx, nil), client.ErrUnknown)
	expect(t, commands[2].Durable(ctx), client.ErrUnknown)
	<-session.Done()
	expect(t, session.Err(), client.ErrRoomClosed)
}

func TestLeaveSucceedsWhateverReasonTheRoomGives(t *testing.T) {
	ctx, session := join(t, serve(t, &scripted{play: func(p peer) error {
		p.enter(1)
		p.receive()
		p.send(`ended{reason:99}`)
		return nil
	}}))
	expect(t, session.Leave(ctx), nil)
	expect(t, session.Err(), &client.Error{Code: "99"})
}

func TestNoCallWaitsOnABlockedStream(t *testing.T) {
	_, session := join(t, serve(t, &scripted{play: func(p peer) error { p.enter(1); <-p.Context().Done(); return nil }}))
	for range 10_000 {
		cluster.Must(session.Input("move", make([]byte, 1000)))(t)
	}
	session.Close()
	expect(t, session.Err(), client.ErrClosed)
}

func TestARefusalIsFinal(t *testing.T) {
	var tries atomic.Int32
	addr := serve(t, &scripted{play: func(peer) error { tries.Add(1); return apierr.New(apierr.RoomFull, "full") }})
	ctx, c := dial(t, client.Options{Addrs: []string{addr}})
	_, err := c.Join(ctx, "r1", client.JoinOptions{})
	if !errors.Is(err, client.ErrRoomFull) || tries.Load() != 1 {
		t.Errorf("got %v after %d tries", err, tries.Load())
	}
}

func TestCreateRetriesUnderOneIDAndReportsTheRealCause(t *testing.T) {
	dead, stop := (&scripted{}).start()
	stop()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var ids []string
	addr := serve(t, &scripted{create: func(call context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
		if ids = append(ids, req.GetRequestId()); len(ids) == 3 {
			if ids[0] == "" || len(slices.Compact(ids)) != 1 {
				t.Errorf("request ids: %q", ids)
			}
			cancel()
			<-call.Done()
		}
		return nil, apierr.New(apierr.NoHost, "no host runs it")
	}})
	_, c := dial(t, client.Options{Addrs: []string{addr, dead}})
	_, err := c.Create(ctx, "t", client.CreateOptions{})
	expect(t, err, client.ErrNoHost)
	expect(t, err, context.Canceled)
}

func TestAnHTTPAddressIsNamedAsTheFault(t *testing.T) {
	t.Parallel()
	plain, secure, modern := httptest.NewServer(nil), httptest.NewTLSServer(nil), httptest.NewUnstartedServer(nil)
	modern.EnableHTTP2 = true
	modern.StartTLS()
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())
	for _, server := range []*httptest.Server{plain, secure, modern} {
		t.Cleanup(server.Close)
		options := client.Options{Addrs: []string{server.Listener.Addr().String()}}
		if server != plain {
			options.TLS = &tls.Config{RootCAs: roots}
		}
		ctx, c := dial(t, options)
		if _, err := c.Get(ctx, "r1"); !errors.Is(err, client.ErrWrongAddress) || ctx.Err() != nil || !strings.Contains(err.Error(), "give a router's gRPC address") {
			t.Errorf("%s gave %v", server.URL, err)
		}
	}
}

func TestASessionOutlastsAWebServerInItsRoutersPlace(t *testing.T) {
	t.Parallel()
	addr, stop := (&scripted{play: tally}).start()
	ctx, session := join(t, addr)
	stop()
	var tries atomic.Int32
	web := &http.Server{Addr: addr, Handler: http.NotFoundHandler(), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			tries.Add(1)
		}
	}}
	go func() { _ = web.ListenAndServe() }()
	defer web.Close()
	cluster.Check(t, cluster.Eventually(ctx, func() error {
		if n := tries.Load(); n < 6 {
			return fmt.Errorf("the client has connected %d times", n)
		}
		return nil
	}))
	expect(t, session.Err(), nil)
}

func TestACallWaitsBehindAViewOnASlowLink(t *testing.T) {
	t.Parallel()
	viewing, answer := make(chan struct{}), make(chan struct{})
	var creates atomic.Int32
	// The link holds five seconds of parts, which is longer than a probe may take.
	const parts, size = 10, 16 << 10
	link := cluster.NewProxy(t, serve(t, &scripted{
		play: func(p peer) error {
			p.send(`entered{room_id:"r1" epoch:1 next_command:1}`)
			for i := range parts {
				p.send(`part{index:%d count:99 data:%q}`, i, strings.Repeat("x", size))
			}
			<-answer
			return nil
		},
		create: func(ctx context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
			creates.Add(1)
			return created(ctx, req)
		},
	}))
	defer close(answer)
	link.Slow(parts * size * 8 / 5)
	ctx, c := dial(t, client.Options{Addrs: []string{link.Addr()}})
	begun := sync.OnceFunc(func() { close(viewing) })
	go func() { _, _ = c.Join(ctx, "r1", client.JoinOptions{Progress: func(float64) { begun() }}) }()
	<-viewing
	if cluster.Must(c.Create(ctx, "t", client.CreateOptions{}))(t); creates.Load() != 1 {
		t.Errorf("the call was made %d times, so its connection was given up", creates.Load())
	}
}

func TestTokensAreRenewed(t *testing.T) {
	const days = 48 * time.Hour
	// lasting makes a token as an issuer would whose clock is so far ahead of the device's.
	lasting := func(life, ahead time.Duration) string {
		issued := time.Now().Add(ahead)
		claims := jwt.RegisteredClaims{IssuedAt: jwt.NewNumericDate(issued), ExpiresAt: jwt.NewNumericDate(issued.Add(life))}
		return cluster.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key")))(t)
	}
	addr := serve(t, &scripted{create: func(ctx context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
		if strings.HasPrefix(auth.Bearer(ctx), "old") {
			return nil, apierr.New(apierr.TokenExpired, "expired")
		}
		return created(ctx, req)
	}})
	for name, test := range map[string]struct {
		tokens []string // all that two calls may ask for
		want   error
	}{
		"not while it lasts":   {[]string{lasting(time.Hour, 0)}, nil},
		"not for a fast clock": {[]string{lasting(time.Hour, -days)}, nil},
		"despite a slow clock": {[]string{lasting(0, days), "new"}, nil},
		"at its expiry":        {[]string{lasting(0, 0), "new"}, nil},
		"when refused":         {[]string{"old", "new"}, nil},
		"once for each call":   {[]string{"old1", "old2", "old3"}, client.ErrTokenExpired},
	} {
		asked := 0
		ctx, c := dial(t, client.Options{Addrs: []string{addr}, TokenSource: func(context.Context) (string, error) {
			asked++
			return test.tokens[min(asked, len(test.tokens))-1], nil
		}})
		for range 2 {
			_, err := c.Create(ctx, "t", client.CreateOptions{})
			expect(t, err, test.want)
		}
		if asked != len(test.tokens) {
			t.Errorf("%s: the source was asked %d times, want %d", name, asked, len(test.tokens))
		}
	}
}

func TestListPagesAndWatchResumes(t *testing.T) {
	var watches atomic.Int32
	ctx, c := dial(t, client.Options{Addrs: []string{serve(t, &scripted{
		list: func(req *roomdv1.ListRoomsRequest) *roomdv1.ListRoomsResponse {
			if req.GetPageToken() == "" {
				return &roomdv1.ListRoomsResponse{Rooms: []*roomdv1.Room{{Id: "a"}}, NextPageToken: "a"}
			}
			return &roomdv1.ListRoomsResponse{Rooms: []*roomdv1.Room{{Id: "b"}}}
		},
		watch: func(stream roomdv1.RoomService_WatchRoomServer) error {
			phases := []roomdv1.Phase{roomdv1.Phase_PHASE_RUNNING, roomdv1.Phase_PHASE_CLOSED}
			for _, phase := range phases[:watches.Add(1)] {
				_ = stream.Send(&roomdv1.WatchRoomResponse{Room: &roomdv1.Room{Phase: phase}})
			}
			return nil
		},
	})}})
	var got []string
	for room, err := range c.List(ctx, client.ListOptions{}) {
		got = append(got, cluster.Must(room, err)(t).ID)
	}
	for room, err := range c.Watch(ctx, "a") {
		got = append(got, string(cluster.Must(room, err)(t).Phase))
	}
	if want := []string{"a", "b", "running", "closed"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
