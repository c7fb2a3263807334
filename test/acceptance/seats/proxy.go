package seats

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// http2Proxy stands before a router as an ingress does, and answers its HTTP/2 pings itself.
func http2Proxy(t *testing.T) (addr string) {
	var plain http.Protocols
	plain.SetUnencryptedHTTP2(true)
	upstream := &http.Transport{Protocols: &plain}
	t.Cleanup(upstream.CloseIdleConnections)
	reverse := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: router(0)})
	reverse.Transport, reverse.FlushInterval = upstream, -1
	server := httptest.NewUnstartedServer(reverse)
	server.Config.Protocols = &plain
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (suite) TestAFrozenPlayerBehindAProxyGoesIntoGraceAndAnIdleOneDoesNot(t *testing.T) {
	id, proxy := newRoom(begin(t), t, probe.Params{}, probe.TickRate(0)), http2Proxy(t)
	link := cluster.NewProxy(t, proxy)
	idle := probe.Join(t, shared, id, "idle", proxy)
	probe.Join(t, shared, id, "frozen", link.Addr())
	link.BlackHole()
	if got := probe.Await[client.GraceStarted](idle).Actor; got != "frozen" {
		t.Errorf("%s went into grace", got)
	}
	if idle.Do(probe.Count{N: 1}); len(probe.Seen[client.Recovering](idle)) > 0 {
		t.Errorf("the idle player was interrupted: %s", idle.EventLog())
	}
}

func (suite) TestAFrozenAuthorityBehindAProxyIsDropped(t *testing.T) {
	token := cluster.Must(shared.Token(auth.Claims{Scope: auth.Authority, Subject: "frozen", Types: []string{"none"}}))(t)
	binding := roomdv1.NewBindingServiceClient(cluster.Connect(t, http2Proxy(t)))
	stream := cluster.Must(binding.Bind(auth.WithToken(begin(t), token)))(t)
	cluster.Check(t, stream.Send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Attach{Attach: &roomdv1.Attach{
		ProtocolVersion: limits.ProtocolVersion, Name: "frozen", Incarnation: rand.Text(), MaxRooms: 1,
		Games: []*roomdv1.Game{{Name: "none", Schema: &roomdv1.Schema{Version: 1}, OldestVersion: 1, NewestVersion: 1}},
	}}}))
	shared.AwaitListing(t, "frozen", func(h *roomdv1.Host) bool { return h.GetState() == roomdv1.HostState_HOST_STATE_READY })
	shared.AwaitListing(t, "frozen", func(h *roomdv1.Host) bool { return h.GetState() != roomdv1.HostState_HOST_STATE_READY })
}
